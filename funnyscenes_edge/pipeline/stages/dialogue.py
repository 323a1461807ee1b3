"""Dialogue stages: subtitles checked against the speech, transcription, word times and humor."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from funnyscenes_edge.analysis.audio.detection import AudioEvents
from funnyscenes_edge.analysis.audio.events import select_probe_spans
from funnyscenes_edge.analysis.speech.alignment import Aligner, Utterance
from funnyscenes_edge.analysis.speech.audio_windows import AudioWindowReader
from funnyscenes_edge.analysis.speech.dialogue import Dialogue, SubtitleSelector, Transcribe
from funnyscenes_edge.analysis.speech.transcription import WHOLE_TITLE, Transcriber
from funnyscenes_edge.analysis.text.humor import HUMOR_SLOTS, HumorScores, score_humor
from funnyscenes_edge.core.errors import MediaError
from funnyscenes_edge.core.intervals import Span
from funnyscenes_edge.core.serialization import compute_digest
from funnyscenes_edge.core.text_files import read_bytes
from funnyscenes_edge.media.audio import SAMPLE_RATE
from funnyscenes_edge.media.source import Source
from funnyscenes_edge.media.subtitle_tracks import SubtitleTrack, find_subtitle_tracks
from funnyscenes_edge.pipeline.runner import StageContext, stage
from funnyscenes_edge.pipeline.stages.audio import (
    AudioLevels,
    audio_events,
    audio_levels,
    audio_source,
    read_audio_blocks,
)

GetAudioEvents = Callable[[Sequence[Span] | None], AudioEvents]


def _identify_track(track: SubtitleTrack) -> object:
    """Identify a track by its contents, so that renaming a title keeps its cache entries."""
    try:
        contents = track.stream if track.stream is not None else read_bytes(track.path).hex()
    except MediaError as error:
        contents = str(error)
    return track.language, track.is_text, compute_digest(contents)


def open_audio(context: StageContext, source: Source) -> AudioWindowReader:
    return AudioWindowReader(partial(read_audio_blocks, context, source, "speech", SAMPLE_RATE))


@stage(1, settings=["tracks"], identify=lambda tracks: list(map(_identify_track, tracks)))
def subtitle_tracks(context: StageContext) -> list[SubtitleTrack]:
    return find_subtitle_tracks(context.source, context.settings.tracks.subtitles)


@stage(1, settings=["tracks"], identify=lambda language: language)
def stated_language(context: StageContext) -> str | None:
    return context.settings.tracks.language


@stage(2, inputs=[audio_source, stated_language], lazy_inputs=[audio_events], slots=["speech"])
def transcript(
    context: StageContext,
    source: Source,
    stated: str | None,
    get_audio_events: GetAudioEvents,
    span: Span | None,
    language: str | None = None,
) -> Dialogue:
    audio = get_audio_events(None if span is None else [span])
    whisper = Transcriber(open_audio(context, source), audio, context.models, stated or language)
    cues, cue_words = whisper.transcribe(span or WHOLE_TITLE)
    return Dialogue(whisper.language, cues, transcribed=True, cue_words=cue_words)


@stage(
    1,
    inputs=[subtitle_tracks, audio_levels],
    lazy_inputs=[audio_events, transcript],
    settings=["tracks"],
)
def subtitles(
    context: StageContext,
    tracks: list[SubtitleTrack],
    levels: AudioLevels,
    get_audio_events: GetAudioEvents,
    transcribe: Transcribe,
) -> Dialogue:
    """The best usable track, checked and retimed against samples of the speech; else no cues."""
    if not tracks:
        return Dialogue(None, [])
    selector = SubtitleSelector(
        context.source,
        get_audio_events(select_probe_spans(levels.duration)).speech,
        lambda spans: get_audio_events(spans).speech,
        transcribe,
        context.settings.tracks.language,
    )
    return selector.select(tracks, trusted=context.settings.tracks.subtitles != "auto")


@stage(1, inputs=[subtitles], lazy_inputs=[transcript], identify=lambda dialogue: dialogue)
def dialogue(_: StageContext, subtitles: Dialogue, transcribe: Transcribe) -> Dialogue:
    """The subtitles, or a transcript of the whole title where they hold no speech."""
    if subtitles.lines:
        return subtitles
    speech = transcribe(None, None)
    return replace(
        speech, language=speech.language if speech.lines else None, warnings=subtitles.warnings
    )


@stage(1, inputs=[audio_source, dialogue], lazy_inputs=[audio_events], slots=["speech"])
def utterances(
    context: StageContext, source: Source, dialogue: Dialogue, get_audio_events: GetAudioEvents
) -> list[Utterance]:
    """The dialogue with each word's time, split again at sentence ends and pauses."""
    aligner = Aligner(open_audio(context, source), get_audio_events(None), context.models)
    return aligner.align(dialogue)


@stage(1, slots=HUMOR_SLOTS)
def humor(context: StageContext, texts: Sequence[str], language: str | None) -> HumorScores:
    context.report("words", 0)
    return score_humor(texts, language, context.models)
