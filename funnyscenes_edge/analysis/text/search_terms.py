"""Text normalization for search, which ignores letter case, accents and quotation marks."""

import re
import unicodedata
from functools import lru_cache

import snowballstemmer

# The breve of "й" is part of the letter, and the Russian stemmer needs it.
_ACCENT = re.compile("(?<!и)\u0306|[\u0300-\u0305\u0307-\u036f]")
_APOSTROPHES = str.maketrans(dict.fromkeys("’‘‚‛`´ʼ′", "'"))
_QUOTATION_MARKS = str.maketrans(dict.fromkeys('"“”„‟«»‹›', " "))
_REPLACEMENTS = _QUOTATION_MARKS | str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"}
    | dict.fromkeys("\N{SOFT HYPHEN}\N{ZERO WIDTH SPACE}\N{ZERO WIDTH JOINER}", "")
)
_CLITIC = re.compile(r"(?<=\w)'s\b|\b[dl]'(?=\w{3})")
_UNSPACED_SCRIPTS = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"  # Thai, Lao, kana and Han
_WORD = re.compile(rf"[^\W_{_UNSPACED_SCRIPTS}]+|[^\W_]")
_CYRILLIC_LETTER = re.compile("[а-я]")


def normalize_text(text: str) -> str:
    return _fold_characters(text).replace("'", "")


def remove_quotation_marks(text: str) -> str:
    """Keep the accents and the apostrophes inside words, which a sentence encoder reads."""
    words = (
        text.encode(errors="replace").decode().translate(_APOSTROPHES | _QUOTATION_MARKS).split()
    )
    return " ".join(words).strip("'")


def split_search_words(text: str) -> list[str]:
    """Return the normalized words. In a script without spaces, each character is a word."""
    return _WORD.findall(_CLITIC.sub("", _fold_characters(text)).replace("'", ""))


def extract_terms(text: str) -> list[str]:
    """Return each word's stem: the Russian one for a Cyrillic word, else the English one."""
    return list(map(_stem_word, split_search_words(text)))


def _fold_characters(text: str) -> str:
    if text.isascii():
        return text.lower().replace('"', " ").replace("`", "'")
    decomposed = unicodedata.normalize("NFKD", text.translate(_APOSTROPHES)).casefold()
    return unicodedata.normalize("NFC", _ACCENT.sub("", decomposed)).translate(_REPLACEMENTS)


@lru_cache(maxsize=2**17)
def _stem_word(word: str) -> str:
    # A stemmer holds its state, so threads cannot share one.
    stemmer = snowballstemmer.stemmer("russian" if _CYRILLIC_LETTER.match(word) else "english")
    return str(stemmer.stemWord(word)) or word
