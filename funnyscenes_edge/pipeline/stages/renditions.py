"""Stages that an export runs on one clip: word times, the subjects of its shots, and posters."""

from collections.abc import Iterator, Sequence

from funnyscenes_edge.analysis.speech.alignment import Aligner, Utterance
from funnyscenes_edge.analysis.speech.dialogue import Dialogue
from funnyscenes_edge.analysis.video.poster_frames import PosterCandidate, rank_poster_frames
from funnyscenes_edge.analysis.video.shot_subjects import ShotSubjects, find_shot_subjects
from funnyscenes_edge.analysis.video.subjects import get_subject_graph
from funnyscenes_edge.core.intervals import Line, Span
from funnyscenes_edge.media.frames import Frame, read_frames_in
from funnyscenes_edge.media.source import Source, enable_seeking_if_continuous
from funnyscenes_edge.pipeline.runner import StageContext, stage
from funnyscenes_edge.pipeline.stages.audio import audio_events, audio_source
from funnyscenes_edge.pipeline.stages.dialogue import GetAudioEvents, open_audio


@stage(1, inputs=[audio_source], lazy_inputs=[audio_events], slots=["speech"])
def clip_utterances(
    context: StageContext,
    source: Source,
    get_audio_events: GetAudioEvents,
    lines: Sequence[Line],
    language: str | None,
    title_duration: float,
) -> list[Utterance]:
    """`lines` with each word's time, split again at sentence ends and pauses."""
    reader = open_audio(context, enable_seeking_if_continuous(source, title_duration))
    aligner = Aligner(reader, get_audio_events(lines), context.models)
    return aligner.align(Dialogue(language, list(lines)))


@stage(1, slots=["shots", "subjects"])
def shot_subjects(context: StageContext, span: Span, title_duration: float) -> list[ShotSubjects]:
    graphs = context.models.get_graph("shots"), get_subject_graph(context.models)
    return list(find_shot_subjects(_read_range(context, span, title_duration), *graphs))


@stage(1, slots=["subjects"])
def poster_candidates(
    context: StageContext, span: Span, title_duration: float
) -> list[PosterCandidate]:
    graph = get_subject_graph(context.models)
    return rank_poster_frames(_read_range(context, span, title_duration), span, graph)


def _read_range(context: StageContext, span: Span, title_duration: float) -> Iterator[Frame]:
    source = enable_seeking_if_continuous(context.source, title_duration)
    return read_frames_in(source, span, to_analyse=True)
