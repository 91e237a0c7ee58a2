"""The receiver's rule p(x | z_1..z_M) ~ p(x) prod_m p(z_m | x), in which a missing sensor has no factor.

The sensors' tables [symbol, state] are stacked, and that of sensor m spans the rows starts[m] to starts[m + 1].
"""

import numpy as np

from ibnumba.kernels.arrays import Floats, IntMatrix, IntVector, Matrix, OutVector, Vector
from ibnumba.kernels.elementary import exp, log
from ibnumba.kernels.jit import inline, kernel, prange

BLOCK = 64


@inline
def lower_to_zero(scores: Floats) -> None:
    highest = scores[0]
    for x in range(1, len(scores)):
        highest = max(highest, scores[x])
    for x in range(len(scores)):
        scores[x] -= highest


@inline
def normalise(weights: Floats) -> float:
    total = 0.0
    for x in range(len(weights)):
        total += weights[x]
    for x in range(len(weights)):
        weights[x] *= 1 / total
    return total


@kernel(work=lambda symbols, log_prior, logs, starts, posteriors: (symbols.shape[1] + 10) * posteriors.size)
def fuse(symbols: IntMatrix, log_prior: Vector, logs: Matrix, starts: IntVector, posteriors: OutVector) -> int:
    """Fill `posteriors`, the flat form of [row, state]. Returns the number of symbols outside their tables."""
    (rows, sensors), states, strays = symbols.shape, len(log_prior), 0
    for block in prange((rows + BLOCK - 1) // BLOCK):
        first, end = block * BLOCK, min(block * BLOCK + BLOCK, rows)
        for row in range(first, end):
            scores = posteriors[row * states : (row + 1) * states]
            for x in range(states):
                scores[x] = log_prior[x]
            for m in range(sensors):
                symbol = symbols[row, m]
                if 0 <= symbol < starts[m + 1] - starts[m]:
                    for x in range(states):
                        scores[x] += logs[np.uint64(starts[m] + symbol), x]
                elif symbol != -1:
                    strays += 1
            lower_to_zero(scores)
        stretch = posteriors[first * states : end * states]  # One long loop vectorises, however few the states.
        for i in range(len(stretch)):
            stretch[i] = exp(stretch[i])
        for row in range(first, end):
            normalise(posteriors[row * states : (row + 1) * states])
    return strays


@kernel()
def log_loss(
    places: IntMatrix, truths: IntVector, log_prior: Vector, logs: Matrix, slopes: Matrix, gradient: OutVector
) -> float:
    """The summed log loss in nats; its derivative by one parameter of each sensor is added to `gradient`.

    `places` [row, sensor] points into `logs` and their derivatives `slopes`, both [place, state].
    """
    loss, scores = 0.0, np.empty(len(log_prior))
    for row in range(len(places)):
        for x in range(len(scores)):
            scores[x] = log_prior[x]
        for place in places[row]:
            for x in range(len(scores)):
                scores[x] += logs[place, x]
        lower_to_zero(scores)
        loss -= scores[truths[row]]
        for x in range(len(scores)):
            scores[x] = exp(scores[x])
        loss += log(normalise(scores))
        scores[truths[row]] -= 1
        for m in range(len(gradient)):
            change = 0.0
            for x in range(len(scores)):
                change += scores[x] * slopes[places[row, m], x]
            gradient[m] += change
    return loss
