"""The bottleneck as rate-distortion theory, whose reconstructions are all posteriors q(x). Information is in nats.

A quantizer at g = 1 / beta sends z with probability p(z) exp(g fit(q_z, y)) / c(y), where fit(q, y) = E[ln q(X) | y].
The demand for any posterior is sum_y p(y) exp(g fit(q, y)) / c(y). At the optimum it is 1 for those in use and at most
1 for all others. So one whose demand is above 1 is worth adding, and the largest demand bounds what is left to gain.
"""

from typing import NamedTuple, Self

import numpy as np

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.kernels.bottleneck.anderson import FLOOR
from ibnumba.scenarios.bottleneck.observation import Observation
from ibnumba.scenarios.core.information import floored_log

LEAST_EXPONENT = -230.0  # Products of less would be subnormal, and slow.
MAX_EQUAL_DISTANCE = 0.01


class Demand(NamedTuple):
    seen: Observation
    g: float
    log_totals: Floats  # ln c(y)

    @classmethod
    def under(cls, seen: Observation, cells: Floats, g: float) -> Self:
        """That which the cells p(z, x) leave."""
        shares = np.maximum(cells.sum(axis=1, keepdims=True), FLOOR)
        return cls(seen, g, softmax((np.log(shares) + g * fits(seen, cells / shares)).T)[1])

    def climbed(self, posteriors: Floats, steps: int) -> tuple[Floats, Floats]:
        """Posteriors [z, x] moved uphill in their demand, and the logarithms of that before the last step."""
        offsets = floored_log(self.seen.mass) - self.log_totals
        for _ in range(steps):
            weights, log_demands = softmax(self.g * fits(self.seen, posteriors) + offsets)
            posteriors = weights @ self.seen.posterior.T
        return posteriors, log_demands

    def peaks(self, seeds: Floats, steps: int, least: float, apart: float) -> Floats:
        """Distinct posteriors with a log demand above `least`, the highest first, climbed to from the `seeds`."""
        posteriors, log_demands = self.climbed(seeds, steps)
        posteriors = posteriors[np.argsort(-log_demands)[: np.count_nonzero(log_demands > least)]]
        return posteriors[np.unique(equal_groups(posteriors, apart))] if len(posteriors) else posteriors


def fits(seen: Observation, posteriors: Floats) -> Floats:
    """As [z, y], for posteriors [z, x]."""
    return np.ascontiguousarray(np.log(np.maximum(posteriors, FLOOR)) @ seen.posterior)


def own_fits(seen: Observation) -> Floats:
    """-H(X|y): the fit of each bin's own posterior."""
    terms = seen.posterior.copy()
    values = terms if isinstance(terms, np.ndarray) else terms.data
    values *= floored_log(values)
    return np.asarray(terms.sum(axis=0))


def equal_groups(cells: Floats, allowed: float) -> Ints:
    """For each cell p(z, x), the first like one that it joins at a loss of under `allowed`, by Hellinger's distance."""
    shares = np.maximum(cells.sum(axis=1), FLOOR)
    roots = np.sqrt(cells / shares[:, None])
    distances = 1 - roots @ roots.T
    np.fill_diagonal(distances, 0.0)
    limits = np.minimum(allowed / 4 * np.add.outer(1 / shares, 1 / shares), MAX_EQUAL_DISTANCE)
    return np.asarray((distances <= limits).argmax(axis=0))


def softmax(exponents: Floats) -> tuple[Floats, Floats]:
    """Each row's exponentials as shares of their sum, and the logarithm of that sum."""
    tops = exponents.max(axis=1, keepdims=True)
    weights = np.exp(np.maximum(exponents - tops, LEAST_EXPONENT))
    totals = weights.sum(axis=1, keepdims=True)
    return weights / totals, (tops + np.log(totals)).ravel()
