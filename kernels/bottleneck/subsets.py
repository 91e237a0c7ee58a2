"""The entropy H(Z_T) of the outputs of a subset T of sensors, and its derivatives.

T is cut in two halves, whose small tables of outcomes combine into all of p(z_T) a row at a time.
"""

import numpy as np

from ibnumba.kernels.arrays import Cube, Floats, Ints, IntVector, OutCube, Vector
from ibnumba.kernels.bottleneck.side import expected_log
from ibnumba.kernels.elementary import TINY
from ibnumba.kernels.jit import helper, kernel


@helper
def fill_products(outputs: Floats, levels: Ints, mask: int, table: Floats) -> None:
    """table[x, i] = p(outcome i of the sensors in `mask` | x), with the first sensor running fastest."""
    for x in range(len(table)):
        table[x, 0], size = 1.0, 1
        for m in range(len(levels)):
            if mask >> m & 1:
                for z in range(levels[m] - 1, -1, -1):
                    for i in range(size):
                        table[x, z * size + i] = table[x, i] * outputs[m, x, z]
                size *= levels[m]


@helper
def spread_back(outputs: Floats, levels: Ints, mask: int, table: Floats, slopes: Floats, gradient: Floats) -> None:
    """Carry derivatives in a table of products back to its factors. `gradient` is [sensor, x * levels + z]."""
    size, widest = 1, outputs.shape[2]
    for m in range(len(levels)):
        if mask >> m & 1:
            for x in range(len(table)):
                for z in range(levels[m]):
                    total = 0.0
                    for first in range(z * size, table.shape[1], size * levels[m]):
                        for i in range(first, first + size):
                            total += slopes[x, i] * table[x, i]
                    gradient[m, x * widest + z] = total / max(outputs[m, x, z], TINY)
            size *= levels[m]


@helper
def halve(levels: Ints, mask: int) -> tuple[int, int, int]:
    """The mask of the inner half, and the numbers of its outcomes and of the rest's."""
    outcomes = 1
    for m in range(len(levels)):
        outcomes *= levels[m] if mask >> m & 1 else 1
    inner_mask, inner = 0, 1
    for m in range(len(levels)):
        if mask >> m & 1 and inner * inner < 4 * outcomes:
            inner_mask, inner = inner_mask | 1 << m, inner * levels[m]
    return inner_mask, inner, outcomes // inner


@kernel()
def subset_entropies(prior: Vector, outputs: Cube, levels: IntVector, masks: IntVector, gradients: OutCube) -> Vector:
    """H(Z_T) in nats for each bit mask T. `outputs` is p(z|x) as [sensor, x, z], padded to the most `levels`.

    Unless `gradients` is empty, the derivatives in the members' outputs go there, up to terms that are free of z.
    """
    states, entropies = len(prior), np.empty(len(masks))
    for subset in range(len(masks)):
        inner_mask, columns, rows = halve(levels, masks[subset])
        outer_mask = masks[subset] ^ inner_mask
        inner, inner_slopes = np.empty((states, columns)), np.empty((states, columns))
        outer, outer_slopes = np.empty((states, rows)), np.empty((states, rows))
        shares, sums, logs, entropy = np.empty(states), np.empty(states), np.empty(columns), 0.0
        fill_products(outputs, levels, inner_mask, inner)
        fill_products(outputs, levels, outer_mask, outer)
        for x in range(states):
            for j in range(columns):
                inner_slopes[x, j] = 0.0
        for i in range(rows):
            for x in range(states):
                shares[x] = prior[x] * outer[x, i]
            expected_log(shares, inner, logs, sums)
            for x in range(states):
                entropy -= shares[x] * sums[x]
                outer_slopes[x, i] = -prior[x] * sums[x]
                for j in range(columns if len(gradients) else 0):
                    inner_slopes[x, j] -= shares[x] * logs[j]
        entropies[subset] = entropy
        if len(gradients):
            spread_back(outputs, levels, inner_mask, inner, inner_slopes, gradients[subset])
            spread_back(outputs, levels, outer_mask, outer, outer_slopes, gradients[subset])
    return entropies
