"""Most states reach only a stretch of the bins, and the search skips the rest."""

import numpy as np

from ibnumba.kernels.arrays import IntMatrix, OutCube
from ibnumba.kernels.jit import kernel

NEGLIGIBLE, LEAST_MASS = 1e-18, 1e-30  # As a share of the bin's likeliest state, and in all.


@kernel()
def trim(joints: OutCube) -> tuple[IntMatrix, IntMatrix, IntMatrix]:
    """Zero what is negligible in p(w, y) [sensor, w, y]. Returns the `firsts`, `ends` and `likeliest` of `Sensors`."""
    sensors, states, bins = joints.shape
    firsts, ends = np.empty((sensors, states), np.int64), np.empty((sensors, states), np.int64)
    likeliest, highest = np.empty((sensors, bins), np.int64), np.empty(bins)
    for m in range(sensors):
        for w in range(states):
            for y in range(bins):
                if w == 0 or joints[m, w, y] > highest[y]:
                    likeliest[m, y], highest[y] = w, joints[m, w, y]
        for w in range(states):
            first, end = bins, 0
            for y in range(bins):
                if joints[m, w, y] > NEGLIGIBLE * highest[y] + LEAST_MASS:
                    first, end = min(first, y), y + 1
                else:
                    joints[m, w, y] = 0.0
            firsts[m, w], ends[m, w] = min(first, end), end
    return firsts, ends, likeliest
