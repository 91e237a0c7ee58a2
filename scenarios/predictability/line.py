"""The optimal least-squares cells of points on a line.

The least error is convex in the number of cells, so each number is the best one at some price for a cell. One pass over
the points solves for a price, however many cells that gives, and a few passes find the price.
"""

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.kernels.predictability.line import Totals, Tree, close_in, priced_cuts
from ibnumba.scenarios.predictability.cells import Cells, cells_of

# Running totals resolve errors down to some 1e-16 of the squared span. Below the first share of it, wide gaps are
# narrowed, and below the second the errors are summed from a tree.
TRUSTED_SHARE, RESOLVED_SHARE = 1e-7, 1e-10
MOST_BOUNDED = 48  # With more cells, Lloyd's steps stall too far from the best cuts to bound them.
NO_TREE = Tree(np.empty((0, 3)))
SKETCH_POINTS = 64  # For each cell, in the estimate of the first price.


class Split(NamedTuple):
    cuts: Ints
    error: float  # Up to a constant.
    price: float


def labels_between(cuts: Ints) -> Ints:
    return np.arange(len(cuts) - 1).repeat(np.diff(cuts))


def running_totals(points: Floats, masses: Floats) -> Floats:
    """Of the masses, and of the moments about the mean; shape (2, count + 1)."""
    totals = np.zeros((2, len(points) + 1))
    np.cumsum(masses, out=totals[0, 1:])
    np.cumsum(masses * (points - masses @ points), out=totals[1, 1:])
    return totals


class Line:
    """Distinct rising `points` with positive `masses`. Each call of `cells` profits from the earlier ones."""

    def __init__(self, points: Floats, masses: Floats) -> None:
        self.points, self.masses, self._totals = points, masses, Totals(*running_totals(points, masses))
        self._search = PriceSearch(self._totals)

    @classmethod
    def of(cls, points: Floats, masses: Floats) -> "Line":
        """From points in any order. Equal ones are pooled."""
        if (points[1:] > points[:-1]).all():
            return cls(points, masses)
        if masses.min() == masses.max():
            points = np.sort(points)
        else:
            points, masses = points[order := points.argsort()], masses[order]
        firsts = np.flatnonzero(np.insert(points[1:] > points[:-1], 0, True))
        return (
            cls(points, masses) if len(firsts) == len(points) else cls(points[firsts], np.add.reduceat(masses, firsts))
        )

    def cells(self, levels: int) -> Cells:
        """Numbered from the left."""
        points, masses, span = self.points, self.masses, self.points[-1] - self.points[0]
        cells = self._between(self._cuts(min(levels, len(points))))
        if not 0 < cells.error < TRUSTED_SHARE * span**2:
            return cells
        # No better cell spans a gap whose two ends alone cost more than this error, so such a gap may be narrowed.
        gaps = np.minimum(np.diff(points), 2 * np.sqrt(cells.error) / np.sqrt(np.minimum(masses[1:], masses[:-1]) / 2))
        if gaps.sum() < span / 2 and (np.diff(narrowed := np.insert(gaps.cumsum(), 0, 0.0)) > 0).all():
            cells = min(
                cells,
                cells_of(points[:, None], masses, Line(narrowed, masses).cells(levels).labels),
                key=lambda found: found.error,
            )
        elif cells.error < RESOLVED_SHARE * span**2:
            cells = self._between(self._careful_search.cuts(levels, cells.error / levels))
        return cells

    def _between(self, cuts: Ints) -> Cells:
        return cells_of(self.points[:, None], self.masses, labels_between(cuts))

    @functools.cached_property
    def _careful_search(self) -> "PriceSearch":
        return PriceSearch(self._totals, _tree(self.points, self.masses), lambda cuts: self._between(cuts).error)

    def _cuts(self, levels: int) -> Ints:
        size = len(self.points)
        stride = max(size // (SKETCH_POINTS * levels), 1)
        masses, widths = np.diff(self._totals.masses[:-1:stride]), np.diff(self.points[::stride])
        price = float(np.cbrt(masses * widths**2).sum() / levels) ** 3 / 6  # From Bennett's integral.
        if levels > MOST_BOUNDED or stride == 1:
            return self._search.cuts(levels, price)
        lowest, highest = np.append(np.arange(levels), size), np.insert(np.arange(size - levels + 1, size + 1), 0, 0)
        for side, cuts in ((-1, lowest), (1, highest)):
            close_in(
                self.points - self.masses @ self.points, self._totals, side, min(10 * levels**2, size // levels), cuts
            )
        lowest[1:] = np.maximum(lowest[1:], highest[:-1] + 1)
        places = np.concatenate([np.arange(low, high + 1) for low, high in zip(lowest, highest, strict=True)])
        return np.asarray(places[PriceSearch(Totals(*(totals[places] for totals in self._totals))).cuts(levels, price)])


class PriceSearch:
    """The best cuts among the places at which `totals` are given."""

    def __init__(self, totals: Totals, tree: Tree = NO_TREE, error_of: Callable[[Ints], float] | None = None) -> None:
        self._tree, self._error_of = tree, error_of or self._error_by_totals
        self._totals, self._splits = totals, dict[int, Split]()
        self._keep(np.array([0, len(totals.masses) - 1]), math.inf)
        self._keep(np.arange(len(totals.masses)), 0.0)

    def cuts(self, levels: int, first_price: float) -> Ints:
        may_guess = True
        while levels not in self._splits:
            fewer = max(count for count in self._splits if count < levels)
            more = min(count for count in self._splits if count > levels)
            coarse, fine = self._splits[fewer], self._splits[more]
            guess = (_guess(levels, coarse, fine) or first_price) if may_guess else 0.0
            is_guess = fine.price < guess < coarse.price
            price = guess if is_guess else (coarse.error - fine.error) / (more - fewer)  # At which the two tie.
            may_guess = fewer < self._keep(priced_cuts(self._totals, self._tree, price), price) < more
            if not (may_guess or is_guess):
                return _spliced(coarse.cuts, fine.cuts, levels)
        return self._splits[levels].cuts

    def _keep(self, cuts: Ints, price: float) -> int:
        self._splits[len(cuts) - 1] = Split(cuts, self._error_of(cuts), price)
        return len(cuts) - 1

    def _error_by_totals(self, cuts: Ints) -> float:
        masses, moments = (np.diff(totals[cuts]) for totals in self._totals)
        return -float(moments @ (moments / np.where(masses > 0, masses, np.inf)))


def _tree(points: Floats, masses: Floats) -> Tree:
    nodes, end = np.zeros((2 * len(points), 3)), len(points)
    nodes[end:, 0], nodes[end:, 1] = masses, points
    while end > 1:
        first = (end + 1) // 2
        children = nodes[2 * first : 2 * end]
        parents = cells_of(children[:, 1:2].copy(), children[:, 0].copy(), np.arange(len(children)) // 2)
        errors = parents.errors[:, 0] + children[::2, 2] + children[1::2, 2]
        nodes[first:end], end = np.column_stack((parents.masses, parents.centroids, errors)), first
    return Tree(nodes)


def _guess(levels: int, *splits: Split) -> float | None:
    """The error of many cells falls with the square of their number, and so the price with its cube."""
    known = [(split.price, len(split.cuts) - 1) for split in splits if 0 < split.price < math.inf]
    if len(known) < 2:
        return known[0][0] * (known[0][1] / levels) ** 3 if known else None
    (high, fewer), (low, more) = known
    return float(high * (low / high) ** (math.log(levels / fewer) / math.log(more / fewer)))


def _spliced(coarse: Ints, fine: Ints, levels: int) -> Ints:
    """Two splits that are best at one price stay so if they cross over where a fine cell lies within a coarse one."""
    extra = levels + 1 - len(coarse)
    cell = int(np.argmax(fine[extra + 1 : levels + 1] <= coarse[1:]))
    return np.concatenate((fine[: cell + extra + 1], coarse[cell + 1 :]))
