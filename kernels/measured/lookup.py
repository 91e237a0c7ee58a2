"""Table look-ups for a batch of shape (rows, sensors). A negative entry means a missing reading.

The sensors' tables lie end to end in one vector, and that of sensor m spans starts[m] to starts[m + 1].
"""

import numpy as np

from ibnumba.kernels.arrays import Floats, IntMatrix, IntVector, Matrix, OutIntMatrix, Vector
from ibnumba.kernels.jit import inline, kernel, prange

MISSING = -1
BLOCK = 256  # Rows that stay in the cache while each sensor takes its turn.


@inline
def count_at_most(rising: Floats, first: int, size: int, value: float) -> int:
    """How many of rising[first : first + size] are at most `value`. No branch depends on the data."""
    if size == 0:
        return 0
    base = first
    while size > 1:
        half = size >> 1
        base += half * (rising[np.uint64(base + half)] <= value)
        size -= half
    return base - first + int(rising[np.uint64(base)] <= value)


@kernel(work=lambda readings, edges, starts, bins: 4 * readings.size)
def locate(readings: Matrix, edges: Vector, starts: IntVector, bins: OutIntMatrix) -> None:
    """Fill in each reading's bin. One that equals an edge falls above it."""
    rows, sensors = readings.shape
    for block in prange((rows + BLOCK - 1) // BLOCK):
        for m in range(sensors):
            first, size = starts[m], starts[m + 1] - starts[m]
            for row in range(block * BLOCK, min(block * BLOCK + BLOCK, rows)):
                value = readings[row, m]
                found = count_at_most(edges, first, size, value)
                bins[row, m] = found if value == value else MISSING


@kernel(work=lambda entries, tables, starts, widths, draws: 2 * entries.size + 4 * draws.size)
def send(entries: OutIntMatrix, tables: Vector, starts: IntVector, widths: IntVector, draws: Matrix) -> None:
    """Replace each entry by its outcome.

    A table of width 0 lists the outcomes. Any other holds a cumulative distribution for each entry, which the uniform
    number in `draws` picks from.
    """
    rows, sensors = entries.shape
    for block in prange((rows + BLOCK - 1) // BLOCK):
        for m in range(sensors):
            first, width = starts[m], widths[m]
            for row in range(block * BLOCK, min(block * BLOCK + BLOCK, rows)):
                entry = entries[row, m]
                if entry >= 0 and width == 0:
                    entries[row, m] = int(tables[first + entry])
                elif entry >= 0:
                    entries[row, m] = count_at_most(tables, first + entry * width, width - 1, draws[row, m])


@kernel()
def tally(bins: IntMatrix, states: IntVector, starts: IntVector, counts: OutIntMatrix) -> None:
    """Add each reading to counts[its row's state, starts[sensor] + its bin]."""
    for row in range(len(bins)):
        for m in range(bins.shape[1]):
            if bins[row, m] >= 0:
                counts[states[row], starts[m] + bins[row, m]] += 1
