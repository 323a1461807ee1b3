"""Terminal output for the outcomes of a scan."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import click

from funnyscenes_edge.core.command_line import echo, format_file_message, printable
from funnyscenes_edge.core.results import Scene, TitleResult
from funnyscenes_edge.core.serialization import to_json
from funnyscenes_edge.delivery.file_report import FileStatus
from funnyscenes_edge.delivery.review_page import INDEX_NAME
from funnyscenes_edge.execution.jobs import Outcome
from funnyscenes_edge.storage.decision_log import get_violations
from funnyscenes_edge.storage.duplicates import DuplicateDetector, join_dialogue

_LIBRARY_ROWS = 10


def print_outcome(outcome: Outcome) -> None:
    if outcome.result is None:
        echo(
            format_file_message(outcome.path, outcome.error or f"skipped: {outcome.skipped}"),
            err=True,
        )
        return
    for warning in outcome.result.warnings:
        echo(format_file_message(outcome.path, f"warning: {warning}"), err=True)
    echo(click.style(printable(outcome.path), bold=True))
    echo("".join(f"  {printable(row)}\n" for row in _format_rows(outcome.result)))


def print_json_outcome(outcome: Outcome, source: Path) -> None:
    if outcome.result:
        echo(to_json(FileStatus.from_result(outcome.result)))
    else:
        echo(to_json(FileStatus.from_failure(outcome.to_failure(source))))


def format_summary(outcomes: Sequence[Outcome], output_directory: Path) -> str:
    if not outcomes:
        return "No video files were found."
    results = [outcome.result for outcome in outcomes if outcome.result]
    scenes = _pluralize(sum(len(result.scenes) for result in results), "funny scene")
    failed = sum(bool(outcome.error) for outcome in outcomes)
    unchanged = (
        f" ({count} unchanged)" if (count := sum(outcome.unchanged for outcome in outcomes)) else ""
    )
    where = f" Open {printable(output_directory / INDEX_NAME)}" if results else ""
    return f"{scenes} in {_pluralize(len(results), 'title')}{unchanged}; {failed} failed.{where}"


def format_library_ranking(outcomes: Sequence[Outcome]) -> str:
    """List each title's best scene, grouped by `audience`, since laughter is half the score."""
    titles = [
        (outcome.path, outcome.result)
        for outcome in outcomes
        if outcome.result and outcome.result.scenes
    ]
    titles = list({result.source.content: (path, result) for path, result in titles}.values())
    titles.sort(key=lambda title: (-title[1].scenes[0].score, title[0]))
    rows = []
    for audience, heading in ((True, "with an audience"), (False, "without an audience")):
        detector = DuplicateDetector()
        group = (
            f"  {scene.score:.2f}  {result.source.format_label(scene.start)}  {path}"
            for path, result in titles
            for scene in result.scenes[:1]
            if result.audience == audience
            and detector.add(result.source.content, join_dialogue(scene))
        )
        if len(titles) > 1 and (group_rows := list(islice(group, _LIBRARY_ROWS))):
            rows += [f"The best of each title, {heading}", *group_rows]
    return "".join(f"{printable(row)}\n" for row in rows)


def _format_rows(result: TitleResult) -> list[str]:
    rows = []
    for rank, scene in enumerate(result.scenes, 1):
        timecode = result.source.format_label(scene.start)
        rows.append(
            f"{rank:>2}  {timecode}  {scene.duration:>3.0f} s  score {scene.score:.2f}"
            f"  {_explain_score(scene, result.humor_threshold)}"
        )
        if line := scene.best_line:
            rows.append(f'    "{line.text}"')
    if not result.scenes:
        rows.append(
            "No funny scenes passed the guardrail." if result.rejected else "No funny scenes found."
        )
    for clip in result.rejected:
        details = "; ".join(violation.detail for violation in get_violations(clip))
        timecode = result.source.format_label(clip.start)
        rows.append(f" -  {timecode}  {clip.duration:>3.0f} s  rejected    {details}")
    return rows


def _explain_score(scene: Scene, humor_threshold: float) -> str:
    signals, reasons = scene.signals, []
    if scene.laughs:
        reasons.append(f"{_pluralize(scene.laughs, 'laugh')} ({signals.laughter_share:.0%} of it)")
    if signals.text_humor >= humor_threshold:
        reasons.append(f"funny dialogue ({signals.text_humor:.2f})")
    return ", ".join([*reasons, *sorted({f"has {flag.kind}" for flag in scene.flags})])


def _pluralize(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"
