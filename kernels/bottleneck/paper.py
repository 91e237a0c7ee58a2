"""Lines 3 to 16 of Algorithm 1 in the CEO paper, through the four-index pmf p(s, z, y, x)."""

import numpy as np

from ibnumba.kernels.arrays import Cube, Floats, Matrix
from ibnumba.kernels.elementary import log
from ibnumba.kernels.jit import helper, kernel, prange

BLOCKS = 16  # Fixed, so that the order of summation does not depend on the threads.


@helper
def fill_slice(joint: Floats, side: Floats, s: int, mapping: Floats, four: Floats, by_y: Floats, by_z: Floats) -> None:
    """For one s: p(s, z, y, x) as [x, z, y], and its sums p(s, y, x) as [x, y] and p(s, z, x) as [x, z]."""
    states, levels, bins = four.shape
    for x in range(states):
        for y in range(bins):
            by_y[x, y] = 0.0
        for z in range(levels):
            total = 0.0
            for y in range(bins):
                four[x, z, y] = side[x, s] * mapping[z, y] * joint[x, y]
                by_y[x, y] += four[x, z, y]
                total += four[x, z, y]
            by_z[x, z] = total


@helper
def add_distances(by_y: Floats, by_z: Floats, beta: float, mass: Floats, own: Floats, distances: Floats) -> None:
    """Add p(s, y) (KL[p(x|s,y) || p(x|s,z)] / beta - ln p(z|s)) for one s."""
    states, bins = by_y.shape
    side_mass = 0.0
    for y in range(bins):
        mass[y] = 0.0
    for x in range(states):
        for y in range(bins):
            mass[y] += by_y[x, y]
    for y in range(bins):
        side_mass += mass[y]
        own[y] = -mass[y] * log(mass[y])
    for x in range(states):
        for y in range(bins):
            own[y] += by_y[x, y] * log(by_y[x, y])
    for z in range(len(distances)):
        level_mass = 0.0
        for x in range(states):
            level_mass += by_z[x, z]
        log_level = log(level_mass / side_mass)
        for y in range(bins):
            distances[z, y] += own[y] / beta - mass[y] * log_level
        for x in range(states):
            log_posterior = log(by_z[x, z] / level_mass) / beta
            for y in range(bins):
                distances[z, y] -= by_y[x, y] * log_posterior


@kernel(work=lambda joint, side, mapping, beta: 4 * side.size * mapping.size)
def weighted_distances(joint: Matrix, side: Matrix, mapping: Matrix, beta: float) -> Cube:
    """p(y) d(y, z) of eq. (19) as [block, z, y], to be summed over blocks. `mapping` is p(z|y) as [z, y]."""
    (states, size), (levels, bins) = side.shape, mapping.shape
    blocks = min(BLOCKS, size)
    distances = np.empty((blocks, levels, bins))
    for block in prange(blocks):
        four, by_y, by_z = np.empty((states, levels, bins)), np.empty((states, bins)), np.empty((states, levels))
        mass, own = np.empty(bins), np.empty(bins)
        for z in range(levels):
            for y in range(bins):
                distances[block, z, y] = 0.0
        for s in range(np.int64(block) * size // blocks, (np.int64(block) + 1) * size // blocks):
            fill_slice(joint, side, s, mapping, four, by_y, by_z)
            add_distances(by_y, by_z, beta, mass, own, distances[block])
    return distances
