"""One title in, ranked scenes out: which stages run, in what order, and on which ranges.

1. Whole title, no models but the text encoder: audio levels, the frame index, dialogue, humor.
2. The audio models hear a few probes. They hear everything if a probe has an audience, or if the
   title had to be transcribed.
3. Windows are proposed from that evidence.
4. In order of score, until the list is full: a proposal's audio is analyzed and checked, and then
   its video is decoded, to keep it inside one scene and to snap its ends to cuts.

A short title, `exhaustive`, or a file whose frames cannot be indexed has all of its audio and
video analyzed before step 3, so that step 4 only looks them up.
"""

from collections.abc import Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from operator import attrgetter

from funnyscenes_edge.analysis.audio.detection import AUDIO_SLOTS, AudioEvents
from funnyscenes_edge.analysis.audio.events import select_probe_spans
from funnyscenes_edge.analysis.text.custom_head import apply_custom_head
from funnyscenes_edge.analysis.text.humor import HUMOR_SLOTS, HumorScores, is_language_trained
from funnyscenes_edge.analysis.text.sound_labels import add_sound_labels
from funnyscenes_edge.analysis.video.scenes import group_scenes
from funnyscenes_edge.core.concurrency import run_in_background
from funnyscenes_edge.core.errors import SeekError
from funnyscenes_edge.core.intervals import Line, Span
from funnyscenes_edge.core.results import TitleKind, TitleResult
from funnyscenes_edge.core.settings import MAX_CLIP_SECONDS, Settings
from funnyscenes_edge.media.source_info import describe_source
from funnyscenes_edge.pipeline.runner import StageRunner
from funnyscenes_edge.pipeline.stages import audio, custom_head, dialogue, video
from funnyscenes_edge.pipeline.warnings import describe_damage, list_audio_warnings
from funnyscenes_edge.ranking.candidates import CandidateOptions, find_candidates
from funnyscenes_edge.ranking.evidence import RankingInputs, TitleEvidence, VideoStructure
from funnyscenes_edge.ranking.guardrail import GuardrailPolicy
from funnyscenes_edge.ranking.overview import compute_overview
from funnyscenes_edge.ranking.parameters import PARAMETERS
from funnyscenes_edge.ranking.programme import (
    detect_audience,
    find_programme,
    find_rankable,
    is_trailer,
    snap_to_cuts,
)
from funnyscenes_edge.ranking.selection import ClipSelector
from funnyscenes_edge.ranking.shows import find_bit_starts


def scan_title(runner: StageRunner) -> tuple[TitleResult, TitleEvidence]:
    source = runner.source
    video.require_video(source)
    is_exhaustive = runner.settings.exhaustive or _is_short(source.duration or 0)
    if is_exhaustive:
        is_heavy = runner.models.device.plan.is_heavy(source.pixels, source.duration or 0)
        decode = partial(runner.run, video.shot_features, None)
        with nullcontext() if is_heavy else run_in_background(decode):
            runner.run(dialogue.dialogue)
    else:
        frame_times, _ = runner.run_all([video.frame_index, dialogue.dialogue])
        is_exhaustive = not len(frame_times) or _is_short(frame_times[-1])
    try:
        return _rank(runner, is_exhaustive)
    except SeekError:
        return _rank(runner, is_exhaustive=True)


def analyze_audio(runner: StageRunner, spans: Sequence[Span] | None) -> AudioEvents:
    """Return what the models hear in `spans`, and what the subtitles' sound labels add."""
    cues = runner.run(dialogue.subtitles).cues
    return add_sound_labels(runner.run(audio.audio_events, spans), cues)


def analyze_video_range(runner: StageRunner, span: Span, title_duration: float) -> VideoStructure:
    """Return the cuts and scene starts in `span`, or in the whole title where a scan needs that."""
    if not _is_short(title_duration) and len(runner.run(video.frame_index)):
        with suppress(SeekError):
            return _analyze_video(runner, span)
    return _analyze_video(runner, None)


@dataclass
class _RangeAnalyzer:
    """Analyzes the ranges that ranking asks for, and records them for the stored evidence."""

    runner: StageRunner
    audio_spans: list[Span] | None
    """None once all audio has been analyzed."""
    whole_video: VideoStructure | None
    cuts: set[int] = field(default_factory=set)

    def analyze_audio(self, known: AudioEvents, span: Span) -> AudioEvents:
        if self.audio_spans is None:
            return known
        self.audio_spans.append(span)
        return analyze_audio(self.runner, [span])

    def analyze_video(self, bit_starts: list[int] | None, span: Span) -> VideoStructure:
        structure = self.whole_video or _analyze_video(self.runner, span)
        self.cuts.update(structure.cuts)
        return structure if bit_starts is None else replace(structure, scene_starts=bit_starts)


def _rank(runner: StageRunner, is_exhaustive: bool) -> tuple[TitleResult, TitleEvidence]:
    source, settings = runner.run(audio.audio_source), runner.settings
    speech, levels = runner.run(dialogue.dialogue), runner.run(audio.audio_levels)

    # Evidence for the proposals
    audio_spans = None if is_exhaustive or speech.transcribed else _select_audio_spans(runner)
    events = analyze_audio(runner, audio_spans)
    if is_exhaustive:
        shots = runner.run(video.shot_features, None)
        frame_times, video_damage = shots.frame_times, shots.damage
    else:
        frame_times, video_damage = runner.run(video.frame_index), []
    whole_video = _analyze_video(runner, None) if is_exhaustive else None
    structure = whole_video or VideoStructure()
    extent = Span(float(frame_times[0]), float(frame_times[-1]))
    programme = find_programme(extent, events, speech.lines, source, settings.min_length)
    programme = snap_to_cuts(programme, extent, frame_times[structure.cuts].tolist())
    has_audience, has_any_audience = detect_audience(events, programme.duration)
    kind = _classify_title(runner, programme, extent, structure, has_audience)
    # Subtitle cues cover most pauses, in which a clip of a given length must start and end.
    needs_word_times = kind == "show" or settings.has_narrow_length_range
    spoken = runner.run(dialogue.utterances) if needs_word_times else speech.lines
    lines = sorted((line for line in spoken if line.middle < extent.end), key=attrgetter("middle"))
    should_evict = runner.models.device.plan.should_evict(source.pixels, extent.end)
    if should_evict and speech.transcribed:  # all audio is analyzed, so the encoder goes too
        runner.models.release(["speech"], keep=())
    humor = _score_lines(runner, lines, speech.language)
    inputs = RankingInputs(
        frame_times, speech.cues, lines, humor, events, structure, levels.damage, has_any_audience
    )
    bit_starts = find_bit_starts(inputs, settings.min_length) if kind == "show" else None
    if bit_starts is not None:
        inputs = replace(inputs, video=replace(structure, scene_starts=bit_starts))
    if should_evict:
        runner.models.release(["speech", *HUMOR_SLOTS], keep=AUDIO_SLOTS)

    # Proposal and refinement
    analyzer = _RangeAnalyzer(runner, audio_spans, whole_video, set(structure.cuts))
    max_length = settings.get_max_length(kind == "trailer")
    rankable = find_rankable(programme, source, settings, kind == "show")
    scenes, rejected = ClipSelector(
        inputs,
        partial(analyzer.analyze_audio, events),
        partial(analyzer.analyze_video, bit_starts),
        CandidateOptions(settings.min_length, max_length, settings.weights),
        GuardrailPolicy.from_settings(settings),
        runner.models.device.plan.video_range_count,
    ).select_top_k(rankable, settings.top)

    events = analyze_audio(runner, analyzer.audio_spans)
    inputs = replace(inputs, audio=events, video=VideoStructure(sorted(analyzer.cuts)))
    warnings = [*list_audio_warnings(runner), *speech.warnings]
    warnings += describe_damage("picture", video_damage)
    if not (is_trained := is_language_trained(speech.language, runner.models)):
        warnings.append(f"the humor model was not trained for its language ({speech.language})")
    word_rate = 60 * sum(len(line.text.split()) for line in lines) / programme.duration
    if word_rate < PARAMETERS.min_words_per_minute and not (has_any_audience or scenes or rejected):
        warnings.append("it has too little dialogue to judge, and no audience")
    if settings.has_narrow_length_range and not (scenes or rejected):
        any_length = CandidateOptions(Settings.min_length, MAX_CLIP_SECONDS, settings.weights)
        if any(next(find_candidates(inputs, span, any_length), None) for span in rankable):
            lengths = " to ".join(
                f"{value:g}" for value in sorted({settings.min_length, max_length})
            )
            warnings.append(f"it has funny scenes, but none can be cut to {lengths} s in pauses")
    result = TitleResult(
        status="partial" if video_damage or levels.damage else "ok",
        warnings=warnings,
        source=describe_source(source, extent, runner.run(video.display_size), speech.language),
        kind=kind,
        audience=has_audience,
        audio_analyzed=levels.has_signal,
        language_trained=is_trained,
        humor_threshold=humor.threshold,
        scenes=scenes,
        rejected=rejected,
        overview=compute_overview(inputs),
    )
    return result, replace(inputs.evidence, rankable=rankable, is_verbatim=speech.verbatim)


def _classify_title(
    runner: StageRunner,
    programme: Span,
    extent: Span,
    structure: VideoStructure,
    has_audience: bool,
) -> TitleKind:
    may_be_show = has_audience and programme.duration > PARAMETERS.min_show_duration
    if (
        may_be_show
        and runner.run(dialogue.dialogue).lines
        and runner.run(video.single_set, programme, extent.end)
    ):
        return "show"
    name, shot_count = runner.source.path.stem, len(structure.cuts) + 1
    return "trailer" if is_trailer(name, extent.end, shot_count) else "scenes"


def _is_short(duration: float) -> bool:
    return 0 < duration <= audio.MAX_SHORT_TITLE_SECONDS


def _select_audio_spans(runner: StageRunner) -> list[Span] | None:
    """Return the probes, and the first and last lines, which locate the programme; or None, for
    all audio, if an audience laughs in those, or often in the subtitles' labels."""
    lines, duration = runner.run(dialogue.dialogue).lines, runner.run(audio.audio_levels).duration
    spans = [*select_probe_spans(duration), lines[0], *lines[-2:]]
    is_heard = any(laugh.audience for laugh in runner.run(audio.audio_events, spans).laughs)
    _, is_labelled = detect_audience(analyze_audio(runner, spans), duration)
    return None if is_heard or is_labelled else spans


def _analyze_video(runner: StageRunner, span: Span | None) -> VideoStructure:
    shots = runner.run(video.shot_features, span).shots
    probabilities = runner.run(video.scene_probabilities, span)
    scenes = group_scenes(shots, probabilities, runner.settings.min_length)
    return VideoStructure(*([item.first_frame for item in items[1:]] for items in (shots, scenes)))


def _score_lines(runner: StageRunner, lines: Sequence[Line], language: str | None) -> HumorScores:
    humor = runner.run(dialogue.humor, [line.text for line in lines], language)
    if lines and runner.models.get_chain("punchline"):
        return apply_custom_head(humor, runner.run(custom_head.custom_punchlines, lines))
    return humor
