"""Allowing for sensors that are not independent given the state.

A receiver that multiplies their likelihoods counts shared evidence twice, and grows far too sure. So each channel
becomes w p(y|x) + (1 - w) p(y): with probability 1 - w, the reading tells nothing new. This leaves p(y) and every
H(Z) as they are, and it commutes with quantizing. The weights w minimise the receiver's cross-validated log loss with
pilot quantizers, since what sensors share depends on how coarsely they report. That loss is also taken without the best
sensor, or the others would be weakened so far that they could not stand in for it.
"""

from collections.abc import Sequence

import numpy as np

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.kernels.elementary import TINY
from ibnumba.kernels.measured.fusion import log_loss
from ibnumba.scenarios.measured.smoothing import Estimate
from ibnumba.scenarios.models.quantizer import Quantizer

LEAST_WEIGHT = 0.05
PULL = 0.5  # Nats for each (1 - w)^2, so that equal sensors share equally and idle ones stay whole.
BEREFT_SHARE = 0.1  # The weight of the loss without the best sensor.
FIT_ENTRIES = 2**22  # Rows * sensors * states that the weights are fitted on,
MIN_FIT_ROWS = 2000  # unless that leaves fewer rows than this.
MAX_STEPS = 60
LEAST_RATIO = 1e-12


def discounted(prior: Floats, pmf: Floats, weight: float) -> Floats:
    return weight * pmf + (1 - weight) * (prior @ pmf)


class Pilot:
    """The receiver's log loss on the training rows, as a function of the weights.

    Args:
        bins: each reading's bin, shape (rows, sensors); negative if missing.
        truths: each row's state.
        folds: each row's fold; a row is judged by the estimates that left its fold out.
    """

    def __init__(
        self,
        prior: Floats,
        estimates: Sequence[Estimate],
        quantizers: Sequence[Quantizer],
        bins: Ints,
        truths: Ints,
        folds: Ints,
    ) -> None:
        rows = max(FIT_ENTRIES // (len(estimates) * len(prior)), MIN_FIT_ROWS)
        if len(bins) > rows:
            chosen = np.random.default_rng(0).choice(len(bins), rows, replace=False)
            bins, truths, folds = bins[chosen], truths[chosen], folds[chosen]
        self._log_prior, self._truths, self._places = np.log(prior), truths, np.zeros(bins.shape, np.int64)
        # The excess of p(z|x) / p(z) over 1, as [sensor and fold and z, x]. Row 0 serves the missing readings.
        excess, owners = [np.zeros((1, len(prior)))], [0]
        for m, (estimate, quantizer) in enumerate(zip(estimates, quantizers, strict=True)):
            table = np.concatenate([quantizer.push(pmf).T for pmf in estimate.left_out])
            places = len(owners) + folds * quantizer.levels + quantizer.labels[bins[:, m]]
            self._places[:, m] = np.where(bins[:, m] < 0, 0, places)
            excess.append(table / np.maximum(table @ prior, TINY)[:, None] - 1)
            owners += [m] * len(table)
        self._excess, self._owners = np.ascontiguousarray(np.concatenate(excess)), np.array(owners)
        self._bereft = self._places.copy()
        self._bereft[
            :, np.log(np.maximum(1 + self._excess, LEAST_RATIO))[self._places, truths[:, None]].sum(axis=0).argmax()
        ] = 0

    def loss(self, weights: Floats) -> tuple[float, Floats]:
        """The penalised loss in nats and its gradient."""
        ratios = 1 + weights[self._owners, None] * self._excess
        ratios, gradient, bereft = np.maximum(ratios, LEAST_RATIO), 2 * PULL * (weights - 1), np.zeros(len(weights))
        logs, slopes = np.log(ratios), self._excess / ratios
        loss = log_loss(self._places, self._truths, self._log_prior, logs, slopes, gradient)
        loss += BEREFT_SHARE * log_loss(self._bereft, self._truths, self._log_prior, logs, slopes, bereft)
        return loss + PULL * float(np.sum((weights - 1) ** 2)), gradient + BEREFT_SHARE * bereft

    def best_weights(self) -> Floats:
        from scipy.optimize import minimize

        start = np.full(len(self._places.T), 0.9)
        bounds = [(LEAST_WEIGHT, 1.0)] * len(start)
        found = minimize(self.loss, start, jac=True, bounds=bounds, tol=1e-6, options={"maxiter": MAX_STEPS})
        return found.x
