"""CEA-608 captions in each of their carriers."""

from fractions import Fraction

import av
import pytest
from media_files import panning, write_media

from funnyscenes_edge.media.source import probe_media
from funnyscenes_edge.media.subtitle_tracks import find_subtitle_tracks

NTSC = Fraction(30000, 1001)
FRAME_COUNT = 150
POP_ON, ROLL_UP, PAINT_ON, NEW_ROW, SHOW, ERASE = (
    bytes([0x14, code]) for code in (0x20, 0x25, 0x29, 0x2D, 0x2F, 0x2C)
)
BOTTOM_ROW, UPPER_ROW = b"\x14\x70", b"\x14\x50"
SCRIPTS = {
    "pop-on": [POP_ON + BOTTOM_ROW + text + SHOW for text in (b"Hi there", b"Bye now.")],
    "roll-up": [ROLL_UP + NEW_ROW + BOTTOM_ROW + text for text in (b"Hi there", b"Bye now.")],
    "paint-on": [PAINT_ON + UPPER_ROW + b"Hi there", PAINT_ON + BOTTOM_ROW + b"Bye now."],
}


def make_byte_pairs(style):
    """Return one pair for each frame. The captions start at frames 30 and 90."""
    data = bytearray(2 * FRAME_COUNT)
    for frame, commands in zip((30, 90, 135), [*SCRIPTS[style], ERASE], strict=True):
        data[2 * frame : 2 * frame + len(commands)] = commands
    data = bytes(byte if byte.bit_count() % 2 else byte | 0x80 for byte in data)
    return [data[offset : offset + 2] for offset in range(0, len(data), 2)]


def make_user_data(codec, pair):
    payload = b"GA94\x03\x42\xff\xfc" + pair + b"\xfd\xc1\xc1\xff"  # field 2 has other text
    if codec == "mpeg2video":
        return b"\0\0\1\xb2" + payload
    return b"\0\0\1\x06\x04" + bytes([len(payload) + 3]) + b"\xb5\x00\x31" + payload + b"\x80"


def write_captioned_video(path, codec, get_user_data):
    """Write a video with B-frames, and insert `get_user_data(frame)` before each first slice."""
    with av.open(path, "w") as container:
        stream = container.add_stream(codec, NTSC, {"bf": "2", "g": "15"}, width=160, height=90)
        frames = [av.VideoFrame.from_ndarray(pixels, "rgb24") for pixels in panning(FRAME_COUNT)]
        for frame in [*frames, None]:
            for packet in stream.encode(frame):
                data = bytes(packet)
                offset = data.index(b"\0\0\1\1") if codec == "mpeg2video" else 0
                output = av.Packet(data[:offset] + get_user_data(packet.pts) + data[offset:])
                output.stream, output.time_base = stream, packet.time_base
                output.pts, output.dts = packet.pts, packet.dts
                output.is_keyframe = packet.is_keyframe
                container.mux(output)
    return path


def assert_captions(path):
    source = probe_media(path)
    (track,) = find_subtitle_tracks(source)
    cues = track.read(source)
    assert [cue.text for cue in cues] == ["Hi there", "Bye now."]
    assert [cue.start for cue in cues] == pytest.approx([1.1, 3.1], abs=0.12)
    assert cues[-1].end == pytest.approx(4.5, abs=0.05)


@pytest.mark.parametrize("style", SCRIPTS)
@pytest.mark.parametrize("codec", ["libx264", "mpeg2video"])
def test_captions_in_video_packets(tmp_path, codec, style):
    pairs = make_byte_pairs(style)
    path = tmp_path / "a.ts"
    assert_captions(write_captioned_video(path, codec, lambda n: make_user_data(codec, pairs[n])))


def test_captions_in_dvd_user_data(tmp_path):
    pairs = make_byte_pairs("pop-on")

    def get_user_data(frame):
        fields = b"".join(b"\xff" + pair + b"\xfe\x80\x80" for pair in pairs[frame : frame + 15])
        return b"" if frame % 15 else b"\0\0\1\xb2CC\x01\xf8\x9e" + fields

    assert_captions(write_captioned_video(tmp_path / "a.ts", "mpeg2video", get_user_data))


def test_captions_in_an_mxf_ancillary_track(tmp_path):
    # One SMPTE 436 packet on line 9, which holds a caption distribution packet with one triplet.
    header = bytes.fromhex("0001 0009 0104 0013 00000014 00000001 610110 9669104f430000 72e1fc")
    with av.open(tmp_path / "a.mxf", "w") as container:
        video = container.add_stream("mpeg2video", NTSC, width=160, height=90)
        data = container.add_data_stream("smpte_436m_anc")
        data.time_base = 1 / NTSC
        for index, pair in enumerate(make_byte_pairs("pop-on")):
            container.mux(video.encode(av.VideoFrame(160, 90)))
            packet = av.Packet(header + pair + bytes.fromhex("7400000000"))
            packet.stream, packet.time_base, packet.pts, packet.dts = data, 1 / NTSC, index, index
            container.mux(packet)
        container.mux(video.encode())
    assert_captions(tmp_path / "a.mxf")


def test_a_video_without_captions_has_no_track(tmp_path):
    assert find_subtitle_tracks(probe_media(write_media(tmp_path / "a.ts", panning(9)))) == []
