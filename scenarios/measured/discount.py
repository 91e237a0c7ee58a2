"""Allowing for sensors that are not independent given the state.

A receiver that multiplies their likelihoods counts shared evidence twice, and grows far too sure. So each channel
becomes w p(y|x) + (1 - w) p(y): with probability 1 - w, the reading tells nothing new. This leaves p(y) and every
H(Z) as they are, and it commutes with quantizing. The weights w minimise the receiver's leave-one-out log loss with
pilot quantizers, since what sensors share depends on how coarsely they report.
"""

from collections.abc import Sequence

import numpy as np

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.kernels.elementary import TINY
from ibnumba.kernels.measured.fusion import discounted_loss
from ibnumba.scenarios.measured.smoothing import Estimate
from ibnumba.scenarios.models.bins import starts_of
from ibnumba.scenarios.models.quantizer import Quantizer

LEAST_WEIGHT = 0.05
PULL = 0.5  # Nats for each (1 - w)^2, so that equal sensors share equally and idle ones stay whole.
FIT_ENTRIES = 2**22  # Rows * sensors * states that the weights are fitted on,
MIN_FIT_ROWS = 2000  # unless that leaves fewer rows than this.
MAX_STEPS = 60


def discounted(prior: Floats, pmf: Floats, weight: float) -> Floats:
    return weight * pmf + (1 - weight) * (prior @ pmf)


class Pilot:
    """The receiver's log loss on the training rows, as a function of the weights.

    Args:
        bins: each reading's bin, shape (rows, sensors); negative if missing.
        truths: each row's state.
    """

    def __init__(
        self, prior: Floats, estimates: Sequence[Estimate], quantizers: Sequence[Quantizer], bins: Ints, truths: Ints
    ) -> None:
        rows = max(FIT_ENTRIES // (bins.shape[1] * len(prior)), MIN_FIT_ROWS)
        if len(bins) > rows:
            chosen = np.random.default_rng(0).choice(len(bins), rows, replace=False)
            bins, truths = bins[chosen], truths[chosen]
        sizes = [quantizer.levels for quantizer in quantizers]
        starts, self._log_prior, self._truths = starts_of(sizes), np.log(prior), truths
        # The excess of p(z|x) / p(z) over 1. A last row of zeros serves the missing readings.
        self._excess, self._own_excess = np.zeros((starts[-1] + 1, len(prior))), np.zeros(bins.shape)
        self._places, self._owners = np.full(bins.shape, starts[-1]), np.repeat([*range(len(sizes)), 0], [*sizes, 1])
        for m, ((pmf, left_out), quantizer) in enumerate(zip(estimates, quantizers, strict=True)):
            table, present = quantizer.push(pmf), bins[:, m] >= 0
            marginal, x, y = np.maximum(prior @ table, TINY), truths[present], bins[present, m]
            z = quantizer.labels[y]
            self._excess[starts[m] : starts[m + 1]] = (table / marginal).T - 1
            self._own_excess[present, m] = (table[x, z] - pmf[x, y] + left_out[x, y]) / marginal[z] - 1
            self._places[present, m] = starts[m] + z

    def loss(self, weights: Floats) -> tuple[float, Floats]:
        """The penalised loss in nats and its gradient."""
        tables = (*_terms(self._excess, weights[self._owners, None]), *_terms(self._own_excess, weights))
        gradient = 2 * PULL * (weights - 1)
        loss = discounted_loss(self._places, self._truths, self._log_prior, *tables, gradient)
        return loss + PULL * float(np.sum((weights - 1) ** 2)), gradient

    def best_weights(self) -> Floats:
        from scipy.optimize import minimize

        start = np.full(len(self._places.T), 0.9)
        bounds = [(LEAST_WEIGHT, 1.0)] * len(start)
        found = minimize(self.loss, start, jac=True, bounds=bounds, tol=1e-6, options={"maxiter": MAX_STEPS})
        return found.x


def _terms(excess: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The discounted ratios' logarithms, and their derivatives by the weights."""
    ratios = np.maximum(1 + weights * excess, 1e-12)
    return np.log(ratios), excess / ratios
