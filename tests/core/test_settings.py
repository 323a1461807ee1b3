import math

import pytest

from funnyscenes_edge import Delivery, Scanner, Settings, Skip, Tracks, Weights


@pytest.mark.parametrize(
    ("kind", "name", "value"),
    [
        *((Settings, name, math.nan) for name in ("top", "min_length", "max_length")),
        (Settings, "weights", Weights(brevity=math.nan)),
        (Settings, "weights", Weights(time_constant=0)),
        (Delivery, "handles", math.nan),
        (Delivery, "handles", -1),
        (Delivery, "loudness", math.nan),
        (Tracks, "audio_track", 0),
        (Tracks, "subtitles", "0"),
        (Scanner, "jobs", 0),
        (Scanner, "stall_seconds", math.nan),
    ],
)
def test_an_invalid_value_is_named(kind, name, value):
    with pytest.raises(ValueError, match=name):
        kind(**{name: value})


@pytest.mark.parametrize(
    "times",
    [(90, 30), ("1:30", 30), ("10:00:09:00", "10:00:05:00"), (math.nan, 5), (0, "soon"), (-1, 5)],
)
def test_an_invalid_skip_range_is_named(times):
    with pytest.raises(ValueError, match="the skip's"):
        Skip(*times)


def test_a_skip_range_takes_clock_times():
    assert Skip("0:00", "1:30") == Skip("0", "00:01:30") == Skip(0, 90)
