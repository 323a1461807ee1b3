import numpy as np
import pytest

from funnyscenes_edge.analysis.video.features import compute_hue_histogram
from funnyscenes_edge.analysis.video.shots import find_transition_peaks


@pytest.mark.parametrize(
    ("colour", "hue"),
    [((200, 0, 0), 0), ((0, 200, 0), 60), ((0, 90, 90), 90), ((255, 0, 128), 165), ((9, 9, 9), 0)],
)
def test_hue_bins_match_opencv(colour, hue):
    assert compute_hue_histogram(np.full((4, 4, 3), colour, np.uint8))[hue] == 1


def test_transition_with_several_peaks_yields_one_boundary():
    dissolve, below_threshold = [(0.6, 0.9), (0.3, 0.9), (0.8, 0.9)], [(0.2, 0.7)]
    probabilities = [(0, 0), *dissolve, (0, 0), *below_threshold, (0, 0), (0.9, 0.1)]
    assert list(find_transition_peaks(probabilities)) == [3, 7]
