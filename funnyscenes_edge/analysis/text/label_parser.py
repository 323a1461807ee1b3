"""Parses the text of one sound label, clause by clause, into laughter and distress."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, reduce
from itertools import pairwise
from operator import or_

from funnyscenes_edge.analysis.text.label_vocabulary import CLAUSE_SEPARATOR, Tag, get_tags
from funnyscenes_edge.analysis.text.utterances import split_words

_MIN_SCORE, _MAX_SCORE, _SUFFERING_SCORE, _PAINED_SOUND_SCORE = 0.5, 0.95, 0.95, 0.7
_INTENSITY_STEP = 0.1
_DISTRESS_BY_TAG = {
    Tag.SOB: ("crying", 0.9),
    Tag.CRY: ("crying", 0.8),
    Tag.TEARS: ("crying", 0.7),
    Tag.WHIMPER: ("crying", 0.6),
    Tag.SCREAM: ("screaming", 0.75),
    Tag.SHRIEK: ("screaming", 0.6),
    Tag.SHOUT: ("screaming", 0.6),
    Tag.MOAN: ("moaning", 0.6),
}
_NO_TAGS = Tag(0)
_VOCALIZATION = reduce(or_, _DISTRESS_BY_TAG) | Tag.LAUGH | Tag.CHEER | Tag.BRIEF_SOUND
_SOURCE = Tag.PERSON | Tag.AUDIENCE | Tag.CROWD | Tag.NON_HUMAN
_AUDIENCE_REACTION = Tag.LAUGHTER_NOUN | Tag.CHEER | Tag.NEUTRAL | Tag.INTENSE | Tag.FAINT

_QUOTED_TITLE = re.compile(r'["“«][^"”»]*["”»]')
_MISREAD_ING = re.compile(r"(?:l| i )ng\b")  # OCR of disc subtitles gives "sobblng"
_CRY_OUT = re.compile(r"\bcr(?:y|ies|ied|ying) out\b")


@dataclass(frozen=True)
class ParsedLabel:
    distress_scores: Mapping[str, float]
    """The score, from 0.5 to 1, of each distress kind that the label names."""
    has_laugh: bool = False
    has_audience_laugh: bool = False


@dataclass(frozen=True)
class _Clause:
    word_tags: Sequence[Tag]
    source: Tag
    """Who or what makes the sound; empty for a name or an absent subject."""
    extends_previous: bool
    """True if the clause adds a simultaneous sound by the previous clause's subject."""

    @cached_property
    def tags(self) -> Tag:
        return reduce(or_, self.word_tags)

    @property
    def has_laugh(self) -> bool:
        return (
            Tag.LAUGH in self.tags
            and not self.tags & (Tag.JOYLESS | Tag.ENDING)
            and Tag.NON_HUMAN not in self.source
        )

    def has_cause(self, cause: Tag) -> bool:
        """Return whether a word tagged `cause` follows "with", "of" or a like preposition."""
        return any(Tag.CAUSE in left and right & cause for left, right in pairwise(self.word_tags))


@lru_cache(maxsize=4096)
def parse_label(text: str) -> ParsedLabel:
    """Parse `text`, a label without its brackets. A label with distress is never a laugh."""
    clauses = _split_clauses(text)
    if any(Tag.DIALOGUE in clause.tags for clause in clauses):
        return ParsedLabel({})
    scores: dict[str, float] = {}
    for index, clause in enumerate(clauses):
        for kind, score in _score_distress(clause, _is_celebration(clauses, index)):
            scores[kind] = max(score, scores.get(kind, 0))
    if scores or not any(clause.has_laugh for clause in clauses):
        return ParsedLabel(scores)
    return ParsedLabel({}, has_laugh=True, has_audience_laugh=_has_audience_laugh(clauses))


def _split_clauses(text: str) -> list[_Clause]:
    text = _MISREAD_ING.sub("ing", _QUOTED_TITLE.sub(" ", text).casefold())
    text = _CRY_OUT.sub("shrieks", re.sub("['’]", " ", text))
    clauses: list[_Clause] = []
    for part in CLAUSE_SEPARATOR.split(text):
        if not (word_tags := [get_tags(word) for word in split_words(part)]):
            continue
        source = _find_source(word_tags)
        is_later = Tag.SEQUENCE in word_tags[0]
        first_tags = word_tags[1] if is_later and len(word_tags) > 1 else word_tags[0]
        continues_subject = bool(clauses and not source and first_tags & _VOCALIZATION)
        # The dog whimpers in "dog barks, whimpers", but the scream in "dog barks, screaming" is
        # a person's, as is the wailing in "sirens and wailing".
        if continues_subject and len(clauses[-1].word_tags) > 1:
            is_human_sound = first_tags & (Tag.SCREAM | Tag.LAUGH)
            source = clauses[-1].source & (~Tag.NON_HUMAN if is_human_sound else _SOURCE)
        elif clauses and clauses[-1].tags == Tag.PERSON:  # "girl and dog whimper"
            source = Tag.PERSON
        clauses.append(_Clause(word_tags, source, continues_subject and not is_later))
    return clauses


def _find_source(word_tags: Sequence[Tag]) -> Tag:
    """Return the last source before the verb ("baby bird cries"), else the first after it
    ("wailing siren"). A prepositional phrase ("man in car screams") holds no source."""
    source = _NO_TAGS
    in_phrase = after_verb = False
    for tags in word_tags:
        if tags & _VOCALIZATION:
            in_phrase, after_verb = False, True
        elif Tag.PREPOSITION in tags:
            in_phrase = True
        elif tags & _SOURCE and not in_phrase and not (after_verb and source):
            source = tags & _SOURCE
    return source


def _is_celebration(clauses: Sequence[_Clause], index: int) -> bool:
    """Return whether the subject of `clauses[index]` also laughs or cheers."""
    return any(
        second.extends_previous and (clause.has_laugh or Tag.CHEER in clause.tags)
        for first, second in pairwise(clauses[max(index - 1, 0) : index + 2])
        for clause in (first, second)
        if clause is not clauses[index]
    )


def _score_distress(clause: _Clause, is_celebration: bool) -> Iterator[tuple[str, float]]:
    """Yield the kind and score of each distress sound in `clause`."""
    tags = clause.tags
    if Tag.HARMLESS in tags or clause.has_cause(Tag.JOY | Tag.LAUGH):
        return
    is_suffering = bool(tags & (Tag.PAIN | Tag.FEAR))
    if not is_suffering:
        if clause.source & (Tag.NON_HUMAN | Tag.AUDIENCE):
            tags &= Tag.SOB
        if is_celebration or Tag.CHEER in clause.tags:
            tags &= ~(Tag.SCREAM | Tag.SHRIEK)
        tags &= ~Tag.SHOUT
    if not clause.has_cause(Tag.TEARS):  # "paper tears"
        tags &= ~Tag.TEARS
    sounds = [sound for tag, sound in _DISTRESS_BY_TAG.items() if tag in tags]
    if not sounds and Tag.PAIN in tags and not tags & (Tag.BRIEF_SOUND | Tag.LAUGH):
        yield "moaning", _PAINED_SOUND_SCORE
    for kind, base_score in sounds:
        score = _SUFFERING_SCORE if is_suffering else base_score
        score += _INTENSITY_STEP * ((Tag.INTENSE in tags) - bool(tags & (Tag.FAINT | Tag.ENDING)))
        yield kind, round(min(max(score, _MIN_SCORE), _MAX_SCORE), 2)


def _has_audience_laugh(clauses: Sequence[_Clause]) -> bool:
    if any(Tag.DIEGETIC in clause.tags for clause in clauses):
        return False
    is_bare = all(tags & _AUDIENCE_REACTION for clause in clauses for tags in clause.word_tags)
    return is_bare or any(
        clause.has_laugh
        and (clause.source & Tag.CROWD or Tag.AUDIENCE in clause.source | clause.tags)
        for clause in clauses
    )
