"""Words on the studio's list, which reject a clip, and slurs and profanity, which flag it."""

from collections.abc import Iterator

from funnyscenes_edge.analysis.text.word_filter import find_listed_words, find_offensive_words
from funnyscenes_edge.core.intervals import Span
from funnyscenes_edge.ranking.evidence import TitleEvidence
from funnyscenes_edge.ranking.guardrail.base import Finding, GuardrailPolicy

_PHRASE_CONTEXT_SECONDS = 15.0  # a phrase may run across cues
_TOLERANCE_SECONDS = 0.1  # a clip ends on a whole frame, so it can touch the next cue


def check(clip: Span, evidence: TitleEvidence, policy: GuardrailPolicy) -> Iterator[Finding]:
    cues = [cue for cue in evidence.cues if cue.overlaps(clip, _PHRASE_CONTEXT_SECONDS)]
    for matches, rejects in (
        (find_listed_words(cues, policy.reject_words), True),
        (find_offensive_words(cues), False),
    ):
        for match in matches:
            if match.overlaps(clip, -min(_TOLERANCE_SECONDS, match.duration / 2)):
                kind = "words" if rejects else match.kind
                yield Finding(match.start, match.end, kind, match.word, 1.0, rejects, is_quote=True)
