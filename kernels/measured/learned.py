"""A learnt receiver at work: a sum of one table row for each sensor, and perhaps a layer of rectifiers after it."""

import numpy as np

from ibnumba.kernels.arrays import IntMatrix, IntVector, Matrix, OutMatrix, Vector
from ibnumba.kernels.jit import kernel, prange

BLOCK = 64


@kernel(
    work=lambda symbols, biases, table, starts, outputs, scores: (
        len(scores) * (symbols.shape[1] * len(biases) + outputs.size)
    )
)
def score_states(
    symbols: IntMatrix, biases: Vector, table: Matrix, starts: IntVector, outputs: Matrix, scores: OutMatrix
) -> int:
    """Fill in `scores` [row, state]. Returns the number of symbols outside their tables.

    Symbol z of sensor m, from -1 on, has the row starts[m] + m + 1 + z of `table`. Its columns, like `biases`, are the
    states and then the units, which `outputs` [state, unit] weighs.
    """
    (rows, sensors), (states, units), strays = symbols.shape, outputs.shape, 0
    for block in prange((rows + BLOCK - 1) // BLOCK):
        sums = np.empty(len(biases))
        for row in range(block * BLOCK, min(block * BLOCK + BLOCK, rows)):
            for column in range(len(sums)):
                sums[column] = biases[column]
            for m in range(sensors):
                if -1 <= symbols[row, m] < starts[m + 1] - starts[m]:
                    place = np.uint64(starts[m] + m + 1 + symbols[row, m])
                    for column in range(len(sums)):
                        sums[column] += table[place, column]
                else:
                    strays += 1
            inputs = sums[states:]
            for x in range(states):
                score = sums[x]
                for unit in range(units):
                    score += outputs[x, unit] * max(inputs[unit], 0.0)
                scores[row, x] = score
    return strays
