"""Improper humor: cruelty, distress, sexual talk, violence and stereotypes in the dialogue."""

from collections.abc import Iterator

from funnyscenes_edge.core.intervals import Span
from funnyscenes_edge.ranking.evidence import TitleEvidence
from funnyscenes_edge.ranking.guardrail.base import Finding, GuardrailPolicy
from funnyscenes_edge.ranking.parameters import PARAMETERS

_REJECTED_BY_DEFAULT = frozenset({"cruelty", "distress", "stereotype"})


def check(clip: Span, evidence: TitleEvidence, policy: GuardrailPolicy) -> Iterator[Finding]:
    """Each finding names the line that adds the most to the odds."""
    indexes = evidence.find_lines(clip)
    for kind, odds in evidence.humor.flags.items():
        confidence = float(odds.compute_probability(indexes.start, indexes.stop))
        if confidence >= PARAMETERS.flag_probability:
            line = evidence.lines[max(indexes, key=odds.by_line.__getitem__)]
            rejects = {
                "strict": confidence >= PARAMETERS.strict_reject_probability,
                "standard": confidence >= PARAMETERS.reject_probability
                and kind in _REJECTED_BY_DEFAULT,
                "flag": False,
            }[policy.level]
            yield Finding(line.start, line.end, kind, line.text, confidence, rejects, is_quote=True)
