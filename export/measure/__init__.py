"""A pack's figures on test data, measured through the runtime."""

from collections.abc import Callable
from pathlib import Path

from funnyscenes_edge.inference.models import Models
from funnyscenes_export.measure import audio, text, titles, whole_films
from funnyscenes_export.measure.common import Figures

STAGES: dict[str, Callable[[Path, Models], Figures]] = {
    "picture": titles.measure_video,
    "sounds": audio.measure_clips,
    "mixes": audio.measure_mixes,
    "films": audio.measure_films,
    "humor": text.measure_humor,
    "whole_films": whole_films.measure_lists,
    "live": titles.measure_live_clips,
}
