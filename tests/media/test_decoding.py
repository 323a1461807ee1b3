import av
import numpy as np
import pytest
from media_files import blank_packets, find_tone_start, panning, tone, write_media

from funnyscenes_edge.core.errors import MediaError
from funnyscenes_edge.media.audio import read_audio
from funnyscenes_edge.media.clock import Clock
from funnyscenes_edge.media.decoding import DamageLog
from funnyscenes_edge.media.frames import read_frames
from funnyscenes_edge.media.index import index_frames
from funnyscenes_edge.media.rendering import RenderOptions, render_frames
from funnyscenes_edge.media.source import probe_media


def test_times_are_relative_to_the_container_start_time(tmp_path):
    path = write_media(tmp_path / "a.mkv", panning(50), tone(2, at=1), start=3600, codec="flac")
    starts = [frame.start for frame in read_frames(probe_media(path), DamageLog())]
    assert starts == pytest.approx(np.arange(50) / 25, abs=1e-3)
    assert find_tone_start(path) == pytest.approx(1, abs=0.002)


@pytest.mark.parametrize("gains", [(1, 1), (1, -1), (0, 1), (0, 0, 1, 0, 0, 0)])
def test_downmix_keeps_the_signal_for_any_channel_gains(tmp_path, gains):
    samples = np.outer(gains, tone(2, at=1)).astype(np.float32)
    path = write_media(tmp_path / "a.flac", sound=samples, codec="flac")
    assert find_tone_start(path) == pytest.approx(1, abs=0.002)


def test_frames_after_damage_keep_their_numbers(tmp_path):
    path = write_media(tmp_path / "a.mp4", panning(150))
    blank_packets(path, "video", 2, 3)
    damage = DamageLog()
    frames = list(read_frames(probe_media(path), damage))
    assert len(frames) == 150
    assert frames[100].start == pytest.approx(4)
    (damaged_span,) = damage.spans
    assert (damaged_span.start, damaged_span.end) == pytest.approx((2, 3), abs=0.4)


def test_a_truncated_file_reports_the_missing_span(tmp_path):
    path = write_media(tmp_path / "a.mp4", panning(200), movflags="faststart")
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    damage = DamageLog()
    last = list(read_frames(probe_media(path), damage))[-1]
    assert damage.spans[-1].start == pytest.approx(last.end, abs=0.2)
    assert damage.spans[-1].end == pytest.approx(8)


def test_a_concat_script_named_as_a_video_is_rejected(tmp_path):
    write_media(tmp_path / "private.mp4", panning(5))
    (tmp_path / "a.mp4").write_text("ffconcat version 1.0\nfile private.mp4\n")
    with pytest.raises(MediaError, match="not a media file"):
        probe_media(tmp_path / "a.mp4")


@pytest.mark.parametrize(("timestamp", "expected"), [(3600, 1), (-50, 1), (6, 6)])
def test_clock_removes_discontinuities_and_keeps_short_gaps(timestamp, expected):
    clock = Clock(origin=0, allows_discontinuities=True)
    clock.advance(0, 1)
    assert clock.advance(timestamp, 1) == expected
    assert clock.advance(timestamp + 1, 1) == expected + 1


@pytest.mark.parametrize("lost_seconds", [0, 0.6, 3])
def test_lost_transport_stream_packets_are_damage(tmp_path, lost_seconds):
    coding = {"preset": "ultrafast", "g": "5"}
    path = write_media(tmp_path / "a.ts", panning(200), tone(8, at=7), coding=coding)
    with av.open(path) as container:
        offsets = [packet.pos for packet in container.demux(video=0)]
    data = path.read_bytes()
    path.write_bytes(data[: offsets[75]] + data[offsets[75 + round(25 * lost_seconds)] :])
    source, video_damage, audio_damage = probe_media(path), DamageLog(), DamageLog()
    assert len(list(read_frames(source, video_damage))) == 200
    list(read_audio(source, audio_damage))
    assert [span.duration for span in video_damage.spans] == pytest.approx(
        [lost_seconds] if lost_seconds else [], abs=0.1
    )
    assert bool(audio_damage.spans) == bool(lost_seconds)
    assert (index_frames(source, lambda _: None) is None) == bool(lost_seconds)
    assert find_tone_start(path) == pytest.approx(7, abs=0.1)


@pytest.mark.parametrize(
    ("name", "codec", "pixel_format"),
    [
        ("a.mov", "qtrle", "argb"),
        ("a.mov", "prores_ks", "yuva444p10le"),
        ("a.webm", "libvpx-vp9", "yuva420p"),
    ],
)
def test_alpha_is_composited_over_black(tmp_path, name, codec, pixel_format):
    rgba = np.full((48, 96, 4), 200, np.uint8)
    rgba[..., 3] = np.repeat([0, 128, 255], 32)
    with av.open(tmp_path / name, "w") as container:
        stream = container.add_stream(codec, 25, width=96, height=48, pix_fmt=pixel_format)
        for _ in range(3):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(rgba, "rgba")))
        container.mux(stream.encode())
    frames = list(read_frames(probe_media(tmp_path / name), DamageLog()))
    _, rendered = next(render_frames(frames, RenderOptions((96, 48))))
    for pixels in (frames[0].to_thumbnail(96, 48), rendered.to_ndarray(format="rgb24")):
        assert pixels[24, 16::32].mean(axis=1) == pytest.approx([0, 100, 200], abs=5)


def test_a_timecode_track_does_not_hide_a_truncation(tmp_path):
    path = tmp_path / "a.mov"
    write_media(path, panning(200), timecode="01:00:00:00", movflags="faststart")
    assert probe_media(path).timecode == "01:00:00:00"
    with av.open(path) as container:
        offset = next(
            packet.pos for packet in container.demux(video=0) if packet.pts * packet.time_base > 4
        )
    path.write_bytes(path.read_bytes()[:offset])
    damage = DamageLog()
    list(read_frames(probe_media(path), damage))
    assert damage.spans[-1].end == pytest.approx(8)


def test_undecodable_audio_at_the_start_is_damage(tmp_path):
    path = write_media(tmp_path / "a.mp4", panning(200), tone(8, 6))
    blank_packets(path, "audio", -1, 4)
    damage = DamageLog()
    list(read_audio(probe_media(path), damage))
    assert (damage.spans[0].start, damage.spans[0].end) == pytest.approx((0, 4), abs=0.2)


@pytest.mark.parametrize("suffix", [".mp4", ".mov", ".mkv", ".ts"])
def test_the_index_has_the_times_of_the_decoded_frames(tmp_path, suffix):
    coding = {"preset": "veryfast", "x264-params": "keyint=20:open-gop=1"}
    source = probe_media(write_media(tmp_path / f"a{suffix}", panning(60, [23]), coding=coding))
    frames = list(read_frames(source, DamageLog()))
    expected = [*(frame.start for frame in frames), frames[-1].end]
    assert index_frames(source, lambda _: None) == pytest.approx(expected, abs=1e-6)
