"""Checks of the masters that shared/awkward/masters.py generates, for any build of the program."""

import json
import shutil
import subprocess
import sys

import av
import numpy as np
import pytest
from media_files import RATE, results_in, samples_of

from funnyscenes_edge.media.ltc import is_linear_timecode


def check_masters(run_command, shared, directory):
    """`run_command(*arguments)` runs the program, and returns its standard output."""
    if not shutil.which("ffmpeg"):
        pytest.skip("ffmpeg is not installed")
    library, output_directory = directory / "masters", directory / "results"
    generator = shared / "awkward/masters.py"
    subprocess.run([sys.executable, generator, shared / "data", library], check=True)
    run_command("scan", library, "--out", output_directory, "--clips", "--timeline", "fcpxml")
    results = results_in(output_directory / "masters")
    _check_audio(results, output_directory / "masters")
    _check_containers(results, output_directory / "masters")
    _check_subtitles(results)

    def read_lines(command, name):
        return json.loads(run_command(command, library / name, "--json"))["lines"]

    assert [line["text"] for line in read_lines("humor", "speaker_labels/film.srt")] == [
        "Who took my lunch?",
        "Not us.",
        "We swear.",
        "Remember: never feed him.",
    ]
    assert len(read_lines("humor", "stl_nested_cue/film.stl")) == 3
    rows = read_lines("humor", "rolling_captions/film.en.vtt")
    assert sum(len(row["text"].split()) for row in rows) == 46


def _get_best_scene(result):
    return result["scenes"][0]


def _check_audio(results, directory):
    def read_clip(name):
        return samples_of(directory / name / _get_best_scene(results[name])["clip"])

    control = _get_best_scene(results["control/film.mp4"])
    for name, channels in {
        "ltc_channel/plain.mov": [2],
        "effects_track_first/film.mkv": [3, 4],
        "surround_and_stereo/film.mxf": [7, 8],
    }.items():
        assert results[name]["source"]["analyzed_channels"] == channels, name
        assert _get_best_scene(results[name])["score"] == pytest.approx(control["score"], abs=0.1)
    for name in ("scream.mov", "scream_without_ltc.mov"):
        assert results[f"ltc_channel/{name}"]["rejected"][0]["reason"] == "distress", name
    assert not is_linear_timecode(read_clip("ltc_channel/plain.mov"), RATE)
    level_db = 10 * np.log10(np.square(read_clip("surround_and_stereo/film.mxf")).mean())
    assert level_db == pytest.approx(-29.7, abs=3)


def _check_containers(results, directory):
    assert results["op_atom/Scene1V01.mxf"]["audio_analyzed"]
    assert results["op_atom/Scene1V01.mxf"]["scenes"]
    (dvd_title,) = (result for name, result in results.items() if name.startswith("split_vob"))
    assert (dvd_title["status"], round(dvd_title["source"]["duration"])) == ("ok", 18)
    fcpxml = directory / "half_rate_timecode/film.mov/timeline.fcpxml"
    assert 'start="1800040/50s"' in fcpxml.read_text("utf-8")
    (clip,) = directory.glob("alpha_channel/film.mov/clips/*.mp4")
    with av.open(clip) as container:
        pixels = next(container.decode(video=0)).to_ndarray(format="rgb24")
    np.testing.assert_allclose(pixels[72, [64, 192]], [[0, 0, 0], [50, 180, 50]], atol=8)


def _check_subtitles(results):
    def get_texts(name):
        return [" ".join(line["text"].split()) for line in _get_best_scene(results[name])["lines"]]

    for name in ("unbracketed_labels/bare.mp4", "subs_folder/film.mp4"):
        assert "crying" in results[name]["rejected"][0]["detail"], name
    for name in ("bilingual_cues/film.mp4", "caption_track/film.mov"):
        # The caption track wraps one row at a hyphen.
        assert [text.replace("- ", "-") for text in get_texts(name)] == get_texts(
            "control/film.mp4"
        )
