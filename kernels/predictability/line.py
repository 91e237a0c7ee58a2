"""The least-squares intervals of points on a line, when each interval has a price and their number is free.

Squared error obeys the quadrangle inequality, so once a later start of the last interval beats an earlier one, it does
so for all later ends. A queue holds the starts that may still win, each with the end from which it does.
"""

from typing import NamedTuple

import numpy as np

from ibnumba.kernels.arrays import Floats, IntVector, Matrix, OutIntVector, Vector
from ibnumba.kernels.elementary import TINY
from ibnumba.kernels.jit import helper, inline, kernel

ROUNDING = 4e-16  # What one point may add to the error of a running total, as a share of its range.


class Totals(NamedTuple):
    """Running totals from 0, of the masses and of mass * point."""

    masses: Vector
    moments: Vector


class Tree(NamedTuple):
    """Node i covers the points of nodes 2 i and 2 i + 1; the second half of the nodes are single points.

    An interval's error is then a sum of positive terms: slower than a difference of totals, but it loses no digits.
    """

    nodes: Matrix  # Mass, centroid and error. With none, the totals serve.


@helper
def summed_error(nodes: Floats, start: int, end: int) -> float:
    low, high, mass, centroid, error = start + len(nodes) // 2, end + len(nodes) // 2, 0.0, 0.0, 0.0
    while low < high:
        for node, is_whole in ((low, low & 1), (high - 1, high & 1)):
            if is_whole:
                share, apart = nodes[node, 0] / (mass + nodes[node, 0]), nodes[node, 1] - centroid
                error += nodes[node, 2] + mass * share * apart**2
                centroid = (
                    centroid + share * apart if share < 0.5 else nodes[node, 1] - mass / (mass + nodes[node, 0]) * apart
                )
                mass += nodes[node, 0]
        low, high = (low + 1) >> 1, high >> 1
    return error


@inline
def cost(totals: Totals, tree: Tree, least: Floats, start: int, end: int) -> float:
    """Of the best split up to `end` whose last interval begins at `start`, up to a constant."""
    if len(tree.nodes):
        return float(least[start] + summed_error(tree.nodes, start, end))
    first, last = np.uint64(start), np.uint64(end)  # Unsigned indices skip the wraparound test.
    mass, moment = totals.masses[last] - totals.masses[first], totals.moments[last] - totals.moments[first]
    return float(least[first] - (moment * moment / mass if mass > TINY else 0.0))


@inline
def beats(totals: Totals, tree: Tree, least: Floats, start: int, rival: int, end: int) -> bool:
    return cost(totals, tree, least, start, end) <= cost(totals, tree, least, rival, end)


@kernel()
def priced_cuts(totals: Totals, tree: Tree, price: float) -> IntVector:
    """The bounds of the best intervals, from 0 to the number of points."""
    size = len(totals.masses) - 1
    least, previous = np.empty(size + 1), np.empty(size + 1, np.int64)
    starts, wins_from = np.empty(size + 1, np.int64), np.empty(size + 1, np.int64)
    least[0], starts[0], wins_from[0], head, tail = 0.0, 0, 1, 0, 0
    for new in range(1, size + 1):
        if head < tail and wins_from[head + 1] <= new:
            head += 1
        previous[new], least[new] = starts[head], cost(totals, tree, least, starts[head], new) + price
        # Losing at the last end is losing at all, but the large errors there would blur what a tree resolves.
        if new == size or not (len(tree.nodes) or beats(totals, tree, least, new, starts[tail], size)):
            continue
        while tail >= head and beats(totals, tree, least, new, starts[tail], max(wins_from[tail], new + 1)):
            tail -= 1
        wins = new + 1
        if tail >= head:  # Gallop, since the end sought is seldom far from the rival's own.
            loses, wins, stride = max(wins_from[tail], new + 1), size + 1, 1
            while wins - loses > 1:
                end = min(loses + stride, (loses + wins) // 2)
                if beats(totals, tree, least, new, starts[tail], end):
                    wins = end
                else:
                    loses, stride = end, 2 * stride
        if wins <= size:
            tail += 1
            starts[tail], wins_from[tail] = new, wins
    first, starts[size] = size, size
    while starts[first] > 0:
        starts[first - 1] = previous[starts[first]]
        first -= 1
    cuts = np.empty(size + 1 - first, np.int64)
    for i in range(len(cuts)):
        cuts[i] = starts[first + i]
    return cuts


@helper
def centroid_bound(points: Floats, totals: Totals, start: int, end: int, side: int) -> float:
    """The centroid, moved to this side by as much as rounding may have hidden."""
    mass, moment = totals.masses[end] - totals.masses[start], totals.moments[end] - totals.moments[start]
    slack = side * ROUNDING * (end - start) * (points[-1] - points[0])
    return float(min(max((moment + slack) / max(mass, TINY), points[start]), points[end - 1]))


@kernel()
def close_in(points: Vector, totals: Totals, side: int, sweeps: int, cuts: OutIntVector) -> None:
    """Tighten `cuts`, which bound the best ones from below (side -1) or above (1), by Lloyd's steps.

    A step keeps two splits in order, and leaves the best one where it is. So it never carries a bound past it.
    """
    for _ in range(sweeps):
        moved = False
        for j in range(1, len(cuts) - 1):
            below = centroid_bound(points, totals, cuts[j - 1], cuts[j], side)
            middle, before = (below + centroid_bound(points, totals, cuts[j], cuts[j + 1], side)) / 2, cuts[j]
            low, high = (before, cuts[j + 1] - 1) if side < 0 else (cuts[j - 1] + 1, before)
            while low < high:
                trial = (low + high) // 2
                low, high = (trial + 1, high) if points[trial] < middle else (low, trial)
            cuts[j], moved = low, moved or low != before
        if not moved:
            break
