"""Agents whose readings fall in finitely many bins: a joint pmf, or the counts of binned samples."""

import dataclasses
from abc import abstractmethod
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.kernels.tables import pool_columns
from ibnumba.scenarios.clustering.columns import nearest_possible
from ibnumba.scenarios.core import checks
from ibnumba.scenarios.predictability.cells import compact
from ibnumba.scenarios.predictability.design import PCQDesign
from ibnumba.scenarios.predictability.distortion import Distortion
from ibnumba.scenarios.predictability.envelope import fitted
from ibnumba.scenarios.predictability.labelling import Labelling, Table
from ibnumba.scenarios.predictability.model import Model, Request
from ibnumba.scenarios.predictability.sites import Rule, relabelled

HEAVIEST = 1e9  # Times the distortion of one codeword. Past this weight, rounding in Pe would drown the distortion.
PENALTY_FACTORS = (1.5, 4.0, 1e3)  # Times the slope: the charges tried for errors past the limit.
LEAST_MASS = 1e-290


def summed_by(labels: Ints, rows: Floats, levels: int) -> Floats:
    """The sum of the rows that carry each label; shape (levels, columns)."""
    checks.table_size("encoder", levels * rows.shape[1], "use fewer levels")
    return np.ascontiguousarray(pool_columns(np.ascontiguousarray(rows.T), labels, levels).T)


def side_by_side(joints: Sequence[Floats]) -> Floats:
    """Tables p(y1, yk) as that of one predictor, drawn at random, that knows who it is. Its error is their mean."""
    return np.hstack(joints) / len(joints)


def best_guesses(agreement: Floats) -> Ints:
    """Lemma 3, from p(index, y2). A bin that never occurs guesses as its nearest neighbour does."""
    seen: NDArray[np.bool_] = np.asarray(agreement.any(axis=0))
    return np.asarray(agreement.argmax(axis=0)[seen][nearest_possible(seen)])


class FiniteModel(Model):
    """`features` and `masses` have a row for each bin of y1, and `grids` send the number of each agent's bin."""

    table: Table  # Of the bins of y1 that occur.

    def __init__(self, measure: Distortion, features: Floats, masses: Floats, grids: Sequence[Rule]) -> None:
        self.measure, self.features, self.masses, self.grids = measure, features, masses, grids
        self.predictors, self._seen = len(grids) - 1, np.asarray(masses > LEAST_MASS)

    def solve(self, weight: float, request: Request, hints: Sequence[PCQDesign] = ()) -> PCQDesign:
        searched = min(weight, HEAVIEST * self.table.scale)
        found = self.table.solve(searched, request, [self._start(hint.encoder) for hint in hints])
        design = self._finished(self._on_bins(found, searched, request))
        if searched < weight and fitted(design).lagrangian(weight) > self.table.scale:
            return self.solve(0.0, dataclasses.replace(request, levels=1))
        return design

    def descend(self, start: Rule, weight: float, request: Request) -> PCQDesign:
        return self._finished(self.table.descend(self._start(start), weight, request))

    def close_in(self, start: Rule, weight: float, request: Request, error: float) -> list[PCQDesign]:
        """The best encoders near `start` when only the error past the limit is charged."""
        begun = Labelling(self._start(start), np.empty(0), False)
        found = (
            self.table.improve(begun, weight * factor, request, allowance=error, kicking=1)
            for factor in PENALTY_FACTORS
        )
        return [self._finished(self._on_bins(each, None, request)) for each in found]

    @abstractmethod
    def labels_of(self, name: str, rule: Rule, agent: int) -> Ints:
        """The rule's index for each bin of an agent, counted from 0."""

    def best_estimators(self, agreements: Sequence[Floats]) -> list[Rule]:
        """From p(index, yk) of each predictor."""
        return [
            relabelled(grid, best_guesses(table), len(table))
            for grid, table in zip(self.grids[1:], agreements, strict=True)
        ]

    def _start(self, rule: Rule) -> Ints:
        return self.labels_of("init", rule, 0).compress(self._seen)

    def _on_bins(self, found: Labelling, weight: float | None, request: Request) -> Labelling:
        """From the table's rows to the bins that occur, where a `weight` allows a further descent."""
        return found

    def _finished(self, found: Labelling) -> PCQDesign:
        """The design with these labels of the bins that occur."""
        labels = compact(found.point)
        sums = summed_by(labels, self.features[self._seen], int(labels.max()) + 1)
        ranks = self.measure.ranks(sums, np.bincount(labels, self.masses[self._seen]).astype(float))
        return self._reported(
            relabelled(self.grids[0], ranks[labels][nearest_possible(self._seen)], int(ranks.max()) + 1), found
        )
