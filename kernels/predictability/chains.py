"""The best split of ordered bins into intervals, when each interval pays for one candidate codeword.

Carrying the current candidate as the state, as Viterbi's algorithm does, takes O(levels bins candidates).
"""

import numpy as np

from ibnumba.kernels.arrays import IntMatrix, Matrix, Vector
from ibnumba.kernels.jit import kernel


@kernel()
def cheapest_intervals(costs: Matrix, charges: Vector, levels: int) -> tuple[Vector, IntMatrix]:
    """As `partition.best_intervals`, for `costs` of shape (bins, candidates)."""
    size, candidates = costs.shape
    best, starts = np.empty((2, size + 1)), np.empty((levels + 1, size + 1), np.int64)
    running, opened, least = np.empty(candidates), np.empty(candidates, np.int64), np.empty(levels + 1)
    for end in range(size + 1):
        best[0, end] = np.inf if end else 0.0
    least[0] = np.inf
    for cells in range(1, levels + 1):
        before, after = best[(cells - 1) % 2], best[cells % 2]
        after[0] = np.inf
        for candidate in range(candidates):
            running[candidate], opened[candidate] = np.inf, 0
        for y in range(size):
            fresh, winner, lowest = before[y] + charges[y], 0, np.inf
            for candidate in range(candidates):
                so_far = running[candidate]
                opened[candidate] = y if fresh < so_far else opened[candidate]
                running[candidate] = (fresh if fresh < so_far else so_far) + costs[y, candidate]
            for candidate in range(candidates):
                if running[candidate] < lowest:
                    winner, lowest = candidate, running[candidate]
            after[y + 1], starts[cells, y + 1] = lowest, opened[winner]
        least[cells] = after[size]
    return least, starts
