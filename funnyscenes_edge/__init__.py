"""Finds, ranks and checks the funny scenes in a video library, offline."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from funnyscenes_edge.core.errors import FunnyScenesError
from funnyscenes_edge.core.settings import Delivery, Rendition, Settings, Skip, Tracks, Weights

if TYPE_CHECKING:
    from funnyscenes_edge.execution.jobs import Outcome
    from funnyscenes_edge.library import Library
    from funnyscenes_edge.scanner import Scanner

__version__ = "0.1.0"
__all__ = [
    "Delivery",
    "FunnyScenesError",
    "Library",
    "Outcome",
    "Rendition",
    "Scanner",
    "Settings",
    "Skip",
    "Tracks",
    "Weights",
    "__version__",
]


def __getattr__(name: str) -> Any:
    """Import the pipeline on first use, so that `--version` and `--help` answer at once."""
    if name in __all__:
        module = "library" if name == "Library" else "scanner"
        return getattr(import_module(f"funnyscenes_edge.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
