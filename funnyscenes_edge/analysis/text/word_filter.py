"""Finds slurs, profanity and the words on a studio's list in subtitle cues."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from funnyscenes_edge.analysis.text.utterances import extract_audible_text, split_words
from funnyscenes_edge.core.intervals import Line, Span

# Whole words. Those with a common innocent sense (a chink of light, to retard) are left out.
_OFFENSIVE = {
    "slur": re.compile(
        r"nigg(?:er|a|ah|uh)[sz]?|fag(?:got)?s?|faggy|trann(?:y|ies)|shemales?|kikes?|wetbacks?"
        r"|gooks?|beaners?|(?:rag|towel)heads?|pakis?|wops?|dagos?|spics|retards|retarded"
        r"|пид[оа]?р\w*|педик(?:и|а|ов|ом)?|жид(?:ы|а|ов|ом|овка|яра)?|ниггер\w*|хач(?:и|а|ей|ик)?"
        r"|черномаз\w+|черножоп\w+"
    ),
    "profanity": re.compile(
        r"\w*fuck\w*|(?:bull|horse|dip|ape|bat|dog|chicken)?shit(?:s|e|ty|ting|ted|head\w*|hole\w*)?"
        r"|cunt\w*|cocksuck\w+|(?:ass|arse)holes?|twats?|wank(?:er|ers|ing)?|bitch(?:es)?"
        r"|dickheads?|whores?|sluts?|\w*f\*[*\w]+|sh?\*[*\w]+|c\*[*\w]+"
        r"|(?:на|по|о|а|ни|до|за)?ху[йеяюи]\w*|\w*пизд\w*|бля(?:[дт]\w*)?|муда[кч]\w*|сук[аиу]"
        r"|(?:за|на|по|вы|у|до|при|про|пере|съ|отъ|разъ|въ|долбо)?еб(?:[аеиулнт]\w*)?|залуп\w+"
    ),
}


@dataclass(frozen=True)
class Occurrence(Span):
    kind: str
    word: str


def find_offensive_words(cues: Sequence[Line]) -> list[Occurrence]:
    return [
        Occurrence(cue.start, cue.end, kind, word)
        for cue in cues
        for token in _tokenize(cue.text)
        # Asterisks around a word are emphasis; those that follow its first letter censor it.
        for word in [_strip_word(token) if token.startswith("*") else token]
        for kind, pattern in _OFFENSIVE.items()
        if pattern.fullmatch(word)
    ]


def find_listed_words(cues: Sequence[Line], entries: Iterable[str]) -> list[Occurrence]:
    """An entry is a word or a phrase, which may span cues. An asterisk matches any letters.

    What looks like a speaker's name or a sound label may be spoken, or may interrupt a phrase, so
    the cues are searched both with and without them.
    """
    phrases = list(filter(None, map(_tokenize, entries)))
    matches = {
        match
        for read_text in (str, extract_audible_text)
        for match in _find_phrases(
            [(_strip_word(token), cue) for cue in cues for token in _tokenize(read_text(cue.text))],
            phrases,
        )
    }
    return sorted(matches, key=lambda match: (match.start, match.end, match.word))


def _find_phrases(
    words: Sequence[tuple[str, Line]], phrases: Iterable[list[str]]
) -> Iterator[Occurrence]:
    words = [(word, cue) for word, cue in words if word]
    indexes: dict[str, list[int]] = {}
    for index, (word, _) in enumerate(words):
        indexes.setdefault(word, []).append(index)
    for phrase in phrases:
        first_words = phrase[:1]
        if "*" in phrase[0]:
            first_words = [word for word in indexes if fnmatchcase(word, phrase[0])]
        for index in (index for word in first_words for index in indexes.get(word, [])):
            texts, cues = zip(*words[index : index + len(phrase)], strict=True)
            if len(texts) == len(phrase) and all(map(fnmatchcase, texts, phrase, strict=True)):
                yield Occurrence(cues[0].start, cues[-1].end, "listed", " ".join(texts))


def _tokenize(text: str) -> list[str]:
    """Invisible format characters, such as a soft hyphen, do not split a word."""
    visible = "".join(char for char in text if unicodedata.category(char) != "Cf")
    return [word.removesuffix("'s") for word in split_words(visible.replace("_", " "))]


def _strip_word(token: str) -> str:
    return token.strip("*").removesuffix("'s")
