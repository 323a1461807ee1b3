import numpy as np
import pytest

from funnyscenes_edge.analysis.video.letterbox import find_active_pictures, measure_bars


def test_bars_are_found_despite_subtitles_in_them():
    luma = np.zeros((360, 640), np.uint8)
    luma[45:315] = 120
    luma[330:345, 250:390] = 255
    assert measure_bars(luma) == pytest.approx((0, 45 / 360), abs=0.004)


def test_dark_background_is_no_bar_and_takes_the_other_shots_bars():
    y, x = np.ogrid[:360, :640]
    spotlight = (200 * (np.hypot(x - 320, y - 180) < 130)).astype(np.uint8)
    (alone,) = find_active_pictures([measure_bars(spotlight)])
    assert alone == (0, 0, 1, 1)
    assert find_active_pictures([measure_bars(spotlight), (0.125, 0.0)])[0] == (0.125, 0, 0.875, 1)
