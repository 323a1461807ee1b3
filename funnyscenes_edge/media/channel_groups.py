"""Grouping channels without declared roles into 5.1 mixes, stereo pairs and mono tracks."""

from collections.abc import Mapping, Sequence

import numpy as np

from funnyscenes_edge.core.arrays import Floats
from funnyscenes_edge.media.audio import SAMPLE_RATE, SILENCE_ENERGY

ChannelGroup = tuple[int, ...]
"""Channel numbers. Two are L and R; six are L, R, C, LFE, Ls and Rs."""
ChannelSamples = Mapping[int, Floats]
"""The same excerpts of each channel, at `SAMPLE_RATE`."""

_LFE_CUTOFF_HZ, _MIN_LFE_ENERGY_SHARE = 250, 0.9
_MAX_LAG_SAMPLES = SAMPLE_RATE // 20  # codecs delay their tracks by different amounts
_ENVELOPE_SAMPLES = SAMPLE_RATE // 10
_ENVELOPE_FLOOR = 0.01  # of the mean energy
_MIN_PAIR_CORRELATION, _MIN_PAIR_ENVELOPE_CORRELATION = 0.3, 0.6
_MAX_PAIR_ENERGY_RATIO = 10.0


def measure_energy(samples: Floats) -> float:
    return float(np.square(samples).mean())


def is_silent(samples: Floats) -> bool:
    return measure_energy(samples) < SILENCE_ENERGY


def measure_correlation(first: Floats, second: Floats) -> float:
    """Return the peak magnitude of the normalized cross-correlation, near lag 0."""
    size = 2 ** (len(first) + _MAX_LAG_SAMPLES).bit_length()
    by_lag = np.fft.irfft(np.fft.rfft(first, size) * np.fft.rfft(second, size).conj())
    peak = np.abs(np.roll(by_lag, _MAX_LAG_SAMPLES)[: 2 * _MAX_LAG_SAMPLES]).max()
    return float(peak / max(SILENCE_ENERGY, float(np.linalg.norm(first) * np.linalg.norm(second))))


def group_channels(channels: Sequence[int], samples: ChannelSamples) -> list[ChannelGroup]:
    """Group consecutive `channels` by their content, in order. Silent channels are left out."""
    for start in range(len(channels) - 5):
        block = channels[start : start + 6]
        if groups := _match_smpte_order(block, samples, is_aligned=start % 2 == 0):
            return _group_around(channels, start, groups, samples)
    for start in range(len(channels) - 5):
        left, center, right, left_surround, right_surround, lfe = channels[start : start + 6]
        if _is_lfe(samples[lfe]):  # film order
            mix = left, right, center, lfe, left_surround, right_surround
            return _group_around(channels, start, [mix], samples)
    groups, index = [], 0
    while index < len(channels):
        group = tuple(channels[index : index + 2])
        if len(group) < 2 or not _is_pair(samples[group[0]], samples[group[1]]):
            group = group[:1]
        if not is_silent(samples[group[0]]):
            groups.append(group)
        index += len(group)
    return groups


def _group_around(
    channels: Sequence[int], start: int, surround: list[ChannelGroup], samples: ChannelSamples
) -> list[ChannelGroup]:
    before, after = channels[:start], channels[start + 6 :]
    return [*group_channels(before, samples), *surround, *group_channels(after, samples)]


def _match_smpte_order(
    block: Sequence[int], samples: ChannelSamples, is_aligned: bool
) -> list[ChannelGroup]:
    """Return the mixes that six channels may hold, if they fit L, R, C, LFE, Ls, Rs."""
    left, right, center, lfe, *surrounds = (samples[channel] for channel in block)
    if is_silent(center) or measure_energy(center) < max(map(measure_energy, surrounds)):
        return []
    if _is_lfe(lfe):
        return [tuple(block)]
    if not (is_aligned and is_silent(lfe) and _is_pair(left, right)):
        return []
    # With three active channels, the third may be audio description beside a stereo mix.
    is_ambiguous = (
        all(map(is_silent, surrounds))
        and measure_correlation(left + right, center) < _MIN_PAIR_CORRELATION
    )
    return [tuple(block[:2]), tuple(block)] if is_ambiguous else [tuple(block)]


def _is_lfe(samples: Floats) -> bool:
    if is_silent(samples):
        return False
    power = np.square(np.abs(np.fft.rfft(samples)))
    cutoff_bin = len(samples) * _LFE_CUTOFF_HZ // SAMPLE_RATE
    return bool(power[:cutoff_bin].sum() > _MIN_LFE_ENERGY_SHARE * power.sum())


def _is_pair(first: Floats, second: Floats) -> bool:
    """Whether two channels are a stereo pair, or the microphones of speakers who take turns."""
    weaker, stronger = sorted(map(measure_energy, (first, second)))
    if weaker < max(SILENCE_ENERGY, stronger / _MAX_PAIR_ENERGY_RATIO):
        return False
    with np.errstate(invalid="ignore"):  # a constant envelope gives NaN
        envelopes = np.stack([_compute_envelope(first), _compute_envelope(second)])
        envelope_correlation = np.corrcoef(envelopes)[0, 1]
    return bool(
        abs(envelope_correlation) > _MIN_PAIR_ENVELOPE_CORRELATION
        or measure_correlation(first, second) > _MIN_PAIR_CORRELATION
    )


def _compute_envelope(samples: Floats) -> Floats:
    frames = np.array_split(np.square(samples), max(2, len(samples) // _ENVELOPE_SAMPLES))
    floor = _ENVELOPE_FLOOR * measure_energy(samples)
    return np.log([frame.mean() + floor for frame in frames])
