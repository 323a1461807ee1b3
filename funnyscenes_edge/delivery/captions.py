"""A clip's dialogue, as an SRT file beside it and as captions to burn in."""

import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

import pysubs2
from pysubs2 import Alignment

from funnyscenes_edge.analysis.speech.alignment import Utterance
from funnyscenes_edge.core.geometry import Box
from funnyscenes_edge.core.intervals import Line, Span
from funnyscenes_edge.core.settings import Rendition
from funnyscenes_edge.delivery.fonts import BLACK_FONT, MEDIUM_FONT, Font, load_font
from funnyscenes_edge.delivery.word_captions import build_word_events
from funnyscenes_edge.media.rendering import Size

SAFE_AREAS = {
    "9:16": Box(0.13, 0.15, 0.87, 0.65),
    "4:5": Box(0.08, 0.1, 0.92, 0.85),
    "1:1": Box(0.08, 0.1, 0.92, 0.9),
}
"""Clear of the buttons and text that phone apps draw over a video."""
# Sizes are in percent of the frame's shorter side.
_LINE_SIZE, _WORD_SIZE, _LINE_MARGIN = 6, 12, 6
_LINE_OUTLINE, _WORD_OUTLINE = 0.05, 0.07  # of the font size
_ALIGNMENTS = {
    "bottom": Alignment.BOTTOM_CENTER,
    "middle": Alignment.MIDDLE_CENTER,
    "top": Alignment.TOP_CENTER,
}
# ASS has no escapes that every renderer knows, so its control characters are substituted.
_ASS_SUBSTITUTIONS = str.maketrans("{}\\", "()/")


def shift_lines_to_clip(lines: Sequence[Line], clip: Span, offset: float = 0.0) -> list[Line]:
    """Return the lines within `clip`, timed for a file in which `clip` starts at `offset`."""
    visible = ((line.intersect(clip), line.text) for line in lines if line.overlaps(clip))
    shift = offset - clip.start
    return [Line(span.start + shift, span.end + shift, text) for span, text in visible]


def to_srt(lines: Sequence[Line]) -> bytes:
    return _build_subtitles(map(_escape_line, lines)).to_string("srt").encode()


def get_caption_font(rendition: Rendition) -> Font:
    return load_font(rendition.caption_font or (BLACK_FONT if rendition.aspect else MEDIUM_FONT))


def write_ass_file(
    lines: Sequence[Line], utterances: Sequence[Utterance], size: Size, rendition: Rendition
) -> AbstractContextManager[tuple[Path, Path]]:
    """A reframed clip shows `utterances` word by word; any other shows `lines` whole."""
    font, unit, (width, height) = get_caption_font(rendition), min(size) / 100, size
    font_size = unit * (rendition.caption_size or (_WORD_SIZE if rendition.aspect else _LINE_SIZE))
    is_top = rendition.caption_position == "top"
    if rendition.aspect:
        area, outline = SAFE_AREAS[rendition.aspect], _WORD_OUTLINE * font_size
        side_margin = area.left * width
        edge_margin = (area.top if is_top else 1 - area.bottom) * height + outline
        max_width = (area.width * width - 2 * outline) / font_size
        events = build_word_events(
            utterances, lambda text: font.measure_width(text) <= max_width, _escape_text
        )
    else:
        side_margin = edge_margin = _LINE_MARGIN * unit
        outline, events = _LINE_OUTLINE * font_size, map(_escape_line, lines)
    subtitles = _build_subtitles(events)
    subtitles.info |= {"PlayResX": str(width), "PlayResY": str(height)}
    subtitles.styles["Default"] = pysubs2.SSAStyle(
        font.name,
        font_size,
        outline=outline,
        shadow=0,
        alignment=_ALIGNMENTS[rendition.caption_position],
        marginl=round(side_margin),
        marginr=round(side_margin),
        marginv=round(edge_margin),
    )
    return save_ass_file(subtitles, font.path)


@contextmanager
def save_ass_file(
    subtitles: pysubs2.SSAFile, font_path: Path = MEDIUM_FONT
) -> Iterator[tuple[Path, Path]]:
    """Yield a temporary ASS file and a directory that contains its font."""
    with tempfile.TemporaryDirectory() as temp_directory:
        path, fonts = Path(temp_directory, "captions.ass"), Path(temp_directory, "fonts")
        fonts.mkdir()
        shutil.copyfile(font_path, fonts / "font.ttf")
        subtitles.save(str(path))
        yield path, fonts


def _escape_text(text: str) -> str:
    return text.translate(_ASS_SUBSTITUTIONS)


def _escape_line(line: Line) -> Line:
    return Line(line.start, line.end, _escape_text(line.text))


def _build_subtitles(events: Iterable[Line]) -> pysubs2.SSAFile:
    subtitles = pysubs2.SSAFile()
    subtitles.extend(
        pysubs2.SSAEvent(round(1000 * event.start), round(1000 * event.end), event.text)
        for event in events
    )
    return subtitles
