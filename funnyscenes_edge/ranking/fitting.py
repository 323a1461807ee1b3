"""Learning the score's weights from curators, as paper A does: four ways, on a 60/40 split."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.tree import DecisionTreeRegressor

from funnyscenes_edge.core.arrays import Array, Floats
from funnyscenes_edge.core.errors import InputError
from funnyscenes_edge.core.results import RatedScene
from funnyscenes_edge.core.settings import Weights
from funnyscenes_edge.ranking.signals import SIGNALS, brevity, compute_scores, normalize_signals

MIN_RATINGS = 20
TRAINING_SHARE = 0.6
TIME_CONSTANTS = (15.0, 30.0, 60.0, 120.0, 240.0)
_CUTOFFS = (3, 5, 10)
_GRID_STEPS = 10
_MIN_TITLES_FOR_TITLE_SPLIT, _MIN_SCENES_PER_LIST = 5, 5


@dataclass(frozen=True)
class Trial:
    """Weights, and how well they rank the scenes that were kept out of the fitting."""

    method: str
    weights: Weights
    rank_metric: float
    pairs_in_order: float


def compute_rank_metric(expected: Sequence[int], predicted: Sequence[int]) -> float:
    """Paper A's, from 0 to 6, of the curators' list and ours, both with the best first."""
    return sum(
        (
            len(set(expected) & set(predicted[:top]))
            + len(set(expected[:top]) & set(predicted[:top]))
        )
        / top
        for top in _CUTOFFS
    )


def fit_weights(ratings: Sequence[RatedScene], seed: int = 0) -> list[Trial]:
    """The default weights' trial, then each method's."""
    if len(ratings) < MIN_RATINGS:
        raise InputError(
            f"{len(ratings)} scenes are rated, and at least {MIN_RATINGS} are needed: "
            f"rate {MIN_RATINGS - len(ratings)} more"
        )
    if len({item.merit for item in ratings}) < 2:
        raise InputError("every scene has the same rating: rate some lower or higher")
    training, test = (
        _RatingSet(part) for part in _split_ratings(ratings, np.random.default_rng(seed))
    )
    trials = [Trial("default", Weights(), *test.evaluate(Weights()))]
    for method, propose in _METHODS.items():
        proposals = [
            Weights.of(shares.tolist(), seconds)
            for seconds in TIME_CONSTANTS
            for shares in propose(training.compute_features(seconds), training)
            if shares.sum() > 0
        ]
        if proposals:
            best = max(proposals, key=lambda weights: _combine_metrics(*training.evaluate(weights)))
            trials.append(Trial(method, best, *test.evaluate(best)))
    return trials


def select_best_trial(trials: Sequence[Trial]) -> Trial:
    return max(trials, key=lambda trial: _combine_metrics(trial.rank_metric, trial.pairs_in_order))


def _combine_metrics(metric: float, pairs_in_order: float) -> float:
    """The rank metric is coarse and looks only at the top, so the order of all pairs counts too."""
    return metric / (2 * len(_CUTOFFS)) + pairs_in_order


class _RatingSet:
    def __init__(self, ratings: Sequence[RatedScene]) -> None:
        rows = [dict(item.signals) for item in ratings]
        self._durations = np.array([row["seconds"] for row in rows])
        self._signals = {
            signal.name: np.array([row.get(signal.name, 0.0) for row in rows]) for signal in SIGNALS
        }
        self.merit = np.array([item.merit for item in ratings])
        self.is_above_mean = self.merit > self.merit.mean()
        lists = defaultdict(list)
        for index, item in enumerate(ratings):
            lists[item.title].append(index)
        rankable = [indexes for indexes in lists.values() if len(indexes) >= _MIN_SCENES_PER_LIST]
        # With few scenes from each title, there is only the library's one list to get right.
        has_title_lists = 2 * sum(map(len, rankable)) > len(ratings)
        self._lists = list(map(np.array, rankable if has_title_lists else [range(len(ratings))]))
        self._chosen = np.array(
            [
                is_above_mean if item.chosen is None else item.chosen
                for item, is_above_mean in zip(ratings, self.is_above_mean, strict=True)
            ]
        )

    def compute_features(self, time_constant: float) -> Floats:
        """Return each term of the score at a weight of 1."""
        values = {brevity.SIGNAL.name: brevity.compute_brevity(self._durations, time_constant)}
        return normalize_signals(self._signals | values)

    def evaluate(self, weights: Weights) -> tuple[float, float]:
        """The mean rank metric, and the share of pairs that are in the curators' order."""
        scores = compute_scores(self.compute_features(weights.time_constant), weights)
        metrics, concordant_count, pair_count = [], 0.0, 0
        for indexes in self._lists:
            predicted = indexes[np.argsort(-scores[indexes], kind="stable")]
            # Where curators rate alike, any order of ours is right.
            expected = predicted[np.argsort(-self.merit[predicted], kind="stable")]
            metrics.append(
                compute_rank_metric(
                    expected[self._chosen[expected]].tolist(), predicted[: max(_CUTOFFS)].tolist()
                )
            )
            for lower, higher in _split_by_merit(scores[indexes], self.merit[indexes]):
                concordant_count += (
                    sum(np.searchsorted(lower, higher, side).sum() for side in ("left", "right"))
                    / 2
                )
                pair_count += len(lower) * len(higher)
        return float(np.mean(metrics)), float(concordant_count / pair_count) if pair_count else 0.5


def _split_by_merit(scores: Floats, merit: Floats) -> Iterator[tuple[Floats, Floats]]:
    """Sorted scores of the lower-rated, and those of the higher, so that each pair is met once."""
    if len(levels := np.unique(merit)) > 1:
        high = merit >= levels[len(levels) // 2]
        yield np.sort(scores[~high]), scores[high]
        for half in (high, ~high):
            yield from _split_by_merit(scores[half], merit[half])


def _split_ratings(
    ratings: Sequence[RatedScene], random: np.random.Generator
) -> tuple[list[RatedScene], list[RatedScene]]:
    """By title where there are enough, so that the test is of titles never seen."""
    ordered = sorted(ratings, key=lambda item: (item.signals, item.merit))
    by_title = len({item.title for item in ordered}) >= _MIN_TITLES_FOR_TITLE_SPLIT
    groups = defaultdict(list)
    for index, item in enumerate(ordered):
        groups[item.title if by_title else str(index)].append(item)
    training: list[RatedScene] = []
    test: list[RatedScene] = []
    members = list(groups.values())
    for group in (members[index] for index in random.permutation(len(members))):
        needs_more = len(training) <= TRAINING_SHARE * (len(training) + len(test))
        (training if needs_more else test).extend(group)
    return training, test


def _propose_grid(*_: object) -> Array:
    steps = [
        item
        for item in product(range(_GRID_STEPS + 1), repeat=len(SIGNALS))
        if sum(item) == _GRID_STEPS
    ]
    return np.array(steps, float)


def _fit_linear(features: Floats, ratings_set: _RatingSet) -> list[Floats]:
    return [LinearRegression(positive=True).fit(features, ratings_set.merit).coef_]


def _fit_logistic(features: Floats, ratings_set: _RatingSet) -> list[Floats]:
    if not ratings_set.is_above_mean.any():
        return []
    return [
        LogisticRegression(alpha=0.1).fit(features, ratings_set.is_above_mean).coef_[0].clip(min=0)
    ]


def _fit_tree(features: Floats, ratings_set: _RatingSet) -> list[Floats]:
    """A tree has no weights, so how much each term explains stands in for one."""
    tree = DecisionTreeRegressor(
        max_depth=4, min_samples_leaf=2, monotonic_cst=[1] * len(SIGNALS), random_state=0
    )
    return [np.sqrt(tree.fit(features, ratings_set.merit).feature_importances_)]


_METHODS: dict[str, Callable[[Floats, _RatingSet], Sequence[Floats] | Array]] = {
    "grid search": _propose_grid,
    "linear": _fit_linear,
    "logistic": _fit_logistic,
    "tree": _fit_tree,
}
