"""Removing sung text from a cue."""

import re

# Character sets without a musical note use the pilcrow, or a number sign that stands alone.
_MARK = r"(?:[♩♪♫♬🎵🎶¶]+|(?<![\w#])#+(?!\S)(?! \d)|^#(?=[^\W\d]+ ))"
_ENCLOSED = re.compile(rf"{_MARK}.*?\w.*?{_MARK}")
_ANY_MARK = re.compile(_MARK)
_NEW_SPEAKER = re.compile(r"\s*(?:[-–—]|>>)")


def remove_lyrics(text: str) -> str:
    """Lyrics run from a mark to the next one, or else to the end of the singer's turn."""
    rows, is_singing = [], False
    for row in text.splitlines():
        remainder, enclosed_count = _ENCLOSED.subn(" ", row)
        is_singing = is_singing and not enclosed_count and not _NEW_SPEAKER.match(row)
        before, *after = _ANY_MARK.split(remainder)
        opens_lyrics = any(map(str.isalnum, "".join(after)))
        if not is_singing and (opens_lyrics or not after):
            rows.append(before)
        is_singing = opens_lyrics if after else is_singing
    return "\n".join(rows)
