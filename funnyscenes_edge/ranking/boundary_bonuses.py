"""How good a cut point is as a clip's start or end: a set-up before the payoff, a beat after it."""

import numpy as np

from funnyscenes_edge.core.arrays import Floats
from funnyscenes_edge.core.intervals import Span, merge_spans
from funnyscenes_edge.ranking.cut_points import CutPoints
from funnyscenes_edge.ranking.evidence import RankingInputs, count_before
from funnyscenes_edge.ranking.parameters import PARAMETERS

_FULL_PAUSE_SECONDS = 3.0
_UNFINISHED_ENDINGS = ("?", "...", "…", "-", ",", ":")


def find_payoffs(inputs: RankingInputs) -> list[tuple[Span, float]]:
    """Return each line and each laugh of an audience, with its strength from 0 to 1, in order.
    Where an audience shows what is funny, the model's punchlines count half."""
    strengths = inputs.humor.punchline * (0.5 if inputs.has_audience else 1)
    payoffs: list[tuple[Span, float]] = list(zip(inputs.lines, strengths.tolist(), strict=True))
    payoffs += [(laugh, 1.0) for laugh in inputs.audience_laughs]
    return sorted(payoffs, key=lambda payoff: payoff[0].middle)


def compute_boundary_bonuses(inputs: RankingInputs, points: CutPoints) -> tuple[Floats, Floats]:
    """Return what starting, and what ending, at each point adds to a window's merit."""
    times, payoffs = points.times, find_payoffs(inputs)
    spans, strengths = [span for span, _ in payoffs], np.array([value for _, value in payoffs])
    totals, index = np.append(0, strengths.cumsum()), count_before(spans, times)
    early_payoffs = totals[count_before(spans, times + PARAMETERS.set_up_duration)] - totals[index]

    sounds = merge_spans([*inputs.lines, *inputs.audio.laughs])
    sound_index = count_before(sounds, times)
    silence_before = times - np.array([-np.inf, *(span.end for span in sounds)])[sound_index]
    silence_after = np.array([*(span.start for span in sounds), np.inf])[sound_index] - times
    pause = ((silence_before + silence_after) / _FULL_PAUSE_SECONDS).clip(0, 1)

    cuts = inputs.frame_times[[0, *inputs.video.cuts, -1]]
    is_cut = np.isin(times, cuts)
    until_cut = np.append(cuts, np.inf)[np.searchsorted(cuts, times, "right")] - times
    since_cut = times - np.append(-np.inf, cuts)[np.searchsorted(cuts, times)]

    def rate_edge(shot_duration: Floats, silence: Floats) -> Floats:
        excess_silence = (silence - PARAMETERS.snap_distance).clip(0, inputs.extent.duration)
        return np.asarray(
            PARAMETERS.cut_bonus * (1.0 * is_cut - (shot_duration < PARAMETERS.flash_duration))
            + PARAMETERS.scene_bonus * points.is_scene_start
            - PARAMETERS.silence_penalty * excess_silence
        )

    last_payoff = np.append(0, strengths)[index]
    is_unfinished = [False, *(line.text.endswith(_UNFINISHED_ENDINGS) for line in inputs.lines)]
    open_question = np.array(is_unfinished)[count_before(inputs.lines, times)] * (1 - last_payoff)
    start_bonus = (
        rate_edge(until_cut, silence_after)
        + PARAMETERS.pause_bonus * pause
        - PARAMETERS.set_up_penalty * early_payoffs.clip(max=1) * ~points.is_scene_start
    )
    end_bonus = (
        rate_edge(since_cut, silence_before)
        + PARAMETERS.ending_bonus * last_payoff
        - PARAMETERS.open_question_penalty * open_question * ~points.is_scene_start
    )
    # The difference of these totals between a window's ends rewards the payoffs inside it.
    bonus = PARAMETERS.audience_payoff_bonus if inputs.has_audience else PARAMETERS.payoff_bonus
    payoff_totals = bonus * totals[index]
    return start_bonus - payoff_totals, end_bonus + payoff_totals
