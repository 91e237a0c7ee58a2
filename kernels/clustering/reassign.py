"""Sequential reassignment: take out one item at a time and put it where it is worth most."""

from typing import NamedTuple

import numpy as np

from ibnumba.kernels.arrays import Floats, Ints, IntVector, Matrix, OutIntMatrix, OutMatrix, Vector
from ibnumba.kernels.elementary import xlogx
from ibnumba.kernels.jit import helper, kernel, prange

UNASSIGNED = -1
WORTH, MOVES = range(2)
NOISE = 1e-14  # Smaller gains may be rounding, and could cycle.


class SparseFeatures(NamedTuple):
    """Item y has the features `columns[starts[y] : starts[y + 1]]`, with those `values`."""

    starts: IntVector
    columns: IntVector
    values: Vector


@kernel()
def sparse_items(items: Matrix) -> tuple[IntVector, IntVector, Vector]:
    """The fields of `SparseFeatures`, for a [feature, item] table."""
    features, size = items.shape
    starts, ends = np.empty(size + 1, np.int64), np.empty(size, np.int64)
    for y in range(size):
        ends[y] = 0
    for feature in range(features):
        for y in range(size):
            ends[y] += items[feature, y] > 0.0
    starts[0] = 0
    for y in range(size):
        starts[y + 1] = starts[y] + ends[y]
        ends[y] = starts[y]
    columns, values = np.empty(starts[size], np.int64), np.empty(starts[size])
    for feature in range(features):
        for y in range(size):
            if items[feature, y] > 0.0:
                columns[ends[y]], values[ends[y]] = feature, items[feature, y]
                ends[y] += 1
    return starts, columns, values


@helper
def tally(items: SparseFeatures, weights: Floats, labels: Ints, sums: Floats, terms: Floats) -> float:
    """Sum the cells afresh, so that rounding does not build up, and return their worth."""
    starts, columns, values = items
    for feature in range(len(sums)):
        for cell in range(sums.shape[1]):
            sums[feature, cell] = 0.0
    for y in range(len(labels)):
        if labels[y] != UNASSIGNED:
            for k in range(starts[y], starts[y + 1]):
                sums[columns[k], labels[y]] += values[k]
    worth = 0.0
    for feature in range(len(sums)):
        for cell in range(sums.shape[1]):
            terms[feature, cell] = xlogx(sums[feature, cell])
            worth += weights[feature] * terms[feature, cell]
    return worth


@helper
def sweep(
    items: SparseFeatures, weights: Floats, labels: Ints, sums: Floats, terms: Floats, changed: Floats, gains: Floats
) -> int:
    """One pass over the items; returns how many moved."""
    (starts, columns, values), levels, moves = items, len(gains), 0
    for y in range(len(labels)):
        own, first, count = labels[y], starts[y], starts[y + 1] - starts[y]
        # Each cell's sums with the item added, or taken from its own, in one long row for the logarithms.
        for k in range(count):
            row, feature, value = changed[k * levels :], columns[first + k], values[first + k]
            for cell in range(levels):
                row[cell] = sums[feature, cell] + (-value if cell == own else value)
        for i in range(count * levels):
            changed[i] = xlogx(changed[i])
        for cell in range(levels):
            gains[cell] = 0.0
        for k in range(count):
            row, feature = changed[k * levels :], columns[first + k]
            weight = weights[feature]
            for cell in range(levels):
                gains[cell] += weight * (row[cell] - terms[feature, cell])
        best, most = own, -np.inf if own == UNASSIGNED else NOISE - gains[own]
        for cell in range(levels):
            if gains[cell] > most and cell != own:
                best, most = cell, gains[cell]
        if best != own:
            labels[y] = best
            moves += 1
            for k in range(count):
                feature, value = columns[first + k], values[first + k]
                sums[feature, best] += value
                terms[feature, best] = changed[k * levels + best]
                if own != UNASSIGNED:
                    sums[feature, own] -= value
                    terms[feature, own] = changed[k * levels + own]
    return moves


def _work(items: SparseFeatures, weights: Floats, levels: int, passes: int, labels: Ints, outcomes: Floats) -> float:
    return (len(labels) - 1) * len(items.values) * levels * min(passes, 4)


@kernel(work=_work)
def reassign(
    items: SparseFeatures, weights: Vector, levels: int, passes: int, labels: OutIntMatrix, outcomes: OutMatrix
) -> None:
    """Improve each row of `labels` for up to `passes` passes, unless its outcome already shows no MOVES.

    Items labelled UNASSIGNED are placed in the first pass.
    """
    for run in prange(len(labels)):
        sums, terms = np.empty((len(weights), levels)), np.empty((len(weights), levels))
        changed, gains = np.empty(len(weights) * levels), np.empty(levels)
        for done in range(passes + 1):
            if outcomes[run, MOVES] == 0:
                break
            outcomes[run, WORTH] = tally(items, weights, labels[run], sums, terms)
            if done < passes:
                outcomes[run, MOVES] = sweep(items, weights, labels[run], sums, terms, changed, gains)
