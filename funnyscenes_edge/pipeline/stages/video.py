"""Video stages: the frame index for the whole title, and shots and scenes on any range."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from funnyscenes_edge.analysis.speech.dialogue import Dialogue
from funnyscenes_edge.analysis.text.humor import embed_texts
from funnyscenes_edge.analysis.video.features import ShotFeatures, extract_shot_features
from funnyscenes_edge.analysis.video.ranges import extract_range_features
from funnyscenes_edge.analysis.video.scenes import collect_shot_texts, predict_scene_starts
from funnyscenes_edge.analysis.video.shots import ShotDetector
from funnyscenes_edge.analysis.video.single_set import has_single_set
from funnyscenes_edge.core.arrays import Floats
from funnyscenes_edge.core.errors import NoVideoError
from funnyscenes_edge.core.intervals import FrameSpan, Line, Span
from funnyscenes_edge.media.decoding import DamageLog
from funnyscenes_edge.media.frames import Frame, read_frames, read_frames_around
from funnyscenes_edge.media.index import index_frames
from funnyscenes_edge.media.sidecars import SHOT_CAPTIONS_SUFFIX
from funnyscenes_edge.media.source import Source, enable_seeking_if_continuous
from funnyscenes_edge.media.subtitles import read_subtitles
from funnyscenes_edge.pipeline.runner import StageContext, stage
from funnyscenes_edge.pipeline.stages.dialogue import dialogue


@dataclass(frozen=True)
class ShotList:
    shots: list[FrameSpan]
    damage: list[Span]


@dataclass(frozen=True)
class ShotAnalysis(ShotList):
    features: list[ShotFeatures]
    frame_times: Floats
    """Empty for a range, whose frames the index has numbered."""


def require_video(source: Source) -> None:
    if source.video_stream is None:
        raise NoVideoError


def decode_video(context: StageContext, damage: DamageLog | None = None) -> Iterator[Frame]:
    require_video(context.source)
    return _report_frames(context, read_frames(context.source, damage or DamageLog(), 0.0, True))


def read_shot_captions(source: Source, get_dialogue: Callable[[], Dialogue]) -> list[Line]:
    """Return what describes the shots: NAME.captions.srt, or else the dialogue."""
    path = source.path.with_suffix(SHOT_CAPTIONS_SUFFIX)
    return read_subtitles(path) if path.exists() else get_dialogue().lines


def _report_frames(context: StageContext, frames: Iterable[Frame]) -> Iterator[Frame]:
    for frame in frames:
        context.report("picture", frame.end)
        yield frame


@stage(1)
def frame_index(context: StageContext) -> Floats:
    """Frame times from the packets, without decoding; empty if they cannot be trusted."""
    times = index_frames(context.source, partial(context.report, "reading"))
    return np.zeros(0) if times is None else times


@stage(1)
def display_size(context: StageContext) -> tuple[int, int]:
    return next(read_frames_around(context.source, DamageLog(), 0.0)).display_size


@stage(1)
def single_set(context: StageContext, programme: Span, duration: float) -> bool:
    """Whether 30 stills show the same few camera angles, as in a stand-up show."""
    return has_single_set(enable_seeking_if_continuous(context.source, duration), programme)


@stage(1, slots=["shots"])
def shot_list(context: StageContext) -> ShotList:
    """All shots, without their features."""
    detector, damage = ShotDetector(context.models.get_graph("shots")), DamageLog()
    return ShotList(list(detector.detect(decode_video(context, damage))), list(damage.spans))


@stage(1, lazy_inputs=[frame_index], slots=["shots", "shot_picture"])
def shot_features(
    context: StageContext, get_frame_times: Callable[[], Floats], span: Span | None
) -> ShotAnalysis:
    """Cuts, and each shot's embedding. For a range, raises `SeekError` if the index is wrong."""
    shot_graph, encoder = map(context.models.get_graph, ("shots", "shot_picture"))
    detector, damage = ShotDetector(shot_graph), DamageLog()
    if span is None:
        features = list(extract_shot_features(decode_video(context, damage), detector, encoder))
    else:
        report = partial(_report_frames, context)
        features = extract_range_features(
            context.source, get_frame_times(), span, shot_graph, encoder, report
        )
    shots = [item.shot for item in features]
    return ShotAnalysis(shots, list(damage.spans), features, np.array(detector.frame_times))


@stage(1, lazy_inputs=[dialogue], slots=["boundary"], identify=lambda captions: captions)
def shot_captions(context: StageContext, get_dialogue: Callable[[], Dialogue]) -> list[Line]:
    """Empty unless the boundary head reads text."""
    reads_text = context.models.get_graph("boundary").options["reads_text"]
    return read_shot_captions(context.source, get_dialogue) if reads_text else []


@stage(1, inputs=[shot_captions], lazy_inputs=[shot_features], slots=["boundary", "shot_text"])
def scene_probabilities(
    context: StageContext,
    captions: Sequence[Line],
    get_shots: Callable[[Span | None], ShotAnalysis],
    span: Span | None,
) -> Floats:
    """For each shot, the probability that it starts a scene; 1 for the first."""
    analysis, boundary, text = get_shots(span), context.models.get_graph("boundary"), None
    if boundary.options["reads_text"]:
        texts = collect_shot_texts(analysis.shots, captions)
        text = embed_texts(texts, context.models.get_graph("shot_text"))
    return predict_scene_starts(analysis.features, text, boundary)
