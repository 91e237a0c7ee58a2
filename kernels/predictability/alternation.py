"""The PCQ alternation on a table p(y1, y2).

Each bin y1 has a row of features, and a cell is known by the sum of its bins' rows. With no `groups` the row is
p(y1) (1, E[X | y1]), and a cell's squared error is -|moment|^2 / mass up to a constant. Otherwise the row holds the
expected cost of each candidate, `groups` bounds the candidates for each coordinate, and a cell takes the cheapest of
each group. Either way a codeword's cost for a bin is linear in the row, and a codeword is held as those coefficients.
"""

import numpy as np

from ibnumba.kernels.arrays import Floats, Ints, IntVector, Matrix, OutIntVector, OutMatrix, Vector
from ibnumba.kernels.elementary import TINY
from ibnumba.kernels.jit import helper, kernel, prange
from ibnumba.kernels.rows import keep_least, mix_rows

BLOCK = 128
MAX_DENSE = 16


@helper
def add_scaled(target: Floats, scale: float, values: Floats) -> None:
    for i in range(len(target)):
        target[i] += scale * values[i]


@helper
def encode_block(
    features: Floats, below: Floats, codewords: Floats, guesses: Ints, weight: float, first: int,
    costs: Floats, labels: Ints,
) -> None:  # fmt: skip
    for level in range(len(codewords)):
        if len(features) <= MAX_DENSE:
            mix_rows(codewords[level], features, first, costs[level])
            continue
        for y in range(len(labels)):  # With many candidates, most coefficients are 0.
            costs[level, y] = 0.0
        for feature in range(len(features)):
            if codewords[level, feature] != 0.0:
                add_scaled(costs[level], codewords[level, feature], features[feature, first:])
    for edge in range(1, len(below)):  # A run of equal guesses is a difference of running totals.
        ending, starting = guesses[edge - 1], guesses[edge] if edge < len(guesses) else -1
        if ending != starting:
            add_scaled(costs[ending], -weight, below[edge, first:])
            if starting >= 0:
                add_scaled(costs[starting], weight, below[edge, first:])
    for y in range(len(labels)):
        labels[y] = 0
    for level in range(1, len(codewords)):
        keep_least(costs[level], level, costs[0], labels)


@kernel(work=lambda features, below, codewords, guesses, weight: (features.size + 4 * below.shape[1]) * len(codewords))
def encode(features: Matrix, below: Matrix, codewords: Matrix, guesses: IntVector, weight: float) -> IntVector:
    """Lemma 2: the best index for each bin, the lowest of equals.

    `features` has shape (features, bins), and `below[j, y1]` is P(y1, y2 < j).
    """
    size = features.shape[1]
    labels = np.empty(size, np.int64)
    for block in prange((size + BLOCK - 1) // BLOCK):
        first = block * BLOCK
        costs = np.empty((len(codewords), min(BLOCK, size - first)))
        encode_block(features, below, codewords, guesses, weight, first, costs, labels[first : first + BLOCK])
    return labels


@helper
def decode(sums: Floats, groups: Ints, codeword: Floats) -> None:
    """Lemma 1: the coefficients of the cell's centroid."""
    for feature in range(len(codeword)):
        codeword[feature] = 0.0
    if len(groups) == 0:
        for feature in range(1, len(codeword)):
            centroid = sums[feature] / max(sums[0], TINY)
            codeword[0] += centroid**2
            codeword[feature] = -2 * centroid
    for group in range(len(groups) - 1):
        cheapest = groups[group]
        for candidate in range(groups[group], groups[group + 1]):
            cheapest = candidate if sums[candidate] < sums[cheapest] else cheapest
        codeword[cheapest] = 1.0


@kernel()
def respond(
    features: Matrix, joint: Matrix, groups: IntVector, previous: IntVector, labels: IntVector,
    sums: OutMatrix, agreement: OutMatrix, codewords: OutMatrix, guesses: OutIntVector,
) -> Vector:  # fmt: skip
    """Lemmas 1 and 3, once the labels have changed from `previous` (-1 for none).

    Updates each cell's `sums`, its `agreement` p(index, y2), its codeword unless it is empty, and the guesses.
    Returns the distortion, up to the constant, and the error probability.
    """
    sizes, top, figures = np.empty(len(sums), np.int64), np.empty(len(guesses)), np.empty(2)
    for level in range(len(sums)):
        sizes[level] = 0
    for y in range(len(labels)):
        sizes[labels[y]] += 1
        for level, sign in ((previous[y], -1.0), (labels[y], 1.0)):
            if level >= 0 and previous[y] != labels[y]:
                add_scaled(sums[level], sign, features[y])
                add_scaled(agreement[level], sign, joint[y])
    for other in range(len(top)):
        top[other] = -1.0
    distortion, hits = 0.0, 0.0
    for level in range(len(sums)):
        if sizes[level] > 0:
            decode(sums[level], groups, codewords[level])
            for feature in range(sums.shape[1]):
                distortion += codewords[level, feature] * sums[level, feature]
            for other in range(len(top)):
                guesses[other] = level if agreement[level, other] > top[other] else guesses[other]
                top[other] = max(agreement[level, other], top[other])
    for other in range(len(top)):
        hits += top[other]
    figures[0], figures[1] = distortion, max(1.0 - hits, 0.0)
    return figures
