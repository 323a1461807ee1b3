"""Varies dialogue as subtitlers and Whisper do, so that a model learns the joke, not the format."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from funnyscenes_edge.core.arrays import Floats
from funnyscenes_export.training.passages import Passage

_WORD = re.compile(r"[^\W\d_]+")
_SENTENCE_BREAK = re.compile(r"(?<=[.?!])\s+")
_PUNCTUATION = re.compile(r"[^\w\s'’]+")


def find_proper_names(texts: Iterable[str]) -> list[str]:
    """Return the words that are common with a capital inside a sentence, and rare without one."""
    counts = Counter(
        word
        for text in texts
        for sentence in _SENTENCE_BREAK.split(text)
        for word in _WORD.findall(sentence)[1:]
    )
    return sorted(
        word
        for word, count in counts.items()
        if word.istitle() and word.isascii() and count >= 12 and counts[word.lower()] < count / 20
    )


class TextAugmenter:
    def __init__(self, names: Sequence[str]) -> None:
        self._names, self._name_set = names, set(names)

    def augment(self, passage: Passage, max_lines: int, rng: Generator) -> Passage:
        """At random: split and join lines, replace names, and remove punctuation."""
        if rng.random() < 0.3 and len((split := _resegment(passage, rng)).texts) <= max_lines:
            passage = split
        texts = passage.texts
        if self._names and rng.random() < 0.3:
            replacements: dict[str, str] = {}

            def replace_name(word: re.Match[str]) -> str:
                if word[0] not in self._name_set:
                    return word[0]
                name = self._names[int(rng.integers(len(self._names)))]
                return replacements.setdefault(word[0], name)

            texts = [_WORD.sub(replace_name, text) for text in texts]
        if rng.random() < 0.1:
            texts = [" ".join(_PUNCTUATION.sub(" ", text).split()) for text in texts]
        return replace(passage, texts=texts)


def _resegment(passage: Passage, rng: Generator) -> Passage:
    """A line's targets stay with its last words."""
    max_words, join_probability = rng.choice([10, 16, 100, 100]), rng.uniform(0, 0.6)
    texts: list[str] = []
    targets: list[Floats] = []
    for text, line_targets in zip(passage.texts, passage.line_targets, strict=True):
        parts = [
            " ".join(words[start : start + max_words])
            for words in map(str.split, _SENTENCE_BREAK.split(text))
            for start in range(0, len(words), max_words)
        ]
        for index, part in enumerate(parts or [text], 1):
            part_targets = line_targets * (index >= len(parts))
            if texts and rng.random() < join_probability:
                texts[-1] += f" {part}"
                targets[-1] = 1 - (1 - targets[-1]) * (1 - part_targets)
            else:
                texts.append(part)
                targets.append(part_targets)
    return replace(passage, texts=texts, line_targets=np.stack(targets))
