from itertools import pairwise

import pytest
from constants import ANOTHER_SKETCH

from funnyscenes_edge.analysis.text.bilingual import split_languages
from funnyscenes_edge.core.intervals import Line

ENGLISH = ANOTHER_SKETCH[:5]
FRENCH = (
    "Pourquoi portes-tu ma robe de mariée ?",
    "Parce que mon smoking est au pressing, évidemment.",
    "Tu mets du fromage dessus !",
    "Oh, du calme, c'est un fromage blanc.",
    "Ma mère va arriver dans dix minutes !",
)
CHINESE = (
    "你为什么穿我的婚纱？",
    "我的tuxedo送洗了。",
    "你弄上奶酪了！",
    "放心，是白色的。",
    "我妈快到了！",
)


def get_texts(cues):
    return {tuple(cue.text for cue in version) for version in split_languages(cues)}


@pytest.mark.parametrize("other", [FRENCH, CHINESE])
@pytest.mark.parametrize("is_one_cue", [True, False])
def test_two_languages_are_separated(other, is_one_cue):
    cues = [
        Line(index, index + 1, text)
        for index, rows in enumerate(zip(other, ENGLISH, strict=True))
        for text in (["\n".join(rows)] if is_one_cue else rows)
    ]
    cues.append(Line(9, 10, "[sobbing]"))
    assert get_texts(cues) == {(*other, "[sobbing]"), (*ENGLISH, "[sobbing]")}


def test_two_rows_in_one_language_are_not_separated():
    pairs = pairwise(ANOTHER_SKETCH)
    assert not get_texts([Line(n, n + 1, "\n".join(rows)) for n, rows in enumerate(pairs)])
