"""Problem (13), or its inverse, by an augmented Lagrangian.

A subset S needs the rate H(Z) - H(Z_rest) - sum_{m in S} H(Z_m|Y_m). The relevance is H(Z) - sum_m H(Z_m|X), or
H(Z) - H(Z, T) for a target T, up to a constant. Few subsets bind, so only some are watched between checks of all.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.kernels.elementary import LN2
from ibnumba.kernels.joint.descent import MEMORY, descend
from ibnumba.kernels.joint.lagrangian import Family, Forms, Point
from ibnumba.scenarios.bottleneck.side import Side
from ibnumba.scenarios.core.batches import per_call
from ibnumba.scenarios.core.racing import Settings
from ibnumba.scenarios.networks.region import all_entropies, memberships

FIRST_STIFFNESS = 10.0
MAX_STIFFNESS = 1e4
MARGIN = 1e-10
PROJECTIONS = 12


@dataclass(frozen=True)
class Program:
    """Minimise the first form, with the others at most their bounds.

    A form weighs H(Z) by `whole`, the entropy at the place `others` in `all_entropies` by `signs`, and the sensors'
    features by `own`. Each is divided by its `scales`, so that all are of order 1.
    """

    whole: Floats
    others: Ints
    signs: Floats
    own: Floats
    bounds: Floats
    scales: Floats

    @classmethod
    def of(cls, side: Side, capacities: Floats, relevance: float | None, typical: tuple[float, float]) -> Self:
        """The most relevance within the subsets' `capacities`, or the least total rate that gives this `relevance`.

        `typical` is the relevance and the total rate of a good design.
        """
        everyone, sensors = len(capacities) - 1, len(capacities).bit_length() - 1
        limited = np.flatnonzero(np.isfinite(capacities) & (capacities > 0))
        masks = np.concatenate([[0, everyone], limited])  # The first form is minus the relevance.
        members, whole, others = memberships(masks, sensors), np.ones(len(masks)), everyone ^ masks
        own, signs, constant = np.hstack([np.zeros_like(members), -members]), -whole, -side.entropy
        whole[0], others[0], signs[0] = -1, 0, 0
        if side.target.labels is None:
            own[0, :sensors] = 1
        else:
            others[0], signs[0], constant = everyone + 1, 1, side.target.entropy - side.relevance
        bounds = LN2 * np.concatenate([[constant - (relevance or 0.0), 0], capacities[limited]])
        scales = LN2 * np.concatenate([typical, np.maximum(capacities[limited], typical[1] / 20)])
        rows = [*([0] if relevance is None else [1, 0]), *range(2, len(masks))]
        return cls(whole[rows], others[rows], signs[rows], own[rows], bounds[rows], scales[rows])

    def excesses(self, entropies: Floats, own: Floats) -> Floats:
        """Each form less its bound, scaled."""
        values = self.whole * entropies[-2] + self.signs * entropies[self.others] + (self.own * own).sum(axis=1)
        return np.asarray((values - self.bounds) / self.scales)

    def forms(self, rows: Ints, multipliers: Floats, stiffness: float) -> Forms:
        """These rows, as a matrix over the entropies of the subsets that they need."""
        count = 2 ** (self.own.shape[1] // 2)
        places, columns = np.unique(np.append(self.others[rows], count - 1), return_inverse=True)
        matrix = np.hstack([np.zeros((len(rows), len(places))), self.own[rows]])
        matrix[:, columns[-1]] = self.whole[rows]
        matrix[np.arange(len(rows)), columns[:-1]] += self.signs[rows]
        masks, scales = np.where(places < count, places + count, 4 * count - 1), self.scales[rows]
        return Forms(masks, matrix / scales[:, None], self.bounds[rows] / scales, multipliers, stiffness)


def step_work(family: Family) -> float:
    """Of one step, roughly."""
    states = len(family.prior)
    return float(
        2 * family.symbols.prod() * (3 * states + 12) + family.masses.size * family.levels.max() * (4 * states + 30)
    )


class Descent:
    """One start's way down. Row 0 of `multipliers` and `excesses` is the objective."""

    def __init__(self, family: Family, program: Program, point: Point, order: Ints) -> None:
        self.family, self.program, self.point = family, program, point
        self.multipliers, self.stiffness = np.zeros(len(program.bounds)), FIRST_STIFFNESS
        self.multipliers[0] = 1.0
        self.pairs, self.known = np.empty((MEMORY, 2, len(point.parameters))), 0
        self.steps, self.converged = 0, False
        self.excesses = np.zeros(len(program.bounds))
        # The subsets that bind tend to be the ends of a good decoding `order`, or of the listing, weakest first.
        self.watched = (program.others & (program.others + 1) == 0) | (program.whole < 0)
        self.watched |= np.isin(program.others, (1 << order).cumsum())
        self._run(np.zeros(1, np.int64), np.ones(1), 0)
        self._check()

    @property
    def merit(self) -> float:
        """The objective that is to be expected once the constraints hold."""
        return float(np.sum(self.multipliers * self.excesses))

    def advance(self, steps: int, settings: Settings) -> None:
        """Minimise at fixed multipliers, then update them."""
        rows, merit, violation = self._watched(), self.merit, self._violation()
        steps, stride = min(steps, settings.max_iterations - self.steps), per_call(step_work(self.family) / 4)
        for done in range(0, steps, stride):
            self.steps += max(
                self._run(rows, self.multipliers[rows], min(stride, steps - done), settings.tol / 1000), 1
            )
        self._check()
        self.multipliers[rows[1:]] = np.maximum(self.multipliers + self.stiffness * self.excesses, 0)[rows[1:]]
        if self.excesses[rows[1:]].max(initial=0) > max(violation / 2, 1e-4):
            self.stiffness = min(3 * self.stiffness, MAX_STIFFNESS)
        self.converged = abs(self.merit - merit) <= settings.tol and self._violation() <= settings.tol**0.5

    def make_feasible(self) -> bool:
        """Take Gauss-Newton steps to the nearest point that meets every constraint, the binding ones tightly."""
        binding = self.multipliers > 0
        for attempt in range(PROJECTIONS):
            if self._violation() == 0 and (attempt > 0 or not binding[1:].any()):
                return True
            rows = np.flatnonzero(((binding & (attempt < 3)) | (self.excesses > -MARGIN))[1:]) + 1
            jacobian = np.array([self._gradient(row) for row in rows.tolist()])
            gram, goal = np.einsum("ip,jp->ij", jacobian, jacobian), self.excesses[rows] + MARGIN * 4.0**attempt
            self.point.parameters[:] -= np.einsum("i,ip->p", np.linalg.lstsq(gram, goal, rcond=1e-12)[0], jacobian)
            self._gradient(0)
            self._check()
        return self._violation() == 0

    def prices(self) -> Floats:
        """For each sensor, the relevance that one more bit on its link would bring."""
        weights, program = self.multipliers / self.program.scales, self.program
        per_rate = -(weights[:, None] * program.own).sum(axis=0)[len(self.family.levels) :]
        return np.asarray(per_rate / np.maximum(weights[program.whole < 0].sum(), per_rate + MARGIN))

    def _run(self, rows: Ints, multipliers: Floats, steps: int, tol: float = 0.0) -> int:
        forms = self.program.forms(rows, multipliers, self.stiffness)
        self.point = self.point._replace(features=np.empty(forms.matrix.shape[1]))
        taken, self.known = descend(self.family, forms, steps, tol, self.known, self.pairs, self.point)
        return taken

    def _gradient(self, row: int) -> Floats:
        self._run(np.array([row]), np.ones(1), 0)
        return self.point.gradient.copy()

    def _check(self) -> None:
        entropies = all_entropies(self.family.prior, self.point.outputs, self.family.symbols)
        self.excesses = self.program.excesses(entropies, self.point.features[-self.program.own.shape[1] :])

    def _violation(self) -> float:
        return float(self.excesses[1:].max(initial=0))

    def _watched(self) -> Ints:
        """Add the subsets furthest over their capacities, as many as there are sensors, to those watched."""
        worst = np.argsort(np.where(self.watched, np.inf, -self.excesses))[: len(self.family.levels)]
        self.watched[worst[self.excesses[worst] > 0]] = True
        return np.flatnonzero(self.watched)
