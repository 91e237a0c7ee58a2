"""Agents whose readings fall in finitely many bins: a joint pmf, or the counts of binned samples."""

import dataclasses
import functools
from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.kernels.tables import pool_columns
from ibnumba.scenarios.clustering.columns import nearest_possible
from ibnumba.scenarios.core import checks
from ibnumba.scenarios.models.quantizer import Quantizer
from ibnumba.scenarios.predictability.design import PCQDesign
from ibnumba.scenarios.predictability.distortion import Distortion
from ibnumba.scenarios.predictability.envelope import fitted
from ibnumba.scenarios.predictability.labelling import Labelling, Table, compact
from ibnumba.scenarios.predictability.model import Found, Model, Request, check_codebook_size

HEAVIEST = 1e9  # Times the distortion of one codeword. Past this weight, rounding in Pe would drown the distortion.


def summed_by(labels: Ints, rows: Floats, levels: int) -> Floats:
    """The sum of the rows that carry each label; shape (levels, columns)."""
    checks.table_size("encoder", levels * rows.shape[1], "use fewer levels")
    return np.ascontiguousarray(pool_columns(np.ascontiguousarray(rows.T), labels, levels).T)


class FiniteModel(Model):
    """`features` and `joint` have a row for each bin of y1; `edges` bound the bins of y1 and of y2."""

    def __init__(
        self, measure: Distortion, features: Floats, joint: Floats, constant: float, edges: Sequence[Floats | None]
    ) -> None:
        self.measure, self.features, self.joint, self.edges = measure, features, joint, edges
        self._seen = np.asarray(joint.sum(axis=1) > 1e-290)
        self._table = Table(features[self._seen], joint[self._seen], measure.groups, constant)

    @property
    def floor(self) -> float:
        return self._table.floor

    def solve(self, weight: float, request: Request, hints: Sequence[Quantizer] = ()) -> Found[Quantizer]:
        scale = self._table.scale
        searched = min(weight, HEAVIEST * scale)
        found = self._found(self._table.solve(searched, request, [self._start(hint) for hint in hints]))
        if searched < weight and fitted(self.evaluate(found.point)).lagrangian(weight) > scale:
            return self.solve(0.0, dataclasses.replace(request, levels=1))
        return found

    def descend(self, start: Quantizer, weight: float, request: Request) -> Found[Quantizer]:
        return self._found(self._table.descend(self._start(start), weight, request))

    def tighten(self, start: Quantizer, request: Request, max_error: float, weight: float) -> Found[Quantizer]:
        """The best encoder near `start` when only the error past `max_error` is charged."""
        begun = Labelling(self._start(start), np.empty(0), False)
        return self._found(self._table.improve(begun, weight, request, allowance=max_error, effort=1.0))

    @abstractmethod
    def labels_of(self, name: str, quantizer: Quantizer, agent: int) -> Ints:
        """The quantizer's index for each bin of agent 0 or 1."""

    def best_codewords(self, sums: Floats, masses: Floats, codebook: ArrayLike | None) -> NDArray[Any]:
        """The user's codebook if given, else centroids; an index that never occurs gets that of all the states."""
        if codebook is None:
            return self.measure.centroids(np.where(masses[:, None] > 0, sums, sums.sum(axis=0)))
        codewords = self.measure.codewords(codebook)
        check_codebook_size(len(codewords), len(sums))
        return codewords

    def best_estimator(self, agreement: Floats) -> Quantizer:
        """Lemma 3, from p(index, y2). A bin that never occurs guesses as its nearest neighbour does."""
        guesses = agreement.argmax(axis=0)[self._seen_by_other][nearest_possible(self._seen_by_other)]
        return Quantizer._of(guesses, len(agreement), self.edges[1])

    @functools.cached_property
    def _seen_by_other(self) -> NDArray[np.bool_]:
        return np.asarray(self.joint.any(axis=0))

    def _start(self, quantizer: Quantizer) -> Ints:
        return self.labels_of("init", quantizer, 0).compress(self._seen)

    def _found(self, found: Labelling) -> Found[Quantizer]:
        """Number the cells by their codewords. Cells that share one merge, which can only help the guess."""
        labels = compact(found.point)
        codewords = self.measure.centroids(summed_by(labels, self._table.features, int(labels.max()) + 1))
        distinct, ranks = np.unique(codewords, axis=0, return_inverse=True)
        labels = ranks.ravel()[labels][nearest_possible(self._seen)]
        return Found(Quantizer._of(labels, len(distinct), self.edges[0]), found.history, found.converged)


class PmfModel(FiniteModel):
    def __init__(self, pmf: Floats, measure: Distortion, states: NDArray[Any], edges: Sequence[Floats | None]) -> None:
        self.description = f"{len(pmf)} states, {pmf.shape[1]} and {pmf.shape[2]} bins"
        checks.table_size("distortion", max(pmf.shape[:2]) * measure.width, "use fewer states or candidates")
        self._states, self._with_state = states, np.ascontiguousarray(pmf.sum(axis=2).T)
        features, constant = self._with_state @ measure.features(states), measure.constant(states, pmf.sum(axis=(1, 2)))
        super().__init__(measure, features, pmf.sum(axis=0), constant, edges)

    def evaluate(
        self, encoder: Quantizer, estimator: Quantizer | None = None, codebook: ArrayLike | None = None
    ) -> PCQDesign:
        labels, tables = self.labels_of("encoder", encoder, 0), (self.features, self.joint, self._with_state)
        sums, agreement, with_state = (summed_by(labels, table, encoder.levels) for table in tables)
        masses, estimator = agreement.sum(axis=1), estimator or self.best_estimator(agreement)
        codewords, guesses = self.best_codewords(sums, masses, codebook), self.labels_of("estimator", estimator, 1)
        losses = (self.measure.losses(self._states, codeword) for codeword in codewords)
        distortion = float(sum(chances @ loss for chances, loss in zip(with_state, losses, strict=True)))
        return PCQDesign(
            encoder=encoder,
            estimator=estimator,
            codebook=self.measure.codebook(codewords),
            probabilities=masses,
            distortion=distortion,
            error_probability=min(float(agreement[np.arange(encoder.levels)[:, None] != guesses].sum()), 1.0),
            floor=self.floor,
            history=np.array([distortion]),
        )

    def labels_of(self, name: str, quantizer: Quantizer, agent: int) -> Ints:
        bins, edges = self.joint.shape[agent], self.edges[agent]
        if quantizer.edges is None:
            if quantizer.bins != bins:
                raise ValueError(f"{name} maps {quantizer.bins} bins, but y{agent + 1} has {bins}; give each a label")
            return quantizer.labels
        if edges is None:
            return quantizer.encode(np.arange(bins))
        if not np.isin(quantizer.thresholds, edges).all():
            raise ValueError(f"{name} has a threshold inside a bin of y{agent + 1}; move it to one of edges{agent + 1}")
        return quantizer.encode(np.insert(edges, 0, -np.inf))
