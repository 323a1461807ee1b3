"""Audio stages: levels for the whole title, and the event models on any range."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from funnyscenes_edge.analysis.audio import events
from funnyscenes_edge.analysis.audio.detection import AUDIO_SLOTS, AudioEvents, detect_events
from funnyscenes_edge.analysis.audio.events import Curves
from funnyscenes_edge.analysis.audio.steps import STEPS_PER_SECOND
from funnyscenes_edge.core.arrays import Floats
from funnyscenes_edge.core.concurrency import parallel_map
from funnyscenes_edge.core.intervals import Span, merge_spans
from funnyscenes_edge.media.audio import SAMPLE_RATE, read_audio
from funnyscenes_edge.media.channel_selection import select_channels
from funnyscenes_edge.media.decoding import DamageLog
from funnyscenes_edge.media.source import Source, enable_seeking_if_continuous
from funnyscenes_edge.pipeline.runner import StageContext, stage
from funnyscenes_edge.ranking.parameters import PARAMETERS

MAX_SHORT_TITLE_SECONDS = PARAMETERS.max_trailer_duration
"""A title up to this long is analyzed whole: ranges would save little, and a trailer is recognized
by its shot count."""


@dataclass(frozen=True)
class AudioLevels:
    level_db: Floats
    peak: float
    damage: list[Span]

    @property
    def duration(self) -> float:
        return len(self.level_db) / STEPS_PER_SECOND

    @property
    def has_signal(self) -> bool:
        """False without audio, and for audio that is digital silence throughout."""
        return bool((self.level_db > events.SILENCE_DB).any())


def read_audio_blocks(
    context: StageContext,
    source: Source,
    activity: str,
    sample_rate: int = SAMPLE_RATE,
    start: float = 0.0,
    damage: DamageLog | None = None,
) -> Iterator[Floats]:
    for block in read_audio(source, damage or DamageLog(), sample_rate, start):
        start += len(block) / sample_rate
        context.report(activity, start)
        yield block


def _identify_audio(source: Source) -> object:
    """File names are left out, so that renaming a title keeps its cache entries."""
    tracks = [replace(track, file=None) for track in source.audio_tracks]
    return tracks, source.selected_channels


@stage(
    1,
    identify=lambda source: (
        _identify_audio(source),
        list(map(source.audio_tracks.index, source.candidate_tracks)),
    ),
)
def probed_source(context: StageContext) -> Source:
    """The source, with its audio tracks ranked by their metadata and the settings."""
    return context.source


@stage(1, inputs=[probed_source], slots=["voice"])
def audio_channels(context: StageContext, source: Source) -> tuple[int, ...]:
    """The channels that hold the programme, judged from excerpts of each candidate track."""
    measure_speech = partial(events.measure_speech_share, SAMPLE_RATE, context.models)
    return select_channels(source, measure_speech)


@stage(1, inputs=[audio_channels], identify=_identify_audio)
def audio_source(context: StageContext, channels: tuple[int, ...]) -> Source:
    """The source, with the programme's channels selected."""
    return replace(context.source, selected_channels=channels)


@stage(1, inputs=[audio_source], slots=["laughter_peak"])
def audio_levels(context: StageContext, source: Source) -> AudioLevels:
    """Decodes all audio, which is cheap, to find its level and any damage."""
    read, damage = partial(read_audio_blocks, context, source, "reading"), DamageLog()
    level_db = events.measure_levels(read(damage=damage), SAMPLE_RATE)
    return AudioLevels(level_db, events.measure_peak(read, context.models), list(damage.spans))


@stage(1, inputs=[audio_source, audio_levels], slots=AUDIO_SLOTS)
def audio_curves(
    context: StageContext, source: Source, levels: AudioLevels, window: Span | None
) -> Curves:
    """The audio models' raw outputs for one window of the title's grid."""
    source = enable_seeking_if_continuous(source, levels.duration)
    read = partial(read_audio_blocks, context, source, "sound")
    return events.compute_curves(read, context.models, levels.peak, window)


@stage(
    1,
    inputs=[audio_source, audio_levels],
    lazy_inputs=[audio_curves],
    slots=AUDIO_SLOTS,
    cached=False,
)
def audio_events(
    context: StageContext,
    source: Source,
    levels: AudioLevels,
    get_curves: Callable[[Span | None], Curves],
    spans: Sequence[Span] | None,
) -> AudioEvents:
    """Laughter, distress and speech in the windows that cover `spans`. A title that is short,
    damaged or not seekable is analyzed whole."""
    if not levels.duration:
        return AudioEvents.silent()
    can_seek = enable_seeking_if_continuous(source, levels.duration).seekable and not levels.damage
    if spans is None or levels.duration <= MAX_SHORT_TITLE_SECONDS or not can_seek:
        return detect_events(get_curves(None), context.models)
    windows = events.find_windows(spans, levels.duration) or events.find_windows([Span(0, 1)], 1)
    parts = parallel_map(get_curves, windows, context.models.device.plan.stream_count)
    curves = events.join_curves(dict(zip(windows, parts, strict=True)), levels.level_db)
    silence = Span(levels.duration, float("inf"))
    return replace(
        detect_events(curves, context.models), analyzed=merge_spans([*windows, silence], 1e-6)
    )
