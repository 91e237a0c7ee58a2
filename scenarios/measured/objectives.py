"""What a learnt design is to lower: the log loss, the squared error of its estimate, or the cost of its decisions."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.kernels.learning.state import COSTS, LOG_LOSS, SQUARED_ERROR, Goal
from ibnumba.scenarios.core import checks
from ibnumba.scenarios.models.source import BinnedSource, Source

KINDS = {"log": LOG_LOSS, "squared": SQUARED_ERROR, "error": COSTS, "table": COSTS}
LOG_SHARE = 0.2  # Beside another loss, which is scaled to about 1. It keeps posteriors true, and bridges plateaus.
LEAST_LOSS = 0.02  # Of that of guessing. A smaller loss is not scaled up any further.


@dataclass(frozen=True)
class Objective:
    """`costs` is [state, decision], and `points` holds the states' values."""

    name: str
    prior: Floats
    points: Floats
    costs: Floats | None

    @classmethod
    def of(cls, cost: Any, source: Source) -> Self:
        states, costs = source.states, None
        if cost is None or isinstance(cost, str):
            default = "squared" if isinstance(source, BinnedSource) else "log"
            name = checks.choice("cost", default if cost is None else cost, ("log", "squared", "error"))
            costs = 1 - np.eye(states) if name == "error" else None
        else:
            name, costs = "table", checks.finite_array("cost", cost, ndim=2)
            if costs.shape != (states, states):
                raise ValueError(f"cost must have shape ({states}, {states}), as [state, decision], not {costs.shape}")
        if name == "squared" and source.points is None:
            raise ValueError("cost='squared' needs numeric states; give a table of costs instead")
        return cls(name, source.pmf, np.zeros(states) if source.points is None else source.points, costs)

    @property
    def regrets(self) -> Floats:
        """The costs beyond each state's least, which decide alike."""
        return np.zeros((1, 1)) if self.costs is None else self.costs - self.costs.min(axis=1, keepdims=True)

    @property
    def blind_loss(self) -> float:
        """The squared error or the regret of the best guess without readings."""
        if self.name == "squared":
            return float(self.prior @ (self.points - self.prior @ self.points) ** 2)
        return 0.0 if self.costs is None else float((self.prior @ self.regrets).min())

    @property
    def boosts(self) -> Floats:
        """How much more often than its share each state is drawn: more if it is rare, or dear to mistake."""
        stakes = 1 if self.costs is None else self.regrets.max(axis=1) + 1e-3 * self.regrets.max() + 1e-300
        boosts = np.sqrt(stakes / self.prior)
        return boosts / float(boosts @ self.prior)

    def scale(self, loss: float) -> float:
        """What brings a mean squared error or regret of this size to 1."""
        return 1 / max(loss, LEAST_LOSS * self.blind_loss) if self.blind_loss > 0 else 0.0

    def goal(self, loss: float) -> Goal:
        """For the kernels, given the recent mean loss."""
        kind = KINDS[self.name]
        scale = self.scale(loss) * {LOG_LOSS: 0, SQUARED_ERROR: 0.5, COSTS: 1 / LOG_SHARE}[kind]
        log_share = LOG_SHARE if kind == SQUARED_ERROR else 1.0
        return Goal(kind, log_share, scale, np.log(self.prior), 1 / self.boosts, self.points, self.regrets)

    def mean_loss(self, scores: Floats, truths: Ints, values: Floats, weights: Floats, deciding: bool = False) -> float:
        """Of the posteriors that `scores` [state, row] are logarithms of, up to a constant.

        Costs are too coarse to compare receivers by, so they count only where `deciding` is at stake.
        """
        scores = scores - scores.max(axis=0)
        odds = np.exp(scores)
        totals = odds.sum(axis=0)
        if self.name == "squared":
            losses = (self.points @ odds / totals - values) ** 2
        else:
            losses = (np.log(totals) - scores[truths, np.arange(len(truths))]) / np.log(2)
        if self.costs is not None and deciding:
            losses = (
                LOG_SHARE * losses
                + self.scale(self.blind_loss) * self.regrets[truths, (self.regrets.T @ odds).argmin(axis=0)]
            )
        return float(weights @ losses / weights.sum())
