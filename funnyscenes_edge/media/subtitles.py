"""Reading subtitle files and text subtitle streams."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import chardet
import pysubs2
from av.container import InputContainer
from av.subtitles.subtitle import AssSubtitle

from funnyscenes_edge.core.errors import MediaError
from funnyscenes_edge.core.intervals import Line
from funnyscenes_edge.core.languages import parse_language_code
from funnyscenes_edge.core.text_files import read_bytes, read_text
from funnyscenes_edge.media.broadcast_subtitles import (
    SubtitleDocument,
    parse_scc,
    parse_stl,
    parse_ttml,
)
from funnyscenes_edge.media.clock import get_start_time
from funnyscenes_edge.media.cues import convert_events, normalize_cues, strip_markup

SUBTITLE_SUFFIXES = frozenset(
    {".srt", ".vtt", ".webvtt", ".ass", ".ssa", ".sbv", ".sub", ".smi", ".sami"}
    | {".ttml", ".dfxp", ".itt", ".imsc", ".xml", ".scc", ".stl"}
)
_UNKNOWN_FORMAT_MESSAGE = "it holds no subtitles in a supported format"
_DEFAULT_FRAME_RATE = 24000 / 1001
_TIMESTAMP = r"(?:\d+:)?\d+:\d+(?:[.,:]\d+)?"
_TIMING_LINE = re.compile(
    rf"^[ \t]*(?:\d+[ \t]+)?({_TIMESTAMP})(?:[ \t]*-+>[ \t]*|,(?=\d+:.*\.\d+$))({_TIMESTAMP}).*$",
    re.MULTILINE,
)
_NEXT_CUE_NUMBER = re.compile(r"(?<=\S)\s*\n\W*\d+[ \t]*\n\Z|\A\n\s*\n\d+[ \t]*\n\Z")


def read_subtitles(path: Path) -> list[Line]:
    """Return a file's cues in order, without markup. Sound labels and line breaks are kept."""
    return read_subtitle_document(path).cues


def read_subtitle_document(path: Path, frame_rate: float = _DEFAULT_FRAME_RATE) -> SubtitleDocument:
    """`frame_rate` applies to a MicroDVD file that counts frames without declaring a rate."""
    try:
        if (data := read_bytes(path))[3:6] == b"STL":
            document = parse_stl(data)
        else:
            document = _parse_text(read_text(path).lstrip(), frame_rate)
    except (pysubs2.Pysubs2Error, ValueError, SyntaxError, ZeroDivisionError) as error:
        raise MediaError(_UNKNOWN_FORMAT_MESSAGE) from error
    return replace(document, cues=normalize_cues(document.cues))


def detect_text_language(lines: Iterable[Line]) -> str | None:
    return parse_language_code(
        chardet.detect(" ".join(line.text.lower() for line in lines).encode())["language"] or ""
    )


def read_stream_cues(container: InputContainer, stream_index: int) -> list[Line]:
    stream, origin, events = container.streams[stream_index], get_start_time(container), []
    for packet in container.demux(stream):
        if packet.pts is None or not packet.time_base:
            continue
        start = float(packet.pts * packet.time_base) - origin
        end = start + float((packet.duration or 0) * packet.time_base)
        for cue in stream.decode(packet):
            if isinstance(cue, AssSubtitle):
                # FFmpeg decodes every text format as an ASS event, whose last field is the text.
                text = cue.ass.decode(errors="replace").split(",", 8)[-1]
                events.append(pysubs2.SSAEvent(round(start * 1000), round(end * 1000), text))
    return normalize_cues(convert_events(events))


def _parse_text(text: str, frame_rate: float) -> SubtitleDocument:
    if text.startswith("Scenarist_SCC"):
        return parse_scc(text)
    if text.startswith("<") and text[:5].upper() != "<SAMI":
        return parse_ttml(text)
    if text.startswith("WEBVTT") or _TIMING_LINE.search(text):
        return SubtitleDocument(list(_parse_timed_blocks(text)))
    declares_rate = re.match(r"\{[01]\}\{[01]\}[\d.]+\n", text)
    events = pysubs2.SSAFile.from_string(text, fps=None if declares_rate else frame_rate)
    return SubtitleDocument(convert_events(events))


def _parse_timed_blocks(text: str) -> Iterator[Line]:
    """Parse SRT, WebVTT, SBV and SubViewer, in which each cue is a timing line and its text.

    FFmpeg's WebVTT demuxer stops at the first block that it does not know. pysubs2 takes WebVTT
    notes for dialogue, and loses an SRT cue whose timestamps lack hours or milliseconds.
    """
    _, *fields = _TIMING_LINE.split(text)
    for index in range(0, len(fields), 3):
        start, end, body = fields[index : index + 3]
        if text.startswith("WEBVTT"):
            body = body.partition("\n\n")[0]
        elif index + 3 < len(fields):
            body = _NEXT_CUE_NUMBER.sub("", body)
        yield Line(_parse_timestamp(start), _parse_timestamp(end), strip_markup(body))


def _parse_timestamp(text: str) -> float:
    clock, _, fraction = re.sub(r",|(?<=:\d\d:\d\d):", ".", text).partition(".")
    seconds = sum(int(part) * 60**power for power, part in enumerate(reversed(clock.split(":"))))
    return float(f"{seconds}.{fraction}")
