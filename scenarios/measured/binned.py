"""Training rows as the learner sees them: each reading as a fine bin, and the sensors in an order of their own."""

import functools
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.scenarios.core.batches import batches
from ibnumba.scenarios.measured.rows import MAX_BINS, Samples
from ibnumba.scenarios.measured.splits import folds_of
from ibnumba.scenarios.models.binning import fine_edges
from ibnumba.scenarios.models.bins import Grids
from ibnumba.scenarios.models.source import Source

BLOCKS = 3
COARSE_BINS = 32
TELLING_SHARE = 0.05  # Of the doubt whether a reading is missing.
FEW_ROWS = 45  # Fewer make no blocks to validate on.


@dataclass(frozen=True)
class Column:
    """One sensor.

    Attributes:
        place: its column in the user's table.
        bins: each row's bin between the `edges`; negative if missing.
        counts: the weight of each [bin, state].
        absences: the weight of each state's missing readings.
        shares: of each bin, among the readings that are there.
    """

    place: int
    bins: NDArray[np.int16]
    edges: Floats
    is_categorical: bool
    counts: Floats
    absences: Floats
    shares: Floats

    @functools.cached_property
    def information(self) -> float:
        """Roughly what it tells of the state on its own, in nats summed over the rows."""
        coarse = np.add.reduceat(self.counts, np.arange(0, len(self.counts), len(self.counts) // COARSE_BINS + 1))
        return doubt(coarse.sum(axis=0)[None]) - doubt(coarse)

    @functools.cached_property
    def absence_tells(self) -> bool:
        """Whether the state explains missing readings better than chance would, and enough to matter."""
        table = np.array([self.absences, self.counts.sum(axis=0)])
        gain = doubt(table.sum(axis=0)[None]) - doubt(table)
        return is_significant(gain, table.shape[1] - 1) and gain > TELLING_SHARE * doubt(table.sum(axis=1)[None])


@dataclass(frozen=True)
class Binned:
    """The rows. `values` is a numeric target or else zeros, and `blocks` each row's validation block, or -1."""

    source: Source
    columns: list[Column]
    truths: Ints
    values: Floats
    weights: Floats
    blocks: Ints

    @classmethod
    def of(cls, samples: Samples, settings: Sequence[object]) -> Self:
        """Sensors are sorted by their contents and `settings`, so that their given order changes nothing."""
        samples, states = _in_order(samples), samples.source.states
        edges: list[Floats] = [
            np.linspace(0.5, len(words) - 1.5, len(words) - 1) if words else fine_edges(distinct, shares, MAX_BINS)
            for (distinct, shares), words in zip(samples.distributions(), samples.categories, strict=True)
        ]
        bins, grids, columns = np.empty(samples.readings.shape[::-1], np.int16), Grids(edges), []
        for rows in batches(len(samples.truths), 4096 * len(edges)):
            bins[:, rows] = grids.bins(samples.readings[rows]).T
        for m, (own, grid) in enumerate(zip(bins, edges, strict=True)):
            entries = (own.astype(np.int64) + 1) * states + samples.truths
            table = summed(entries, samples.weights, (len(grid) + 2) * states).reshape(-1, states)
            shares = table[1:].sum(axis=1) / max(float(table[1:].sum()), 1e-300)
            columns.append(Column(m, own, grid, samples.categories[m] is not None, table[1:], table[0], shares))
        columns.sort(key=lambda each: (_digest(each), repr(settings[each.place]), samples.names[each.place] or ""))
        values = samples.states if samples.states.dtype.kind in "iuf" else np.zeros(len(samples.truths))
        is_common = (np.bincount(samples.truths) >= BLOCKS) & (samples.weights.sum() >= FEW_ROWS)
        blocks = np.where(is_common[samples.truths], folds_of(samples.truths, samples.readings, BLOCKS), -1)
        return cls(samples.source, columns, samples.truths, values.astype(np.float64), samples.weights, blocks)


def summed(places: Ints, weights: Floats, size: int = 0) -> Floats:
    return np.bincount(places, weights, size).astype(np.float64, copy=False)


def doubt(counts: Floats) -> float:
    """The summed log loss, in nats, of guessing the state from the cell, for `counts` [cell, state]."""
    return -float(np.sum(counts * np.log(np.maximum(counts, 1e-300) / np.maximum(counts.sum(axis=1), 1e-300)[:, None])))


def is_significant(gain: float, parameters: int) -> bool:
    """Whether so many more parameters would seldom gain so many nats by chance: the chi-squared law's far tail."""
    return bool(2 * gain > parameters + 3 * np.sqrt(2 * parameters) + 4)


def _digest(column: Column) -> bytes:
    return hashlib.sha256(column.bins.tobytes()).digest() + column.edges.tobytes()


def _in_order(samples: Samples) -> Samples:
    """Few rows are written out and sorted, since without blocks their order should not matter; nor the sensors'."""
    if samples.weights.sum() >= FEW_ROWS:
        return samples
    order = np.lexsort([*np.sort(samples.readings, axis=1).T, samples.truths])
    if (samples.weights % 1).any():
        return samples.subset(order)
    return replace(samples, weights=np.ones(len(order))).subset(order.repeat(samples.weights[order].astype(np.int64)))
