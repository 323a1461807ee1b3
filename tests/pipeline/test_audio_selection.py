"""What a result records about the audio that was analyzed."""

import numpy as np
import pytest
from media_files import RATE, make_linear_timecode, panning, tone, write_tracks

from funnyscenes_edge.pipeline.runner import StageRunner
from funnyscenes_edge.pipeline.stages import audio
from funnyscenes_edge.pipeline.warnings import list_audio_warnings

LTC = make_linear_timecode(2)


@pytest.mark.parametrize(
    ("tracks", "channels", "cause"),
    [
        ([], (), "it has no sound"),
        ([LTC], (), "it has no sound but timecode"),
        ([np.zeros(2 * RATE)], (1,), "it has no sound but silence"),
        ([[LTC, tone(2, at=1)]], (2,), None),
    ],
)
def test_a_title_without_programme_audio_has_a_warning(models, tmp_path, tracks, channels, cause):
    runner = StageRunner(write_tracks(tmp_path / "a.mov", tracks, panning(50)), models)
    assert runner.run(audio.audio_source).selected_channels == channels
    assert runner.run(audio.audio_levels).has_signal == (cause is None)
    causes = [warning.partition(",")[0] for warning in list_audio_warnings(runner)]
    assert causes == ([cause] if cause else [])
