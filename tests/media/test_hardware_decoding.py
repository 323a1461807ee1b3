"""The check of a hardware decoder, and the fallback to software."""

import numpy as np
import pytest
from media_files import write_media

from funnyscenes_edge.analysis.video import ranges
from funnyscenes_edge.core.intervals import Span
from funnyscenes_edge.media import hardware_decoding
from funnyscenes_edge.media.frames import read_frames_around
from funnyscenes_edge.media.source import probe_media
from funnyscenes_edge.pipeline.runner import StageRunner
from funnyscenes_edge.pipeline.stages import video


@pytest.fixture(scope="module")
def hd_title(tmp_path_factory):
    """Two shots of 20 frames each."""
    tiles = np.random.default_rng(0).integers(0, 255, (2, 9, 16, 3), np.uint8)
    frames = (tiles[index // 20].repeat(80, 0).repeat(80, 1) for index in range(40))
    return write_media(tmp_path_factory.mktemp("hd") / "a.mp4", frames, size=(1280, 720))


@pytest.mark.parametrize(
    ("time_error", "setting", "expected"),
    [(0, "", "cuda"), (1, "", None), (0, "software", None)],
)
def test_a_hardware_decoder_is_used_only_if_its_frames_match(
    hd_title, monkeypatch, time_error, setting, expected
):
    def read_simulated_frames(source, damage, since, options):
        start = since + (time_error if options.device_type else 0)
        return (frame for frame in read_frames_around(source, damage, 0) if frame.start >= start)

    monkeypatch.setenv(hardware_decoding.DECODER_VARIABLE, setting)
    monkeypatch.setattr(hardware_decoding, "hwdevices_available", lambda: ["cuda"])
    monkeypatch.setattr(hardware_decoding, "read_frames_around", read_simulated_frames)
    assert hardware_decoding.find_hardware_decoder(probe_media(hd_title), 0.1) == expected


def test_a_range_is_decoded_in_software_if_the_hardware_decoder_fails(
    hd_title, models, monkeypatch
):
    monkeypatch.setattr(ranges, "find_hardware_decoder", lambda *_: "mediacodec")  # Android only
    shots = StageRunner(hd_title, models).run(video.shot_features, Span(0, 1.5)).shots
    assert [(shot.first_frame, shot.last_frame) for shot in shots] == [(0, 19), (20, 39)]
