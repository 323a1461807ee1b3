"""Choosing the channels that hold the programme, from excerpts of each candidate track."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import groupby

import numpy as np

from funnyscenes_edge.core.arrays import Floats
from funnyscenes_edge.core.errors import MediaError
from funnyscenes_edge.core.intervals import Span
from funnyscenes_edge.core.streams import AudioTrack, list_channels, number_channels
from funnyscenes_edge.media.audio import SAMPLE_RATE, downmix_to_mono, read_track_channels
from funnyscenes_edge.media.channel_groups import (
    ChannelGroup,
    group_channels,
    is_silent,
    measure_correlation,
    measure_energy,
)
from funnyscenes_edge.media.ltc import is_linear_timecode
from funnyscenes_edge.media.source import Source

MeasureSpeech = Callable[[Floats], float]
"""Returns the share of mono samples, at `SAMPLE_RATE`, that is speech."""

_EXCERPT_COUNT, _EXCERPT_SECONDS = 12, 3.0
_SINGLE_TRACK_EXCERPT_COUNT = 2  # enough to find timecode
_MAX_UNSEEKABLE_SECONDS = 300.0  # each excerpt is reached by demuxing from the start
_MIN_SPEECH_SHARE, _AMPLE_SPEECH_SHARE = 0.04, 0.15
_SAME_DIALOGUE_CORRELATION, _SAME_MIX_CORRELATION, _CONTAINED_CORRELATION = 0.5, 0.8, 0.15
_CROSSTALK_ENERGY_RATIO = 0.03


def select_channels(source: Source, measure_speech: MeasureSpeech) -> tuple[int, ...]:
    """Return the channels of the programme's mix. Timecode is never among them.

    `measure_speech` is called only if there are several mixes to choose from.
    """
    if not source.candidate_tracks:
        return ()
    sampler, first = _Sampler(source), source.candidate_tracks[0]
    preferred = [t for t in source.candidate_tracks if t.language in {first.language, None}]
    others = [track for track in source.candidate_tracks if track not in preferred]
    groups = list(sampler.find_groups(preferred))
    if len(groups) == 1 and not others and not sampler.is_single_track:
        return groups[0]
    if not sampler.is_single_track and (
        chosen := _choose_mix(groups, sampler.mix, measure_speech)
        or _choose_mix(sampler.find_groups(others), sampler.mix, measure_speech)
    ):
        return chosen
    default = sampler.remove_timecode(source.selected_channels)
    return groups[0] if groups and (not default or is_silent(sampler.mix(default))) else default


def _choose_mix(
    groups: Iterable[ChannelGroup],
    get_mix: Callable[[ChannelGroup], Floats],
    measure_speech: MeasureSpeech,
) -> ChannelGroup | None:
    """The first group with speech identifies the dialogue. Of the groups with that dialogue, a
    full mix is preferred to a stem, and then stereo to any other layout."""
    mixes = {group: get_mix(group) for group in groups}
    shares = {group: measure_speech(mix) for group, mix in mixes.items()}
    min_share = np.clip(max(shares.values(), default=0) / 2, _MIN_SPEECH_SHARE, _AMPLE_SPEECH_SHARE)
    with_speech = [group for group in mixes if shares[group] >= min_share]
    if len(with_speech) < 2:
        return next(iter(with_speech), None)
    effects = [mix for group, mix in mixes.items() if group not in with_speech]
    similarity = {g: measure_correlation(mixes[with_speech[0]], mixes[g]) for g in with_speech}
    versions = [group for group in with_speech if similarity[group] > _SAME_DIALOGUE_CORRELATION]
    max_energy = max(measure_energy(mixes[group]) for group in versions)

    def get_merits(group: ChannelGroup) -> tuple[bool, ...]:
        return (
            measure_energy(mixes[group]) > _CROSSTALK_ENERGY_RATIO * max_energy,
            any(
                measure_correlation(mixes[group], stem) > _CONTAINED_CORRELATION for stem in effects
            ),
            len(group) == 2 and similarity[group] > _SAME_MIX_CORRELATION,
        )

    return max(versions, key=get_merits)


class _Sampler:
    """Decodes the same excerpts of each track, when that track is first needed."""

    def __init__(self, source: Source) -> None:
        first, *others = source.candidate_tracks
        self.is_single_track = not others and not (first.is_discrete and first.channel_count > 1)
        self._source, self._numbers = source, number_channels(source.audio_tracks)
        self._spans = _select_excerpts(
            source, _SINGLE_TRACK_EXCERPT_COUNT if self.is_single_track else _EXCERPT_COUNT
        )
        self._samples: dict[int, Floats] = {}
        self._is_timecode = cache(lambda n: is_linear_timecode(self._samples[n], SAMPLE_RATE))

    def find_groups(self, tracks: Sequence[AudioTrack]) -> Iterator[ChannelGroup]:
        """Yield the mixes in `tracks` that are neither silence nor timecode, in order."""
        for track in tracks:
            self._decode(track)
        for (is_discrete, *_), run in groupby(
            tracks, lambda track: (track.is_discrete, track.language, track.file is None)
        ):
            if is_discrete:
                channels = list_channels(self._source.audio_tracks, list(run))
                kept = self.remove_timecode(channels)
                yield from group_channels(
                    channels, {n: self._samples[n] * (n in kept) for n in channels}
                )
            else:
                groups = (self.remove_timecode(self._numbers[track]) for track in run)
                yield from (group for group in groups if group and not is_silent(self.mix(group)))

    def remove_timecode(self, channels: Sequence[int]) -> ChannelGroup:
        """A much fainter copy of the timecode is crosstalk into a channel that may be in use."""
        energies = {n: measure_energy(self._samples[n]) for n in channels if self._is_timecode(n)}
        threshold = _CROSSTALK_ENERGY_RATIO * max(energies.values(), default=0)
        return tuple(channel for channel in channels if energies.get(channel, 0) <= threshold)

    def mix(self, group: ChannelGroup) -> Floats:
        return downmix_to_mono(np.stack([self._samples[channel] for channel in group], axis=1))

    def _decode(self, track: AudioTrack) -> None:
        try:
            excerpts = [read_track_channels(self._source, track, span) for span in self._spans]
        except MediaError:  # reported by the full decode, if no other track is usable
            excerpts = [
                np.zeros((round(span.duration * SAMPLE_RATE), track.channel_count), np.float32)
                for span in self._spans
            ]
        self._samples.update(zip(self._numbers[track], np.concatenate(excerpts).T, strict=True))


def _select_excerpts(source: Source, count: int) -> list[Span]:
    total_seconds = count * _EXCERPT_SECONDS
    duration = source.duration or total_seconds
    if duration <= total_seconds:
        return [Span(0.0, max(1.0, duration))]
    duration = duration if source.seekable else min(duration, _MAX_UNSEEKABLE_SECONDS)
    middles = np.linspace(0, duration, 2 * count + 1)[1::2].tolist()
    return [Span(middle, middle).pad(_EXCERPT_SECONDS / 2) for middle in middles]
