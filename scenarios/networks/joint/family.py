"""The quantizers that a joint design is sought among, and their entropies as smooth functions.

Every stationary point of problem (13) has p(z|y) ~ exp(sum_x p(x|y) T_m(x, z)). The parameters are those tables, in a
basis of the posteriors that is orthonormal under p(y), which conditions the problem well. Everything that a design is
judged by is linear in the features [H(Z_T) for some subsets T, H(Z_m|X) for each m, H(Z_m|Y_m) for each m].
"""

from collections.abc import Callable, Sequence

import numpy as np

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.kernels.bottleneck.subsets import subset_entropies
from ibnumba.kernels.elementary import LN2
from ibnumba.scenarios.bottleneck.problem import Observation
from ibnumba.scenarios.core.information import floored_log
from ibnumba.scenarios.models.quantizer import Quantizer
from ibnumba.scenarios.networks.region import all_entropies, stacked

LEAST_SINGULAR = 1e-6
LOWEST_LOGIT = -200.0  # Keeps products of probabilities from underflowing.


class Family:
    """Sensors are padded to one shape: parameters are [sensor, z, component], and mappings [sensor, z, y]."""

    def __init__(self, observations: Sequence[Observation], levels: Sequence[int]) -> None:
        self.prior, self.levels = observations[0].prior, np.array(levels)
        self.bins = [observation.bins for observation in observations]
        self.channels = stacked([observation.channel for observation in observations])
        self.masses = (self.prior @ self.channels)[:, None, :]
        self.bases = stacked([_basis(observation) for observation in observations])
        self.used = (np.arange(max(levels)) < self.levels[:, None])[:, :, None]
        self.shape = (len(levels), max(levels), self.bases.shape[1])

    def fitted(self, quantizers: Sequence[Quantizer], softness: float) -> Floats:
        """Parameters near these quantizers, with `softness` added to every probability so that all can still move."""
        tables = [quantizer.pmf.T[:levels] for quantizer, levels in zip(quantizers, self.levels, strict=True)]
        logits = np.log(stacked(tables) + softness) * self.used
        return np.asarray((logits * self.masses) @ self.bases.mT).ravel()

    def mappings(self, parameters: Floats) -> list[Floats]:
        """Each sensor's p(z|y), as [y, z]."""
        padded = self._mappings(parameters)[0]
        return [table[:levels, :bins].T for table, levels, bins in zip(padded, self.levels, self.bins, strict=True)]

    def all_features(self, parameters: Floats) -> Floats:
        """The features, with every subset in the order of its bit mask."""
        own, outputs = self.features(parameters, np.empty(0, np.int64))[0], self._outputs(self._mappings(parameters)[0])
        return np.concatenate([all_entropies(self.prior, outputs, self.levels), own])

    def features(self, parameters: Floats, masks: Ints) -> tuple[Floats, Callable[[Floats], Floats]]:
        """The features in bits, and a function that gives the gradient of any weighted sum of them."""
        mappings, logs = self._mappings(parameters)
        outputs, sensors = self._outputs(mappings), len(self.levels)
        log_outputs = floored_log(outputs) * self.prior[:, None]
        slopes = np.zeros((len(masks), sensors, outputs[0].size))
        entropies = subset_entropies(self.prior, outputs, self.levels, masks, slopes)
        scatters, blurs = -(outputs * log_outputs).sum(axis=(1, 2)), -(self.masses * mappings * logs).sum(axis=(1, 2))

        def gradient(weights: Floats) -> Floats:
            of_scatters, of_blurs = weights[len(masks) :].reshape(2, sensors, 1, 1)
            by_output = (weights[: len(masks)] @ slopes.reshape(len(masks), -1)).reshape(outputs.shape)
            by_logit = mappings * (
                (by_output - of_scatters * log_outputs).mT @ self.channels - of_blurs * self.masses * logs
            )
            by_logit -= mappings * by_logit.sum(axis=1, keepdims=True)
            return np.asarray(by_logit @ self.bases.mT).ravel() / LN2

        return np.concatenate([entropies, scatters, blurs]) / LN2, gradient

    def _mappings(self, parameters: Floats) -> tuple[Floats, Floats]:
        """p(z|y) and its logarithm."""
        logits = np.where(self.used, parameters.reshape(self.shape) @ self.bases, -np.inf)
        logits = np.maximum(logits - logits.max(axis=1, keepdims=True), LOWEST_LOGIT)
        weights = np.exp(logits) * self.used
        totals = weights.sum(axis=1, keepdims=True)
        return weights / totals, logits - np.log(totals)

    def _outputs(self, mappings: Floats) -> Floats:
        return np.ascontiguousarray(self.channels @ mappings.mT)


def _basis(observation: Observation) -> Floats:
    """Functions of y, as [component, y], that span the posteriors."""
    posterior = observation.posterior
    variances, axes = np.linalg.eigh((posterior * observation.mass) @ posterior.T)
    kept = variances > LEAST_SINGULAR**2 * variances[-1]
    return np.asarray((axes[:, kept] / np.sqrt(variances[kept])).T @ posterior)
