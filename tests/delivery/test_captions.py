"""Word-timed captions, as libass draws them on a grey frame."""

import re
from fractions import Fraction
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from media_files import write_media

from funnyscenes_edge import Rendition
from funnyscenes_edge.analysis.speech.alignment import Utterance
from funnyscenes_edge.core.geometry import Box
from funnyscenes_edge.core.intervals import Line, Span
from funnyscenes_edge.core.settings import ASPECT_RATIOS, CAPTION_POSITIONS
from funnyscenes_edge.delivery.captions import SAFE_AREAS, write_ass_file
from funnyscenes_edge.delivery.fonts import MEDIUM_FONT
from funnyscenes_edge.delivery.word_captions import build_word_events
from funnyscenes_edge.media.frames import read_frames_in
from funnyscenes_edge.media.rendering import RenderOptions, render_frames
from funnyscenes_edge.media.source import probe_media

GREY = 128


def make_utterance(texts, start=0.0, word_seconds=0.2):
    words = tuple(
        Line(start + index * word_seconds, start + (index + 1) * word_seconds, text)
        for index, text in enumerate(texts)
    )
    return Utterance(start, words[-1].end, " ".join(texts), words)


def render_captions(directory, text, rendition):
    """Return the RGB frame in the middle of each word of `text`."""
    utterance, size = (
        make_utterance(text.split(), 0.1),
        (360, round(180 / ASPECT_RATIOS[rendition.aspect]) * 2),
    )
    frames = [np.full((size[1], size[0], 3), GREY, np.uint8)] * (1 + len(utterance.words))
    source = probe_media(write_media(directory / "grey.mp4", frames, rate=Fraction(5), size=size))
    with write_ass_file([], [utterance], size, rendition) as captions:
        options = RenderOptions(size, captions=captions)
        rendered = render_frames(read_frames_in(source, Span(0.2, 60)), options)
        return [image.to_ndarray(format="rgb24").astype(int) for _, image in rendered]


def measure_extent(mask):
    rows, columns = np.nonzero(mask)
    height, width = mask.shape
    return Box(
        columns.min() / width, rows.min() / height, columns.max() / width, rows.max() / height
    )


@pytest.mark.parametrize("position", CAPTION_POSITIONS)
@pytest.mark.parametrize(("aspect", "size"), [("9:16", None), ("9:16", 15), ("1:1", 6), ("4:5", 9)])
def test_captions_stay_inside_the_safe_area(aspect, size, position, tmp_path):
    rendition = Rendition(aspect=aspect, caption_size=size, caption_position=position)
    text = r"Wow, {\an7}Ångström? Donaudampfschifffahrtsgesellschaft\N quietly paying"
    for frame in render_captions(tmp_path, text, rendition):
        extent = measure_extent(np.abs(frame - GREY).max(axis=2) > 40)
        assert SAFE_AREAS[aspect].intersect(extent) == extent
        assert {"top": extent.top < 0.3, "middle": extent.top < 0.5 < extent.bottom}.get(
            position, extent.bottom > 0.55
        )


def test_highlight_moves_with_the_spoken_word(tmp_path):
    frames = render_captions(tmp_path, "one two six", Rendition(aspect="9:16"))
    extents = [measure_extent(frame[..., 0] - frame[..., 2] > 150) for frame in frames]
    assert len(extents) == 3
    assert all(left.right < right.left for left, right in pairwise(extents))


def test_font_and_size_change_the_text(tmp_path):
    def count_text_pixels(**style):
        (frame,) = render_captions(tmp_path, "Hello", Rendition(aspect="1:1", **style))
        return np.count_nonzero(frame[..., 0] > 200)

    thin_font = MEDIUM_FONT.with_name("Roboto-Thin.ttf")
    assert count_text_pixels(caption_font=thin_font) < 0.3 * count_text_pixels()
    assert count_text_pixels(caption_size=6) < 0.5 * count_text_pixels()


@given(st.lists(st.lists(st.text("abc", min_size=1, max_size=30), min_size=1), min_size=1))
def test_events_never_overlap_and_highlight_every_character_once(sentences):
    utterances, start = [], 0.0
    for texts in sentences:
        utterances.append(make_utterance(texts, start))
        start = utterances[-1].end + 0.1
    events = list(build_word_events(utterances, lambda text: len(text) <= 12, str))
    assert all(first.end <= second.start + 1e-9 for first, second in pairwise(events))
    highlighted = [re.search(r"}(\w+){", event.text)[1] for event in events]
    assert "".join(highlighted) == "".join(text for texts in sentences for text in texts)
