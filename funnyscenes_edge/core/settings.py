"""What a user can choose about a scan."""

import math
import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple, get_args

from funnyscenes_edge.core.timecode import TIMECODE_PATTERN, parse_clock

MAX_CLIP_SECONDS, MAX_TRAILER_CLIP_SECONDS = 120.0, 15.0
NARROW_RANGE_SECONDS = 3.0
"""Where clip lengths may vary by less, a clip's ends are placed anywhere in a pause."""

GuardrailLevel = Literal["strict", "standard", "flag"]
GUARDRAIL_LEVELS = get_args(GuardrailLevel)


class Weights(NamedTuple):
    """Paper A's w1 to w4, and its tc in seconds."""

    laughter_mean: float = 0.25
    laughter_share: float = 0.25
    text_humor: float = 0.40
    brevity: float = 0.10
    time_constant: float = 60.0

    @classmethod
    def of(cls, shares: Sequence[float], time_constant: float) -> Weights:
        """Scaled to add up to 1, which keeps scores between 0 and 1."""
        return cls._make([*(share / sum(shares) for share in shares), time_constant])


@dataclass(frozen=True)
class Skip:
    """A range never to rank, in the titles whose file name matches `title`.

    A time is in seconds, or is a clock time such as "1:30", or a source timecode.
    """

    start: float | str
    end: float | str
    title: str = "*"

    def __post_init__(self) -> None:
        start, end = _parse_time("start", self.start), _parse_time("end", self.end)
        if isinstance(start, str) == isinstance(end, str) and _order(end) <= _order(start):
            raise ValueError(f"the skip's end ({self.end}) must be after its start ({self.start})")
        object.__setattr__(self, "start", start)
        object.__setattr__(self, "end", end)


def _parse_time(name: str, time: float | str) -> float | str:
    """Return seconds, or a timecode unchanged, since its meaning depends on the source."""
    if isinstance(time, str) and TIMECODE_PATTERN.fullmatch(time):
        return time
    with suppress(ValueError):
        seconds = parse_clock(time) if isinstance(time, str) else None
        if 0 <= (seconds := float(time) if seconds is None else seconds) <= math.inf:
            return min(seconds, sys.float_info.max)  # JSON has no infinity
    raise ValueError(f"the skip's {name} ({time!r}) must be seconds, a clock time or a timecode")


def _order(time: float | str) -> list[float]:
    return list(map(float, re.findall(r"\d+", time))) if isinstance(time, str) else [time]


@dataclass(frozen=True)
class Tracks:
    audio_track: int | None = None
    """Counted from 1."""
    subtitles: str = "auto"
    """Or "none", or a stream's number from 1, or a file."""
    language: str | None = None
    """The two-letter code of what is spoken."""

    def __post_init__(self) -> None:
        if self.audio_track is not None and not self.audio_track >= 1:
            raise ValueError(f"audio_track ({self.audio_track}) must be at least 1")
        if self.subtitles.isdecimal() and int(self.subtitles) < 1:
            raise ValueError(f"subtitles ({self.subtitles}) must be at least 1 as a track number")


@dataclass(frozen=True)
class Settings:
    top: int = 10
    """The most scenes to keep from each title."""
    min_length: float = 10.0
    max_length: float | None = None
    """By default 120 s, and 15 s in a trailer."""
    keep_ending: bool = False
    """Also rank the last fifth of a title over ten minutes long, which may hold spoilers."""
    exhaustive: bool = False
    """Analyse every frame, not only those around the scenes that could make the list."""
    weights: Weights = field(default_factory=Weights)
    reject_words: tuple[str, ...] = ()
    skip_chapters: tuple[str, ...] = ()
    skip_ranges: tuple[Skip, ...] = ()
    tracks: Tracks = field(default_factory=Tracks)
    guardrail: GuardrailLevel = "standard"

    def __post_init__(self) -> None:
        if not self.top >= 1:
            raise ValueError(f"top ({self.top}) must be at least 1")
        if self.guardrail not in GUARDRAIL_LEVELS:
            raise ValueError(f"guardrail ({self.guardrail!r}) must be one of {GUARDRAIL_LEVELS}")
        *shares, time_constant = self.weights
        if not (min(shares) >= 0 and 0 < sum(shares) < math.inf and 0 < time_constant < math.inf):
            raise ValueError(
                f"weights {tuple(self.weights)} must be finite and not negative, with a positive "
                "sum and time_constant"
            )
        max_length = self.get_max_length(trailer=False)
        if not 0 < self.min_length <= max_length < math.inf:
            raise ValueError(
                f"min_length ({self.min_length:g}) must be above 0 and at most "
                f"max_length ({max_length:g}), which must be finite"
            )

    @property
    def has_narrow_length_range(self) -> bool:
        return self.get_max_length(trailer=False) - self.min_length < NARROW_RANGE_SECONDS

    def get_max_length(self, trailer: bool) -> float:
        if self.max_length is not None:
            return self.max_length
        fits_trailer = trailer and self.min_length < MAX_TRAILER_CLIP_SECONDS
        return MAX_TRAILER_CLIP_SECONDS if fits_trailer else MAX_CLIP_SECONDS


LABEL_KINDS = ("shots", "scenes", "laughter", "distress", "dialogue")
LAUGH_SOURCES = ("auto", "detector", "detector-no-voice", "peaks", "markers")
DEFAULT_HIT_COUNT = 10
TIMELINE_FORMATS = ("otio", "edl", "fcpxml", "xml", "csv")


@dataclass(frozen=True)
class Delivery:
    """What to make for the edit suite."""

    clips: bool = False
    timelines: tuple[str, ...] = ()
    handles: float = 0.0
    """Seconds added to each end of a clip."""
    prores: bool = False
    loudness: float | None = None
    """In LUFS."""
    captions: bool = False
    path_maps: tuple[tuple[str, str], ...] = ()
    """Where the edit machine finds each folder of the library."""

    def __post_init__(self) -> None:
        if not 0 <= self.handles < math.inf:
            raise ValueError(f"handles ({self.handles}) must be finite and not negative")
        if self.loudness is not None and not -math.inf < self.loudness < 0:
            raise ValueError(f"loudness ({self.loudness}) must be finite and below 0 LUFS")
        if unknown := set(self.timelines) - set(TIMELINE_FORMATS):
            formats = ", ".join(TIMELINE_FORMATS)
            raise ValueError(f"{', '.join(sorted(unknown))}: a timeline is one of {formats}")

    @property
    def makes_anything(self) -> bool:
        return bool(self.clips or self.timelines)


ASPECT_RATIOS = {"9:16": 9 / 16, "1:1": 1.0, "4:5": 4 / 5}
CAPTION_POSITIONS = ("bottom", "middle", "top")
DURATION_RANGE, CAPTION_SIZE_RANGE = (5.0, MAX_CLIP_SECONDS), (2.0, 15.0)


@dataclass(frozen=True)
class Rendition:
    """The duration, aspect ratio and caption style of exported clips."""

    duration: float | None = None
    """In seconds, rounded to the nearest frame. None keeps each scene's cut."""
    aspect: str | None = None
    """A key of `ASPECT_RATIOS`. None keeps the source's."""
    caption_font: Path | None = None
    """A TrueType or OpenType file."""
    caption_size: float | None = None
    """In percent of the frame's shorter side. By default 6, or 12 with `aspect`."""
    caption_position: str = "bottom"

    def __post_init__(self) -> None:
        for name, value, (low, high) in (
            ("duration", self.duration, DURATION_RANGE),
            ("caption_size", self.caption_size, CAPTION_SIZE_RANGE),
        ):
            if value is not None and not low <= value <= high:
                raise ValueError(f"{name} ({value:g}) must be from {low:g} to {high:g}")
        if self.caption_font is not None:
            object.__setattr__(self, "caption_font", Path(self.caption_font))
        if self.aspect is not None and self.aspect not in ASPECT_RATIOS:
            raise ValueError(f"aspect ({self.aspect!r}) must be one of {', '.join(ASPECT_RATIOS)}")
        if self.caption_position not in CAPTION_POSITIONS:
            raise ValueError(
                f"caption_position ({self.caption_position!r}) must be one of "
                f"{', '.join(CAPTION_POSITIONS)}"
            )
