"""A stand-up show is one long scene, so changes of topic take the place of scene boundaries."""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence

import numpy as np

from funnyscenes_edge.analysis.text.utterances import split_stems
from funnyscenes_edge.analysis.video.scenes import thin_boundaries
from funnyscenes_edge.core.intervals import Line
from funnyscenes_edge.ranking.cut_points import find_nearest
from funnyscenes_edge.ranking.evidence import RankingInputs
from funnyscenes_edge.ranking.parameters import PARAMETERS


def find_bit_starts(inputs: RankingInputs, min_length: float) -> list[int]:
    """Return the frames after the laughs at which the topic changes the most."""
    times = [laugh.end + PARAMETERS.lead_in for laugh in inputs.audio.laughs]
    shifts = np.array(compute_topic_shifts(inputs.lines, times))
    largest = np.argsort(-shifts, kind="stable")[: round(PARAMETERS.new_topic_share * len(times))]
    spacing = max(min_length, PARAMETERS.preferred_lengths[0])
    starts = thin_boundaries([times[index] for index in largest], inputs.extent, spacing)
    return list(find_nearest(inputs.frame_times, starts).tolist())


def compute_topic_shifts(lines: Sequence[Line], times: Sequence[float]) -> list[float]:
    """Return how unlike the words before each time are to those after it, from 0 to 1. Rare words
    count the most."""
    words = [(line.middle, stem) for line in lines for stem in split_stems(line.text)]
    counts, size = Counter(stem for _, stem in words), PARAMETERS.topic_word_count

    def weigh_words(first: int, end: int) -> dict[str, float]:
        return {stem: math.log(len(words) / counts[stem]) ** 2 for _, stem in words[first:end]}

    shifts = []
    for index in (bisect_left(words, (time,)) for time in times):
        before, after = weigh_words(max(0, index - size), index), weigh_words(index, index + size)
        common = sum(weight for stem, weight in before.items() if stem in after)
        shifts.append(1 - common / math.sqrt(1 + sum(before.values()) * sum(after.values())))
    return shifts
