"""Detects the same scene in different versions of a title, by the n-grams of its dialogue."""

from collections import Counter, defaultdict

from funnyscenes_edge.analysis.text.utterances import split_words
from funnyscenes_edge.core.results import Scene

_NGRAM_WORDS, _MIN_NGRAMS, _MIN_SHARED_RATIO = 4, 6, 0.4
_MAX_NGRAM_FREQUENCY = 30  # a phrase in more scenes than this identifies none


def join_dialogue(scene: Scene) -> str:
    return " ".join(line.text for line in scene.lines).casefold()


class DuplicateDetector:
    """Takes scenes best first. A scene with little or no dialogue is never a duplicate."""

    def __init__(self) -> None:
        self._originals: list[tuple[str, int]] = []
        self._postings: dict[int, list[int]] = defaultdict(list)
        self._content_by_dialogue: dict[str, str] = {}

    def add(self, content: str, dialogue: str) -> bool:
        """Return whether the scene is original, and not a duplicate of one in another title."""
        if self._content_by_dialogue.get(dialogue, content) != content:
            return False
        words = split_words(dialogue)
        shifted = (words[offset:] for offset in range(_NGRAM_WORDS))
        ngrams = set(map(hash, zip(*shifted, strict=False)))
        if len(ngrams) < _MIN_NGRAMS:
            return True
        shared_counts = Counter(
            index
            for ngram in ngrams
            if len(indexes := self._postings.get(ngram, ())) < _MAX_NGRAM_FREQUENCY
            for index in indexes
        )
        for index, count in shared_counts.items():
            other_content, ngram_count = self._originals[index]
            is_similar = count >= _MIN_SHARED_RATIO * max(ngram_count, len(ngrams))
            if is_similar and other_content != content:
                self._content_by_dialogue[dialogue] = other_content
                return False
        for ngram in ngrams:
            self._postings[ngram].append(len(self._originals))
        self._originals.append((content, len(ngrams)))
        self._content_by_dialogue[dialogue] = content
        return True
