"""The order of search hits: similarity in meaning, plus a bonus for the query's own words."""

from collections.abc import Iterator

import numpy as np

from funnyscenes_edge.core.arrays import Array, Floats

MIN_SIMILARITY = 0.2
"""For a passage that lacks some of the query's terms."""
_PHRASE_BONUS = 2.0
_MIN_TERMS_BONUS = 0.1


def rank_passages(
    embedded_ids: Array, similarities: Floats, term_ids: Array, phrase_ids: Array
) -> Iterator[tuple[int, float]]:
    """Yield each passage's id and score, best first. The three arrays of ids are sorted.

    Those in `phrase_ids` come first. The bonus of those in `term_ids` falls with their rank, so
    that a rare word is always found, and a common one does not hide every paraphrase.
    """
    has_terms = np.isin(embedded_ids, term_ids, assume_unique=True)
    is_kept = has_terms | (similarities >= MIN_SIMILARITY)
    ids = np.sort(np.append(embedded_ids[is_kept & ~has_terms], term_ids), kind="stable")
    scores = np.zeros(len(ids))
    scores[np.searchsorted(ids, embedded_ids[is_kept])] = similarities[is_kept]
    matches = np.searchsorted(ids, np.setdiff1d(term_ids, phrase_ids, assume_unique=True))
    matches = matches[np.argsort(-scores[matches], kind="stable")]
    scores[matches] += _MIN_TERMS_BONUS + 1 / (1 + np.arange(len(matches)))
    scores[np.searchsorted(ids, phrase_ids)] += _PHRASE_BONUS
    for index in np.argsort(-scores, kind="stable"):
        yield int(ids[index]), float(scores[index])
