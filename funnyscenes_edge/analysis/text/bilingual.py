"""Separating subtitles that show each cue in two languages."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

from funnyscenes_edge.analysis.text.utterances import extract_speech, split_words
from funnyscenes_edge.core.intervals import Line
from funnyscenes_edge.media.subtitles import detect_text_language

_CJK_SCRIPTS = frozenset({"HIRAGANA", "KATAKANA", "KATAKANA-HIRAGANA", "HANGUL"})
_MIN_PAIRED_SHARE = 0.7
_MAX_SHARED_WORD_SHARE = 0.25


def split_languages(cues: Sequence[Line]) -> list[list[Line]]:
    """Return the cues of each language, or an empty list if `cues` are in one language.

    A row without speech, such as a sound label, is kept in both.
    """
    screens = [  # two styles of an ASS file show the languages as simultaneous cues
        Line(start, end, "\n".join(cue.text for cue in group))
        for (start, end), group in groupby(cues, lambda cue: (cue.start, cue.end))
    ]
    rows = [list(filter(extract_speech, screen.text.splitlines())) for screen in screens]
    if not (versions := _split_by_script(rows) or _split_by_position(rows)):
        return []
    return [
        [
            replace(screen, text=text)
            for screen, spoken, kept in zip(screens, rows, version, strict=True)
            if (text := _keep_rows(screen.text, spoken, kept))
        ]
        for version in versions
    ]


def _keep_rows(text: str, spoken: list[str], kept: list[str]) -> str:
    rows = (row for row in text.splitlines() if row in kept or row not in spoken)
    return "\n".join(dict.fromkeys(rows))


def _split_by_script(rows: list[list[str]]) -> list[list[list[str]]]:
    combinations = Counter(frozenset(map(_detect_script, cue)) for cue in rows if cue)
    for scripts, count in combinations.items():
        if len(scripts) == 2 and count >= _MIN_PAIRED_SHARE * combinations.total():
            return [
                [[row for row in cue if _detect_script(row) == script] for cue in rows]
                for script in sorted(scripts)
            ]
    return []


def _detect_script(row: str) -> str:
    """A row with any other script is not Latin, since Latin names occur in every language."""
    scripts = (unicodedata.name(letter, "").partition(" ")[0] for letter in row if letter.isalpha())
    script = next((script for script in scripts if script != "LATIN"), "LATIN")
    return "CJK" if script in _CJK_SCRIPTS else script


def _split_by_position(rows: list[list[str]]) -> list[list[list[str]]]:
    """Each half of a cue must end like the other, yet use other words and another language."""
    upper = [cue[: len(cue) // 2] or cue for cue in rows]
    lower = [cue[len(cue) // 2 :] for cue in rows]
    parallel_count = sum(
        len(cue) > 1 and _get_final_punctuation(first) == _get_final_punctuation(second)
        for cue, first, second in zip(rows, upper, lower, strict=True)
    )
    if parallel_count < max(3, _MIN_PAIRED_SHARE * sum(map(bool, rows))):
        return []
    texts = [" ".join(row for cue in half for row in cue) for half in (upper, lower)]
    upper_words, lower_words = (Counter(split_words(text)) for text in texts)
    if (upper_words & lower_words).total() > _MAX_SHARED_WORD_SHARE * upper_words.total():
        return []
    languages = {detect_text_language([Line(0, 0, text)]) for text in texts}
    return [upper, lower] if len(languages - {None}) == 2 else []


def _get_final_punctuation(rows: list[str]) -> str:
    return "" if rows[-1][-1].isalnum() else rows[-1][-1]
