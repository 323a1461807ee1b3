"""`export --duration`, `--aspect` and `--previews`, through real media and the real graphs."""

import csv
import json
import shutil
from fractions import Fraction

import av
import numpy as np
import pytest
from constants import ANOTHER_SKETCH
from media_files import (
    RATE,
    frame_numbers,
    funny_title,
    numbered,
    sketch_cues,
    speak,
    write_media,
    write_subtitles,
)
from PIL import Image
from scripted_library import load_all_scenes

from funnyscenes_edge import Delivery, Library, Rendition, Scanner, Settings, Skip
from funnyscenes_edge.core.intervals import Span
from funnyscenes_edge.media.frames import read_frames_in
from funnyscenes_edge.media.source import probe_media
from funnyscenes_edge.media.subtitles import read_subtitles
from funnyscenes_edge.storage.decisions import Change, record_decision
from funnyscenes_export.sample import SKETCHES, iter_sample_shots

FRAME_RATES = {"film": Fraction(24000, 1001), "variable": Fraction(30)}


@pytest.fixture(scope="module")
def scanned_library(pack_directory, tmp_path_factory):
    """Two silent comedies of 24 s, the second at a variable frame rate, and a drama."""
    media, results = (tmp_path_factory.mktemp(name) for name in ("media", "results"))
    silence = np.zeros(24 * RATE, np.float32)
    write_media(media / "film.mov", numbered(575), silence, FRAME_RATES["film"])
    stamps = [stamp for stamp in range(720) if stamp % 7 != 3]
    write_media(media / "variable.mkv", numbered(len(stamps)), silence, Fraction(30), stamps=stamps)
    write_subtitles(media / "film.srt", sketch_cues())
    write_subtitles(media / "variable.srt", sketch_cues(lines=ANOTHER_SKETCH))
    funny_title(media / "drama.mp4", 16, cues=sketch_cues(lines=SKETCHES[0].lines))
    with Scanner(Settings(min_length=16), models=pack_directory) as scanner:
        scanner.scan(media, results)
    return results


@pytest.fixture
def results(scanned_library, tmp_path):
    return shutil.copytree(scanned_library, tmp_path / "results")


def read_cuts(results):
    rows = csv.DictReader((results / "exports/selects.csv").read_text("utf-8-sig").splitlines())
    return [Span(float(row["start"]), float(row["end"])) for row in rows]


def read_manifest(results):
    return json.loads((results / "exports/previews/manifest.json").read_bytes())


def test_duration_is_exact_to_the_frame(cli, results):
    assert cli("export", results, "--duration", 15).exit_code == 0
    for name, frame_rate in FRAME_RATES.items():
        (path,) = (results / "exports").glob(f"{name}_*_15s.mp4")
        frame_count = round(15 * frame_rate)
        with av.open(path) as container:
            assert sum(1 for _ in container.decode(video=0)) == frame_count
            for stream in container.streams:
                seconds = float(stream.duration * stream.time_base)
                assert seconds == pytest.approx(float(frame_count / frame_rate), abs=1e-3)
        assert np.unique(np.diff(list(frame_numbers(path)))).tolist() == [1]
        lines = read_subtitles(path.with_suffix(".srt"))
        assert [line.duration for line in lines] == pytest.approx([1.4] * len(lines), abs=0.002)


def test_scene_that_cannot_fit_is_named(cli, results):
    completed = cli("export", results, "--duration", 60)
    assert completed.exit_code == 1
    assert all(f"{name}.m" in completed.stderr for name in FRAME_RATES)
    assert completed.stderr.count("cannot be cut to 60 s") == 2
    assert not list(results.glob("exports/*.mp4"))


def test_extension_avoids_skipped_ranges_and_violations(cli, pack_directory, tmp_path):
    cues = [*sketch_cues(24), (53, 54, "[woman screaming]"), (67, 69, "Good night.")]
    path, results = funny_title(tmp_path / "media/a.mp4", 70, cues=cues), tmp_path / "results"
    with Scanner(Settings(skip_ranges=(Skip(0, 19),)), models=pack_directory) as scanner:
        scanner.scan(path, results)
    assert cli("export", results, "--duration", 30, "--timeline", "csv").exit_code == 0
    (cut,) = read_cuts(results)
    assert cut.duration == pytest.approx(30)
    assert Span(19, 53).contains(cut)
    completed = cli("export", results, "--duration", 40, "--timeline", "csv")
    assert (completed.exit_code, "scream" in completed.stderr) == (1, True)


@pytest.mark.skipif(not shutil.which("espeak-ng"), reason="requires espeak-ng")
def test_no_word_is_cut_where_cues_cover_the_pauses(cli, tmp_path):
    sound, spoken = np.zeros(RATE, np.float32), []
    for text in SKETCHES[1].lines:
        speech = speak(text, tmp_path)
        spoken.append(Span(len(sound) / RATE, (len(sound) + len(speech)) / RATE))
        sound = np.concatenate([sound, speech, np.zeros(round(0.9 * RATE), np.float32)])
    path = write_media(tmp_path / "a.mp4", numbered(25 * len(sound) // RATE), sound)
    starts = [*(span.start for span in spoken), len(sound) / RATE]
    write_subtitles(
        path.with_suffix(".srt"), zip(starts, starts[1:], SKETCHES[1].lines, strict=False)
    )
    exported, scanned = tmp_path / "exported", tmp_path / "scanned"
    cli("scan", path, "--out", exported)
    cli("export", exported, "--duration", 15, "--timeline", "csv")
    shutil.copytree(exported, scanned)  # for its stage cache
    cli("scan", path, "--out", scanned, "--min-length", 15, "--max-length", 15)
    for cuts in (read_cuts(exported), [item.cut for item in load_all_scenes(scanned)]):
        assert cuts
        for cut in cuts:
            assert cut.duration == pytest.approx(15)
            assert all(cut.contains(span) for span in spoken if span.overlaps(cut))


def test_vertical_clip_shows_the_speaker_without_bars(pack_directory, sample, tmp_path):
    """The source is the sample's two-shot, in which the red figure speaks, and two close-ups."""
    shots = list(iter_sample_shots())[7:10]
    start, end = shots[0].first_frame / 24, (shots[-1].first_frame + shots[-1].frames) / 24
    frames = (
        np.pad(frame.resize(480, 270), ((45, 45), (0, 0), (0, 0)))
        for frame in read_frames_in(probe_media(sample), Span(start, end))
    )
    path = write_media(tmp_path / "a.mp4", frames, rate=Fraction(24), size=(480, 360))
    cues = [(*(time - start for time in shot.speech), shot.text) for shot in shots]
    write_subtitles(path.with_suffix(".srt"), cues)
    with Scanner(models=pack_directory) as scanner:
        (outcome,) = scanner.scan(path, tmp_path / "results")
    assert outcome.result.scenes
    library = Library(tmp_path / "results", models=pack_directory)
    report = library.export(Delivery(clips=True, captions=True), Rendition(aspect="9:16"))
    assert (report.problems, report.paths[0].name[-9:]) == ([], "_9x16.mp4")

    clothes, has_captions = [], []
    with av.open(report.paths[0]) as container:
        for frame in container.decode(video=0):
            pixels = frame.to_ndarray(format="rgb24")
            assert pixels.shape == (1280, 720, 3)
            assert pixels[[0, -1]].max(axis=2).min() > 60
            clothes.append(np.abs(SKETCHES[1].clothes - pixels[1000, 360]).sum(axis=1))
            has_captions.append((pixels[750:835].min(axis=2) > 240).any())
    expected = [shot.turn % 2 for shot in shots for _ in range(shot.frames)]
    assert np.argmin(clothes, axis=1).tolist() == expected
    assert np.min(clothes, axis=1).max() < 30
    assert np.mean(has_captions) > 0.7


def test_previews_follow_decisions_and_name_titles_without_one(cli, results):
    completed = cli("export", results, "--previews")
    manifest, directory = read_manifest(results), results / "exports/previews"
    assert completed.exit_code == 0
    assert "drama.mp4: no preview: no funny scene was found" in completed.stderr
    assert [len(manifest[key]) for key in ("previews", "missing")] == [2, 1]
    for preview in manifest["previews"]:
        with av.open(directory / preview["clip"]) as container:
            assert 15 <= container.duration / 1e6 <= 30
        assert preview["start"] < preview["poster_time"] < preview["end"]
        with Image.open(directory / preview["poster"]) as poster:
            assert poster.size == (preview["width"], preview["height"])

    for reviewed in load_all_scenes(results):
        if reviewed.source.path.stem == "film":
            record_decision(reviewed, Change(verdict="drop"))
    assert "film.mov: no preview: every scene" in cli("export", results, "--previews").stderr
    assert len(read_manifest(results)["previews"]) == 1
    assert not list(directory.glob("*film*"))


def test_preview_passes_the_standard_guardrail_after_a_scan_that_only_flags(cli, tmp_path):
    path = funny_title(tmp_path / "a.mp4", cues=[*sketch_cues(), (10.5, 11, "[woman screaming]")])
    cli("scan", path, "--out", tmp_path / "results", "--guardrail", "flag")
    assert cli("export", tmp_path / "results", "--previews").exit_code == 0
    (missing,) = read_manifest(tmp_path / "results")["missing"]
    assert "scream" in missing["reason"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--duration", 15, "--handles", 1), "handles (1) must be 0 with a duration (15)"),
        (("--duration", "nan"), "--duration"),
        (("--aspect", "3:2"), "--aspect"),
        (("--caption-font", __file__), "is not a TrueType or OpenType font"),
    ],
)
def test_invalid_options_are_usage_errors(cli, results, options, message):
    completed = cli("export", results, *options)
    assert (completed.exit_code, message in completed.stderr) == (2, True)
