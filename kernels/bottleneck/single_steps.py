"""The ascent's step in pieces, for drivers that leave its matrix products to BLAS or to scipy.sparse."""

import numpy as np

from ibnumba.kernels.arrays import Matrix, OutCube, OutMatrix, Vector
from ibnumba.kernels.bottleneck.anderson import DEPTH, IMAGE
from ibnumba.kernels.bottleneck.ascent import Statuses, judge, move_on
from ibnumba.kernels.bottleneck.step import meet_rate, subtract_top
from ibnumba.kernels.jit import kernel


@kernel()
def respond(
    mass: Vector, log_shares: Vector, scores: OutMatrix, g: float, capacity: float, allowed: float
) -> tuple[Matrix, float, float, float]:
    """p(z|y) ~ shares[z] exp(g scores[z, y]) as [z, y], then g, the rate and the mean score, as in `meet_rate`.

    Each column of `scores` is left less its maximum.
    """
    levels, bins = scores.shape
    u, mapping, top, moments = np.empty((levels, bins)), np.empty((levels, bins)), np.empty(bins), np.empty((3, bins))
    for z in range(levels):
        for y in range(bins):
            u[z, y] = log_shares[z]
    subtract_top(scores, top)
    g, rate, mean = meet_rate(mass, u, scores, top, g, capacity, allowed, mapping, moments)
    return mapping, g, rate, mean


@kernel()
def conclude(
    statuses: Statuses, g: float, rate: float, relevance: float, tol: float, prior: Vector, image: Matrix,
    memory: OutCube,
) -> bool:  # fmt: skip
    """Whether to accept the one runner's trial, whose mapping gave p(z|x) = `image`, as [z, x]. Writes its next."""
    is_accepted = judge(statuses[0], g, rate, relevance, tol)
    for z in range(len(image) if is_accepted else 0):
        for x in range(len(prior)):
            memory[IMAGE, z, x] = image[z, x]
    move_on(statuses[0], is_accepted, memory, memory.reshape(len(memory), -1), prior, np.empty((DEPTH, DEPTH + 1)))
    return is_accepted
