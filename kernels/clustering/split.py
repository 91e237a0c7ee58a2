"""Divisive clustering in O(items log cells): split the cell that loses most, across its principal axis.

Geometry is Hellinger's, sqrt p(x|y), in which short distances are the Kullback-Leibler divergence.
"""

import math

import numpy as np

from ibnumba.kernels.arrays import Floats, Ints, IntVector, Matrix
from ibnumba.kernels.elementary import xlogx
from ibnumba.kernels.jit import helper, kernel

# An item's row: its mass, its own worth, its index, then its coordinates.
MASS, WORTH, INDEX, POINT = range(4)
NEGLIGIBLE = 1e-15


@helper
def cell_loss(rows: Floats, sums: Floats) -> float:
    """The information that merging these items loses."""
    if len(rows) < 2:
        return 0.0
    mass = loss = 0.0
    for x in range(len(sums)):
        sums[x] = 0.0
    for i in range(len(rows)):
        mass += rows[i, MASS]
        loss += rows[i, WORTH]
        for x in range(len(sums)):
            sums[x] += rows[i, MASS] * rows[i, POINT + x] * rows[i, POINT + x]
    for x in range(len(sums)):
        loss -= xlogx(sums[x])
    return loss + xlogx(mass)


@helper
def bisect(rows: Floats, centre: Floats, axis: Floats, image: Floats) -> int:
    """Reorder the items so that those below the centre come first, and count them."""
    states, mass = len(centre), 0.0
    for x in range(states):
        centre[x] = image[x] = 0.0
    for i in range(len(rows)):
        mass += rows[i, MASS]
        for x in range(states):
            centre[x] += rows[i, MASS] * rows[i, POINT + x]
    for x in range(states):
        centre[x] /= mass
    farthest, most = 0, -1.0
    for i in range(len(rows)):
        distance = 0.0
        for x in range(states):
            distance += (rows[i, POINT + x] - centre[x]) ** 2
        if rows[i, MASS] * distance > most:
            farthest, most = i, rows[i, MASS] * distance
    for x in range(states):
        axis[x] = rows[farthest, POINT + x] - centre[x]
    for i in range(len(rows)):  # One power iteration from the farthest item.
        along = 0.0
        for x in range(states):
            along += axis[x] * (rows[i, POINT + x] - centre[x])
        for x in range(states):
            image[x] += rows[i, MASS] / mass * along * (rows[i, POINT + x] - centre[x])
    below = 0
    for i in range(len(rows)):
        along = 0.0
        for x in range(states):
            along += image[x] * (rows[i, POINT + x] - centre[x])
        if along < 0.0:
            for column in range(POINT + states):
                rows[i, column], rows[below, column] = rows[below, column], rows[i, column]
            below += 1
    return below


@helper
def promote(winners: Ints, losses: Floats, cell: int) -> None:
    """Replay the tournament tree above `cell`, so that winners[1] is the cell that loses most."""
    node = (len(losses) + cell) // 2
    while node >= 1:
        left, right = winners[2 * node], winners[2 * node + 1]
        winners[node] = left if losses[left] >= losses[right] else right
        node //= 2


@kernel()
def split_cells(joint: Matrix, fewest: int, most: int, allowed: float) -> IntVector:
    """Labels for the columns of p(x, y): `fewest` cells, then up to `most` until only `allowed` nats are lost.

    Stops early when nothing is lost any more.
    """
    states, size = joint.shape
    rows = np.empty((size, POINT + states))
    for y in range(size):
        mass = worth = 0.0
        for x in range(states):
            mass += joint[x, y]
            worth += xlogx(joint[x, y])
        rows[y, MASS], rows[y, WORTH], rows[y, INDEX] = mass, worth - xlogx(mass), y
        for x in range(states):
            rows[y, POINT + x] = math.sqrt(joint[x, y] / mass) if mass > 0.0 else 0.0
    first, end, winners = np.empty(most, np.int64), np.empty(most, np.int64), np.empty(2 * most, np.int64)
    losses, centre, axis, image = np.empty(most), np.empty(states), np.empty(states), np.empty(states)
    for cell in range(most):
        losses[cell], winners[cell], winners[most + cell] = 0.0, 0, cell
    first[0], end[0], cells = 0, size, 1
    lost = losses[0] = cell_loss(rows[:size], centre)
    while cells < most and (cells < fewest or lost > allowed) and losses[winners[1]] > NEGLIGIBLE:
        cell = winners[1]
        middle = first[cell] + bisect(rows[first[cell] : end[cell]], centre, axis, image)
        if first[cell] < middle < end[cell]:
            first[cells], end[cells], end[cell] = middle, end[cell], middle
            lost -= losses[cell]
            for part in (cell, cells):
                losses[part] = cell_loss(rows[first[part] : end[part]], centre)
                lost += losses[part]
                promote(winners, losses, part)
            cells += 1
        else:
            losses[cell] = 0.0
            promote(winners, losses, cell)
    labels = np.empty(size, np.int64)
    for cell in range(cells):
        for i in range(first[cell], end[cell]):
            labels[int(rows[i, INDEX])] = cell
    return labels
