"""Crying, screaming and moaning, heard in the audio or named by a subtitle label."""

from collections.abc import Iterator

from funnyscenes_edge.analysis.audio.detection import EVENT_THRESHOLD
from funnyscenes_edge.core.intervals import Span
from funnyscenes_edge.ranking.evidence import TitleEvidence
from funnyscenes_edge.ranking.guardrail.base import Finding, GuardrailPolicy
from funnyscenes_edge.ranking.parameters import PARAMETERS


def check(clip: Span, evidence: TitleEvidence, policy: GuardrailPolicy) -> Iterator[Finding]:
    for event in sorted(evidence.distress, key=lambda event: -event.score):
        is_relevant = event.score >= EVENT_THRESHOLD or policy.level == "strict"
        if is_relevant and event.overlaps(clip, PARAMETERS.distress_margin):
            rejects = policy.level != "flag"
            yield Finding(event.start, event.end, "distress", event.kind, event.score, rejects)
