"""The Lloyd step under the Kullback-Leibler divergence: all items move at once, and no logarithm is taken."""

import numpy as np

from ibnumba.kernels.arrays import Cube, Matrix, OutIntVector
from ibnumba.kernels.jit import kernel, prange
from ibnumba.kernels.rows import keep_least, mix_rows

TILE_ENTRIES = 3072  # Of the items scored together, so that they stay in the first-level cache.
BLOCKS = 16


@kernel(work=lambda items, costs, labels: items.size * (len(costs) + 8) / 4)
def assign_nearest(items: Matrix, costs: Matrix, labels: OutIntVector) -> Cube:
    """Label each item by the row of `costs` with the least product with it. Returns sums [block, feature, cell]."""
    (features, size), levels = items.shape, len(costs)
    width = max(TILE_ENTRIES // features // 16 * 16, 64)
    tiles = (size + width - 1) // width
    blocks = min(BLOCKS, tiles)
    sums = np.empty((blocks, features, levels))
    for block in prange(blocks):
        products, best, own_sums = np.empty(width), np.empty(width), np.empty((features, levels))
        for feature in range(features):
            for cell in range(levels):
                own_sums[feature, cell] = 0.0
        for tile in range(np.int64(block) * tiles // blocks, (np.int64(block) + 1) * tiles // blocks):
            first = tile * width
            chosen = labels[first : first + width]
            for i in range(len(chosen)):
                best[i], chosen[i] = np.inf, 0
            for cell in range(levels):
                mix_rows(costs[cell], items, first, products[: len(chosen)])
                keep_least(products, cell, best, chosen)
            for i in range(len(chosen)):
                for feature in range(features):
                    own_sums[feature, chosen[i]] += items[feature, first + i]
        for feature in range(features):
            for cell in range(levels):
                sums[block, feature, cell] = own_sums[feature, cell]
    return sums
