"""Rows to leave out. Neighbours in a log are near copies, so rows drawn at random would flatter any estimate."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ibnumba.kernels.arrays import Ints

FOLDS = 5
INSPECTED_ROWS = 10_000


def last_blocks(truths: Ints, share: float) -> NDArray[np.bool_]:
    """Marks the last `share` of each state's rows, rounded down."""
    counts = np.bincount(truths)
    kept: Ints = counts - (share * counts).astype(np.int64)
    return _ranks(truths)[1] >= kept[truths]


def folds_of(truths: Ints, readings: NDArray[Any], folds: int = FOLDS) -> Ints:
    """Each row's fold: its block among the rows of its state.

    Rows that are sorted by a reading are dealt out in turn, since each block would lie apart from the others.
    """
    order, ranks = _ranks(truths)
    inspected = order[:: -(-len(order) // INSPECTED_ROWS)]
    values, is_within = readings[inspected], np.diff(truths[inspected]) == 0
    rises, falls = (steps[is_within].sum(axis=0) for steps in (values[1:] > values[:-1], values[1:] < values[:-1]))
    is_sorted = (np.minimum(rises, falls) == 0) & (rises + falls >= FOLDS)  # Not so a switch that was flipped once.
    return ranks % folds if is_sorted.any() else ranks * folds // np.bincount(truths)[truths]


def _ranks(truths: Ints) -> tuple[Ints, Ints]:
    """The rows state by state, and for each row how many of its state come before it."""
    order, counts = truths.astype(np.int16).argsort(kind="stable"), np.bincount(truths)  # Short integers sort fastest.
    ranks = np.empty(len(truths), np.int64)
    ranks[order] = np.arange(len(truths)) - np.repeat(counts.cumsum() - counts, counts)
    return order, ranks
