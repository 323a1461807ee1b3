"""The path of a virtual camera along one axis: static where possible, otherwise smooth pans."""

import numpy as np

from funnyscenes_edge.core.arrays import Floats

# Costs per sample and unit of distance. L1 costs on the differences give holds and steady pans.
_EXCURSION_COST, _OFF_CENTER_COST = 30.0, 0.1
_DIFFERENCE_COSTS = {1: 10.0, 2: 60.0}  # by order: speed and acceleration


def plan_axis(extents: Floats, size: float, bounds: tuple[float, float]) -> Floats:
    """Return the center of a window of `size` within `bounds`, for each sample, such that it
    contains the subject. A row of `extents` is the subject's two edges, or NaN without one."""
    from scipy import sparse
    from scipy.optimize import linprog

    lows, highs = extents.T
    limits = bounds[0] + size / 2, max(bounds[0] + size / 2, bounds[1] - size / 2)
    known = np.flatnonzero(np.isfinite(lows))
    targets = (lows[known] + highs[known]) / 2
    slack = ((size - (highs[known] - lows[known])) / 2).clip(min=size / 20)
    floors, ceilings = (targets - slack).clip(*limits), (targets + slack).clip(*limits)
    if floors.max() <= ceilings.min():
        return np.full(len(lows), np.median(targets).clip(floors.max(), ceilings.min()))

    # Each term is cost * max(0, matrix @ centers - offsets), with one slack variable per row.
    identity = sparse.eye_array(len(lows), format="csr")
    at_known = identity[known]
    terms = [(_EXCURSION_COST, at_known, ceilings), (_EXCURSION_COST, -at_known, -floors)]
    terms += [(_OFF_CENTER_COST, sign * at_known, sign * targets) for sign in (1, -1)]
    difference = identity
    for cost in _DIFFERENCE_COSTS.values():
        difference = difference[1:] - difference[:-1]
        terms += [(cost, sign * difference, np.zeros(difference.shape[0])) for sign in (1, -1)]
    costs = np.concatenate([np.full(len(offsets), cost) for cost, _, offsets in terms])
    solution = linprog(
        np.concatenate([np.zeros(len(lows)), costs]),
        sparse.hstack([sparse.vstack([term[1] for term in terms]), -sparse.eye_array(len(costs))]),
        np.concatenate([term[2] for term in terms]),
        bounds=[limits] * len(lows) + [(0, None)] * len(costs),
    )
    return np.asarray(solution.x[: len(lows)])
