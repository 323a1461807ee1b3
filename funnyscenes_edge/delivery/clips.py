"""Encodes clips and reels."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from funnyscenes_edge.analysis.speech.alignment import Utterance
from funnyscenes_edge.core.atomic_files import get_marker_path, replace_atomically, write_atomic
from funnyscenes_edge.core.errors import StoreError
from funnyscenes_edge.core.intervals import Line, Span
from funnyscenes_edge.core.results import SourceInfo
from funnyscenes_edge.core.serialization import compute_digest
from funnyscenes_edge.core.settings import ASPECT_RATIOS, Delivery, Rendition
from funnyscenes_edge.delivery.captions import (
    save_ass_file,
    shift_lines_to_clip,
    to_srt,
    write_ass_file,
)
from funnyscenes_edge.delivery.clip_files import Provenance, read_provenance, write_provenance
from funnyscenes_edge.delivery.timecode_overlay import build_timecode_track
from funnyscenes_edge.media.cropping import CropPath
from funnyscenes_edge.media.encoding import (
    H264,
    PRORES,
    PROXY,
    Codec,
    OutputFormat,
    Segment,
    encode_segments,
)
from funnyscenes_edge.media.rendering import Size, fit_size
from funnyscenes_edge.media.source import Source, enable_seeking_if_continuous, probe_media
from funnyscenes_edge.media.source_info import restore_audio_selection
from funnyscenes_edge.storage.stage_cache import get_file_state

_FADE_SECONDS = 0.08  # a fitted cut can end in a laugh or in music, but not this near a word
_MIN_HD_SIDE = 720
_MAX_PROXY_SIZE = 640, 640


@dataclass(frozen=True)
class Clip:
    """A range that has passed the guardrail, in a file whose content has been verified."""

    source: SourceInfo
    media: Path
    span: Span
    lines: Sequence[Line]
    is_fitted: bool = False
    """Whether `span` is a whole number of frames at the nominal rate, and must stay so."""
    crops: Sequence[CropPath] = ()
    utterances: Sequence[Utterance] = ()
    """For word-timed captions."""


def open_source(source_info: SourceInfo, media: Path) -> Source:
    """Open `media` with the audio streams that were analyzed."""
    source = enable_seeking_if_continuous(probe_media(media), source_info.duration)
    return restore_audio_selection(source, source_info)


def get_even_size(source_info: SourceInfo) -> Size:
    return max(2, source_info.width // 2 * 2), max(2, source_info.height // 2 * 2)


def get_output_size(source_info: SourceInfo, rendition: Rendition) -> Size:
    """A reframed clip is 1080 pixels wide, or 720 from a standard-definition source."""
    if not rendition.aspect:
        return get_even_size(source_info)
    width = 1080 if min(source_info.width, source_info.height) >= _MIN_HD_SIDE else 720
    return width, round(width / ASPECT_RATIOS[rendition.aspect])


def list_clip_paths(directory: Path, stem: str, delivery: Delivery) -> list[Path]:
    suffixes = [".mp4", ".srt", *[".mov"] * delivery.prores]
    return [directory / f"{stem}{suffix}" for suffix in suffixes]


def write_clips(
    directory: Path,
    stem: str,
    clips: Sequence[Clip],
    delivery: Delivery,
    rendition: Rendition,
    on_progress: Callable[[], None],
) -> list[Path]:
    """Join `clips` in one video, unless the same one is already there, and write its subtitles."""
    video, subtitles, *masters = paths = list_clip_paths(directory, stem, delivery)
    for path, codec in [(video, H264), *((master, PRORES) for master in masters)]:
        write_video(path, codec, clips, delivery, rendition, on_progress)
    write_atomic(subtitles, to_srt(_join_lines(clips)))
    return paths


def write_video(
    path: Path,
    codec: Codec,
    clips: Sequence[Clip],
    delivery: Delivery,
    rendition: Rendition,
    on_progress: Callable[[], None],
) -> None:
    """With the `PROXY` codec, the video is small and shows the source's timecode."""
    spans = [clip.span for clip in clips]
    digest = compute_digest(
        [(clip.source.content, clip.source.audio_key) for clip in clips],
        spans,
        (delivery.loudness, delivery.captions and _join_lines(clips)),
        *_identify_rendition(clips, rendition),
    )
    if path.exists() and not get_marker_path(path).exists():
        raise StoreError(f"{path} was not written by this program, and was left as it is")
    if not (previous := read_provenance(path)) or previous.digest != digest:
        write_atomic(get_marker_path(path), b"")
        _encode(path, codec, clips, delivery, rendition, on_progress)
        write_provenance(path, Provenance(clips[0].source.content, digest, spans[0].start))


def _join_lines(clips: Sequence[Clip]) -> list[Line]:
    lines: list[Line] = []
    for index, clip in enumerate(clips):
        offset = sum(earlier.span.duration for earlier in clips[:index])
        lines += shift_lines_to_clip(clip.lines, clip.span, offset)
    return lines


def _identify_rendition(clips: Sequence[Clip], rendition: Rendition) -> list[object]:
    """Empty for the default, so that the clips of release 0.1.0 stay current."""
    if rendition == Rendition():
        return []
    font_state = rendition.caption_font and get_file_state(rendition.caption_font.stat())
    return [rendition, font_state, [(clip.crops, clip.utterances) for clip in clips]]


def _encode(
    path: Path,
    codec: Codec,
    clips: Sequence[Clip],
    delivery: Delivery,
    rendition: Rendition,
    on_progress: Callable[[], None],
) -> None:
    source_info, is_reel = clips[0].source, len(clips) > 1
    if is_reel:  # HDR and SDR titles cannot share a file
        codec = replace(codec, is_master=False)
    timecode = source_info.format_label(clips[0].span.start) if codec.is_master else None
    size, conforms = get_output_size(source_info, rendition), is_reel or clips[0].is_fitted
    if codec == PROXY:
        size = fit_size(size, _MAX_PROXY_SIZE)
    output_format = OutputFormat(
        codec, size, source_info.frame_rate, delivery.loudness, timecode, conforms
    )
    with ExitStack() as stack:
        segments = []
        for clip in clips:
            captions = overlay = None
            if codec == PROXY:
                track = build_timecode_track(clip.source, clip.span, size)
                overlay = stack.enter_context(save_ass_file(track))
            if delivery.captions and clip.lines:
                ass_file = write_ass_file(clip.lines, clip.utterances, size, rendition)
                captions = stack.enter_context(ass_file)
            source, fade = open_source(clip.source, clip.media), _FADE_SECONDS * clip.is_fitted
            segments.append(Segment(source, clip.span, captions, clip.crops, fade, overlay))
        temp_path = stack.enter_context(replace_atomically(path))
        encode_segments(temp_path, segments, output_format, on_progress)
