"""A table p(y1, y2) as the searches see it. Several predictors stand side by side in it, each with an equal share.

Each bin y1 has a row of features, and a cell is known by the sum of its bins' rows. Under SQUARED error the features
are p(y1) E[X | y1], a codeword is a point, and distortion is counted from the floor up. Under CANDIDATES they are the
expected cost of each candidate, and a codeword marks the cheapest of each group with a 1.
"""

from typing import NamedTuple

import numpy as np

from ibnumba.kernels.arrays import Floats, IntMatrix, Ints, IntVector, Matrix
from ibnumba.kernels.elementary import TINY
from ibnumba.kernels.jit import helper
from ibnumba.kernels.predictability.nearest import fill_distances

SQUARED, CANDIDATES = range(2)


class Bins(NamedTuple):
    rows: Matrix  # Each bin's features, then its mass, then p(y1, y2).
    spans: IntMatrix  # The columns of each row outside which p(y1, y2) is negligible.
    width: int  # The number of features.
    groups: IntVector  # Bounds the candidates for each coordinate.
    measure: int


@helper
def add_scaled(target: Floats, scale: float, values: Floats) -> None:
    for i in range(len(target)):
        target[i] += scale * values[i]


@helper
def decode(sums: Floats, groups: Ints, measure: int, codeword: Floats) -> None:
    """Lemma 1: the centroid of a cell, from its features and mass."""
    mass = sums[len(codeword)]
    for feature in range(len(codeword)):
        codeword[feature] = sums[feature] / mass if measure == SQUARED and mass > TINY else 0.0
    for group in range(len(groups) - 1):
        cheapest = groups[group]
        for candidate in range(groups[group], groups[group + 1]):
            cheapest = candidate if sums[candidate] < sums[cheapest] else cheapest
        codeword[cheapest] = 1.0


@helper
def fill_costs(codeword: Floats, measure: int, features: Floats, first: int, costs: Floats) -> None:
    """The codeword's cost for the columns of `features`, which are of unit mass, from `first` on."""
    if measure == SQUARED:
        fill_distances(codeword, 0.0, features, first, costs)
        return
    for i in range(len(costs)):
        costs[i] = 0.0
    for feature in range(len(features)):
        if codeword[feature] != 0.0:
            add_scaled(costs, 1.0, features[feature, first:])


@helper
def cheapest_cost(groups: Ints, sums: Floats, cell: int, sign: float, rows: Floats, row: int) -> float:
    """Under CANDIDATES, the distortion of a cell with the sums sums[cell] + sign * rows[row]."""
    cost = 0.0
    for group in range(len(groups) - 1):
        least = np.inf
        for i in range(np.uint64(groups[group]), np.uint64(groups[group + 1])):
            least = min(least, sums[cell, i] + sign * rows[row, i])
        cost += least
    return cost


@helper
def distortion_of(bins: Bins, labels: Ints, sums: Floats) -> float:
    """Of the cells with these sums. Squares are taken of differences only, which keeps their digits."""
    rows, width, total = bins.rows, bins.width, 0.0
    if bins.measure == CANDIDATES:
        for cell in range(len(sums)):
            total += cheapest_cost(bins.groups, sums, cell, 0.0, sums, cell)
        return total
    for y, cell in enumerate(labels):
        share = rows[y, width] / max(sums[cell, width], rows[y, width])
        for i in range(width):
            total += (rows[y, i] - share * sums[cell, i]) ** 2 / rows[y, width]
    return total
