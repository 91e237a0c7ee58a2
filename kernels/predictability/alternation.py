"""The PCQ alternation on a table p(y1, y2), which `bins` describes."""

from typing import NamedTuple

import numpy as np

from ibnumba.kernels.arrays import Floats, Ints, IntVector, Matrix, OutIntVector, OutMatrix
from ibnumba.kernels.jit import helper, kernel, prange
from ibnumba.kernels.predictability.bins import Bins, add_scaled, decode, distortion_of, fill_costs
from ibnumba.kernels.rows import keep_least

BLOCK = 128


class Columns(NamedTuple):
    """The table with the bins along the last axis, each scaled to unit mass."""

    features: Matrix
    below: Matrix  # P(y2 < j | y1) in row j.
    measure: int


class Response(NamedTuple):
    """The decoder and the estimator, with the sums of the cells' rows that they answer."""

    sums: OutMatrix
    codewords: OutMatrix
    guesses: OutIntVector


@helper
def encode_block(columns: Columns, response: Response, weight: float, first: int, costs: Floats, labels: Ints) -> None:
    (features, below, measure), (_, codewords, guesses) = columns, response
    for level in range(len(codewords)):
        fill_costs(codewords[level], measure, features, first, costs[level])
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
    (features, below, measure), (sums, codewords, guesses), size = columns, response, columns.features.shape[1]
    labels = np.empty(size, np.int64)
    for block in prange((size + BLOCK - 1) // BLOCK):
        first = block * BLOCK
        costs = np.empty((len(sums), min(BLOCK, size - first)))
        own = Columns(features, below, measure), Response(sums, codewords, guesses)  # prange captures no named tuple.
        encode_block(*own, weight, first, costs, labels[first : first + BLOCK])
    return labels


@kernel()
def respond(bins: Bins, previous: IntVector, labels: IntVector, response: Response) -> tuple[float, float]:
    """Lemmas 1 and 3, once the labels have changed from `previous` (-1 for none). An empty cell keeps its codeword.

    Returns the distortion and the error probability.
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
    hits = 0.0
    for level in range(len(sums)):
        for column in range(0 if sizes[level] else sums.shape[1]):  # What is left there is rounding.
            sums[level, column] = 0.0
        if sizes[level] > 0:
            decode(sums[level], bins.groups, bins.measure, codewords[level])
            agreement = sums[level, bins.width + 1 :]
            for other in range(len(top)):
                guesses[other] = level if agreement[other] > top[other] else guesses[other]
                top[other] = max(agreement[other], top[other])
    for other in range(len(top)):
        hits += top[other]
    return distortion_of(bins, labels, sums), max(1.0 - hits, 0.0)
