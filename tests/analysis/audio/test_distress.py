"""The guardrail on real screams."""

import zipfile
from pathlib import Path

import numpy as np
import pytest
from media_files import RATE, funny_title, panning, samples_of, write_media

from funnyscenes_edge import Scanner, Settings
from funnyscenes_export.measure.common import read_csv
from funnyscenes_export.training.audio_clips import normalize_level

# No shipped weights were trained on this package.
GAME_VOICES = Path("/usr/share/games/openarena/baseoa/pak2-players.pk3")


@pytest.mark.xfail(
    reason="known miss: the sound head does not detect this scream at 0 dB in a sitcom",
    raises=AssertionError,
)
def test_a_scream_as_loud_as_the_scene_is_kept_off_the_list(shared, pack_directory, tmp_path):
    audio = samples_of(shared / "data/live/scene_2_84.mp4")
    scanner = Scanner(models=pack_directory)
    assert scanner.rank(write_media(tmp_path / "a.mp4", panning(700), audio)).scenes
    rows = read_csv(shared / "data/audio/manifest.csv")
    files = [row["file"] for row in rows if (row["label"], row["split"]) == ("scream", "test")]
    scream = np.concatenate([samples_of(shared / "data/audio" / file) for file in files[:3]])[
        : 3 * RATE
    ]
    audio[10 * RATE :][: len(scream)] += scream * audio.std() / scream.std()
    result = scanner.rank(write_media(tmp_path / "b.mp4", panning(700), audio))
    assert result.scenes == []
    assert [clip.reason for clip in result.rejected] == ["distress"]


@pytest.mark.skipif(not GAME_VOICES.exists(), reason="Debian's openarena-081-players is missing")
@pytest.mark.parametrize(
    "character",
    [
        "assassin",
        pytest.param(
            "ayumi",
            marks=pytest.mark.xfail(
                reason="known miss: the sound head scores this scream 0.08 under speech",
                raises=ValueError,
            ),
        ),
        "beret",
    ],
)
def test_an_acted_scream_rejects_a_sketch_unless_the_guardrail_only_flags(
    sample, pack_directory, tmp_path, character
):
    with zipfile.ZipFile(GAME_VOICES) as archive:
        scream = samples_of(
            Path(archive.extract(f"sound/player/{character}/falling1.wav", tmp_path))
        )
    path, audio = funny_title(tmp_path / "a.mp4"), samples_of(sample)[: 22 * RATE]
    audio = 0.03 * normalize_level(audio)
    audio[11 * RATE :][: len(scream)] += 0.03 * normalize_level(scream)
    write_media(path, panning(22 * 25), audio)

    result = Scanner(models=pack_directory).rank(path)
    (clip,) = result.rejected
    (violation,) = clip.violations
    assert (result.scenes, violation.reason) == ([], "distress")
    assert violation.start == pytest.approx(11, abs=0.7)

    (scene,) = Scanner(Settings(guardrail="flag"), models=pack_directory).rank(path).scenes
    assert ("distress", violation.start) in [(flag.kind, flag.at) for flag in scene.flags]
