"""The entropy H(Z_T) of the outputs of a subset T of sensors, and its derivatives.

T is cut in two halves, whose small tables of outcomes combine into all of p(z_T) a row at a time.
"""

import numpy as np

from ibnumba.kernels.arrays import Cube, Floats, Ints, IntVector, Vector
from ibnumba.kernels.elementary import TINY
from ibnumba.kernels.jit import helper, kernel
from ibnumba.kernels.rows import expected_log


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
def carry_back(outputs: Floats, levels: Ints, mask: int, table: Floats, slopes: Floats, gradient: Floats) -> None:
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


@helper
def subset_entropy(prior: Floats, outputs: Floats, levels: Ints, mask: int, gradient: Floats, room: Floats) -> float:
    """H(Z_T) in nats for the bit mask T. `outputs` is p(z|x) as [sensor, x, z], padded to the most `levels`.

    Unless `gradient` is empty, the derivatives in the members' outputs go there, up to terms that are free of z.
    `room` has 6 rows of `room_for` entries.
    """
    states, (inner_mask, columns, rows) = len(prior), halve(levels, mask)
    inner, inner_slopes = (
        room[0, : states * columns].reshape(states, -1),
        room[1, : states * columns].reshape(states, -1),
    )
    outer, outer_slopes = room[2, : states * rows].reshape(states, -1), room[3, : states * rows].reshape(states, -1)
    shares, sums, logs, entropy = room[4, :states], room[4, states : 2 * states], room[5, :columns], 0.0
    fill_products(outputs, levels, inner_mask, inner)
    fill_products(outputs, levels, mask ^ inner_mask, outer)
    for i in range(states * columns):
        room[1, i] = 0.0
    for i in range(rows):
        for x in range(states):
            shares[x] = prior[x] * outer[x, i]
        expected_log(shares, inner, logs, sums)
        for x in range(states):
            entropy -= shares[x] * sums[x]
            outer_slopes[x, i], share, slopes = -prior[x] * sums[x], shares[x], inner_slopes[x]
            for j in range(columns if len(gradient) else 0):
                slopes[j] -= share * logs[j]
    if len(gradient):
        carry_back(outputs, levels, inner_mask, inner, inner_slopes, gradient)
        carry_back(outputs, levels, mask ^ inner_mask, outer, outer_slopes, gradient)
    return entropy


@helper
def room_for(states: int, levels: Ints, masks: Ints) -> int:
    widest = 2
    for mask in masks:
        _, columns, rows = halve(levels, mask)
        widest = max(widest, columns, rows)
    return states * widest


@kernel()
def subset_entropies(prior: Vector, outputs: Cube, levels: IntVector, masks: IntVector) -> Vector:
    """`subset_entropy` for each of the masks."""
    entropies, room = np.empty(len(masks)), np.empty((6, room_for(len(prior), levels, masks)))
    for i in range(len(masks)):
        entropies[i] = subset_entropy(prior, outputs, levels, masks[i], room[:0], room)
    return entropies
