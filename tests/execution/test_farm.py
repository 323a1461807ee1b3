"""A real scheduler and real workers, on loopback."""

import json
import os
import shutil
import socket
import ssl
import stat

import psutil
import pytest
from constants import PROGRAM
from media_files import funny_title, results_in
from scenarios import check_farm_ranks_as_a_local_scan, create_farm, wait_for_stderr, wait_until

pytestmark = pytest.mark.skipif(os.name != "posix", reason="it checks POSIX permissions")


def test_a_farm_ranks_as_a_local_scan(start, cli, tmp_path):
    check_farm_ranks_as_a_local_scan(start, cli, tmp_path, PROGRAM)


def test_clients_without_a_valid_certificate_are_refused_and_no_http_is_served(
    start, pack_directory, tmp_path
):
    farm, other = tmp_path / "farm", tmp_path / "other"
    port = create_farm(start, farm)
    create_farm(start, other)
    assert stat.S_IMODE((farm / "member.key").stat().st_mode) == 0o600
    scheduler = wait_for_stderr(start("farm", "scheduler", farm), "Scheduling")
    worker = wait_for_stderr(start("farm", "worker", farm), "Working")
    listening = [
        connection.laddr
        for process in (scheduler, worker)
        for connection in psutil.Process(process.pid).net_connections()
        if connection.status == psutil.CONN_LISTEN
    ]
    assert [address.ip for address in listening] == ["127.0.0.1"] * 2

    def read_handshake(port, member):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        if member:
            context.load_cert_chain(member / "member.pem", member / "member.key")
        try:
            with context.wrap_socket(socket.create_connection(("127.0.0.1", port), 30)) as peer:
                return peer.recv(8)
        except ssl.SSLError, ConnectionError:
            return b""

    assert port in [address.port for address in listening]
    for address in listening:
        assert [bool(read_handshake(address.port, name)) for name in (farm, other, None)] == [
            True,
            False,
            False,
        ]

    shutil.copy(farm / "farm.toml", other)
    assert wait_for_stderr(start("farm", "worker", other), "another farm").wait() == 1
    manifest = json.loads((pack_directory / "manifest.json").read_bytes())
    manifest["graphs"]["humor"]["source"] = "another model"
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))
    assert (
        wait_for_stderr(
            start("farm", "worker", farm, "--models", tmp_path), "version mismatch"
        ).wait()
        == 1
    )
    (farm / "member.key").chmod(0o644)
    assert wait_for_stderr(start("farm", "worker", farm), "chmod 600").wait() == 1


def test_a_worker_maps_paths_and_reconnects_to_a_new_scheduler(start, cli, tmp_path):
    farm, seen, real = (tmp_path / name for name in ("farm", "client", "worker"))
    funny_title(seen / "a.mp4")
    shutil.copytree(seen, real)
    (seen / "a.srt").write_text("")  # so only a worker that reads from its own mount finds it funny
    (seen / "b.mp4").touch()
    create_farm(start, farm)
    first = wait_for_stderr(start("farm", "scheduler", farm), "Scheduling")
    arguments = "scan", seen, "--out", tmp_path / "out", "--farm", farm
    scan = wait_for_stderr(start(*arguments), "No worker")
    worker = start("farm", "worker", farm, "--map", f"{seen}={real}")
    wait_until(lambda: list((tmp_path / "out").glob(".analyses/*/audio_levels-*")))
    first.kill()
    assert wait_for_stderr(scan, "run this again").wait() == 1
    wait_for_stderr(start("farm", "scheduler", farm), "joined")
    completed = cli(*arguments)
    assert f"no worker can reach {real / 'b.mp4'}" in completed.stderr
    result = results_in(tmp_path / "out")["client/a.mp4"]
    assert result["scenes"]
    assert result["source"]["path"] == str(seen / "a.mp4")
    options = "--subtitles", seen / "a.srt", "--out", tmp_path / "named", "--farm", farm
    assert cli("scan", seen / "a.mp4", *options).exit_code == 0
    assert results_in(tmp_path / "named")["a.mp4"]["scenes"]
    worker.terminate()
    assert worker.wait() == 0


def test_a_title_that_kills_its_workers_fails_alone(start, tmp_path):
    farm, library = tmp_path / "farm", tmp_path / "library"
    funny_title(library / "deadly.mp4", seconds=40)
    funny_title(library / "mild.mp4")
    create_farm(start, farm)
    wait_for_stderr(start("farm", "scheduler", farm), "Scheduling")
    scan = wait_for_stderr(
        start("scan", library, "--out", tmp_path / "out", "--farm", farm), "No worker"
    )
    for _ in range(3):
        # A child that exists before the worker has connected is not a scan.
        worker = psutil.Process(wait_for_stderr(start("farm", "worker", farm), "Working").pid)
        wait_until(worker.children)
        worker.kill()
    start("farm", "worker", farm)
    assert "deadly.mp4: 3 workers died" in scan.communicate()[1]
    assert list(results_in(tmp_path / "out")) == ["library/mild.mp4"]


@pytest.mark.parametrize("address", ["0.0.0.0:8786", "[::]:8786", "host", ":1"])
def test_a_farm_needs_one_address(cli, tmp_path, address):
    assert cli("farm", "init", tmp_path / "farm", "--address", address).exit_code == 1
    assert not (tmp_path / "farm").exists()
