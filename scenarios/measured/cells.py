"""A sensor's quantizer in units of bins: where training starts from, and how it is kept within a capacity."""

import itertools
import math
from typing import NamedTuple, Self

import numpy as np

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.kernels.partition import best_intervals, cuts_of
from ibnumba.scenarios.core.information import settled
from ibnumba.scenarios.measured.binned import Column, doubt, is_significant, summed
from ibnumba.scenarios.models.quantizer import Quantizer

PLACES = 48  # That a start's cuts are chosen from; training moves them on.
MAX_SEARCHED_LEVELS = 16
CLEAR_GAIN = 1.25  # The factor by which free cells must beat the information of intervals.
PRICES = (0.0, 0.03, 0.1, 0.2, 0.4, 0.7)  # Of entropy, for starts within a capacity.
SQUEEZES = np.append(np.geomspace(1, 1e-4, 1000), 0)
COMMON_ROWS = 30


class Cells(NamedTuple):
    """Bin b lies above a cut if b + 1/2 does. The cells between the rising `cuts` send their `labels`."""

    cuts: Floats
    labels: Ints

    @classmethod
    def between(cls, cuts: Floats | Ints) -> Self:
        return cls(cuts.astype(np.float64), np.arange(len(cuts) + 1))

    @property
    def levels(self) -> int:
        return int(self.labels.max()) + 1

    def of_bins(self, bins: int) -> Ints:
        return self.labels[self.cuts.searchsorted(np.arange(bins) + 0.5)]

    def shares(self, column: Column) -> Floats:
        return summed(self.of_bins(len(column.shares)), column.shares, self.levels)

    def entropy(self, column: Column) -> float:
        return settled(float(_entropies(self.shares(column))))

    def doubt(self, column: Column) -> float:
        return doubt(_pooled(column.counts, self.of_bins(len(column.counts))))

    def quantizer(self, column: Column) -> Quantizer:
        labels = self.of_bins(len(column.shares))
        changes = np.flatnonzero(np.diff(labels))
        return Quantizer.from_thresholds(
            column.edges[changes], cell_labels=labels[[0, *changes + 1]], levels=self.levels
        )


def best_cells(column: Column, levels: int, capacity: float) -> Cells:
    """Those that tell most of the state on their own."""
    if column.is_categorical:
        return within(_grouped(column, levels), column, capacity)
    if levels > MAX_SEARCHED_LEVELS or levels >= len(column.shares) or levels == 1:
        options = [even_cells(column, levels, capacity)]
    else:
        options = [_intervals(column, levels, price) for price in (PRICES if capacity < math.log2(levels) else [0.0])]
    if capacity < 1 < levels and len(column.shares) > 1:  # One cut, in either tail.
        options += [Cells.between(np.array([cut])) for cut in _even_cuts(column, 8)]
    return min((within(each, column, capacity) for each in options), key=lambda each: each.doubt(column))


def even_cells(column: Column, levels: int, capacity: float) -> Cells:
    """Intervals that owe nothing to the states."""
    if column.is_categorical:
        return best_cells(column, levels, capacity)
    return within(Cells.between(_even_cuts(column, levels)), column, capacity)


def cheapest_cells(column: Column, plain: Cells, capacity: float, regrets: Floats) -> Cells:
    """The `plain` cells, with one cut moved to where the sensor alone would best change its decision.

    Costs stay flat while all indices lead to one decision, so no gradient would take it there.
    """
    if column.is_categorical or not len(plain.cuts):
        return plain
    below = column.counts.cumsum(axis=0) @ regrets
    cut = 1 + (below[:-1].min(axis=1) + (below[-1] - below[:-1]).min(axis=1)).argmin()
    cuts = plain.cuts.copy()
    cuts[np.abs(cuts - cut).argmin()] = cut
    return within(plain._replace(cuts=cuts), column, capacity)


def free_cells(column: Column, plain: Cells, capacity: float, factor: float) -> Cells:
    """Cells of which several may share an index, if they tell `factor` times as much as the `plain` ones."""
    if column.is_categorical or not 1 < plain.levels < min(MAX_SEARCHED_LEVELS, len(column.shares)):
        return plain
    blind, least = doubt(column.counts.sum(axis=0)[None]), plain.doubt(column)
    best, ceiling = plain, blind - factor * (blind - least)
    for cells in (plain.levels + 1, 2 * plain.levels + 1):
        fine = _intervals(column, cells, 0.0)
        if fine.doubt(column) < ceiling:
            labels = _merged(_pooled(column.counts, fine.of_bins(len(column.counts))), plain.levels)
            free = Cells(fine.cuts[np.diff(labels) != 0], labels[np.append(True, np.diff(labels) != 0)])
            left, parameters = free.doubt(column), 2 * (len(free.cuts) + column.counts.shape[1])
            if left < ceiling and is_significant(least - left, parameters) and free.entropy(column) <= capacity:
                best, least, ceiling = free, left, blind - CLEAR_GAIN * (blind - left)
    return best


def within(cells: Cells, column: Column, capacity: float) -> Cells:
    """The cells if their entropy is within the capacity. Else the fullest grows at the others' cost until it is."""
    if capacity == math.inf or cells.entropy(column) <= capacity:
        return cells
    if column.is_categorical:
        return _regrouped(cells, column, capacity)
    below = np.append(0, column.shares.cumsum())
    shares = below[np.floor(cells.cuts + 0.5).astype(np.int64)]
    is_left = np.arange(len(shares)) < np.diff(shares, prepend=0, append=1).argmax()
    wanted = np.where(is_left, SQUEEZES[:, None] * shares, below[-1] - SQUEEZES[:, None] * (below[-1] - shares))
    cuts = np.where(is_left, below.searchsorted(wanted, "right") - 1, below.searchsorted(wanted))
    masses = np.diff(below[cuts], prepend=0, append=below[-1]) @ np.eye(cells.levels)[cells.labels]
    is_within = _entropies(masses) <= capacity - 1e-12
    return cells._replace(cuts=np.sort(cuts[is_within.argmax() if is_within.any() else -1]).astype(np.float64))


def _entropies(shares: Floats) -> Floats:
    return np.asarray(np.sum(shares * np.log2(1 / np.maximum(shares, 1e-300)), axis=-1))


def _pooled(counts: Floats, labels: Ints) -> Floats:
    states = counts.shape[1]
    return summed((labels[:, None] * states + np.arange(states)).ravel(), counts.ravel()).reshape(-1, states)


def _even_cuts(column: Column, levels: int) -> Ints:
    return np.unique(np.linspace(0, len(column.shares), levels + 1).round().astype(np.int64))[1:-1]


def _intervals(column: Column, levels: int, price: float) -> Cells:
    """Those with the least H(state | index) + price H(index)."""
    places = np.array([0, *_even_cuts(column, PLACES), len(column.shares)])
    totals = np.zeros((column.counts.shape[1] + 1, len(places)))
    totals[1:, 1:] = np.add.reduceat(column.counts, places[:-1]).cumsum(axis=0).T
    totals[0], weights, levels = totals.sum(axis=0), np.ones(len(totals)), min(levels, len(places) - 1)
    weights[0] = price - 1
    starts = best_intervals(totals, weights, np.zeros(len(places) - 1), levels, False)[1]
    return Cells.between(places[cuts_of(starts, levels)[1:-1]])


def _grouped(column: Column, levels: int) -> Cells:
    """Categories that tell alike share an index. Rare ones that chance could explain are first taken as one."""
    counts, cuts = column.counts, np.arange(1.0, len(column.counts))
    if len(counts) <= levels:
        return Cells.between(cuts)
    masses, prior = counts.sum(axis=1), np.maximum(counts.sum(axis=0) / counts.sum(), 1e-300)
    gains = [-row @ np.log(prior) - doubt(row[None]) for row in counts]
    is_own = (masses >= COMMON_ROWS) | [is_significant(gain, len(prior) - 1) for gain in gains]
    groups = np.unique(np.where(is_own, np.arange(len(counts)), -1), return_inverse=True)[1]
    return Cells(cuts, _merged(_pooled(counts, groups), levels)[groups])


def _merged(counts: Floats, levels: int) -> Ints:
    """A label for each row of `counts`, from merging the two that lose least, again and again."""

    def doubts(table: Floats) -> Floats:
        masses = table.sum(axis=1)
        return np.asarray(masses * _entropies(table / np.maximum(masses, 1e-300)[:, None]))

    def losses(first: int) -> Floats:
        is_other = is_alive & (np.arange(len(own)) != first)
        return np.where(is_other, doubts(counts + counts[first]) - own - own[first], np.inf)

    counts, labels, own, is_alive = counts.copy(), np.arange(len(counts)), doubts(counts), np.ones(len(counts), bool)
    table = np.array([losses(first) for first in range(len(labels))])
    for _ in range(len(counts) - levels):
        kept, gone = sorted(divmod(int(table.argmin()), len(table)))
        counts[kept] += counts[gone]
        labels[labels == gone], is_alive[gone], own[kept] = kept, False, doubts(counts[[kept]])[0]
        table[gone] = table[:, gone] = np.inf
        table[kept] = table[:, kept] = losses(kept)
    return np.unique(labels, return_inverse=True)[1]


def _regrouped(cells: Cells, column: Column, capacity: float) -> Cells:
    """Categories join the fullest index, those first that resemble it most."""
    fullest, labels = int(cells.shares(column).argmax()), cells.labels.copy()
    posteriors = column.counts / np.maximum(column.counts.sum(axis=1, keepdims=True), 1e-300)
    distances = np.abs(posteriors - posteriors[labels == fullest].mean(axis=0)).sum(axis=1)
    for category in itertools.takewhile(
        lambda _: Cells(cells.cuts, labels).entropy(column) > capacity, distances.argsort()
    ):
        labels[category] = fullest
    return Cells(cells.cuts, np.unique(labels, return_inverse=True)[1])
