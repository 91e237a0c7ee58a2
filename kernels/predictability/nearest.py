"""The nearest of some sites to each point, and Lloyd's step.

Distances are sums of squared differences. Expanding the squares would be faster, but loses the digits that tell near
sites apart whenever another lies far away.
"""

from typing import NamedTuple

import numpy as np

from ibnumba.kernels.arrays import Cube, Floats, Ints, Matrix, OutIntVector, OutVector, Vector
from ibnumba.kernels.jit import helper, kernel, prange

TILE = 128  # Points that are scored together.
BLOCKS = 16
NEAREST, SECOND, TRIAL = range(3)  # Rows of a tile's distances.
MASS, ERROR, OFFSETS = range(3)  # Columns of a cell's sums; its points' offsets from the site take one for each axis.


class Assignment(NamedTuple):
    """For each point: its site, the squared distance to it, and at most that to any other."""

    labels: OutIntVector
    errors: OutVector
    runners_up: OutVector


@helper
def fill_distances(site: Floats, offset: float, columns: Floats, first: int, out: Floats) -> None:
    """out = offset + the squared distances from the site to columns[:, first : first + len(out)]"""
    odd, column = len(columns) % 2, columns[0, first:]
    for i in range(len(out)):
        out[i] = offset + (column[i] - site[0]) ** 2 if odd else offset
    for axis in range(odd, len(columns), 2):
        a, b, along_a, along_b = columns[axis, first:], columns[axis + 1, first:], site[axis], site[axis + 1]
        for i in range(len(out)):
            out[i] += (a[i] - along_a) ** 2 + (b[i] - along_b) ** 2


@helper
def scan(
    points: Floats, rows: Ints, sites: Floats, offsets: Floats, tile: Floats, distances: Floats, labels: Ints,
    found: Assignment,
) -> None:  # fmt: skip
    """Assign the points in `rows`, the lowest of equal sites. `tile`, `distances` and `labels` are scratch."""
    nearest, second, trial = distances[NEAREST], distances[SECOND], distances[TRIAL, : len(rows)]
    for i, row in enumerate(rows):
        nearest[i], second[i], labels[i] = np.inf, np.inf, 0
        for axis in range(len(tile)):
            tile[axis, i] = points[row, axis]
    for site in range(len(sites)):
        fill_distances(sites[site], offsets[site], tile, int(np.int64(0)), trial)
        for i in range(len(trial)):
            new, best, other, holder = trial[i], nearest[i], second[i], labels[i]
            loser = best if new < best else new
            labels[i], nearest[i] = site if new < best else holder, new if new < best else best
            second[i] = loser if loser < other else other
    for i, row in enumerate(rows):
        found.labels[row], found.errors[row], found.runners_up[row] = labels[i], nearest[i], second[i]


@helper
def squared_distance(points: Floats, row: int, sites: Floats, site: int) -> float:
    total = 0.0
    for axis in range(points.shape[1]):
        total += (points[row, axis] - sites[site, axis]) ** 2
    return total


@kernel(work=lambda points, masses, sites, offsets, drift, found: len(points) * (sites.size + 2 * len(sites)) / 16)
def assign(points: Matrix, masses: Vector, sites: Matrix, offsets: Vector, drift: float, found: Assignment) -> Cube:
    """Give each point the site with the least squared distance plus offset. Returns sums [block, site, column].

    A finite `drift` says that `found` is from before the sites moved by at most so much, and needs offsets of 0. Only
    points that a rival may have reached are then looked at again (Hamerly's bound).
    """
    (size, dimensions), (labels, errors, runners_up) = points.shape, found
    blocks = min(BLOCKS, 1 + size // (16 * max(TILE, len(sites))))
    sums = np.empty((blocks, len(sites), OFFSETS + dimensions))
    for block in prange(blocks):
        tile, distances = np.empty((dimensions, TILE)), np.empty((3, TILE))
        rows, winners, count = np.empty(TILE, np.int64), np.empty(TILE, np.int64), 0
        first, end = np.int64(block) * size // blocks, (np.int64(block) + 1) * size // blocks
        for row in range(first, end):
            rows[count], is_safe = row, False
            if drift < np.inf:
                errors[row] = squared_distance(points, row, sites, labels[row])
                runners_up[row] = max(np.sqrt(runners_up[row]) - drift, 0.0) ** 2
                is_safe = errors[row] < runners_up[row]
            count += not is_safe
            if count == TILE or row == end - 1:
                own = Assignment(labels, errors, runners_up)  # A parallel loop cannot capture a named tuple.
                scan(points, rows[:count], sites, offsets, tile, distances, winners, own)
                count = 0
        for site in range(len(sites)):
            for column in range(sums.shape[2]):
                sums[block, site, column] = 0.0
        for row in range(first, min(end, len(masses))):  # With no masses, nothing is summed.
            site, mass = labels[row], masses[row]
            sums[block, site, MASS] += mass
            sums[block, site, ERROR] += mass * errors[row]
            for axis in range(dimensions):
                sums[block, site, OFFSETS + axis] += mass * (points[row, axis] - sites[site, axis])
    return sums
