"""`report` and `scan --json`."""

import csv
import json
from pathlib import Path

import numpy as np
from media_files import RATE, blank_packets, funny_title, write_tracks

from funnyscenes_edge import Library, Scanner
from funnyscenes_edge.execution.jobs import Outcome

FIELDS = ["file", "status", "message", "scene_count", "rejected_count", "warnings"]


def parse_rows(text):
    return {Path(row["file"]).name: row for row in map(json.loads, text.splitlines())}


def list_statuses(output_directory):
    return {row.file.name: row.status for row in Library(output_directory).create_report()}


def test_report_repeats_the_json_of_the_scan_for_every_status(cli, tmp_path):
    media, output_directory = tmp_path / "media", tmp_path / "results"
    funny_title(media / "good.mp4")
    blank_packets(funny_title(media / "damaged.mp4", 21), "audio", 8, 10)
    write_tracks(media / "audio.mkv", [np.zeros((1, RATE), np.float32)])
    (media / "broken, «ü».mp4").write_bytes(b"not a video")
    scan = cli("scan", media, "--out", output_directory, "--json")
    rows = parse_rows(scan.stdout)
    assert scan.exit_code == 1
    assert {name: row["status"] for name, row in rows.items()} == {
        "good.mp4": "ok",
        "damaged.mp4": "partial",
        "audio.mkv": "skipped",
        "broken, «ü».mp4": "failed",
    }
    assert all(list(row) == FIELDS for row in rows.values())
    assert rows["damaged.mp4"]["message"].startswith("sound unreadable from")
    assert parse_rows(cli("report", output_directory, "--json").stdout) == rows

    table = cli("report", output_directory, "--csv").stdout_bytes.decode("utf-8-sig")
    messages = {row["file"]: row["message"] for row in csv.DictReader(table.splitlines())}
    assert messages == {row["file"]: row["message"] for row in rows.values()}
    printed = cli("report", output_directory)
    assert all(message in printed.stdout for message in messages.values())
    assert printed.stderr == "1 ok, 1 partial, 1 skipped, 1 failed\n"


def test_a_row_counts_and_explains_its_rejections(library):
    library.screams = (30,)
    library.write_title("a.mp4", 1)
    library.scan()
    (row,) = Library(library.output_directory).create_report()
    assert (row.status, row.scene_count, row.rejected_count) == ("ok", 2, 1)
    assert row.message == "rejected 00:00:24:00: distress (screaming at 30.0 s)"


def test_a_failure_replaces_a_result_until_the_file_is_scanned_or_deleted(library, pack_directory):
    paths = [library.write_title(name, index) for index, name in enumerate(["a.mp4", "b.mp4"])]
    library.scan()
    deleted = library.write_title("c.mp4", 2)
    paths[0].write_bytes(b"truncated")
    scanner = Scanner(models=pack_directory, device="cpu")
    scanner.executor.run = lambda jobs, _: (Outcome(job.title.path, error="lost") for job in jobs)
    scanner.scan([paths[0], deleted], library.output_directory)
    expected = {"a.mp4": "failed", "b.mp4": "ok", "c.mp4": "failed"}
    assert list_statuses(library.output_directory) == expected

    library.write_title("a.mp4", 0)
    deleted.unlink()
    library.scan()
    assert list_statuses(library.output_directory) == {"a.mp4": "ok", "b.mp4": "ok"}


def test_a_damaged_result_is_reported(library):
    library.write_title("a.mp4", 1)
    (outcome,) = library.scan()
    outcome.result_path.write_bytes(b"{")
    assert list_statuses(library.output_directory) == {"scenes.json": "failed"}
