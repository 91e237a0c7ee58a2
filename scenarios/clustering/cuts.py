"""The best intervals of a sequence of items, at any length.

Dynamic programming over all cuts is quadratic, or n log n where the costs obey the quadrangle inequality. Where that is
too slow, it runs on a coarse set of places, and again on ever finer ones around the cuts that it chose.
"""

import numpy as np

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.kernels.partition import best_intervals, cuts_of

COARSE_PLACES = 256
MAX_MONOTONE_ENTRIES = 2**22  # Items times levels.
MAX_ZOOMED_LEVELS = 64
WINDOW = np.arange(-4, 5)
MAX_ZOOMS = 30


def best_cuts(features: Floats, weights: Floats, levels: int, monotone: bool) -> Ints:
    """The bounds, from 0 to the number of items, of at most `levels` intervals. `features` is [feature, item]."""
    size = features.shape[1]
    totals = np.zeros((len(weights), size + 1))
    np.cumsum(features, axis=1, out=totals[:, 1:])
    monotone = monotone or (levels > MAX_ZOOMED_LEVELS and size > COARSE_PLACES)
    affordable = max(MAX_MONOTONE_ENTRIES // levels, 2 * levels) if monotone else COARSE_PLACES
    if size <= affordable:
        return _cuts(totals, weights, levels, monotone)
    mass, steps = totals[weights > 0].sum(axis=0), np.linspace(0, 1, max(affordable // 4, 2 * levels))
    places = np.union1d((steps * size).astype(np.int64), mass.searchsorted(steps * mass[-1]))
    cuts = places[_cuts(totals.take(places, axis=1), weights, levels, monotone)]
    stride = max(size // len(steps) // 3, 1)
    for _ in range(MAX_ZOOMS):
        places = np.unique((cuts[:, None] + stride * WINDOW).clip(0, size))
        before, cuts = cuts, places[_cuts(totals.take(places, axis=1), weights, levels, monotone)]
        if len(cuts) != len(before) or np.abs(cuts - before).max() < stride * WINDOW[-1]:
            if stride == 1:
                break
            stride = max(stride // 3, 1)
    return cuts


def _cuts(totals: Floats, weights: Floats, levels: int, monotone: bool) -> Ints:
    size = totals.shape[1] - 1
    costs, starts = best_intervals(totals, weights, np.zeros(size), min(levels, size), monotone)
    return cuts_of(starts, int(costs.argmin()))
