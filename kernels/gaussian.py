"""Gaussian probabilities of intervals, to full relative accuracy in both tails."""

import math

import numpy as np

from ibnumba.kernels.arrays import Floats, Matrix, Vector
from ibnumba.kernels.jit import helper, kernel, prange


@helper
def upper_tail(z: float) -> float:
    """Q(z) = P(N(0, 1) > z)."""
    return 0.5 * math.erfc(z * math.sqrt(0.5))


@helper
def fill_bin_masses(mean: float, sigma: float, edges: Floats, masses: Floats) -> None:
    # Differences are taken within the nearer tail, where they do not cancel.
    low, low_tail = -np.inf, 0.0
    for y in range(len(masses)):
        high = (edges[y] - mean) / sigma if y < len(edges) else np.inf
        high_tail = upper_tail(abs(high))
        masses[y] = 1.0 - low_tail - high_tail if low < 0.0 < high else abs(high_tail - low_tail)
        low, low_tail = high, high_tail


@kernel(work=lambda means, sigma, edges: 60 * means.size * edges.size)
def bin_masses(means: Vector, sigma: float, edges: Vector) -> Matrix:
    """P(bin | mean) for the bins between, below and above `edges`; shape (means, edges + 1)."""
    masses = np.empty((len(means), len(edges) + 1))
    for x in prange(len(means)):
        fill_bin_masses(means[x], sigma, edges, masses[x])
    return masses
