"""The search for the best thresholds of the Gaussian example, in standard units.

Newton's method finds the nearest minimum. The minima differ in how many cells the second agent ever guesses, and in how
the other levels are shared among the gaps between those. Lattices of several spacings settle the first, and moving
single thresholds from gap to gap settles the second.
"""

import statistics
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ibnumba.kernels.arrays import Floats
from ibnumba.kernels.predictability.lattice import lattice
from ibnumba.kernels.predictability.newton import refine
from ibnumba.kernels.predictability.normal import FAR

SPACINGS = 0.9 * 1.12 ** np.arange(10)  # Times the spacing that is best when the noise is small.
SCREENING_STEPS = 3
FINALISTS = 4


class Descent(NamedTuple):
    edges: Floats
    history: Floats
    converged: bool

    @property
    def value(self) -> float:
        return float(self.history[-1])


def edges_around(thresholds: Floats) -> Floats:
    return np.concatenate(([-FAR], thresholds, [FAR]))


@dataclass(frozen=True)
class ThresholdSearch:
    rho: float
    sigma: float
    rule: Floats
    weight: float
    levels: int
    tol: float
    max_iterations: int

    def descend(self, edges: Floats, rival: float = np.inf, steps: int | None = None) -> Descent:
        steps = self.max_iterations if steps is None else min(steps, self.max_iterations)
        return Descent(*refine(edges, self.rho, self.sigma, self.weight, self.rule, self.tol, steps, rival)[:3])

    def best(self, hints: list[Floats]) -> Descent:
        best = self.descend(_companded(self.levels))
        if self.weight == 0 or self.levels == 1:  # A log-concave density has one minimum.
            return best
        screened = sorted((self.descend(start, steps=SCREENING_STEPS) for start in self._lattices()), key=_value)
        for start in [edges_around(np.empty(0)), *hints, *(found.edges for found in screened[:FINALISTS])]:
            best = min(best, self.descend(start, best.value), key=_value)
        return best

    def _lattices(self) -> Iterator[Floats]:
        natural = max((4.8 * self.weight * self.sigma) ** (1 / 3), 3.5 / self.levels)
        for spacing in min(natural, 4.0) * SPACINGS:
            for offset in (0.01, 0.49):  # Off centre, since symmetry would hold a descent on a saddle.
                yield lattice(spacing, offset, self.levels, self.rho, self.sigma, self.weight)


def _value(descent: Descent) -> float:
    return descent.value


def _companded(levels: int) -> Floats:
    """Cells with density proportional to the cube root of the reading's, which is best for many levels."""
    quantile = statistics.NormalDist(0.001, 3**0.5).inv_cdf
    return edges_around(np.array([quantile((j + 0.25) / (levels + 0.5)) for j in range(1, levels)]))
