"""Problem (13), or its inverse, by an augmented Lagrangian around L-BFGS.

A subset S needs the rate H(Z) - H(Z_rest) - sum_{m in S} H(Z_m|Y_m), and the relevance is H(Z) - sum_m H(Z_m|X).
Few subsets bind, so only a working set of them is watched between checks of all.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.scenarios.core.racing import Settings
from ibnumba.scenarios.networks.joint.family import Family
from ibnumba.scenarios.networks.region import memberships

FIRST_STIFFNESS = 10.0
MAX_STIFFNESS = 1e4
NEAR = 0.03  # A subset within this share of its capacity is watched.
MARGIN = 1e-10
PROJECTIONS = 12


@dataclass(frozen=True)
class Program:
    """Minimise forms[0] @ features with forms[1:] @ features <= bounds.

    A form weighs H(Z) by `whole`, H(Z_T) of one other subset T = `rests` by -1, and the sensors' features by `own`.
    Each is divided by its `scales`, so that all are of order 1.
    """

    whole: Floats
    rests: Ints
    own: Floats
    bounds: Floats
    scales: Floats

    @classmethod
    def of(cls, capacities: Floats, relevance: float | None, typical_relevance: float, typical_rate: float) -> Self:
        """The most relevance within the subsets' `capacities`, or the least total rate that gives this `relevance`."""
        everyone, sensors = len(capacities) - 1, len(capacities).bit_length() - 1
        limited = np.flatnonzero(np.isfinite(capacities) & (capacities > 0))
        masks = np.concatenate([[0, everyone], limited])  # The first form is minus the relevance.
        members = memberships(masks, sensors)
        own, whole = np.hstack([np.zeros_like(members), -members]), np.ones(len(masks))
        own[0, :sensors], whole[0] = 1, -1
        rests = np.concatenate([[0], everyone ^ masks[1:]])
        bounds = np.concatenate([[-(relevance or 0.0), 0], capacities[limited]])
        scales = np.concatenate([[typical_relevance, typical_rate], np.maximum(capacities[limited], typical_rate / 20)])
        rows = [0] if relevance is None else [1, 0]
        rows += range(2, len(masks))
        return cls(whole[rows], rests[rows], own[rows], bounds[rows], scales[rows])

    def excesses(self, all_features: Floats) -> Floats:
        """Each form less its bound, scaled."""
        entropies, own = np.split(all_features, [len(all_features) - self.own.shape[1]])
        values = self.whole * entropies[-1] - entropies[self.rests] + self.own @ own
        return np.asarray((values - self.bounds) / self.scales)

    def restricted(self, rows: Ints) -> tuple[Ints, Floats, Floats]:
        """The subsets that these forms need, the forms as a matrix over those features, and the bounds, scaled."""
        everyone = 2 ** (self.own.shape[1] // 2) - 1
        masks, columns = np.unique(np.append(self.rests[rows], everyone), return_inverse=True)
        matrix = np.hstack([np.zeros((len(rows), len(masks))), self.own[rows]])
        matrix[:, len(masks) - 1] = self.whole[rows]
        matrix[np.arange(len(rows)), columns[:-1]] -= 1
        return masks, matrix / self.scales[rows, None], self.bounds[rows] / self.scales[rows]


class Descent:
    """One start's way down. Row 0 of `multipliers` and `excesses` is the objective."""

    def __init__(self, family: Family, program: Program, parameters: Floats) -> None:
        self.family, self.program, self.parameters = family, program, parameters
        self.multipliers, self.stiffness = np.zeros(len(program.bounds)), FIRST_STIFFNESS
        self.multipliers[0] = 1.0
        self.excesses = program.excesses(family.all_features(parameters))
        self.watched = np.zeros(len(program.bounds), dtype=bool)
        self.watched[[0, -1]] = self.watched[program.rests == 0] = True
        self.steps, self.converged = 0, False

    @property
    def merit(self) -> float:
        """The objective that is to be expected once the constraints hold."""
        return float(self.multipliers @ self.excesses)

    def advance(self, steps: int, stop: Settings) -> None:
        """Minimise at fixed multipliers, then update them."""
        from scipy.optimize import minimize

        masks, matrix, bounds = self.program.restricted(rows := self._watch())
        multipliers, stiffness = self.multipliers[rows[1:]], self.stiffness

        def lagrangian(parameters: Floats) -> tuple[float, Floats]:
            features, gradient = self.family.features(parameters, masks)
            excesses = matrix @ features - bounds
            forces = np.maximum(multipliers + stiffness * excesses[1:], 0)
            return excesses[0] + forces @ forces / (2 * stiffness), gradient(matrix[0] + forces @ matrix[1:])

        steps, merit, violation = min(steps, stop.max_iterations - self.steps), self.merit, self._violation()
        found = minimize(
            lagrangian, self.parameters, jac=True, method="L-BFGS-B",
            options={"maxiter": steps, "maxcor": 20, "ftol": stop.tol / 1000, "gtol": 0.0},
        )  # fmt: skip
        self.parameters, self.steps = found.x, self.steps + max(found.nit, 1)
        self.excesses = self.program.excesses(self.family.all_features(self.parameters))
        self.multipliers[rows[1:]] = np.maximum(multipliers + stiffness * self.excesses[rows[1:]], 0)
        if self._violation() > max(violation / 2, 1e-4):
            self.stiffness = min(3 * stiffness, MAX_STIFFNESS)
        self.converged = abs(self.merit - merit) <= stop.tol and self._violation() <= stop.tol**0.5

    def feasible_parameters(self) -> Floats | None:
        """The nearest point that meets every constraint, and the binding ones tightly, by Gauss-Newton steps."""
        parameters, excesses, binding = self.parameters, self.excesses, self.multipliers > 0
        for attempt in range(PROJECTIONS):
            is_feasible = (excesses[1:] <= 0).all()
            if is_feasible and (attempt > 0 or not binding[1:].any()):
                return parameters
            rows = np.flatnonzero(((binding & (attempt < 3)) | (excesses > -MARGIN))[1:]) + 1
            masks, matrix, _ = self.program.restricted(rows)
            gradient = self.family.features(parameters, masks)[1]
            jacobian = np.array([gradient(form) for form in matrix])
            parameters = parameters - np.linalg.lstsq(jacobian, excesses[rows] + MARGIN * 4.0**attempt, rcond=1e-6)[0]
            excesses = self.program.excesses(self.family.all_features(parameters))
        return self.parameters if (self.excesses[1:] <= 0).all() else None

    def prices(self) -> Floats:
        """For each sensor, the relevance that one more bit on its link would bring."""
        forms = self.multipliers / self.program.scales @ self.program.own
        per_relevance, per_rate = forms.reshape(2, -1)
        return np.asarray(np.abs(per_rate) / np.maximum(per_relevance, np.abs(per_rate) + MARGIN))

    def _violation(self) -> float:
        return float(self.excesses[1:].max(initial=0))

    def _watch(self) -> Ints:
        """Add the tightest subsets, as many as twice the sensors, to the working set."""
        tightest = np.argsort(np.where(self.watched, np.inf, -self.excesses))[: self.program.own.shape[1]]
        self.watched[tightest[self.excesses[tightest] > -NEAR]] = True
        return np.flatnonzero(self.watched)
