"""The best split of an ordered sequence into intervals, by dynamic programming.

An interval is described by its sums f of some features, taken from running totals. It costs either
-sum_i weights[i] f_i ln f_i (lost information), or, with no weights, -f_1^2 / f_0 for the features mass and
mass * point, which is squared error up to a constant. A cut before item j adds charges[j].
"""

import numpy as np

from ibnumba.kernels.arrays import Floats, IntMatrix, Ints, IntVector, Matrix, Vector
from ibnumba.kernels.elementary import TINY, xlogx
from ibnumba.kernels.jit import helper, inline, kernel


@inline
def add_interval_costs(totals: Floats, weights: Floats, first: int, end: int, costs: Floats) -> None:
    """Add the cost of [first + i, end) to costs[i]."""
    if len(weights) == 0:
        mass, moment = totals[0, first:], totals[1, first:]
        end_mass, end_moment = totals[0, end], totals[1, end]
        for i in range(len(costs)):
            cell_mass, cell_moment = end_mass - mass[i], end_moment - moment[i]
            costs[i] -= cell_moment * cell_moment / cell_mass if cell_mass > TINY else 0.0
    for feature in range(len(weights)):
        running, end_total, weight = totals[feature, first:], totals[feature, end], weights[feature]
        for i in range(len(costs)):
            costs[i] -= weight * xlogx(end_total - running[i])


@inline
def least_sum(left: Floats, right: Floats) -> tuple[int, float]:
    where, least = 0, np.inf
    for i in range(len(right)):
        if left[i] + right[i] < least:
            where, least = i, left[i] + right[i]
    return where, least


@helper
def search_all(totals: Floats, weights: Floats, charges: Floats, best: Floats, starts: Ints, scratch: Floats) -> None:
    for end in range(1, best.shape[1]):
        costs = scratch[:end]
        for i in range(end):
            costs[i] = charges[i]
        add_interval_costs(totals, weights, 0, end, costs)
        for cells in range(1, min(len(best), end + 1)):
            starts[cells, end], best[cells, end] = least_sum(best[cells - 1], costs)


@inline
def best_start(
    totals: Floats, weights: Floats, before: Floats, first: int, last: int, end: int, scratch: Floats
) -> tuple[int, float]:
    """The start in [first, last] of the best last interval up to `end`, given the cost `before` each start."""
    if len(weights) > 0:
        costs = scratch[: last - first + 1]
        for i in range(len(costs)):
            costs[i] = 0.0
        add_interval_costs(totals, weights, first, end, costs)
        offset, least = least_sum(before[first:], costs)
        return first + offset, least
    # Most ranges hold two or three starts, too few to repay a vector loop. Unsigned indices skip the wraparound test.
    where, least, end_mass, end_moment = np.uint64(first), np.inf, totals[0, end], totals[1, end]
    for start in range(np.uint64(first), np.uint64(last + 1)):
        mass, moment = end_mass - totals[0, start], end_moment - totals[1, start]
        cost = before[start] - (moment * moment / mass if mass > TINY else 0.0)
        where, least = (np.uint64(start), cost) if cost < least else (where, least)
    return int(np.int64(where)), least


@helper
def search_monotone(
    totals: Floats, weights: Floats, charges: Floats, best: Floats, starts: Ints, scratch: Floats
) -> None:
    """Divide and conquer: the last interval's start rises with its end and with the number of cells."""
    size, widest = best.shape[1] - 1, 1
    while 2 * widest <= size:
        widest *= 2
    for cells in range(1, len(best)):
        before, floors, found, costs = best[cells - 1], starts[cells - 1], starts[cells], best[cells]
        for start in range(size):
            before[start] += charges[start]
        lowest = size  # No split of all the items ends this level's interval before it.
        for _ in range(len(best) - 1 - cells):
            lowest = floors[lowest]
        stride = widest
        while stride >= 1:
            for end in range(stride + (lowest + stride - 1) // (2 * stride) * 2 * stride, size + 1, 2 * stride):
                last = min(found[end + stride] if end + stride <= size else end, end - 1 if cells > 1 else 0)
                first = min(max(found[end - stride], floors[end], cells - 1), last)
                found[end], costs[end] = best_start(totals, weights, before, first, last, end, scratch)
            stride //= 2


@kernel()
def best_intervals(
    totals: Matrix, weights: Vector, charges: Vector, levels: int, monotone: bool
) -> tuple[Vector, IntMatrix]:
    """The least cost with exactly k intervals, for k up to `levels` <= items, and the table that `cuts_of` reads.

    `totals` has shape (features, items + 1) and starts at 0. `monotone` takes O(items log items) a level in place of
    O(items^2), and is exact where the costs obey the quadrangle inequality.
    """
    size = totals.shape[1] - 1
    best, starts = np.empty((levels + 1, size + 1)), np.empty((levels + 1, size + 1), np.int64)
    for cells in range(levels + 1):
        for end in range(size + 1):
            best[cells, end], starts[cells, end] = np.inf, 0
    best[0, 0] = 0.0
    scratch, least = np.empty(size), np.empty(levels + 1)
    if monotone:
        search_monotone(totals, weights, charges, best, starts, scratch)
    else:
        search_all(totals, weights, charges, best, starts, scratch)
    for cells in range(levels + 1):
        least[cells] = best[cells, size]
    return least, starts


def cuts_of(starts: IntMatrix, cells: int) -> IntVector:
    """The cells + 1 boundaries, from 0 to the number of items, of the best split into `cells` intervals."""
    cuts = [starts.shape[1] - 1]
    for remaining in range(cells, 0, -1):
        cuts.append(starts[remaining, cuts[-1]])
    return np.array(cuts[::-1], dtype=np.int64)
