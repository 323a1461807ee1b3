import json
import shutil
import subprocess

import numpy as np
import pytest
from constants import ANOTHER_SKETCH
from media_files import RATE, panning, samples_of, speak, tone, write_media

from funnyscenes_edge.analysis.text.utterances import split_words
from funnyscenes_edge.pipeline.evaluation import count_word_errors
from funnyscenes_export.sample import SKETCHES, iter_sample_shots


@pytest.fixture
def stage(cli):
    def run(name, file):
        completed = cli(name, file, "--json")
        assert completed.exit_code == 0, completed.stderr
        result = json.loads(completed.stdout)
        assert result["file"] == str(file)
        return result

    return run


@pytest.mark.parametrize(
    ("frames", "cuts"), [(1, []), (150, [70]), (151, [20, 140]), (420, [149, 300])]
)
def test_shots_are_exact_to_the_frame_and_cover_the_title(stage, tmp_path, frames, cuts):
    shots = stage("shots", write_media(tmp_path / "a.mp4", panning(frames, cuts)))["shots"]
    assert [shot["first_frame"] for shot in shots] == [0, *cuts]
    assert [shot["last_frame"] + 1 for shot in shots] == [*cuts, frames]
    assert [shot["end"] for shot in shots] == pytest.approx([at / 25 for at in [*cuts, frames]])


def test_scenes_change_with_the_room_and_not_with_the_speaker(stage, sample):
    result = stage("scenes", sample)
    shots = list(iter_sample_shots())
    assert [shot["first_frame"] for shot in result["shots"]] == [shot.first_frame for shot in shots]
    openings = [shot.first_frame for shot in shots if shot.turn == 0]
    assert [scene["first_frame"] for scene in result["scenes"]] == openings


@pytest.mark.parametrize(("seconds", "at"), [(0.9, 0.2), (18, 17), (41, 36.2)])
def test_sound_curves_run_from_time_zero(stage, tmp_path, seconds, at):
    result = stage(
        "sounds", write_media(tmp_path / "a.flac", sound=tone(seconds, at), codec="flac")
    )
    curves = result["curves"]
    assert {len(curves[name]) for name in ("laughter", "distress", "level_db")} == {
        np.ceil(seconds * 5)
    }
    assert np.argmax(np.array(curves["level_db"]) > -60) * curves["step"] == pytest.approx(at)
    assert max(curves["level_db"]) == pytest.approx(-9.03, abs=0.05)
    assert result["laughter"] == []


def test_subtitles_give_the_dialogue_and_its_language(stage, sample):
    result = stage("dialogue", sample)
    assert result["language"] == "en"
    assert [line["text"] for line in result["lines"]] == [shot.text for shot in iter_sample_shots()]


def test_nothing_is_transcribed_from_silence_and_tones(stage, tmp_path):
    result = stage("dialogue", write_media(tmp_path / "a.m4a", sound=tone(40, 3)))
    assert (result["language"], result["lines"]) == (None, [])


@pytest.mark.skipif(not shutil.which("espeak-ng"), reason="espeak-ng is not installed")
def test_speech_is_transcribed_with_its_times_across_windows(stage, tmp_path):
    expected = {
        5: "Good morning, and welcome to the show.",
        32.5: "The weather today is very cold, so please stay at home.",
        80: "Thank you for watching.",
    }
    audio = np.zeros(90 * RATE, np.float32)
    for at, text in expected.items():
        subprocess.run(
            ["espeak-ng", "-v", "en-us", "-s", "140", "-w", tmp_path / "a.wav", text], check=True
        )
        speech = samples_of(tmp_path / "a.wav")
        audio[int(at * RATE) :][: len(speech)] = speech
    result = stage("dialogue", write_media(tmp_path / "talk.m4a", sound=audio))
    assert result["language"] == "en"
    for at, word in zip(expected, ("morning", "cold", "thank"), strict=True):
        (line,) = [line for line in result["lines"] if word in line["text"].lower()]
        assert line["start"] == pytest.approx(at, abs=1)
    assert "stay at home" in " ".join(line["text"] for line in result["lines"])


@pytest.mark.skipif(not shutil.which("espeak-ng"), reason="espeak-ng is not installed")
def test_no_word_is_lost_or_doubled_where_unbroken_speech_fills_several_windows(stage, tmp_path):
    text = " ".join([*SKETCHES[0].lines, *SKETCHES[1].lines, *ANOTHER_SKETCH])
    audio = speak(text, tmp_path)
    assert len(audio) > 60 * RATE
    result = stage("dialogue", write_media(tmp_path / "talk.m4a", sound=audio))
    expected, detected = (
        split_words(text),
        split_words(" ".join(line["text"] for line in result["lines"])),
    )
    assert len(detected) == pytest.approx(len(expected), rel=0.04)
    assert count_word_errors(expected, detected) < 0.2 * len(expected)


@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="ffmpeg is not installed")
def test_the_audio_track_that_is_named_is_analyzed(cli, tmp_path):
    first, second = (write_media(tmp_path / f"{at}.m4a", sound=tone(6, at)) for at in (1, 4))
    both = ["-i", first, "-i", second, "-map", "0", "-map", "1", "-ac", "2", tmp_path / "a.mka"]
    subprocess.run(["ffmpeg", "-v", "error", *both], check=True)
    for track, at in ((1, 1), (2, 4)):
        completed = cli("sounds", tmp_path / "a.mka", "--json", "--audio-track", track)
        levels = json.loads(completed.stdout)["curves"]["level_db"]
        assert np.argmax(levels) / 5 == pytest.approx(at, abs=0.5)
    assert "no audio track 3" in cli("sounds", tmp_path / "a.mka", "--audio-track", 3).stderr


def test_humor_tells_a_sketch_from_a_briefing_whatever_the_case(stage, tmp_path):
    def scored(lines):
        (tmp_path / "a.txt").write_text("\n\n".join(lines))
        return stage("humor", tmp_path / "a.txt")

    briefing, sketch = (scored(sketch.lines) for sketch in SKETCHES)
    assert (briefing["funny"], sketch["funny"]) == (False, True)
    assert [line["text"] for line in sketch["lines"]] == list(SKETCHES[1].lines)
    assert (
        scored(f"BOB: {line.upper()} [laughter]" for line in SKETCHES[1].lines)["score"]
        == sketch["score"]
    )
    assert scored([])["lines"] == []


def test_a_table_shows_control_characters_as_text(cli, tmp_path):
    (tmp_path / "a.txt").write_text("Mind the \u202e gap, please.\n", encoding="utf-8")
    assert "Mind the \\u202e gap" in cli("humor", tmp_path / "a.txt").stdout


def test_one_bad_file_does_not_stop_a_stage(cli, sample, tmp_path):
    completed = cli("shots", tmp_path / "absent.mp4", sample, "--json")
    assert completed.exit_code == 1
    assert json.loads(completed.stdout)["file"] == str(sample)
