"""What a scan finds in a title. These are the fields of `scenes.json`."""

from dataclasses import dataclass, field, replace
from fractions import Fraction
from pathlib import PurePath
from typing import Literal, Self

from funnyscenes_edge.core.intervals import FrameSpan, Line, Span
from funnyscenes_edge.core.streams import AudioTrack, VideoFormat
from funnyscenes_edge.core.timecode import Timecode

RESULT_FORMAT = 1


TitleKind = Literal["scenes", "trailer", "show"]


class Signals(dict[str, float]):
    """Each signal's value by name, also readable as an attribute."""

    def __getattr__(self, name: str) -> float:
        if name not in self:
            raise AttributeError(name)
        return self[name]


@dataclass(frozen=True)
class ScoredLine(Line):
    score: float
    """The probability that it is a punchline."""
    laugh: bool


@dataclass(frozen=True)
class Flag:
    kind: str
    word: str
    """The word, line or sound that was flagged."""
    at: float
    confidence: float = 1.0


@dataclass(frozen=True)
class Violation(Span):
    reason: str
    detail: str
    confidence: float


@dataclass(frozen=True, kw_only=True)
class Scene(FrameSpan):
    id: str = ""
    rank: int | None = None
    score: float
    signals: Signals
    laughs: int
    lines: list[ScoredLine]
    flags: list[Flag] = field(default_factory=list)
    reason: str | None = None
    detail: str | None = None
    """With `reason`, repeats the first of `violations`."""
    violations: list[Violation] = field(default_factory=list)
    poster: str | None = None
    clip: str | None = None

    def with_findings(self, violations: list[Violation], flags: list[Flag]) -> Self:
        reason, detail = (
            (violations[0].reason, violations[0].detail) if violations else (None, None)
        )
        return replace(self, violations=violations, flags=flags, reason=reason, detail=detail)

    @property
    def best_line(self) -> ScoredLine | None:
        return max(self.lines, key=lambda line: (line.laugh, line.score), default=None)


@dataclass(frozen=True)
class SourceInfo:
    path: PurePath
    """In the form of the system that scanned it, and a `Path` on a system of that kind."""
    duration: float
    frame_rate: Fraction
    timecode: str | None
    language: str | None
    reel: str | None = None
    first_frame_at: float = 0.0
    width: int = 0
    height: int = 0
    audio_streams: tuple[int, ...] = ()
    audio_channels: int = 0
    audio_rate: int = 0
    audio_tracks: tuple[AudioTrack, ...] = ()
    analyzed_channels: tuple[int, ...] = ()
    """The channels that hold the programme, counted from 1 across `audio_tracks`."""
    video_format: VideoFormat | None = None
    has_metadata_timecode: bool = False
    """Whether `timecode` is only in a camera's metadata track, which Final Cut does not read."""
    companion_files: tuple[str, ...] = ()
    """The title's other files, relative to the directory of `path`."""
    size: int = 0
    content: str = ""
    """A hash of the bytes of the title's files."""

    @property
    def audio_key(self) -> object:
        """Identifies the analyzed audio, in the digests of files that are cut from it."""
        return (
            (self.audio_streams, self.analyzed_channels)
            if self.audio_tracks
            else self.audio_streams
        )

    @property
    def timecodes(self) -> Timecode:
        return Timecode.starting_at(self.timecode, self.frame_rate)

    def edit_frame(self, time: float) -> int:
        """The frame at `time` as an editing program counts, which is at the nominal rate even
        where the file's own varies."""
        return max(0, round((time - self.first_frame_at) * self.frame_rate + 0.25))

    def format_label(self, time: float) -> str:
        return self.timecodes.format_label(self.edit_frame(time))


@dataclass(frozen=True)
class InputDigests:
    """Digests of what a stored result was made from, by which a rescan knows it is current."""

    file: str = ""
    others: str = ""


@dataclass(frozen=True, kw_only=True)
class TitleResult:
    format: int = RESULT_FORMAT
    status: Literal["ok", "partial"]
    warnings: list[str]
    source: SourceInfo
    kind: TitleKind = "scenes"
    audience: bool = False
    audio_analyzed: bool | None = None
    """False if no audio was checked for distress. None in a result from release 0.1."""
    language_trained: bool = True
    humor_threshold: float = 0.56
    """The `text_humor` from which dialogue counts as funny. The default is release 0.1's."""
    scenes: list[Scene]
    """The best first."""
    rejected: list[Scene]
    overview: dict[str, str] = field(default_factory=dict)
    """Curves through the whole title, as a digit from 0 to 9 for each equal part of it."""
    inputs: InputDigests = field(default_factory=InputDigests)

    @property
    def partial(self) -> bool:
        """Whether some of the file could not be read."""
        return self.status == "partial"

    @property
    def duration(self) -> float:
        return self.source.duration

    @property
    def language(self) -> str | None:
        return self.source.language


@dataclass(frozen=True)
class RatedScene:
    title: str
    signals: tuple[tuple[str, float], ...]
    """Names and values, and its length under the name "seconds"."""
    merit: float
    """Higher is better."""
    chosen: bool | None = None
    """Whether curators put it on their list. If unstated, those above the average are."""
