"""The PCQ alternation on a table p(y1, y2).

A codeword's cost for a bin is linear in the bin's features, and a codeword is held as those coefficients.
"""

from typing import NamedTuple

import numpy as np

from ibnumba.kernels.arrays import Floats, Ints, IntVector, Matrix, OutIntVector, OutMatrix
from ibnumba.kernels.elementary import TINY
from ibnumba.kernels.jit import helper, kernel, prange
from ibnumba.kernels.predictability.bins import SQUARED, Bins
from ibnumba.kernels.rows import keep_least, mix_rows

BLOCK = 128
MAX_DENSE = 16


class Columns(NamedTuple):
    """The table with the bins along the last axis."""

    features: Matrix
    below: Matrix  # P(y1, y2 < j) in row j.


class Response(NamedTuple):
    """The decoder and the estimator, with the sums of the cells' rows that they answer."""

    sums: OutMatrix
    codewords: OutMatrix
    guesses: OutIntVector


@helper
def add_scaled(target: Floats, scale: float, values: Floats) -> None:
    for i in range(len(target)):
        target[i] += scale * values[i]


@helper
def encode_block(columns: Columns, response: Response, weight: float, first: int, costs: Floats, labels: Ints) -> None:
    (features, below), (_, codewords, guesses) = columns, response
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


@kernel(work=lambda columns, response, weight: (len(columns.features) + 4) * columns.below[0].size * len(response.sums))
def encode(columns: Columns, response: Response, weight: float) -> IntVector:
    """Lemma 2: the best index for each bin, the lowest of equals."""
    size = columns.features.shape[1]
    labels = np.empty(size, np.int64)
    for block in prange((size + BLOCK - 1) // BLOCK):
        first = block * BLOCK
        costs = np.empty((len(response.sums), min(BLOCK, size - first)))
        encode_block(columns, response, weight, first, costs, labels[first : first + BLOCK])
    return labels


@helper
def decode(sums: Floats, groups: Ints, measure: int, codeword: Floats) -> None:
    """Lemma 1: the coefficients of the cell's centroid."""
    for feature in range(len(codeword)):
        codeword[feature] = 0.0
    if measure == SQUARED:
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
def respond(bins: Bins, previous: IntVector, labels: IntVector, response: Response) -> tuple[float, float]:
    """Lemmas 1 and 3, once the labels have changed from `previous` (-1 for none). An empty cell keeps its codeword.

    Returns the distortion, up to a constant, and the error probability.
    """
    sums, codewords, guesses = response
    sizes, top = np.empty(len(sums), np.int64), np.empty(len(guesses))
    for level in range(len(sums)):
        sizes[level] = 0
    for y in range(len(labels)):
        sizes[labels[y]] += 1
        for level, sign in ((previous[y], -1.0), (labels[y], 1.0)):
            if level >= 0 and previous[y] != labels[y]:
                add_scaled(sums[level], sign, bins.rows[y])
    for other in range(len(top)):
        top[other] = -1.0
    distortion, hits = 0.0, 0.0
    for level in range(len(sums)):
        if sizes[level] > 0:
            decode(sums[level], bins.groups, bins.measure, codewords[level])
            for feature in range(bins.width):
                distortion += codewords[level, feature] * sums[level, feature]
            agreement = sums[level, bins.width + 1 :]
            for other in range(len(top)):
                guesses[other] = level if agreement[other] > top[other] else guesses[other]
                top[other] = max(agreement[other], top[other])
    for other in range(len(top)):
        hits += top[other]
    return distortion, max(1.0 - hits, 0.0)
