"""Parsers for the subtitle formats that count in timecode: EBU STL, SCC and TTML."""

import logging
import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import pairwise
from typing import Any
from xml.etree import ElementTree

from funnyscenes_edge.core.intervals import Line
from funnyscenes_edge.core.timecode import TIMECODE_PATTERN, timecode_to_seconds

SCC_FRAME_RATE = Fraction(30000, 1001)
_UNBOUNDED_CUE_SECONDS = 4.0
_PAINT_ON = re.compile(r"\b[19]429\b")

_STL_HEADER_SIZE = 1024
_STL_BLOCK = struct.Struct("3xB1x4s4s2xB112s")  # extension number, in, out, comment flag, text
_STL_LAST_BLOCK, _STL_FIRST_RESERVED_BLOCK = 0xFF, 0xF0
_STL_NTSC_RATES = {23: Fraction(24000, 1001), 30: Fraction(30000, 1001)}
_STL_ENCODINGS = {b"01": "iso8859_5", b"02": "iso8859_6", b"03": "iso8859_7", b"04": "iso8859_8"}
# A teletext control code occupies a character cell. Style codes and padding do not.
_STL_SPACING_CODES = bytes.maketrans(bytes([*range(0x20), 0x8A]), b" " * 0x20 + b"\n")
_STL_NON_SPACING_CODES = bytes(code for code in range(0x7F, 0xA0) if code != 0x8A)

_TTML = "{http://www.w3.org/ns/ttml}"
_TTML_PARAMETER = "{http://www.w3.org/ns/ttml#parameter}"
_SHORT_CLOCK_TIME = re.compile(r"(?:(\d+):)?(\d+(?:\.\d+)?)")  # not in the standard, but in use

logging.getLogger("ttconv").setLevel(logging.CRITICAL)  # it warns about styles, which are discarded


@dataclass(frozen=True)
class TimecodeBase:
    """How a subtitle file converts timecode labels to seconds."""

    frame_rate: Fraction
    is_drop_frame: bool = False

    def to_seconds(self, hours: int, minutes: int = 0, seconds: int = 0, frames: int = 0) -> float:
        label = f"{hours}:{minutes:02}:{seconds:02}{';' if self.is_drop_frame else ':'}{frames}"
        return timecode_to_seconds(label, self.frame_rate)


@dataclass(frozen=True)
class SubtitleDocument:
    cues: list[Line]
    timecode_base: TimecodeBase | None = None
    """None for a format whose times are elapsed seconds."""


def parse_stl(data: bytes) -> SubtitleDocument:
    """ttconv's own reader drops a cue that overlaps the previous one, and joins words."""
    from ttconv.stl import iso6937

    nominal_rate, encoding = int(data[6:8]), _STL_ENCODINGS.get(data[12:14])
    base = TimecodeBase(_STL_NTSC_RATES.get(nominal_rate, Fraction(nominal_rate)))
    blocks = data[_STL_HEADER_SIZE:]
    cues, pending = [], b""
    for extension, time_in, time_out, is_comment, field in _STL_BLOCK.iter_unpack(
        blocks[: len(blocks) - len(blocks) % _STL_BLOCK.size]
    ):
        if is_comment or _STL_FIRST_RESERVED_BLOCK <= extension < _STL_LAST_BLOCK:
            continue
        pending += field.translate(_STL_SPACING_CODES, _STL_NON_SPACING_CODES)
        if extension == _STL_LAST_BLOCK:
            text = "\n".join(
                row.decode(encoding, "replace") if encoding else iso6937.decode(row, "replace")[0]
                for row in pending.split(b"\n")
            )
            cues.append(Line(base.to_seconds(*time_in), base.to_seconds(*time_out), text))
            pending = b""
    return SubtitleDocument(cues, base)


def parse_scc(text: str) -> SubtitleDocument:
    from ttconv.scc import reader

    # The reader skips a line unless exactly one tab follows its timecode.
    text = re.sub(r"^(\S+)[ \t]+", "\\1\t", text, flags=re.MULTILINE)
    first_label = TIMECODE_PATTERN.search(text)
    base = TimecodeBase(SCC_FRAME_RATE, bool(first_label and first_label[4] != ":"))
    cues = list(_read_paragraphs(reader.to_model(text).get_body()))
    return SubtitleDocument(_keep_changed_rows(cues) if _PAINT_ON.search(text) else cues, base)


def _keep_changed_rows(cues: list[Line]) -> list[Line]:
    """A paint-on caption overwrites one row while the other rows stay on the screen."""
    output = cues[:1]
    for previous, cue in pairwise(cues):
        old_rows = previous.text.splitlines() if cue.start <= previous.end else []
        new_rows = [row for row in cue.text.splitlines() if row not in old_rows]
        output.append(replace(cue, text="\n".join(new_rows)))
    return output


def parse_ttml(text: str) -> SubtitleDocument:
    from ttconv.imsc import reader

    # The drafts of TTML, called DFXP, have namespaces of their own.
    root = ElementTree.XML(re.sub(r"2006/(?:10|04)/ttaf1", "ns/ttml", text))
    for element in list(root.iter()):
        _normalize_timing(element)
    if (document := reader.to_model(ElementTree.ElementTree(root))) is None:
        raise ValueError("the root element is not <tt>")
    base = None
    if root.get(f"{_TTML_PARAMETER}timeBase") == "smpte":
        multiplier = root.get(f"{_TTML_PARAMETER}frameRateMultiplier", "1 1").split()
        base = TimecodeBase(
            int(root.get(f"{_TTML_PARAMETER}frameRate", 30)) * Fraction(*map(int, multiplier)),
            root.get(f"{_TTML_PARAMETER}dropMode", "nonDrop") != "nonDrop",
        )
    return SubtitleDocument(list(_read_paragraphs(document.get_body())), base)


def _normalize_timing(element: ElementTree.Element) -> None:
    for name in ("begin", "end", "dur"):
        if match := _SHORT_CLOCK_TIME.fullmatch(element.get(name, "")):
            element.set(name, f"{60 * int(match[1] or 0) + float(match[2]):.3f}s")
    if element.tag == f"{_TTML}div" and element.get("begin"):
        # ttconv omits `begin` from a div's implicit end, and can then drop the div as empty.
        # An untimed paragraph makes that end indefinite.
        ElementTree.SubElement(element, f"{_TTML}p").text = " "


def _read_paragraphs(
    element: Any, origin: float = 0.0, parent_end: float | None = None
) -> Iterator[Line]:
    """Yield one cue for each paragraph under a ttconv `element`, whose times count from `origin`.

    ttconv's writers emit a cue for each change of the screen, which repeats overlapping text.
    """
    from ttconv import model

    if element is None:
        return
    start = origin + float(element.get_begin() or 0)
    end = parent_end if element.get_end() is None else origin + float(element.get_end())
    children = [
        child for child in element if not isinstance(child, model.Text) and _get_text(child).strip()
    ]
    child_origin = origin if _has_absolute_child_times(element, children) else start
    if not isinstance(element, model.P):
        for child in children:
            yield from _read_paragraphs(child, child_origin, end)
        return
    if children and not element.get_begin():
        start += min(float(span.get_begin() or 0) for span in children)
    yield Line(start, start + _UNBOUNDED_CUE_SECONDS if end is None else end, _get_text(element))


def _has_absolute_child_times(parent: Any, children: list[Any]) -> bool:
    """Some writers give nested elements absolute times, which then lie inside the parent's."""
    begin, end = parent.get_begin(), parent.get_end()
    child_ends = [child.get_end() or 0 for child in children]
    return bool(
        begin
        and end
        and all(begin <= (child.get_begin() or 0) for child in children)
        and end - begin < max(child_ends, default=0) <= end
    )


def _get_text(element: Any) -> str:
    from ttconv import model

    if isinstance(element, model.Br):
        return "\n"
    if isinstance(element, model.Text):
        is_preserved = element.parent().get_space() is model.WhiteSpaceHandling.PRESERVE
        return str(element.get_text() if is_preserved else element.get_text().replace("\n", " "))
    if isinstance(element, model.Rt | model.Rp | model.Rtc):  # ruby annotations
        return ""
    return "".join(map(_get_text, element))
