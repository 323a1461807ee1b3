"""Paper B's methods of isolating audience laughter."""

from collections.abc import Iterable, Iterator

import numpy as np

from funnyscenes_edge.analysis.audio.events import SILENCE_DB
from funnyscenes_edge.analysis.audio.steps import STEPS_PER_SECOND, find_spans_above
from funnyscenes_edge.core.arrays import Floats, slide_windows
from funnyscenes_edge.core.errors import MediaError
from funnyscenes_edge.core.intervals import Span
from funnyscenes_edge.media.audio import SAMPLE_RATE

_STEP_SAMPLES = SAMPLE_RATE // STEPS_PER_SECOND
_MONO_THRESHOLD_DB = -45.0
_CANCELLED_DB = -12.0  # maximum side level relative to mid, during speech
_PEAK_ABOVE_FLOOR_DB, _PEAK_BELOW_MAX_DB = 10.0, 20.0
_MIN_PEAK_SECONDS = 0.5
_FRAME_SECONDS, _MEDIAN_WIDTH_HZ = 0.064, 350


def find_side_channel_peaks(stereo: Iterable[Floats], speech_probabilities: Floats) -> list[Span]:
    """Return energy peaks of the side channel (left minus right), which cancels a centred voice.

    Raises `MediaError` if the audio is mono or the voice is not centred.
    """
    mid, side = (
        np.array(
            list(map(_measure_mid_side_db, slide_windows(stereo, _STEP_SAMPLES, _STEP_SAMPLES)))
        )
        .reshape(-1, 2)
        .T
    )
    if not len(side) or side.max() <= max(SILENCE_DB, mid.max() + _MONO_THRESHOLD_DB):
        raise MediaError("the audio is mono, so the side channel is silent")
    is_speech = np.pad(speech_probabilities, (0, len(side)))[: len(side)] > 0.5
    if is_speech.any() and np.median((side - mid)[is_speech]) > _CANCELLED_DB:
        raise MediaError("the voice is not centred, so the side channel does not cancel it")
    noise_floor = np.median(side[is_speech]) if is_speech.any() else np.percentile(side, 20)
    threshold = max(noise_floor + _PEAK_ABOVE_FLOOR_DB, side.max() - _PEAK_BELOW_MAX_DB)
    return [
        span for span in find_spans_above(side, threshold) if span.duration >= _MIN_PEAK_SECONDS
    ]


def suppress_voice(audio: Iterable[Floats], sample_rate: int) -> Iterator[Floats]:
    """Median-filter across frequency, which suppresses a voice's harmonics and keeps crowd
    noise."""
    from scipy import ndimage, signal

    frame_size = round(_FRAME_SECONDS * sample_rate)
    transform = signal.ShortTimeFFT(
        signal.windows.hann(frame_size, sym=False), frame_size // 4, sample_rate
    )
    for block in audio:
        padded = np.pad(block, (0, frame_size))
        spectrum = transform.stft(padded)
        magnitude = np.abs(spectrum)
        median = ndimage.median_filter(magnitude, (round(_MEDIAN_WIDTH_HZ * _FRAME_SECONDS), 1))
        filtered = transform.istft(
            spectrum * np.minimum(1, 1.5 * median / (magnitude + 1e-9)), k1=len(padded)
        )
        yield filtered[: len(block)].astype(np.float32)


def _measure_mid_side_db(block: Floats) -> Floats:
    left, right = block[:, 0], block[:, 1]
    powers = np.square([left + right, left - right], dtype=np.float64).mean(axis=1)
    levels: Floats = 10 * np.log10(np.maximum(powers, 10 ** (SILENCE_DB / 10)))
    return levels
