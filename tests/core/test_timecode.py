from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from funnyscenes_edge.core.timecode import Timecode, snap_frame_rate

NTSC = Fraction(30000, 1001)


@pytest.mark.parametrize(
    ("start", "rate", "frame", "label"),
    [
        (None, Fraction(25), 1501, "00:01:00:01"),
        ("01:00:00:00", Fraction(24000, 1001), 288, "01:00:12:00"),
        ("01:00:55;00", NTSC, 150, "01:01:00;02"),
        ("00:00:00;00", NTSC, 17982, "00:10:00;00"),
        ("00:00:00:00", NTSC, 17982, "00:09:59:12"),
        ("00:00:59;59", 2 * NTSC, 1, "00:01:00;04"),
    ],
)
def test_timecode_labels(start, rate, frame, label):
    assert Timecode.starting_at(start, rate).format_label(frame) == label


@pytest.mark.parametrize(
    ("rate", "expected"),
    [
        ("19001/317", "60000/1001"),
        ("2997/125", "24000/1001"),
        ("24", "24"),
        ("30.43", "30"),
        ("29.6", "30000/1001"),
        ("27.1", "25"),
        ("15000/1001", "15000/1001"),
        ("15.2", "15"),
        ("144", "144"),
    ],
)
def test_odd_frame_rates_are_snapped(rate, expected):
    assert snap_frame_rate(Fraction(rate)) == Fraction(expected)


@given(st.integers(0, 2_000_000), st.sampled_from([NTSC, 2 * NTSC]))
def test_a_drop_frame_label_reads_back_as_its_frame(frame, rate):
    label = Timecode.starting_at("00:00:00;00", rate).format_label(frame)
    assert Timecode.starting_at(label, rate).first_frame == frame
