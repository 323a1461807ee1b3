"""Selects a hardware video decoder, after checking its output against the software decoder's."""

import logging
import os
from dataclasses import replace
from itertools import islice

import numpy as np
from av.codec.hwaccel import hwdevices_available

from funnyscenes_edge.core.arrays import Array
from funnyscenes_edge.core.errors import MediaError
from funnyscenes_edge.media.decoding import DamageLog, DecoderOptions
from funnyscenes_edge.media.frames import HD_PIXEL_COUNT, read_frames_around
from funnyscenes_edge.media.source import Source

DECODER_VARIABLE = "FUNNYSCENES_DECODER"
_DEVICE_TYPES = ("cuda", "videotoolbox", "d3d11va")
_PROBE_FRAME_COUNT, _PROBE_SIZE = 6, (64, 36)
_MAX_MEAN_ERROR = 2.0  # of 255: the decoders' pixel formats are scaled slightly differently

log = logging.getLogger(__name__)


def find_hardware_decoder(source: Source, probe_time: float) -> str | None:
    """Return the first device type that reproduces the frames around `probe_time`, if any."""
    if source.pixels < HD_PIXEL_COUNT or os.environ.get(DECODER_VARIABLE) == "software":
        return None
    source = replace(source, seekable=True)
    for device_type in filter(hwdevices_available().__contains__, _DEVICE_TYPES):
        try:
            actual = _decode_probe(source, probe_time, device_type)
            expected = _decode_probe(source, probe_time, None)
        except MediaError:
            continue
        if actual.shape == expected.shape and np.abs(actual - expected).mean() <= _MAX_MEAN_ERROR:
            return device_type
        log.info("%s: the %s decoder's frames are wrong", source.path.name, device_type)
    return None


def _decode_probe(source: Source, probe_time: float, device_type: str | None) -> Array:
    options = DecoderOptions(device_type=device_type)
    frames = read_frames_around(source, DamageLog(), probe_time, options)
    thumbnails = [frame.to_thumbnail(*_PROBE_SIZE) for frame in islice(frames, _PROBE_FRAME_COUNT)]
    return np.array(thumbnails, np.float32)
