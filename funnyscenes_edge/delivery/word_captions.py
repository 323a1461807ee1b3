"""Word-timed captions: one short row at a time, with the spoken word highlighted."""

from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, pairwise, zip_longest

from funnyscenes_edge.analysis.speech.alignment import Utterance
from funnyscenes_edge.core.intervals import Line

_HOLD_SECONDS = 0.4  # for which a row stays after its last word
_HIGHLIGHT, _RESET = r"{\c&H00E6FF&}", r"{\r}"  # ASS colours are BGR: this is yellow


def build_word_events(
    utterances: Sequence[Utterance],
    fits_row: Callable[[str], bool],
    escape: Callable[[str], str],
) -> Iterator[Line]:
    """Yield ASS events that never overlap. Words that were not aligned, as in a translation, get
    times in proportion to their length, and no highlight."""
    rows = [
        (row, bool(utterance.words))
        for utterance in utterances
        for row in _break_rows(list(_split_words(utterance, fits_row)), fits_row)
    ]
    rows.sort(key=lambda item: item[0][0].start)
    for (row, is_aligned), following in zip_longest(rows, rows[1:]):
        end = min(row[-1].end + _HOLD_SECONDS, following[0][0].start if following else float("inf"))
        texts = [escape(word.text) for word in row]
        if not is_aligned:
            yield Line(row[0].start, end, " ".join(texts))
            continue
        for index, times in enumerate(pairwise([*(min(word.start, end) for word in row), end])):
            marked = [*texts[:index], f"{_HIGHLIGHT}{texts[index]}{_RESET}", *texts[index + 1 :]]
            yield Line(*times, " ".join(marked))


def _split_words(utterance: Utterance, fits_row: Callable[[str], bool]) -> Iterator[Line]:
    """A word wider than a row, as in a script without spaces, is split between characters."""
    for word in utterance.words or _distribute_time(utterance, utterance.text.split()):
        pieces = [""]
        for character in word.text:
            pieces[-1:] = (
                [pieces[-1] + character]
                if not pieces[-1] or fits_row(pieces[-1] + character)
                else [pieces[-1], character]
            )
        yield from _distribute_time(word, pieces)


def _distribute_time(line: Line, texts: Sequence[str]) -> list[Line]:
    offsets = list(accumulate(map(len, texts), initial=0))
    times = [line.start + line.duration * offset / max(1, offsets[-1]) for offset in offsets]
    return [Line(*span, text) for span, text in zip(pairwise(times), texts, strict=True)]


def _break_rows(words: Sequence[Line], fits_row: Callable[[str], bool]) -> list[list[Line]]:
    rows: list[list[Line]] = []
    for word in words:
        if rows and fits_row(" ".join(item.text for item in [*rows[-1], word])):
            rows[-1].append(word)
        else:
            rows.append([word])
    return rows
