"""What a signal is: one term of a clip's score."""

from collections.abc import Callable
from dataclasses import dataclass

from funnyscenes_edge.core.arrays import Floats
from funnyscenes_edge.core.settings import Weights
from funnyscenes_edge.ranking.evidence import RankingInputs


@dataclass(frozen=True)
class Signal:
    name: str
    """Its key in a scene's `signals`, and its field in `Weights`."""
    measure: Callable[[RankingInputs, Floats, Floats, Weights], Floats]
    """Takes the starts and ends of many clips at once."""
    full_scale: float = 1.0
    """The value that earns the whole weight. It is fixed, so that scores compare across titles."""
