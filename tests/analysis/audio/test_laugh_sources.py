import numpy as np
import pytest
from media_files import RATE

from funnyscenes_edge.analysis.audio.laugh_sources import find_side_channel_peaks
from funnyscenes_edge.core.errors import MediaError


def test_side_channel_peaks_require_stereo_with_centred_voice():
    rng = np.random.default_rng(0)
    voice, crowd = 0.2 * rng.standard_normal((10 * RATE, 1)), np.zeros((10 * RATE, 2))
    crowd[4 * RATE : 6 * RATE] = 0.05 * rng.standard_normal((2 * RATE, 2))
    (laugh,) = find_side_channel_peaks([voice + crowd], np.ones(50))
    assert (laugh.start, laugh.end) == (4, 6)
    with pytest.raises(MediaError, match="mono"):
        find_side_channel_peaks([voice * [1, 1]], np.ones(50))
    with pytest.raises(MediaError, match="not centred"):
        find_side_channel_peaks([voice * [1, 0.3] + crowd], np.ones(50))
