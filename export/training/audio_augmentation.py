"""Random changes of speed, equalization, room, noise and codec."""

import io

import av
import numpy as np
from numpy.random import Generator
from scipy import fft

from funnyscenes_edge.core.arrays import Floats
from funnyscenes_edge.media.audio import SAMPLE_RATE


def resample_and_equalize(samples: Floats, speed: float, rng: Generator) -> Floats:
    """Play `samples` at `speed`, which changes the pitch too, through a random equalizer."""
    size = fft.next_fast_len(len(samples), real=True)
    spectrum = fft.rfft(samples, size)
    new_size = fft.next_fast_len(int(size / speed), real=True)
    gains = _draw_equalizer(len(spectrum), rng)
    return np.asarray(fft.irfft(spectrum * gains, new_size), np.float32)


def simulate_recording(samples: Floats, rng: Generator) -> Floats:
    """Apply a room, a noisy channel and a gain."""
    size = fft.next_fast_len(len(samples) + SAMPLE_RATE, real=True)
    spectrum = fft.rfft(samples, size)
    if rng.random() < 0.55:
        decay = np.exp(-7 * np.linspace(0, 1, SAMPLE_RATE) / rng.uniform(0.15, 1.3))
        impulse_response = rng.standard_normal(SAMPLE_RATE) * decay
        impulse_response *= 10 ** (rng.uniform(-18, 0) / 20) / np.linalg.norm(impulse_response)
        impulse_response[0] = 1
        spectrum *= fft.rfft(impulse_response.astype(np.float32), size)
    if rng.random() < 0.7:
        slope = np.linspace(0.01, 1, len(spectrum), dtype=np.float32) ** -rng.uniform(0, 1.2)
        noise = rng.standard_normal(2 * len(spectrum), np.float32).view(np.complex64) * slope
        spectrum += noise * (10 ** (rng.uniform(-55, -15) / 20) * size**0.5 / np.std(noise))
    samples = fft.irfft(spectrum * _draw_equalizer(len(spectrum), rng), size)[: len(samples)]
    return np.asarray(samples * 10 ** (rng.uniform(-42, -16) / 20), np.float32).clip(-1, 1)


def simulate_codec(samples: Floats, bit_rate: int) -> Floats:
    """Encode `samples` as Opus at `bit_rate`, and decode them again."""
    file = io.BytesIO()
    with av.open(file, "w", format="ogg") as container:
        stream = container.add_stream("libopus", SAMPLE_RATE, {"compression_level": "0"})
        stream.cctx.layout, stream.cctx.bit_rate = "mono", bit_rate
        frame = av.AudioFrame.from_ndarray(np.asarray(samples[None], np.float32), "flt", "mono")
        frame.sample_rate = SAMPLE_RATE
        container.mux([*stream.encode(frame), *stream.encode()])
    file.seek(0)
    resampler = av.AudioResampler("flt", "mono", SAMPLE_RATE)
    with av.open(file, "r") as encoded:
        frames = [*encoded.decode(audio=0), None]
    blocks = [part.to_ndarray()[0] for frame in frames for part in resampler.resample(frame)]
    return np.pad(np.hstack(blocks).astype(np.float32), (0, len(samples)))[: len(samples)]


def _draw_equalizer(bin_count: int, rng: Generator) -> Floats:
    """Return a gain for each frequency bin, sometimes with a telephone's band limit."""
    frequencies = np.linspace(0, SAMPLE_RATE / 2, bin_count)
    decibels = rng.normal(0, rng.choice([1, 4]), 7)
    gains = np.interp(frequencies, (0, 150, 400, 1000, 2000, 4000, 8000), 10 ** (decibels / 20))
    if rng.random() < 0.1:
        gains[frequencies > rng.uniform(3400, 7000)] = 1e-3
    return gains.astype(np.float32)
