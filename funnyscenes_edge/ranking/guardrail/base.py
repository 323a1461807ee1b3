"""What a guardrail check takes and returns."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from funnyscenes_edge.core.intervals import Span
from funnyscenes_edge.core.settings import GuardrailLevel, Settings
from funnyscenes_edge.ranking.evidence import TitleEvidence


@dataclass(frozen=True)
class GuardrailPolicy:
    level: GuardrailLevel = "standard"
    reject_words: tuple[str, ...] = ()

    @classmethod
    def from_settings(cls, settings: Settings) -> GuardrailPolicy:
        return cls(settings.guardrail, settings.reject_words)


@dataclass(frozen=True)
class Finding(Span):
    kind: str
    """The violation's `reason` if it rejects the clip, else the flag's `kind`."""
    text: str
    """The sound, word or line that was found."""
    confidence: float
    rejects: bool
    is_quote: bool = False


Check = Callable[[Span, TitleEvidence, GuardrailPolicy], Iterable[Finding]]
