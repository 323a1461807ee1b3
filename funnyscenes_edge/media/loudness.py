"""Loudness measurement and normalization (EBU R 128)."""

from fractions import Fraction

import av
import numpy as np
from av.filter import Graph

from funnyscenes_edge.core.arrays import Floats

RATE = 48_000
_GATE_LUFS = -70.0  # what the meter reports for silence
_PEAK_LIMIT = 10 ** (-1.5 / 20)


def normalize_loudness(stereo: Floats, target_lufs: float | None) -> Floats:
    """Apply one gain to reach `target_lufs`, and limit the peaks that would clip."""
    if target_lufs is None:
        return stereo / max(1.0, float(np.abs(stereo).max(initial=0)))  # a downmix can overshoot
    for _ in range(2):  # the second pass compensates for the limiter's gain reduction
        if (loudness := measure_loudness(stereo)) <= _GATE_LUFS:
            break
        stereo = stereo * np.float32(10 ** ((target_lufs - loudness) / 20))
        if np.abs(stereo).max() > _PEAK_LIMIT:
            limited = _apply_filter(
                stereo, "alimiter", limit=str(_PEAK_LIMIT), level="0", latency="1"
            )
            samples = np.concatenate([frame.to_ndarray().reshape(-1, 2) for frame in limited])
            stereo = np.pad(samples, ((0, len(stereo)), (0, 0)))[: len(stereo)].astype(np.float32)
    return stereo


def fade_edges(stereo: Floats, seconds: float) -> Floats:
    """Fade in and out linearly, over `seconds` each."""
    distances = np.minimum(np.arange(len(stereo)), np.arange(len(stereo))[::-1]) + 1
    gains = (distances / max(1, seconds * RATE)).clip(max=1)
    return np.asarray(stereo * gains[:, None], np.float32)


def measure_loudness(stereo: Floats) -> float:
    measurements = [
        frame.metadata.get("lavfi.r128.I")
        for frame in _apply_filter(stereo, "ebur128", metadata="1")
    ]
    return float(next(filter(None, reversed(measurements)), _GATE_LUFS))


def to_audio_frame(stereo: Floats, first_sample: int = 0) -> av.AudioFrame:
    frame = av.AudioFrame.from_ndarray(
        np.ascontiguousarray(stereo, np.float32).reshape(1, -1), "flt", "stereo"
    )
    frame.sample_rate, frame.pts, frame.time_base = RATE, first_sample, Fraction(1, RATE)
    return frame


def _apply_filter(stereo: Floats, filter_name: str, **options: str) -> list[av.AudioFrame]:
    graph = Graph()
    source = graph.add_abuffer(
        sample_rate=RATE, format="flt", layout="stereo", time_base=Fraction(1, RATE)
    )
    graph.link_nodes(
        source, graph.add(filter_name, **options), graph.add("abuffersink")
    ).configure()
    graph.push(to_audio_frame(stereo))
    graph.push(None)
    frames: list[av.AudioFrame] = []
    while True:
        try:
            frame = graph.pull()
        except av.EOFError:
            return frames
        assert isinstance(frame, av.AudioFrame)
        frames.append(frame)
