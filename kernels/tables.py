"""Sums over probability tables."""

import numpy as np

from ibnumba.kernels.arrays import IntVector, Matrix, Vector
from ibnumba.kernels.elementary import LN2, xlogx
from ibnumba.kernels.jit import kernel


@kernel()
def row_entropies(table: Matrix) -> Vector:
    """-sum p log2 p along each row."""
    entropies = np.empty(len(table))
    for row in range(len(table)):
        total = 0.0
        for column in range(table.shape[1]):
            total -= xlogx(table[row, column])
        entropies[row] = total / LN2
    return entropies


@kernel()
def pool_columns(table: Matrix, labels: IntVector, cells: int) -> Matrix:
    """The sums of the columns that share a label; shape (rows, cells)."""
    sums = np.empty((len(table), cells))
    for row in range(len(table)):
        for cell in range(cells):
            sums[row, cell] = 0.0
        for column in range(len(labels)):
            sums[row, labels[column]] += table[row, column]
    return sums


@kernel()
def channel_entropies(prior: Vector, channel: Matrix) -> tuple[float, float]:
    """H(Y) and H(Y|X) in bits, from p(x) and p(y|x)."""
    marginal, whole, conditional = np.empty(channel.shape[1]), 0.0, 0.0
    for y in range(len(marginal)):
        marginal[y] = 0.0
    for x in range(len(prior)):
        for y in range(len(marginal)):
            marginal[y] += prior[x] * channel[x, y]
            conditional -= prior[x] * xlogx(channel[x, y])
    for y in range(len(marginal)):
        whole -= xlogx(marginal[y])
    return whole / LN2, conditional / LN2
