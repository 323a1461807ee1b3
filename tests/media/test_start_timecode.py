from fractions import Fraction

import av
import pytest
from media_files import panning, write_media, write_tracks

from funnyscenes_edge.media.source import probe_media

NTSC = Fraction(30000, 1001)


def patch_timecode_track(path, offset, value):
    """Overwrite the tmcd sample description, at `offset` from its flags."""
    data = bytearray(path.read_bytes())
    start = data.rindex(b"tmcd" + bytes(6)) + 16 + offset
    data[start : start + len(value)] = value
    path.write_bytes(data)


@pytest.mark.parametrize(
    ("rate", "label", "expected"),
    [(Fraction(25), "10:00:00:20", "10:00:00:40"), (NTSC, "01:01:00;02", "01:01:00;04")],
)
def test_a_half_rate_timecode_track_is_converted(tmp_path, rate, label, expected):
    write_media(tmp_path / "half.mov", panning(5), rate=rate, timecode=label)
    write_media(tmp_path / "full.mov", panning(10), rate=2 * rate, timecode=expected)
    with av.open(tmp_path / "half.mov") as half, av.open(tmp_path / "full.mov") as full:
        counts = [bytes(next(container.demux(data=0))) for container in (full, half)]
    path = tmp_path / "full.mov"
    path.write_bytes(path.read_bytes().replace(*counts))
    data = (tmp_path / "half.mov").read_bytes()
    patch_timecode_track(path, 0, data[data.rindex(b"tmcd" + bytes(6)) + 16 :][:13])
    assert probe_media(path).timecode == expected


def test_an_invalid_drop_frame_flag_is_ignored(tmp_path):
    path = write_media(tmp_path / "a.mov", panning(5), rate=Fraction(24), timecode="19:38:40:13")
    patch_timecode_track(path, 3, b"\x01")
    assert probe_media(path).timecode == "19:38:40:13"


def test_an_mxf_timecode_is_converted_from_its_own_base(tmp_path):
    path = write_tracks(tmp_path / "a.mxf", [], panning(5), timecode="00:00:02:20")
    assert probe_media(path).timecode == "00:00:02:20"
    path.write_bytes(path.read_bytes().replace(b"\x15\x02\0\x02\0\x19", b"\x15\x02\0\x02\0\x32"))
    assert probe_media(path).timecode == "00:00:01:10"  # 70 frames at 50 fps


def test_timecode_in_a_metadata_track_is_recognized(tmp_path):
    path = write_media(tmp_path / "a.mov", panning(5), timecode="01:00:00:00")
    assert not probe_media(path).has_metadata_timecode
    with av.open(path) as container:
        offset = next(container.demux(data=0)).pos
    data = bytearray(path.read_bytes().replace(b"tmcd" + bytes(6), b"rtmd" + bytes(6)))
    data[offset + 13 : offset + 18] = bytes([14, 9, 42, 0, 7])
    data[data.rindex(b"stsz") + 11] = 18  # the sample size
    path.write_bytes(data)
    source = probe_media(path)
    assert (source.timecode, source.has_metadata_timecode) == ("14:09:42:07", True)
