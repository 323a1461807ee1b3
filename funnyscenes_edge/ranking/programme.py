"""Which parts of a title may be ranked: not its leader, credits or ending, nor what is skipped."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from funnyscenes_edge.analysis.audio.detection import EVENT_THRESHOLD, AudioEvents
from funnyscenes_edge.analysis.audio.steps import STEPS_PER_SECOND, find_spans_above, to_steps
from funnyscenes_edge.core.arrays import find_runs
from funnyscenes_edge.core.errors import InputError
from funnyscenes_edge.core.intervals import Line, Span, subtract_spans
from funnyscenes_edge.core.paths import normalize_path_text
from funnyscenes_edge.core.settings import Settings, Skip
from funnyscenes_edge.core.timecode import Timecode
from funnyscenes_edge.media.source import Source
from funnyscenes_edge.ranking.parameters import PARAMETERS

_SILENCE_DB, _TONE_RANGE_DB = -60.0, 0.3
_TONE_STEPS, _SUSTAINED_STEPS = 10, 15
_NON_PROGRAMME_CHAPTER = re.compile(
    r"(?:(?:opening|end|ending|closing|final) )?credits|(?:colou?r )?bars(?: (?:and|&) tone)?"
    r"|slate|leader|countdown|(?:финальные )?титры"
)
_TRAILER_NAME = re.compile(r"trailer|teaser|трейлер|тизер", re.IGNORECASE)


def find_programme(
    extent: Span, audio: AudioEvents, lines: Sequence[Line], source: Source, min_length: float
) -> Span:
    """Return the title less its bars, slate and closing credits, found by audio or chapters."""
    start, end = _find_leader_end(audio), _find_last_sound(audio, lines)
    min_credits, max_credits = PARAMETERS.credits_durations
    if end <= start or not min_credits <= extent.end - end <= max_credits:
        end = extent.end
    # A lone gag keeps enough silence around it to make a clip.
    end = min(extent.end, max(end + PARAMETERS.beat, start + min_length + 1))
    start = min(start, end - min_length - 1)
    spans = subtract_spans(
        [Span(start, end).intersect(extent)], _find_chapters(source.chapters, ())
    )
    return Span(spans[0].start, spans[-1].end) if spans else extent


def snap_to_cuts(programme: Span, extent: Span, cuts: Sequence[float]) -> Span:
    """A programme opens a little before its first sound, and closes a little after its last."""
    (before, after), start, end = (
        PARAMETERS.programme_snap_distances,
        programme.start,
        programme.end,
    )
    first_cuts = [cut for cut in cuts if start - before <= cut <= start + 2 * PARAMETERS.lead_in]
    last_cuts = [cut for cut in cuts if end - PARAMETERS.beat <= cut <= end + after]
    return Span(
        max(first_cuts, default=start) if start > extent.start else start,
        min(last_cuts, default=end) if end < extent.end else end,
    )


def find_rankable(programme: Span, source: Source, settings: Settings, is_show: bool) -> list[Span]:
    excluded = _find_chapters(source.chapters, settings.skip_chapters)
    excluded += [
        _to_span(skip, source) for skip in settings.skip_ranges if _applies_to(skip, source)
    ]
    has_spoilers = programme.duration > PARAMETERS.min_spoiler_duration and not is_show
    if has_spoilers and not settings.keep_ending:
        excluded.append(Span(programme.end - PARAMETERS.spoiler_share * programme.duration, np.inf))
    return subtract_spans([programme], excluded)


def detect_audience(audio: AudioEvents, duration: float) -> tuple[bool, bool]:
    """Return whether an audience laughs often, as in a sitcom, and whether it laughs at least now
    and then, as in a talk."""
    count, minutes = sum(laugh.audience for laugh in audio.laughs), duration / 60
    is_frequent = count >= max(1, PARAMETERS.audience_laughs_per_minute * minutes)
    return is_frequent, is_frequent or count >= max(2, PARAMETERS.talk_laughs_per_minute * minutes)


def is_trailer(name: str, duration: float, shot_count: int) -> bool:
    """Whether a short title is named as a trailer, or cut as fast as one."""
    is_fast = shot_count >= max(
        PARAMETERS.min_trailer_shots, duration / PARAMETERS.max_trailer_shot_duration
    )
    is_named = bool(_TRAILER_NAME.search(name))
    return duration <= PARAMETERS.max_trailer_duration and (is_fast or is_named)


def _find_leader_end(audio: AudioEvents) -> float:
    """Bars have a steady tone, and a slate has silence, pips, or a voice that names the title."""
    level = audio.level_db[: round(PARAMETERS.max_leader_duration * STEPS_PER_SECOND)]
    if len(level) < 2 * _SUSTAINED_STEPS:
        return 0.0
    is_audible, bars_end = level > _SILENCE_DB, 0.0
    is_steady = np.ptp(sliding_window_view(level, _TONE_STEPS), axis=1) < _TONE_RANGE_DB
    for first, end in find_runs(is_audible[: 1 - _TONE_STEPS] & is_steady):
        if is_audible[:first].sum() <= 2 * _SUSTAINED_STEPS:  # at most a slate's few words precede
            is_audible[: end + _TONE_STEPS] = False
            bars_end = (end + _TONE_STEPS - 1) / STEPS_PER_SECOND
    is_sustained = sliding_window_view(is_audible, _SUSTAINED_STEPS).mean(axis=1) > 0.5
    is_speech = audio.speech[: len(is_sustained)] > EVENT_THRESHOLD
    is_programme = (is_sustained | is_speech) & is_audible[: len(is_sustained)]
    start = float(is_programme.argmax()) / STEPS_PER_SECOND
    min_slate, max_slate = PARAMETERS.slate_durations
    has_slate = min_slate <= start <= bars_end + max_slate
    return max(bars_end, start - PARAMETERS.lead_in if has_slate else 0.0)


def _find_last_sound(audio: AudioEvents, lines: Sequence[Line]) -> float:
    """A last cue with no speech under it is the subtitler's credit, unless most cues have none."""
    analyzed = [line for line in lines if any(span.contains(line) for span in audio.analyzed)]
    unvoiced = {
        line for line in analyzed if audio.speech[to_steps(line)].max(initial=0) <= EVENT_THRESHOLD
    }
    spoken: Sequence[Span] = [
        line for line in lines if line not in unvoiced or 2 * len(unvoiced) >= len(analyzed)
    ]
    spoken = spoken or find_spans_above(audio.speech, EVENT_THRESHOLD)
    return max((span.end for span in [*spoken, *audio.laughs]), default=0.0)


def _find_chapters(chapters: Sequence[Line], names: Sequence[str]) -> list[Span]:
    """Return the chapters that are not programme, and those with one of `names` as a word."""
    return [
        chapter
        for chapter in chapters
        if _NON_PROGRAMME_CHAPTER.fullmatch(title := chapter.text.casefold().strip())
        or any(re.search(rf"(?<!\w){re.escape(name.casefold())}(?!\w)", title) for name in names)
    ]


def _applies_to(skip: Skip, source: Source) -> bool:
    pattern = normalize_path_text(skip.title).replace("[", "[[]")
    paths = map(normalize_path_text, (source.path, source.path.with_suffix("")))
    return any(fnmatchcase(path, pattern) or fnmatchcase(path, f"*/{pattern}") for path in paths)


def _to_span(skip: Skip, source: Source) -> Span:
    timecode = Timecode.starting_at(source.timecode, source.frame_rate)
    start, end = (
        float(timecode.frame(time) / source.frame_rate) if isinstance(time, str) else time
        for time in (skip.start, skip.end)
    )
    if end <= start:  # `Skip` cannot compare a timecode with seconds
        raise InputError(f"the skip's end ({skip.end}) must be after its start ({skip.start})")
    return Span(start, end)
