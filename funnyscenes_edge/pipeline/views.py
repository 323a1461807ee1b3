"""The output of each stage command for one file."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from funnyscenes_edge.analysis.audio.events import detect_audio_events
from funnyscenes_edge.analysis.audio.laugh_sources import find_side_channel_peaks, suppress_voice
from funnyscenes_edge.analysis.audio.steps import STEPS_PER_SECOND
from funnyscenes_edge.analysis.text.humor import is_language_trained, score_humor
from funnyscenes_edge.analysis.text.sound_labels import find_labelled_laughs
from funnyscenes_edge.analysis.text.utterances import extract_lines, mark_lines_with_laughs
from funnyscenes_edge.analysis.video.scenes import group_scenes
from funnyscenes_edge.core.errors import MediaError
from funnyscenes_edge.core.intervals import Line, Span
from funnyscenes_edge.core.settings import Settings, Tracks
from funnyscenes_edge.core.text_files import read_text
from funnyscenes_edge.inference.models import Models
from funnyscenes_edge.media.audio import read_audio, read_left_and_right
from funnyscenes_edge.media.decoding import DamageLog
from funnyscenes_edge.media.subtitles import SUBTITLE_SUFFIXES, detect_text_language, read_subtitles
from funnyscenes_edge.pipeline.runner import StageRunner
from funnyscenes_edge.pipeline.scan import analyze_audio
from funnyscenes_edge.pipeline.stages import audio, dialogue, video
from funnyscenes_edge.pipeline.warnings import describe_damage, list_audio_warnings

Fields = dict[str, Any]
View = tuple[Fields, list[str]]
"""A command's fields, and its warnings."""

_MAX_PASSAGE_LINES = 30


def view_stage(
    command: str, path: Path, models: Models, tracks: Tracks | None = None, **options: str
) -> View:
    if command == "humor":
        return _view_humor(path, models), []
    return _VIEWS[command](
        StageRunner(path, models, Settings(tracks=tracks or Tracks())), **options
    )


def find_laughs(runner: StageRunner, laugh_source: str = "auto") -> Sequence[Span]:
    """Use one of `LAUGH_SOURCES`. Raises `MediaError` if the title does not allow it."""
    source, detect = runner.run(audio.audio_source), partial(runner.run, audio.audio_events, None)
    match laugh_source:
        case "markers":
            if not (laughs := find_labelled_laughs(runner.run(dialogue.subtitles).cues)):
                raise MediaError("it has no subtitles that mark laughter")
            return laughs
        case "peaks":
            return find_side_channel_peaks(read_left_and_right(source), detect().speech)
        case "detector-no-voice":
            return detect_audio_events(
                lambda rate: suppress_voice(read_audio(source, DamageLog(), rate), rate),
                runner.models,
            ).laughs
        case "detector":
            return detect().laughs
    return analyze_audio(runner, None).laughs


def _view_shots(runner: StageRunner) -> View:
    shot_list = runner.run(video.shot_list)
    return {"shots": shot_list.shots}, describe_damage("picture", shot_list.damage)


def _view_scenes(runner: StageRunner) -> View:
    analysis = runner.run(video.shot_features, None)
    probabilities = runner.run(video.scene_probabilities, None)
    shots = [
        {**vars(shot), "opens_scene": probability}
        for shot, probability in zip(analysis.shots, probabilities, strict=True)
    ]
    fields = {"scenes": group_scenes(analysis.shots, probabilities), "shots": shots}
    return fields, describe_damage("picture", analysis.damage)


def _view_sounds(runner: StageRunner) -> View:
    events = analyze_audio(runner, None)
    curves = {"laughter": events.laughter, "distress": events.distress}
    fields = {
        "laughter": events.laughs,
        "distress": events.distress_events,
        "peak": {name: curve.max(initial=0) for name, curve in curves.items()},
        "curves": {"step": 1 / STEPS_PER_SECOND, **curves, "level_db": events.level_db},
    }
    return fields, [*list_audio_warnings(runner), *runner.run(dialogue.subtitles).warnings]


def _view_dialogue(runner: StageRunner, laughs: str = "auto") -> View:
    lines, speech = runner.run(dialogue.utterances), runner.run(dialogue.dialogue)
    has_laugh = mark_lines_with_laughs(lines, find_laughs(runner, laughs))
    fields = {
        "language": speech.language,
        "language_trained": is_language_trained(speech.language, runner.models),
        "lines": [
            {"start": line.start, "end": line.end, "laugh": laugh} | vars(line)
            for line, laugh in zip(lines, has_laugh, strict=True)
        ],
    }
    return fields, [*list_audio_warnings(runner), *speech.warnings]


def _view_humor(path: Path, models: Models) -> Fields:
    """A long text is split into passages: its score is their mean, and each flag their maximum."""
    if path.suffix.lower() in SUBTITLE_SUFFIXES:
        lines = extract_lines(read_subtitles(path))
    else:
        lines = extract_lines([Line(0, 0, text) for text in read_text(path).splitlines()])
    texts = [line.text for line in lines]
    humor = score_humor(texts, detect_text_language(lines), models)
    bounds = np.linspace(0, len(texts), 2 + len(texts) // (_MAX_PASSAGE_LINES + 1)).astype(int)
    score = humor.funny.compute_probability(bounds[:-1], bounds[1:]).mean()
    return {
        "score": score,
        "funny": bool(score >= humor.threshold),
        "flags": {
            kind: odds.compute_probability(bounds[:-1], bounds[1:]).max()
            for kind, odds in humor.flags.items()
        },
        "lines": [
            {"score": punchline, "text": text}
            for text, punchline in zip(texts, humor.punchline, strict=True)
        ],
    }


_VIEWS: dict[str, Callable[..., View]] = {
    "shots": _view_shots,
    "scenes": _view_scenes,
    "sounds": _view_sounds,
    "dialogue": _view_dialogue,
}
