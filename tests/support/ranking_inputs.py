"""Ranking inputs that are written by hand, so that ranking is tested without models."""

import numpy as np

from funnyscenes_edge import Weights
from funnyscenes_edge.analysis.audio.detection import AudioEvents, Laugh
from funnyscenes_edge.analysis.audio.steps import STEPS_PER_SECOND, to_steps
from funnyscenes_edge.analysis.text.humor import HumorScores, PassageOdds
from funnyscenes_edge.core.intervals import Line
from funnyscenes_edge.ranking.candidates import CandidateOptions
from funnyscenes_edge.ranking.evidence import RankingInputs, VideoStructure
from funnyscenes_edge.ranking.guardrail import GuardrailPolicy
from funnyscenes_edge.ranking.selection import ClipSelector

FRAME_RATE = 25
OPTIONS = CandidateOptions(10, 120, Weights())


def make_dialogue(start, end):
    """A two-second sentence every three seconds."""
    return [Line(time, time + 2, f"Line at {time}.") for time in range(start, end, 3)]


def make_audio(duration, laughs=(), distress=(), audience=True):
    laughter, distress_curve = np.zeros((2, duration * STEPS_PER_SECOND))
    events = [Laugh(start, end, 1.0, "laughter", audience) for start, end in laughs]
    for curve, spans in ((laughter, events), (distress_curve, distress)):
        for span in spans:
            curve[to_steps(span)] = span.score
    strong = [event for event in distress if event.score >= 0.5]
    return AudioEvents(laughter, distress_curve, 0 * laughter, 0 * laughter, events, strong)


def make_video(cuts=(), scene_starts=()):
    frames = ([round(time * FRAME_RATE) for time in times] for times in (cuts, scene_starts))
    return VideoStructure(*frames)


def make_inputs(duration, lines=(), jokes=(), flags=None, **fields):
    """`jokes` holds the start times of punchlines, and `flags` {kind: {start time: odds}}."""

    def make_odds(odds_by_start):
        return PassageOdds(np.array([odds_by_start.get(line.start, 0.001) for line in lines]))

    punchline = np.array([0.8 if line.start in jokes else 0.02 for line in lines])
    flag_odds = {kind: make_odds(odds) for kind, odds in (flags or {}).items()}
    humor = HumorScores(punchline, make_odds(dict.fromkeys(jokes, 3.0)), flag_odds, 0.5)
    frame_times = np.arange(duration * FRAME_RATE + 1) / FRAME_RATE
    fields.setdefault("audio", make_audio(duration))
    return RankingInputs(frame_times, list(lines), list(lines), humor, **fields)


def select_clips(inputs, top=10, policy=None, options=OPTIONS):
    """Rank as an exhaustive scan does: all evidence is known before the proposals."""
    selector = ClipSelector(
        inputs, lambda _: inputs.audio, lambda _: inputs.video, options, policy or GuardrailPolicy()
    )
    return selector.select_top_k([inputs.extent], top)
