"""Agents known by their probabilities: one joint pmf, or a source and a channel for each."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.scenarios.core import checks
from ibnumba.scenarios.models.quantizer import Quantizer
from ibnumba.scenarios.predictability.cells import boxes, compact
from ibnumba.scenarios.predictability.design import PCQDesign
from ibnumba.scenarios.predictability.distortion import Distortion
from ibnumba.scenarios.predictability.finite import LEAST_MASS, FiniteModel, best_guesses, side_by_side, summed_by
from ibnumba.scenarios.predictability.labelling import Labelling, Table
from ibnumba.scenarios.predictability.model import Model, Request
from ibnumba.scenarios.predictability.sites import Rule, VectorQuantizer, has_thresholds

MOST_SEARCHED_BINS = 512  # For each agent that is given by a channel.


class TableModel(FiniteModel):
    """`with_state` is p(y1, x)."""

    def __init__(self, with_state: Floats, measure: Distortion, states: NDArray[Any], grids: Sequence[Rule]) -> None:
        self.description = f"{len(states)} states, bins {', '.join(str(grid.levels) for grid in grids)}"
        checks.table_size("distortion", max(with_state.shape) * measure.width, "use fewer states or candidates")
        self._states, self._with_state = states, with_state
        super().__init__(measure, with_state @ measure.features(states), with_state.sum(axis=1), grids)
        self.floor = self._distortion(with_state, measure.best_codewords(self.features, self.masses))

    def evaluate(
        self, encoder: Rule, estimators: Sequence[Rule] | None = None, codebook: ArrayLike | None = None
    ) -> PCQDesign:
        labels = self.labels_of("encoder", encoder, 0)
        sums, with_state = (summed_by(labels, table, encoder.levels) for table in (self.features, self._with_state))
        masses, agreements = with_state.sum(axis=1), self._agreements(labels, with_state)
        estimators, codewords = (
            estimators or self.best_estimators(agreements),
            self.measure.best_codewords(sums, masses, codebook),
        )
        guesses = [self.labels_of("estimator", estimator, agent) for agent, estimator in enumerate(estimators, 1)]
        indices, distortion = np.arange(encoder.levels)[:, None], self._distortion(with_state, codewords)
        errors = np.array(
            [min(table[indices != own].sum(), 1.0) for table, own in zip(agreements, guesses, strict=True)]
        )
        return PCQDesign(
            encoder=encoder,
            estimator=estimators[0],
            further_estimators=tuple(estimators[1:]),
            codebook=self.measure.codebook(codewords),
            probabilities=masses,
            distortion=distortion,
            error_probability=float(errors.mean()),
            predictor_errors=errors,
            any_error_probability=min(self._any_error(labels, with_state, guesses), 1.0) if len(errors) > 1 else 0.0,
            floor=self.floor,
            history=np.array([distortion]),
        )

    def labels_of(self, name: str, rule: Rule, agent: int) -> Ints:
        grid, reading = self.grids[agent], f"y{agent + 1}"
        if isinstance(rule, Quantizer) and rule.edges is None:
            if rule.bins != grid.levels:
                raise ValueError(f"{name} maps {rule.bins} bins, but {reading} has {grid.levels}; give each a label")
            return rule.labels
        if isinstance(grid, VectorQuantizer):
            with checks.located(f"{name} does not fit the centres of {reading}"):
                return rule.encode(grid.sites).reshape(grid.levels)
        if has_thresholds(grid) and has_thresholds(rule):
            if grid.edges is None:
                return rule.encode(np.arange(grid.levels))
            if not np.isin(rule.thresholds, grid.edges).all():
                raise ValueError(
                    f"{name} has a threshold inside a bin of {reading}; move it to one of that agent's edges"
                )
            return rule.encode(np.insert(grid.edges, 0, -np.inf))
        if isinstance(rule, VectorQuantizer) or not np.array_equal(np.asarray(rule.edges), np.asarray(grid.edges)):
            raise ValueError(
                f"{name} does not fit the bins of {reading}; give it their edges, or only a label for each"
            )
        return rule.labels

    def _distortion(self, with_state: Floats, codewords: NDArray[Any]) -> float:
        losses = (self.measure.losses(self._states, codeword) for codeword in codewords)
        return float(sum(chances @ loss for chances, loss in zip(with_state, losses, strict=True)))

    @abstractmethod
    def _agreements(self, labels: Ints, with_state: Floats) -> list[Floats]:
        """p(index, yk) of each predictor, where `with_state` is p(index, x)."""

    @abstractmethod
    def _any_error(self, labels: Ints, with_state: Floats, guesses: Sequence[Ints]) -> float: ...


class PmfModel(TableModel):
    def __init__(self, pmf: Floats, measure: Distortion, states: NDArray[Any], grids: Sequence[Rule]) -> None:
        super().__init__(np.ascontiguousarray(pmf.sum(axis=tuple(range(2, pmf.ndim))).T), measure, states, grids)
        self._readings, others = pmf.sum(axis=0), set(range(1, len(grids)))
        self._joints = [self._readings.sum(axis=tuple(others - {agent})) for agent in sorted(others)]
        self.table = Table(
            self.features[self._seen], side_by_side(self._joints)[self._seen], measure.groups, self.floor
        )

    def _agreements(self, labels: Ints, with_state: Floats) -> list[Floats]:
        return [summed_by(labels, joint, len(with_state)) for joint in self._joints]

    def _any_error(self, labels: Ints, with_state: Floats, guesses: Sequence[Ints]) -> float:
        (indices, *others), wrong = np.ix_(labels, *guesses), np.zeros(self._readings.shape, bool)
        for guess in others:
            wrong |= indices != guess
        return float(self._readings.sum(where=wrong))


class ChannelModel(TableModel):
    """Readings that are independent given the state, so that no table spans more than two agents.

    Where a channel has many bins, as a complex one has, the search runs on groups of bins with like posteriors, and
    the alternation then frees the single bins.
    """

    bisections = 8

    def __init__(
        self,
        prior: Floats,
        channels: Sequence[Floats],
        measure: Distortion,
        states: NDArray[Any],
        grids: Sequence[Rule],
    ) -> None:
        super().__init__(np.ascontiguousarray(channels[0].T * prior), measure, states, grids)
        self._channels, self._groups = channels[1:], _groups(self._with_state[self._seen])
        self._is_grouped = max(grid.levels for grid in grids) > MOST_SEARCHED_BINS
        columns = sum(min(grid.levels, MOST_SEARCHED_BINS) for grid in grids[1:])
        checks.table_size("channels", (count := int(self._groups.max()) + 1) * columns, "use fewer agents or bins")
        with_state, features = (
            summed_by(self._groups, rows[self._seen], count) for rows in (self._with_state, self.features)
        )
        joints = [with_state @ _grouped(prior, channel) for channel in self._channels]
        floor = self._distortion(with_state, measure.centroids(features, with_state.sum(axis=1)))
        self.table = Table(features, side_by_side(joints), measure.groups, floor)

    def close_in(self, start: Rule, weight: float, request: Request, error: float) -> list[PCQDesign]:
        followed = Model.close_in(self, start, weight, request, error) if self._is_grouped else []
        return followed + super().close_in(start, weight, request, error)

    def descend(self, start: Rule, weight: float, request: Request) -> PCQDesign:
        if self._is_grouped:
            return self._finished(self._alternated(super()._start(start), weight, request))
        return super().descend(start, weight, request)

    def _start(self, rule: Rule) -> Ints:
        """Each group starts with the label of its likeliest bin."""
        order, labels = self.masses[self._seen].argsort(), np.empty(len(self.table.joint), np.int64)
        labels[self._groups[order]] = super()._start(rule)[order]
        return labels

    def _on_bins(self, found: Labelling, weight: float | None, request: Request) -> Labelling:
        if self._is_grouped and weight is not None:
            return self._alternated(found.point[self._groups], weight, request)
        return found._replace(point=found.point[self._groups])

    def _alternated(self, labels: Ints, weight: float, request: Request) -> Labelling:
        """Algorithm 1 on all the bins, by way of the states."""
        seen, features, history, best = (
            self._with_state[self._seen],
            self.measure.features(self._states),
            [math.inf],
            labels,
        )
        for _ in range(request.max_iterations + 1):
            with_state = summed_by(labels := compact(labels), seen, int(labels.max()) + 1)
            codewords = self.measure.centroids(with_state @ features, with_state.sum(axis=1))
            misses = self._misses(
                [best_guesses(table) for table in self._agreements(labels, with_state)], len(with_state)
            )
            costs = self.measure.losses(self._states, codewords[:, None]) + weight * np.mean(misses, axis=0)
            gain = history[-1] - (value := float(np.vdot(with_state, costs)))
            if gain > 0:
                best, history = labels, [*history, value]
            if converged := gain <= request.tol * value:
                break
            labels = (seen @ costs.T).argmin(axis=1)
        return Labelling(best, np.array(history[1:]), converged)

    def _agreements(self, labels: Ints, with_state: Floats) -> list[Floats]:
        checks.table_size("levels", len(with_state) * sum(grid.levels for grid in self.grids[1:]))
        return [with_state @ channel for channel in self._channels]

    def _misses(self, guesses: Sequence[Ints], levels: int) -> list[Floats]:
        """P(guess is not the index | x) of each predictor, as [index, x]."""
        hits = (summed_by(own, channel.T, levels) for own, channel in zip(guesses, self._channels, strict=True))
        return [table.sum(axis=0) - table for table in hits]

    def _any_error(self, labels: Ints, with_state: Floats, guesses: Sequence[Ints]) -> float:
        some = np.zeros_like(with_state)
        for miss in self._misses(guesses, len(with_state)):
            some += (1 - some) * miss
        return float(np.vdot(with_state, some))


def _groups(with_state: Floats) -> Ints:
    """The group of each row p(y, x), by the Hellinger distance between posteriors."""
    if len(with_state) <= MOST_SEARCHED_BINS:
        return np.arange(len(with_state))
    masses = np.maximum(with_state.sum(axis=1), LEAST_MASS)
    return boxes(np.sqrt(with_state / masses[:, None]), masses, MOST_SEARCHED_BINS).labels


def _grouped(prior: Floats, channel: Floats) -> Floats:
    """p(group | x)."""
    groups = _groups(np.ascontiguousarray(channel.T * prior))
    return summed_by(groups, channel.T, int(groups.max()) + 1).T
