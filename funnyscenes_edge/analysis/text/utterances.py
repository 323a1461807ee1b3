"""From subtitle cues to what is said."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from itertools import chain, pairwise, zip_longest

from funnyscenes_edge.analysis.text.lyrics import remove_lyrics
from funnyscenes_edge.analysis.text.speaker_labels import remove_speaker_labels
from funnyscenes_edge.core.intervals import Line, Span

STEM_LETTERS = 5
_MIN_PAUSE, _DELAY_WITHOUT_PAUSE, _MAX_LAUGH_DELAY = 0.2, 0.7, 3.0  # seconds
_MAX_PAUSE_IN_SENTENCE, _MAX_SENTENCE_SECONDS = 1.0, 15.0
_SENTENCE_END = re.compile(r"[.?!…。？！][\"'”»)]*$")
_ABBREVIATION = re.compile(r"(?:mrs?|ms|dr|st|jr|sr|prof|vs|\w|(?:\w\.)+\w)\.", re.IGNORECASE)

SOUND_LABEL = re.compile(r"\[[^\[\]]*\]|\([^()]*\)|(?<![\w*])\*[^*\n]+\*(?![\w*])")
_WORD = re.compile(r"[\w*]+(?:'[\w*]+)*")
_SPELLING_VARIANTS = str.maketrans("’ё", "'е")
_TURN_MARK = re.compile(r"^\s*(?:[-–—]|>>+)\s*", re.MULTILINE)
# One row of words without sentence punctuation, after an optional dash.
_UNPUNCTUATED_ROW = re.compile(r"[-–— ]*([^\W\d]{4,}|[^\W\d]+(?:(?:,? |['’-])[^\W\d]+)+) *")
_DIALOGUE_WORD = re.compile(r"\b(?:I|ME|MY|WE|US|OUR|YOU|YOUR|OK|NO|YES|Я|МЫ|ТЫ|ВЫ)\b")
_MAX_CASE_RATIO = 4


def extract_speech(cue: str) -> str:
    """Return a cue's speech alone: no sound labels, lyrics, speaker names or dashes."""
    return extract_audible_text(remove_lyrics(SOUND_LABEL.sub(" ", cue)))


def extract_audible_text(cue: str) -> str:
    """Return the words of a cue that are said or sung."""
    text = _TURN_MARK.sub("", SOUND_LABEL.sub(" ", cue))
    text = remove_speaker_labels(text)
    return " ".join(text.split()).lstrip(": ") if any(map(str.isalnum, text)) else ""


def split_words(text: str) -> list[str]:
    """A text's words, in the one spelling by which words are compared."""
    return _WORD.findall(
        unicodedata.normalize("NFKC", text).casefold().translate(_SPELLING_VARIANTS)
    )


def extract_lines(cues: Iterable[Line]) -> list[Line]:
    return [
        Line(cue.start, cue.end, text)
        for cue in bracket_uppercase_labels(list(cues))
        if (text := extract_speech(cue.text))
    ]


def bracket_uppercase_labels(cues: Sequence[Line]) -> list[Line]:
    """Rewrite each unbracketed label, such as SHE SOBS, as [SHE SOBS].

    Such a label is an uppercase row without sentence punctuation. `cues` is returned unchanged
    unless its dialogue is in mixed case.
    """
    bracketed = list(cues)
    mixed_case_count = uppercase_count = label_count = 0  # cues of each kind
    for index, cue in enumerate(cues):
        rows = SOUND_LABEL.sub("[]", cue.text).splitlines()
        if not any(map(str.isupper, rows)):
            mixed_case_count += any(map(str.islower, "".join(rows)))
        elif (text := _bracket_rows(cue.text, rows)) == cue.text:
            uppercase_count += extract_speech(cue.text).isupper()
        else:
            label_count += 1
            bracketed[index] = Line(cue.start, cue.end, text)
    is_mixed_case = (
        uppercase_count - 1
    ) * _MAX_CASE_RATIO < mixed_case_count and label_count <= mixed_case_count * _MAX_CASE_RATIO
    return bracketed if is_mixed_case else list(cues)


def _bracket_rows(text: str, rows: Sequence[str]) -> str:
    """Bracket those of `rows` that are labels, unless uppercase dialogue in `text` adjoins them."""
    labels = {row: parse_uppercase_label(row) for row in rows if row.isupper()}
    if not all(label or row.startswith("-") or row.endswith(":") for row, label in labels.items()):
        return text
    return "\n".join(
        f"[{label}]" if (label := labels.get(row)) else row for row in text.splitlines()
    )


def parse_uppercase_label(row: str) -> str | None:
    """Return the words of `row` if it has the form of an unbracketed label."""
    match = _UNPUNCTUATED_ROW.fullmatch(row)
    if not match or _DIALOGUE_WORD.search(row):
        return None
    return match[1] if all(map(str.isupper, filter(str.isalpha, row))) else None


def split_stems(text: str) -> list[str]:
    """Return each word's first letters, by which inflected forms compare as equal."""
    return [word.replace("'", "")[:STEM_LETTERS] for word in split_words(text)]


def ends_sentence(text: str, following: str) -> bool:
    """Whether a sentence ends with `text`, a word or a line, given the text that follows it."""
    continues = text.endswith(("...", "…")) and following.lstrip(".…")[:1].islower()
    is_abbreviation = _ABBREVIATION.fullmatch(text.rpartition(" ")[2])
    return bool(_SENTENCE_END.search(text)) and not is_abbreviation and not continues


def join_sentences(lines: Sequence[Line], scene_starts: Sequence[float] = ()) -> list[Span]:
    """Join the lines that one sentence runs across. None runs into another scene."""
    sentences: list[Span] = list(lines[:1])
    for previous, line in pairwise(lines):
        sentence, gap = sentences[-1], Span(sentences[-1].end, line.start)
        near_gap = gap.pad(_MAX_PAUSE_IN_SENTENCE)
        continues = (
            not ends_sentence(previous.text, line.text)
            and gap.duration < _MAX_PAUSE_IN_SENTENCE
            and line.end - sentence.start < _MAX_SENTENCE_SECONDS
            and bisect_left(scene_starts, near_gap.start) == bisect_left(scene_starts, near_gap.end)
        )
        sentences[-1:] = (
            [Span(sentence.start, max(sentence.end, line.end))] if continues else [sentence, line]
        )
    return sentences


def attribute_laughs(lines: Sequence[Line], laughs: Sequence[Span]) -> list[list[int]]:
    """Return the indexes of the lines that earn each laugh.

    A line earns one in the pause after it, as in paper B, or one that starts under its second
    half, since a cue often stays up through its laugh.
    """
    starts, ends = [laugh.start for laugh in laughs], [laugh.end for laugh in laughs]
    earned_by: list[list[int]] = [[] for _ in laughs]
    for line_index, (line, following) in enumerate(zip_longest(lines, lines[1:])):
        pause = following.start - line.end if following else _MAX_LAUGH_DELAY
        delay = _DELAY_WITHOUT_PAUSE if pause < _MIN_PAUSE else min(pause, _MAX_LAUGH_DELAY)
        for index in range(bisect_right(ends, line.middle), bisect_left(starts, line.end + delay)):
            if starts[index] >= line.middle or ends[index] > line.end:
                earned_by[index].append(line_index)
    return earned_by


def mark_lines_with_laughs(lines: Sequence[Line], laughs: Sequence[Span]) -> list[bool]:
    indexes = set(chain.from_iterable(attribute_laughs(lines, laughs)))
    return [index in indexes for index in range(len(lines))]
