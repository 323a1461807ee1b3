"""Descriptions of a title's video and audio streams, as results store them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Literal

FieldOrder = Literal["progressive", "upper", "lower"]


@dataclass(frozen=True)
class VideoFormat:
    """The frame as it is stored, before rotation and pixel aspect correction."""

    width: int
    height: int
    pixel_aspect: Fraction = Fraction(1)
    field_order: FieldOrder = "progressive"


@dataclass(frozen=True)
class AudioTrack:
    """One audio stream. A title's channels are numbered from 1, across all of its tracks."""

    stream: int
    channel_count: int
    sample_rate: int
    language: str | None = None
    is_discrete: bool = False
    """Whether its channels have no declared roles, and may be unrelated to each other."""
    file: str | None = None
    """For a track in a separate file, its path relative to the video's directory."""
    offset: float = 0.0
    """The time in `file` that corresponds to the video's start, in seconds."""
    timecode_seconds: float = 0.0
    """The start timecode of `file`, as elapsed seconds."""


def number_channels(tracks: Sequence[AudioTrack]) -> dict[AudioTrack, range]:
    """Return the channel numbers of each track."""
    numbers, first = {}, 1
    for track in tracks:
        numbers[track] = range(first, first := first + track.channel_count)
    return numbers


def list_channels(
    tracks: Sequence[AudioTrack], selected: Collection[AudioTrack]
) -> tuple[int, ...]:
    """Return the channel numbers of those `tracks` that are `selected`."""
    numbers = number_channels(tracks)
    return tuple(channel for track in tracks if track in selected for channel in numbers[track])


def locate_channels(
    tracks: Sequence[AudioTrack], channels: Sequence[int]
) -> list[tuple[AudioTrack, int]]:
    """Return the track of each of `channels`, and the channel's index in that track."""
    locations = [(track, index) for track in tracks for index in range(track.channel_count)]
    return [locations[channel - 1] for channel in channels]
