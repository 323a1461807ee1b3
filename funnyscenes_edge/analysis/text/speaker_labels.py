"""Removing speaker labels from a cue, while keeping speech that precedes a colon."""

import re

_BEFORE_COLON = re.compile(
    r"(?:^[ \t]*|(?<=[.!?…] ))(?P<label>[^\W\d][\w.'’/-]*(?:,? +[\w.'’#&/-]+){0,4}) *:(?!\d|//)",
    re.MULTILINE,
)
_NAME_PARTICLE = re.compile(r"\b(?:Ma?c|D[aeiu]|L[ae])(?=[A-Z])|\b(?:and|van|von|de|la|и)\b")
_SENTENCE_END = re.compile(r"(?:\w{5}|[a-z]{3})\. ")  # not an abbreviation such as "MRS."
_ROLE = re.compile(
    r"(?:(?:old|young|older|little|male|female|second|other|tv|radio) )?"
    r"(?:both|all|together|everyone|(?:wo)?m[ae]n|boys?|girls?|child|children|kids?|crowd|voice"
    r"|narrator|announcer|host|reporter|officer|waiter|waitress|driver|operator|speaker"
    r"|оба|обе|все|вместе|мужчина|женщина|голос|диктор|ведущий)"
    r"(?: #?\d+)?(?: (?:on|over|in) \w+)?",
    re.IGNORECASE,
)
# Words that introduce a statement, and that no name contains.
_LEAD_IN = re.compile(
    r"\b(?:i|you|we|it|this|that|here|there|is|are|was|remember|look|listen|note|warning|question"
    r"|answer|fact|rule|step|lesson|tip|hint|reminder|translation|correction|update|example"
    r"|problem|reason|thing|words?|number|one|two|three|first|second|third|finally|plus|also|but"
    r"|so|now|next|okay|ok|yes|no|seriously|attention|news|bottom line|spoiler|p\.?s|fyi"
    r"|запомни(?:те)?|помни(?:те)?|смотри(?:те)?|слушай(?:те)?|вопрос|ответ|внимание|правило)\b",
    re.IGNORECASE,
)


def remove_speaker_labels(text: str) -> str:
    return _BEFORE_COLON.sub(_remove_if_label, text)


def _remove_if_label(match: re.Match[str]) -> str:
    if _is_label(match["label"], match):
        return ""
    # "Hello. TOM:" is speech and then a label.
    speech, separator, last_sentence = match["label"].rpartition(". ")
    is_label = separator and last_sentence.isupper() and _is_label(last_sentence, match)
    return f"{speech}. " if is_label else match[0]


def _is_label(words: str, match: re.Match[str]) -> bool:
    name, following = _NAME_PARTICLE.sub("", words), match.string[match.end() :].lstrip()
    starts_row = not match.string[: match.start()].rpartition("\n")[2]
    if starts_row and _ROLE.fullmatch(words):
        return True
    if _SENTENCE_END.search(words):
        return False
    if _LEAD_IN.search(words):  # but "DOCTOR ONE" before mixed-case dialogue is a label
        return name.isupper() and not following.isupper() and not _LEAD_IN.fullmatch(words)
    return name.isupper() or (starts_row and name.istitle() and not following[:1].islower())
