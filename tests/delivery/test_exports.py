"""Clips, from sources that have their frame numbers burnt in."""

import csv
import shutil
import subprocess
import sys
from fractions import Fraction

import av
import numpy as np
import opentimelineio as otio
import pytest
from constants import AWKWARD_NAME
from media_files import (
    RATE,
    frame_numbers,
    numbered,
    results_in,
    samples_of,
    sketch_cues,
    write_media,
    write_subtitles,
)

from funnyscenes_edge import Scanner, Settings
from funnyscenes_edge.core.intervals import Span
from funnyscenes_edge.core.settings import Delivery
from funnyscenes_edge.media.audio import read_stereo
from funnyscenes_edge.media.decoding import DamageLog
from funnyscenes_edge.media.encoding import H264, OutputFormat, Segment, encode_segments
from funnyscenes_edge.media.frames import read_frames
from funnyscenes_edge.media.loudness import measure_loudness
from funnyscenes_edge.media.source import probe_media
from funnyscenes_edge.media.subtitles import read_subtitles

FRAMES = 1250


OPEN_GOP = {
    "preset": "veryfast",
    "x264-params": "open-gop=1:keyint=37:bframes=3:b-adapt=0:scenecut=0",
}


# Each with its rate, its first timecode, and that as a count of frames.
SOURCES = {
    "film.mov": (Fraction(24000, 1001), "01:00:00:00", 86400),
    "pal.mov": (Fraction(25), "10:00:00:00", 900000),
    "drop.mov": (Fraction(30000, 1001), "00:59:50;00", 107592),
    "nondrop.mov": (Fraction(30000, 1001), "01:00:00:00", 108000),
    "variable.mkv": (Fraction(30), None, 0),
    "capture.ts": (Fraction(25), None, 0),
}


VARIABLE = np.cumsum([0, *np.random.default_rng(0).choice([1, 1, 1, 2], FRAMES - 1)]).tolist()


def generate_clicks(seconds):
    """A click on every whole second."""
    audio = np.zeros((seconds, RATE), np.float32)
    audio[:, :80] = 0.5 * np.sin(np.arange(80) * np.pi / 8)
    return audio.ravel()


@pytest.fixture(scope="module")
def delivered(pack_directory, tmp_path_factory):
    library, out = tmp_path_factory.mktemp("Zoë's library"), tmp_path_factory.mktemp("out")
    for name, (rate, timecode, _) in SOURCES.items():
        stamps = VARIABLE if name.startswith("variable") else None
        frames, begins = numbered(FRAMES, [301, 550, 788]), 3600 * name.endswith(".ts")
        write_media(
            library / name,
            frames,
            generate_clicks(41),
            rate,
            begins,
            "aac",
            timecode,
            stamps,
            OPEN_GOP,
        )
        write_subtitles((library / name).with_suffix(".srt"), sketch_cues(3) + sketch_cues(23)[:8])
    delivery = Delivery(clips=True)
    with Scanner(Settings(max_length=14), delivery=delivery, models=pack_directory) as scanner:
        return {outcome.path.name: outcome for outcome in scanner.scan(library, out)}


@pytest.mark.parametrize("name", SOURCES)
def test_clips_are_exact_to_the_frame_and_in_sync(delivered, name):
    outcome = delivered[name]
    source = outcome.result.source
    shown = {
        number: frame.start
        for number, frame in enumerate(read_frames(probe_media(source.path), DamageLog()))
    }
    detected = np.argmax(np.abs(samples_of(source.path)) > 0.1) / RATE
    assert sum(scene.first_frame > 0 for scene in outcome.result.scenes) >= 2
    for scene in outcome.result.scenes:
        clip = outcome.result_path.parent / scene.clip
        times = frame_numbers(clip)
        assert list(times) == list(range(scene.first_frame, scene.last_frame + 1))
        assert list(times.values()) == pytest.approx(
            [shown[n] - scene.start for n in times], abs=0.002
        )
        assert probe_media(clip).duration == pytest.approx(scene.duration, abs=0.03)
        click = scene.start + 0.1 + np.argmax(np.abs(samples_of(clip)[RATE // 10 :]) > 0.1) / RATE
        assert click - detected == pytest.approx(round(click - detected), abs=0.005)
        cues = read_subtitles(clip.with_suffix(".srt"))
        assert [cue.text for cue in cues] == [line.text for line in scene.lines]
        assert cues[0].start == pytest.approx(scene.lines[0].start - scene.start, abs=0.002)


def test_handles_masters_loudness_captions_and_a_reel(delivered, cli, tmp_path):
    outcome = delivered["drop.mov"]
    shutil.copytree(
        outcome.result_path.parent,
        tmp_path / "out" / "drop",
        ignore=shutil.ignore_patterns("clips"),
    )
    options = "--handles", 1, "--prores", "--loudness", -30, "--burn-captions", "--clips"
    completed = cli("export", tmp_path / "out", "--top", 1, "--reel", 2, "--to", tmp_path, *options)
    assert completed.exit_code == 0, completed.stderr
    scene = outcome.result.scenes[0]
    expected = list(range(max(0, scene.first_frame - 30), min(FRAMES, scene.last_frame + 31)))
    (clip,), (master,) = tmp_path.glob("drop_*.mp4"), tmp_path.glob("drop_*.mov")
    assert list(frame_numbers(clip)) == list(frame_numbers(master)) == expected
    assert probe_media(master).timecode == outcome.result.source.timecodes.format_label(expected[0])
    assert measure_loudness(read_stereo(probe_media(master), Span(0, 10), 48_000)) == pytest.approx(
        -30, abs=1
    )
    assert list(frame_numbers(tmp_path / "reel.mp4")) == list(
        range(scene.first_frame, scene.last_frame + 1)
    )
    plain, burnt = (
        next(
            read_frames(probe_media(path), DamageLog(), scene.lines[0].middle - begins)
        ).to_thumbnail(160, 90)
        for path, begins in ((outcome.result.source.path, 0), (tmp_path / "reel.mp4", scene.start))
    )
    change = np.abs(plain.astype(int) - burnt).mean(axis=2)
    assert change[78:86, 50:110].mean() > 3 * change[20:60].mean()


def test_a_reel_joins_titles_of_any_rate(delivered, cli, tmp_path):
    for name in ("pal.mov", "drop.mov"):
        shutil.copytree(delivered[name].result_path.parent, tmp_path / name)
    completed = cli("export", tmp_path, "--reel", 9, "--timeline", "csv,edl")
    assert completed.exit_code == 0, completed.stderr
    with (tmp_path / "exports/selects.csv").open(encoding="utf-8-sig") as table:
        seconds = [float(row["seconds"]) for row in csv.DictReader(table)]
    assert len(seconds) > 1
    assert probe_media(tmp_path / "exports/reel.mp4").duration == pytest.approx(
        sum(seconds), abs=0.1
    )
    assert len(samples_of(tmp_path / "exports/reel.mp4")) / RATE == pytest.approx(
        sum(seconds), abs=0.1
    )


def test_export_leaves_out_rejected_scenes_and_keeps_text_as_text(cli, results):
    completed = cli("export", results, "--clips", "--timeline", "csv,edl,xml")
    assert completed.exit_code == 0, completed.stderr
    for relative_path, result in results_in(results).items():
        clips = {f"clips/{path.name}" for path in (results / relative_path).glob("clips/*.mp4")}
        assert clips == {scene["clip"] for scene in result["scenes"]}
        assert not any(set('<>:"|?*') & set(name) or name.startswith("clips/-") for name in clips)
    assert sum(len(result["rejected"]) for result in results_in(results).values()) == 1
    with (results / "exports/selects.csv").open(encoding="utf-8-sig") as table:
        assert not [
            cell for row in csv.reader(table) for cell in row if cell.startswith(("=", "-"))
        ]
    timeline = otio.adapters.read_from_file(str(results / "exports/selects.xml"))
    assert {clip.name for clip in timeline.video_tracks()[0]} == {"a.mp4", AWKWARD_NAME}


def test_a_video_from_another_program_is_never_overwritten(cli, results, tmp_path):
    (tmp_path / "reel.mp4").write_text("somebody's master")
    completed = cli("export", results, "--reel", 1, "--to", tmp_path)
    assert (completed.exit_code, (tmp_path / "reel.mp4").read_text()) == (1, "somebody's master")


@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="ffmpeg is not installed")
def test_unusual_video_is_exported_upright_square_progressive_and_sdr(shared, tmp_path):
    subprocess.run([sys.executable, shared / "awkward/make.py", tmp_path], check=True)
    names = "rotated.mov", "anamorphic.mkv", "interlaced.ts", "hdr10.mkv", "format_change.ts"
    for name in (*names, "odd_size_no_duration.webm", "clock_jump.ts", "mono_tracks.mxf"):
        source = probe_media(tmp_path / name)
        expected = [frame for frame in read_frames(source, DamageLog()) if 3 <= frame.start < 9]
        size = tuple(side // 2 * 2 for side in expected[0].display_size)
        span = Span(expected[0].start, expected[-1].end)
        encode_segments(
            tmp_path / "clip.mp4",
            [Segment(source, span)],
            OutputFormat(H264, size, source.frame_rate),
        )
        exported = list(read_frames(probe_media(tmp_path / "clip.mp4"), DamageLog()))
        assert len(exported) == len(expected), name
        with av.open(tmp_path / "clip.mp4") as container:
            first = next(container.decode(video=0))
        assert (first.width, first.height) == exported[0].display_size == size, name
        assert (first.format.name, first.color_trc, first.interlaced_frame) == ("yuv420p", 1, False)
        for ours, theirs in ((exported[0], expected[0]), (exported[-1], expected[-1])):
            change = np.abs(
                ours.to_thumbnail(48, 27).astype(int) - theirs.to_thumbnail(48, 27)
            ).mean()
            assert change > 6 if name == "hdr10.mkv" else change < 6, name
