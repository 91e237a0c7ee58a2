"""The search for the best index of each bin y1 of a finite problem. `kernels.predictability` explains the features."""

import functools
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.kernels.predictability.alternation import Columns, Response, encode, respond
from ibnumba.kernels.predictability.bins import CANDIDATES, SQUARED, Bins
from ibnumba.kernels.predictability.moves import DRAWS, Goal, improve
from ibnumba.scenarios.core import checks
from ibnumba.scenarios.core.progress import track
from ibnumba.scenarios.core.racing import Heat, race
from ibnumba.scenarios.predictability.intervals import candidate_labels, interval_labels, least_squares_cells
from ibnumba.scenarios.predictability.model import Found, Request, value_of

CHARGE_SHARES = (1.0, 0.5, 0.2, 0.0)
RANDOM_STARTS = 4
SCREENING_TOL = 1e-4
LEAST_GAIN = 1e-14  # As a share of the scale of the objective; less may be only rounding.
KICKS_PER_BIN, MOST_KICKS = 12, 600
HINTED_EFFORT = 0.3  # Along a curve, each search inherits the gains of its neighbours.
CALL_WORK = 1.5e8  # Roughly the most arithmetic operations in one round of exact moves.
FINALISTS, AMPLE_SWEEPS = 3, 300  # Where that buys fewer sweeps, only the best start is finished.


Labelling = Found[Ints]


def _extended(history: Floats, values: Floats) -> Floats:
    return np.concatenate((history, values[values < history.min(initial=np.inf)]))


def compact(labels: Ints) -> Ints:
    """The same cells, numbered without gaps."""
    return np.asarray(np.cumsum(np.bincount(labels) > 0)[labels] - 1)


@dataclass(frozen=True)
class Table:
    """Bins of positive mass, with their `features` and p(y1, y2). `constant` completes the distortion."""

    features: Floats
    joint: Floats
    groups: Ints
    constant: float

    def solve(self, weight: float, request: Request, hints: Sequence[Ints] = (), effort: float = 1.0) -> Labelling:
        levels = self._levels(request)
        if request.restarts is not None:
            return self._restart(weight, request, request.restarts)
        if weight == 0 and self._is_scalar:
            labels = least_squares_cells(self._positions, self._masses, levels).labels
            return Labelling(labels, np.array([self._state(labels).lagrangian(0.0)]), True)
        starts = self._starts(weight, levels, hints, np.random.default_rng(request.seed))
        screened = (
            state.alternate(weight, max(request.tol, SCREENING_TOL), request.max_iterations) for state in starts
        )
        final = Heat(FINALISTS if self._sweeps(request, 1.0) > AMPLE_SWEEPS else 1, request.max_iterations)
        best, *_ = race(
            sorted(screened, key=value_of),
            [final],
            lambda found, _: (self._finish(each, weight, request) for each in found),
            value_of,
        )
        kicked = self.improve(best, weight, request, effort=HINTED_EFFORT if hints else effort)
        return self._finish(kicked, weight, request) if value_of(kicked) < value_of(best) else best

    def descend(self, labels: Ints, weight: float, request: Request) -> Labelling:
        """The local minimum next to `labels`."""
        self._levels(request)
        if request.restarts is not None:
            return self._state(labels).alternate(weight, request.tol, request.max_iterations)
        return self._finish(Labelling(labels, np.empty(0), False), weight, request)

    def improve(
        self, start: Labelling, weight: float, request: Request, *, allowance: float = 0.0, effort: float = 0.0
    ) -> Labelling:
        """Exact moves from `start`, then kicks in proportion to `effort`. Errors up to `allowance` are free."""
        kicks = int(effort * min(KICKS_PER_BIN * len(self.joint), MOST_KICKS))
        draws, labels = np.random.default_rng([request.seed, 1]).random((kicks, DRAWS)), compact(start.point)
        sweeps = self._sweeps(request, effort) if kicks else min(self._sweeps(request, 1.0), request.max_iterations)
        goal = Goal(weight, allowance, LEAST_GAIN * (self.scale + weight))
        values, ended = improve(self.bins, self._levels(request), goal, draws, sweeps, labels)
        return Labelling(labels, _extended(start.history, np.maximum(values + self.constant, 0.0)), ended)

    def _finish(self, found: Labelling, weight: float, request: Request) -> Labelling:
        """Alternate first, as that is cheaper than exact moves, which a large table can afford only a few of."""
        settled = self._state(found.point).alternate(weight, request.tol, request.max_iterations)
        moved = self.improve(settled._replace(history=_extended(found.history, settled.history)), weight, request)
        return moved._replace(converged=settled.converged or moved.converged)

    def _sweeps(self, request: Request, effort: float) -> int:
        each = len(self.joint) * (self._levels(request) * (self.features.shape[1] + 4) + self.joint.shape[1])
        return max(int(effort * CALL_WORK / each), 1)

    def _levels(self, request: Request) -> int:
        levels = min(request.levels, len(self.joint))
        checks.table_size("levels", (levels + 1) * max(len(self.joint), self.features.shape[1] + self.joint.shape[1]))
        return levels

    def _restart(self, weight: float, request: Request, restarts: int) -> Labelling:
        """The paper's procedure: Algorithm 1 from random codewords and a random estimator."""
        rng, levels = np.random.default_rng(request.seed), self._levels(request)

        def run() -> Labelling:
            state = self._seeded(levels, self._masses, rng)
            state.response.guesses[:] = rng.integers(levels, size=self.joint.shape[1])
            return state.alternate(weight, request.tol, request.max_iterations)

        return min((run() for _ in track(range(restarts), restarts, "restart", request.progress)), key=value_of)

    def _intervals(self, weight: float, levels: int) -> Iterator[Ints]:
        """The best intervals of an ordering of the bins, with each cut charged for the errors across it."""
        orders, has_candidates = [self._positions.argsort()], len(self.groups) == 2
        if has_candidates:  # Those of absolute error, and often a user's, come in a meaningful order.
            orders.append(self.features.argmin(axis=1).argsort(kind="stable"))
        for order in orders:
            below = self.joint[order].cumsum(axis=0)
            charges = np.insert(weight * np.minimum(below, below[-1] - below).sum(axis=1)[:-1], 0, 0.0)
            for share in CHARGE_SHARES if weight > 0 else (0.0,):
                labels = np.empty(len(order), np.int64)
                if has_candidates:
                    labels[order] = candidate_labels(self.features[order], levels, share * charges)
                else:
                    labels[order] = interval_labels(
                        self._positions[order], self._masses[order], levels, share * charges
                    )
                yield labels

    def _starts(
        self, weight: float, levels: int, hints: Sequence[Ints], rng: np.random.Generator
    ) -> Iterator["Alternation"]:
        yield from map(self._state, itertools.chain(hints, self._intervals(weight, levels)))
        for _ in range(RANDOM_STARTS):
            state = self._seeded(levels, np.sqrt(self._masses), rng)
            state.step(0.0)
            yield state

    def _state(self, labels: Ints) -> "Alternation":
        state = Alternation(self, int((labels := compact(labels)).max()) + 1)
        state.adopt(labels)
        return state

    def _seeded(self, levels: int, chances: Floats, rng: np.random.Generator) -> "Alternation":
        """Codewords that are the centroids of random single bins."""
        chosen = (np.log(chances) + rng.gumbel(size=len(chances))).argpartition(-levels)[-levels:]
        state, singles = Alternation(self, levels), Table(self.features[chosen], self.joint[chosen], self.groups, 0.0)
        state.response.codewords[:] = singles._state(np.arange(levels)).response.codewords
        return state

    @property
    def _is_scalar(self) -> bool:
        return len(self.groups) == 0 and self.features.shape[1] == 2

    @functools.cached_property
    def floor(self) -> float:
        """The distortion with a codeword for every bin."""
        if len(self.groups):
            return float(np.minimum.reduceat(self.features, self.groups[:-1], axis=1).sum())
        return max(self.constant - float(np.sum(self.features[:, 1:] ** 2 / self.features[:, :1])), 0.0)

    @functools.cached_property
    def scale(self) -> float:
        """The distortion with one codeword."""
        return self._state(np.zeros(len(self.joint), np.int64)).distortion

    @functools.cached_property
    def _positions(self) -> Floats:
        """Each bin's place along the main axis of the features, in units whose squares are distortion."""
        means = self.features[:, 0 if len(self.groups) else 1 :] / self._masses[:, None]
        if self._is_scalar:
            return np.asarray(means[:, 0])
        if len(self.groups):  # A cost that all candidates share tells nothing.
            means -= means.mean(axis=1, keepdims=True)
        means -= self._masses @ means
        axis = means[np.argmax(self._masses * np.abs(means).sum(axis=1))]
        for _ in range(10):
            axis = (self._masses * (means @ (axis / (np.abs(axis).max() or 1.0)))) @ means
        positions = means @ (axis / (np.abs(axis).max() or 1.0))
        return np.asarray(positions * np.sqrt(max(self.scale - self.floor, 0) / (self._masses @ positions**2 or 1.0)))

    @functools.cached_property
    def _masses(self) -> Floats:
        return np.asarray(self.joint.sum(axis=1))

    @functools.cached_property
    def bins(self) -> Bins:
        matters = self.joint > 1e-17 * self._masses[:, None]
        spans = np.column_stack((matters.argmax(axis=1), matters.shape[1] - matters[:, ::-1].argmax(axis=1)))
        rows, width = np.column_stack((self.features, self._masses, self.joint)), self.features.shape[1]
        return Bins(rows, spans + width + 1, width, self.groups, CANDIDATES if len(self.groups) else SQUARED)

    @functools.cached_property
    def columns(self) -> Columns:
        below = np.zeros((self.joint.shape[1] + 1, len(self.joint)))
        np.cumsum(self.joint.T, axis=0, out=below[1:])
        return Columns(np.ascontiguousarray(self.features.T), below)


class Alternation:
    """An encoder, a decoder and an estimator, improved in turn (Algorithm 1)."""

    def __init__(self, table: Table, levels: int) -> None:
        sums, codewords = np.zeros((levels, table.bins.rows.shape[1])), np.zeros((levels, table.bins.width))
        self.response = Response(sums, codewords, np.zeros(table.joint.shape[1], np.int64))
        self.table, self.labels, self.distortion, self.error = table, np.full(len(table.joint), -1), np.inf, 0.0

    def lagrangian(self, weight: float) -> float:
        return self.distortion + weight * self.error

    def adopt(self, labels: Ints) -> None:
        varying, self.error = respond(self.table.bins, self.labels, labels, self.response)
        self.labels, self.distortion = labels, max(self.table.constant + varying, 0.0)

    def step(self, weight: float) -> None:
        self.adopt(encode(self.table.columns, self.response, weight))

    def alternate(self, weight: float, tol: float, max_iterations: int) -> Labelling:
        labels, history, converged = self.labels, [self.lagrangian(weight)], False
        for _ in range(max_iterations):
            self.step(weight)
            value = self.lagrangian(weight)
            converged = history[-1] - value <= tol * value
            if value < history[-1]:
                labels = self.labels
                history.append(value)
            if converged:
                break
        return Labelling(labels, np.array(history[1:] if history[0] == np.inf else history), converged)
