"""Warnings that a scan and the stage commands share."""

from collections.abc import Iterable

from funnyscenes_edge.core.intervals import Span
from funnyscenes_edge.pipeline.runner import StageRunner
from funnyscenes_edge.pipeline.stages import audio


def describe_damage(stream: str, damage: Iterable[Span]) -> list[str]:
    return [f"{stream} unreadable from {span.start:.1f} s to {span.end:.1f} s" for span in damage]


def list_audio_warnings(runner: StageRunner) -> list[str]:
    source, levels = runner.run(audio.audio_source), runner.run(audio.audio_levels)
    warnings = describe_damage("sound", levels.damage)
    if levels.has_signal:
        return warnings
    cause = "it has no sound"
    if source.audio_tracks:
        cause += " but silence" if source.selected_channels else " but timecode"
    return [f"{cause}, so laughter and distress cannot be heard", *warnings]
