"""Audio that no model has checked."""

from collections.abc import Iterator

from funnyscenes_edge.core.intervals import Span, subtract_spans
from funnyscenes_edge.ranking.evidence import TitleEvidence
from funnyscenes_edge.ranking.guardrail.base import Finding, GuardrailPolicy


def check(clip: Span, evidence: TitleEvidence, policy: GuardrailPolicy) -> Iterator[Finding]:
    gaps = {
        "sound unreadable": list(filter(clip.overlaps, evidence.unreadable)),
        "sound not analyzed": subtract_spans([clip], evidence.analyzed),
    }
    for text, spans in gaps.items():
        for span in spans:
            yield Finding(span.start, span.end, "unchecked", text, 1.0, policy.level != "flag")
