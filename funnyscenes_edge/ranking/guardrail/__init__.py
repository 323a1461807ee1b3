"""The checks that keep unfit clips off the list."""

from funnyscenes_edge.core.intervals import Span
from funnyscenes_edge.core.results import Flag, Violation
from funnyscenes_edge.ranking.evidence import TitleEvidence
from funnyscenes_edge.ranking.guardrail import content, coverage, distress, words
from funnyscenes_edge.ranking.guardrail.base import Check, GuardrailPolicy

__all__ = ["CHECKS", "GuardrailPolicy", "check_clip"]

CHECKS: dict[str, Check] = {
    "distress": distress.check,
    "coverage": coverage.check,
    "words": words.check,
    "content": content.check,
}


def check_clip(
    clip: Span, evidence: TitleEvidence, policy: GuardrailPolicy
) -> tuple[list[Violation], list[Flag]]:
    """Return every objection that rejects `clip`, in the order of `CHECKS`, and its flags."""
    violations, flags = [], []
    for finding in (item for check in CHECKS.values() for item in check(clip, evidence, policy)):
        if finding.rejects:
            subject = f'"{finding.text}"' if finding.is_quote else finding.text
            detail = f"{subject} at {finding.start:.1f} s"
            violations.append(
                Violation(finding.start, finding.end, finding.kind, detail, finding.confidence)
            )
        else:
            flags.append(Flag(finding.kind, finding.text, finding.start, finding.confidence))
    return violations, flags
