"""Agglomerative clustering: merge the two cells that lose least, again and again."""

import numpy as np

from ibnumba.kernels.arrays import Floats, IntVector, Matrix, OutMatrix, Vector
from ibnumba.kernels.elementary import xlogx
from ibnumba.kernels.jit import helper, kernel, prange


@helper
def fill_losses(cells: Floats, weights: Floats, worths: Floats, cell: int, losses: Floats) -> None:
    """losses[j] = what merging `cell` with cell j loses. `cells` is [feature, cell]."""
    for j in range(len(losses)):
        losses[j] = worths[cell] + worths[j]
    for feature in range(len(weights)):
        own, weight = cells[feature, cell], weights[feature]
        for j in range(len(losses)):
            losses[j] -= weight * xlogx(own + cells[feature, j])


@helper
def nearest_other(losses: Floats, cell: int) -> int:
    nearest, least = cell, np.inf
    for j in range(len(losses)):
        if losses[j] < least and j != cell:
            nearest, least = j, losses[j]
    return nearest


@kernel(work=lambda items, weights, worths: items.size * len(worths))
def pair_losses(items: Matrix, weights: Vector, worths: Vector) -> Matrix:
    """What merging items i and j loses, for j < i; else 0. `items` is [feature, item]; `worths` are their own."""
    size = len(worths)
    losses = np.empty((size, size))
    for short in prange((size + 1) // 2):  # A short and a long row each, to balance the threads.
        for i in (int(np.int64(short)), size - 1 - int(np.int64(short))):
            fill_losses(items, weights, worths, i, losses[i, :i])
            for j in range(i, size):
                losses[i, j] = 0.0
    return losses


@kernel()
def agglomerate(items: Matrix, weights: Vector, item_worths: Vector, losses: OutMatrix, levels: int) -> IntVector:
    """Labels after merging down to `levels` cells. Uses up `losses`, from `pair_losses`."""
    features, size = items.shape
    cells, worths = np.empty((features, size)), np.empty(size)
    labels, nearest = np.empty(size, np.int64), np.empty(size, np.int64)
    for i in range(size):
        labels[i], worths[i] = i, item_worths[i]
        for feature in range(features):
            cells[feature, i] = items[feature, i]
        for j in range(i):
            losses[j, i] = losses[i, j]
    for i in range(size):
        nearest[i] = nearest_other(losses[i], i)
    for last in range(size - 1, levels - 1, -1):
        chosen = 0
        for i in range(last + 1):
            if losses[i, nearest[i]] < losses[chosen, nearest[chosen]]:
                chosen = i
        kept, gone = min(chosen, nearest[chosen]), max(chosen, nearest[chosen])
        worths[kept] += worths[gone] - losses[kept, gone]
        # The last cell fills the gap, so the live ones stay contiguous.
        worths[gone] = worths[last]
        for feature in range(features):
            cells[feature, kept] += cells[feature, gone]
            cells[feature, gone] = cells[feature, last]
        for i in range(size):
            labels[i] = kept if labels[i] == gone else gone if labels[i] == last else labels[i]
        nearest[gone] = nearest[last]
        for i in range(last):
            losses[gone, i] = losses[i, gone] = losses[last, i]
        fill_losses(cells, weights, worths, kept, losses[kept, :last])
        for i in range(last):
            losses[i, kept] = losses[kept, i]
            if i == kept or nearest[i] == kept or nearest[i] == gone:
                nearest[i] = nearest_other(losses[i, :last], i)
                continue
            if nearest[i] == last:
                nearest[i] = gone
            if losses[i, kept] < losses[i, nearest[i]]:
                nearest[i] = kept
    return labels
