"""The append-only log of curators' decisions. Each is a file of its own, so that several curators
can share a directory without locks. A decision applies only to the content hash that it names."""

import getpass
import heapq
import json
import uuid
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta

from funnyscenes_edge.core.atomic_files import write_atomic
from funnyscenes_edge.core.intervals import FrameSpan
from funnyscenes_edge.core.results import Scene, Violation
from funnyscenes_edge.core.serialization import from_builtins, to_json
from funnyscenes_edge.storage.results import DECISIONS_DIRECTORY, StoredResult

DECISION_FORMAT = 1
MAX_COMMENT_LENGTH = 2000
_FILE_PATTERN = "[0-9]" * 6 + "-*.json"

Verdict = Literal["keep", "drop", "open"]
Rating = Literal[0, 1, 2, 3, 4, 5]


@dataclass(frozen=True)
class Comment:
    id: str
    """A later comment with the same `id` replaces this one."""
    time: float
    """In the source's playback time, so that no trim moves it."""
    text: Annotated[str, Meta(max_length=MAX_COMMENT_LENGTH)]
    """Empty text deletes the comment."""


@dataclass(frozen=True)
class Change:
    """A field that is None is left unchanged."""

    verdict: Verdict | None = None
    rating: Rating | None = None
    """0 clears the rating."""
    restored: bool | None = None
    cut: FrameSpan | None = None
    comments: tuple[Comment, ...] | None = None
    added: bool | None = None
    """True if a curator created the scene, and no scan did."""


@dataclass(frozen=True)
class Origin:
    """The feedback file that a decision was imported from."""

    reviewer: str
    package: str
    saved_at: str


@dataclass(frozen=True)
class Decision:
    format: int
    at: str
    by: str
    content: str
    scene: Scene
    """As it was shown, with the violations that `change.restored` overrules."""
    change: Change
    anchor: str | None = None
    """Shared by all decisions on one scene, across rescans. Release 0.1.0 wrote none."""
    origin: Origin | None = None


@dataclass(frozen=True)
class DecisionLog:
    decisions: list[Decision] = field(default_factory=list)
    """Oldest first."""
    problems: list[str] = field(default_factory=list)
    """A message for each file that cannot be read."""


def read_log(directory: Path) -> DecisionLog:
    """Read the decisions in one result directory, on any content."""
    numbered, problems = _read_numbered(directory)
    return DecisionLog([decision for _, decision in numbered], problems)


def list_decided_contents(directory: Path) -> set[str]:
    return {decision.content for decision in read_log(directory).decisions}


def read_title_decisions(title: StoredResult) -> list[Decision]:
    """Merge the readable decisions on the title's content from all of its directories."""
    logs = [_read_numbered(directory)[0] for directory in title.directories]
    # Decisions without an anchor were numbered per directory, so only their times order them.
    merged = heapq.merge(*logs, key=lambda pair: (pair[0] if pair[1].anchor else 0, pair[1].at))
    return [decision for _, decision in merged if decision.content == title.result.source.content]


def append_decision(
    title: StoredResult, scene: Scene, change: Change, anchor: str, origin: Origin | None = None
) -> None:
    now, content = datetime.now(UTC).isoformat(timespec="seconds"), title.result.source.content
    author = origin.reviewer if origin else _get_user_name()
    decision = Decision(DECISION_FORMAT, now, author, content, scene, change, anchor, origin)
    # Sequence numbers order the log, since the clocks of two machines may differ.
    numbers = [number for directory in title.directories for number, _ in _list_files(directory)]
    name = f"{max(numbers, default=0) + 1:06}-{uuid.uuid4().hex[:8]}.json"
    write_atomic(title.directory / DECISIONS_DIRECTORY / name, to_json(decision, indent=2))


def get_violations(scene: Scene) -> list[Violation]:
    """Release 0.1.0 stored only a `reason` and a `detail` such as "screaming at 40.5 s", for which
    the end and the confidence are unknown."""
    if scene.violations or not scene.reason:
        return scene.violations
    detail = scene.detail or scene.reason
    try:
        time = float(detail.rpartition(" at ")[2].removesuffix(" s"))
    except ValueError:
        time = scene.start
    return [Violation(time, time, scene.reason, detail, 0.0)]


def _list_files(directory: Path) -> list[tuple[int, Path]]:
    paths = (directory / DECISIONS_DIRECTORY).glob(_FILE_PATTERN)
    return [(int(path.name[:6]), path) for path in sorted(paths)]


def _read_numbered(directory: Path) -> tuple[list[tuple[int, Decision]], list[str]]:
    numbered, problems = [], []
    for number, path in _list_files(directory):
        try:
            document = json.loads(path.read_bytes())
            if document["format"] > DECISION_FORMAT:
                raise ValueError("it is from a newer release")
            numbered.append((number, from_builtins(document, Decision)))
        except (OSError, ValueError, TypeError, KeyError) as error:
            problems.append(f"the decision {path} cannot be read, and is not applied: {error}")
    return numbered, problems


def _get_user_name() -> str:
    try:
        return getpass.getuser()
    except KeyError, OSError:
        return "unknown"
