"""Coarse curves over a whole title, for the review page to draw."""

import numpy as np

from funnyscenes_edge.analysis.audio.steps import STEPS_PER_SECOND
from funnyscenes_edge.core.arrays import Floats
from funnyscenes_edge.ranking.evidence import RankingInputs, count_before
from funnyscenes_edge.ranking.parameters import PARAMETERS

PART_COUNT = 240


def compute_overview(inputs: RankingInputs) -> dict[str, str]:
    """Return each curve as one digit for each equal part of the title."""
    samples_per_part = int(inputs.extent.end * STEPS_PER_SECOND / PART_COUNT) + 1
    times = np.linspace(0, inputs.extent.end, 2 * PART_COUNT * samples_per_part + 1)[1::2]
    times = times.reshape(PART_COUNT, samples_per_part)

    def sample_curve(curve: Floats) -> Floats:
        return np.append(curve, 0).take((times * STEPS_PER_SECOND).astype(int), mode="clip")

    radius = PARAMETERS.preferred_lengths[0]
    first, end = (count_before(inputs.lines, times + shift) for shift in (-radius, radius))
    analyzed = np.zeros(times.shape)
    for span in inputs.audio.analyzed if len(inputs.audio.level_db) else []:
        analyzed[(span.start <= times) & (times < span.end)] = 1
    curves = {
        "laughter": sample_curve(inputs.audio.laughter).mean(axis=1),
        "humor": inputs.humor.funny.compute_probability(first, end).mean(axis=1),
        "distress": sample_curve(inputs.audio.distress).max(axis=1),
        "analyzed": analyzed.mean(axis=1),
    }
    return {
        name: "".join(str(min(9, int(10 * level))) for level in curve)
        for name, curve in curves.items()
    }
