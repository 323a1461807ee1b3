"""Labelled audio clips, and their levels."""

import csv
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import ndimage

from funnyscenes_edge.analysis.audio.steps import STEPS_PER_SECOND
from funnyscenes_edge.core.arrays import Floats
from funnyscenes_edge.media.audio import SAMPLE_RATE, read_audio
from funnyscenes_edge.media.decoding import DamageLog
from funnyscenes_edge.media.source import probe_media

STEP_SAMPLES = SAMPLE_RATE // STEPS_PER_SECOND
TARGETS_BY_LABEL: Mapping[str, tuple[str, ...]] = {
    "laugh_audience": ("laughter", "audience"),
    "laugh": ("laughter",),
    "cry": ("distress", "crying"),
    "scream": ("distress", "screaming"),
    "moan": ("distress", "moaning"),
    "speech": ("speech",),
}
_ACTIVE_LEVEL = 0.12  # relative to the loudest step


@dataclass(frozen=True)
class Clip:
    label: str
    group: str
    samples: Floats


def load_clips(directory: Path, split: str, open_only: bool = False) -> list[Clip]:
    """Read the clips that `manifest.csv` (file, label, group, split) assigns to `split`.

    With `open_only`, a row whose `use` column is not "open" is left out.
    """
    with (directory / "manifest.csv").open(encoding="utf-8-sig", newline="") as manifest:
        return [
            Clip(row["label"], row["group"], read_samples(directory / row["file"]))
            for row in csv.DictReader(manifest)
            if row["split"] == split and (not open_only or row.get("use", "open") == "open")
        ]


def read_samples(path: Path) -> Floats:
    return np.concatenate(list(read_audio(probe_media(path), DamageLog())))


def find_active_steps(samples: Floats) -> Floats:
    """Return 1 for the loud steps of a clean clip and for short gaps between them, else 0."""
    levels = _measure_rms(samples)
    is_loud = np.pad(levels > _ACTIVE_LEVEL * levels.max(), 2)
    return np.asarray(ndimage.binary_closing(is_loud, np.ones(3))[2:-2], np.float32)


def normalize_level(samples: Floats) -> Floats:
    """Scale `samples` so that the active steps have a mean RMS of 1."""
    levels = _measure_rms(samples)
    return samples / np.float32(levels[levels >= _ACTIVE_LEVEL * levels.max()].mean() + 1e-9)


def _measure_rms(samples: Floats) -> Floats:
    padded = np.pad(samples, (0, -len(samples) % STEP_SAMPLES))
    levels: Floats = np.sqrt(np.square(padded).reshape(-1, STEP_SAMPLES).mean(axis=1))
    return levels
