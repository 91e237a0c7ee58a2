"""The search for the best index of each bin y1 of a finite problem. `kernels.predictability.bins` has the features."""

import functools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.kernels.predictability.alternation import Columns, Response, encode, respond
from ibnumba.kernels.predictability.bins import CANDIDATES, SQUARED, Bins
from ibnumba.kernels.predictability.moves import DRAWS, Goal, improve
from ibnumba.scenarios.core import checks
from ibnumba.scenarios.core.progress import track
from ibnumba.scenarios.predictability.cells import compact
from ibnumba.scenarios.predictability.intervals import charged_intervals, main_axis
from ibnumba.scenarios.predictability.kmeans import best_labels
from ibnumba.scenarios.predictability.line import Line
from ibnumba.scenarios.predictability.model import Found, Request, value_of

RANDOM_STARTS = 4
AXIS_CANDIDATES = 48
SCREENING_TOL = 1e-4
LEAST_GAIN = 1e-13  # As a share of the objective and the weight; less may be only rounding.
KICKS_PER_BIN, MOST_KICKS = 12, 600
HINTED_EFFORT = 0.3  # Along a curve, each search inherits the gains of its neighbours.
CALL_WORK = 1.5e8  # Roughly the most arithmetic operations in one round of exact moves.


Labelling = Found[Ints]


def _extended(history: Floats, values: Floats) -> Floats:
    return np.concatenate((history, values[values < history.min(initial=np.inf)]))


@dataclass(frozen=True)
class Table:
    """Bins of positive mass, with their `features` and p(y1, y2). `floor` is the distortion of them all apart."""

    features: Floats
    joint: Floats
    groups: Ints
    floor: float

    def solve(self, weight: float, request: Request, hints: Sequence[Ints] = ()) -> Labelling:
        self._levels(request)
        if request.restarts is not None:
            return self._restart(weight, request, request.restarts)
        if weight == 0 and self._is_scalar:
            labels = self._least_squares(request)
            return Labelling(labels, np.array([self._state(labels).lagrangian(0.0)]), True)
        starts, tol = self._starts(weight, request, hints), max(request.tol, SCREENING_TOL)
        screened = (state.alternate(weight, tol, request.max_iterations) for state in starts)
        best = self._finish(min(screened, key=value_of), weight, request)
        effort, kicked = request.effort * (HINTED_EFFORT if hints else 1), best
        for turn in range(math.ceil(effort)):
            kicked = self.improve(kicked, weight, request, kicking=min(effort - turn, 1), turn=turn)
        return self._finish(kicked, weight, request) if value_of(kicked) < value_of(best) else best

    def sketch(self, weight: float, request: Request) -> Ints:
        """Good labels by exact moves alone, for a table of few bins."""
        starts = [
            self._intervals(weight, self._levels(request)),
            *([] if len(self.groups) else [self._least_squares(request)]),
        ]
        best = min(
            (self.improve(Labelling(labels, np.empty(0), False), weight, request) for labels in starts), key=value_of
        )
        return compact(self.improve(best, weight, request, kicking=HINTED_EFFORT).point)

    def descend(self, labels: Ints, weight: float, request: Request) -> Labelling:
        """The local minimum next to `labels`."""
        self._levels(request)
        if request.restarts is not None:
            return self._state(labels).alternate(weight, request.tol, request.max_iterations)
        return self._finish(Labelling(labels, np.empty(0), False), weight, request)

    def improve(
        self,
        start: Labelling,
        weight: float,
        request: Request,
        *,
        allowance: float = 0.0,
        kicking: float = 0.0,
        turn: int = 0,
    ) -> Labelling:
        """Exact moves from `start`, then the share `kicking` of a round of kicks. Errors up to `allowance` are free."""
        kicks, levels = int(kicking * min(KICKS_PER_BIN * len(self.joint), MOST_KICKS)), self._levels(request)
        draws, labels = np.random.default_rng([request.seed, 1 + turn]).random((kicks, DRAWS)), compact(start.point)
        sweeps = int(kicking * self._sweeps(levels)) if kicks else min(self._sweeps(levels), request.max_iterations)
        goal = Goal(weight, allowance, LEAST_GAIN * (start.history.min(initial=self.scale) + weight))
        values, ended = improve(self.bins, levels, goal, draws, max(sweeps, 1), labels)
        return Labelling(labels, _extended(start.history, np.maximum(values + self.constant, 0.0)), ended)

    def _finish(self, found: Labelling, weight: float, request: Request) -> Labelling:
        """Alternate first, as that is cheaper than exact moves, which a large table can afford only a few of."""
        settled = self._state(found.point).alternate(weight, request.tol, request.max_iterations)
        moved = self.improve(settled._replace(history=_extended(found.history, settled.history)), weight, request)
        return moved._replace(converged=settled.converged or moved.converged)

    def _sweeps(self, levels: int) -> int:
        return max(int(CALL_WORK / len(self.joint) / (levels * (self.features.shape[1] + 5) + self.joint.shape[1])), 1)

    def _levels(self, request: Request) -> int:
        levels = min(request.levels, len(self.joint))
        checks.table_size("levels", (levels + 1) * max(len(self.joint), self.features.shape[1] + self.joint.shape[1]))
        return levels

    def _restart(self, weight: float, request: Request, restarts: int) -> Labelling:
        """The paper's procedure: Algorithm 1 from random codewords and a random estimator."""
        rng, levels = np.random.default_rng(request.seed), self._levels(request)

        def run() -> Labelling:
            state = self._seeded(levels, self.masses, rng)
            state.response.guesses[:] = rng.integers(levels, size=self.joint.shape[1])
            return state.alternate(weight, request.tol, request.max_iterations)

        return min((run() for _ in track(range(restarts), restarts, "restart", request.progress)), key=value_of)

    def _intervals(self, weight: float, levels: int) -> Ints:
        positions, costs = self._positions, self.features if len(self.groups) == 2 else None
        if costs is None and not self._is_scalar:  # One axis is only a sketch, so a few candidates along it will do.
            candidates = np.linspace(positions.min(), positions.max(), AXIS_CANDIDATES)
            costs = self.masses[:, None] * (positions[:, None] - candidates) ** 2
        return charged_intervals(positions, costs, self.joint, weight, levels)

    def _least_squares(self, request: Request) -> Ints:
        means = self.features / self.masses[:, None]
        if not self._is_scalar:
            return best_labels(means, self.masses, self._levels(request), request).point
        distinct, copies = np.unique(means[:, 0], return_inverse=True)
        return Line(distinct, np.bincount(copies, self.masses).astype(float)).cells(request.levels).labels[copies]

    def _starts(self, weight: float, request: Request, hints: Sequence[Ints]) -> Iterator["Alternation"]:
        levels, rng = self._levels(request), np.random.default_rng(request.seed)
        yield from map(self._state, [*hints, self._intervals(weight, levels)])
        if self.bins.measure == SQUARED and not hints:
            yield self._state(self._least_squares(request))
        for _ in range(round(RANDOM_STARTS * request.effort)):
            state = self._seeded(levels, np.sqrt(self.masses), rng)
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
        return len(self.groups) == 0 and self.features.shape[1] == 1

    @property
    def constant(self) -> float:
        """The part of the distortion that the kernels leave out."""
        return 0.0 if len(self.groups) else self.floor

    @functools.cached_property
    def scale(self) -> float:
        """The distortion with one codeword."""
        total = self.features.sum(axis=0)
        if len(self.groups):
            return float(np.minimum.reduceat(total, self.groups[:-1]).sum())
        return self.floor + float(np.sum(self.masses @ (self.features / self.masses[:, None] - total) ** 2))

    @functools.cached_property
    def _positions(self) -> Floats:
        """Each bin's place along the main axis of the features, in units whose squares are distortion."""
        means = self.features / self.masses[:, None]
        if self._is_scalar:
            return np.asarray(means[:, 0])
        if len(self.groups):  # A cost that all candidates share tells nothing.
            means -= means.mean(axis=1, keepdims=True)
        return main_axis(means, self.masses, self.scale - self.floor)

    @functools.cached_property
    def masses(self) -> Floats:
        return np.asarray(self.joint.sum(axis=1))

    @functools.cached_property
    def bins(self) -> Bins:
        matters = self.joint > 1e-17 * self.masses[:, None]
        spans = np.column_stack((matters.argmax(axis=1), matters.shape[1] - matters[:, ::-1].argmax(axis=1)))
        rows, width = np.column_stack((self.features, self.masses, self.joint)), self.features.shape[1]
        return Bins(rows, spans + width + 1, width, self.groups, CANDIDATES if len(self.groups) else SQUARED)

    @functools.cached_property
    def columns(self) -> Columns:
        below = np.zeros((self.joint.shape[1] + 1, len(self.joint)))
        np.cumsum(self.joint.T / self.masses, axis=0, out=below[1:])
        return Columns(np.ascontiguousarray(self.features.T / self.masses), below, self.bins.measure)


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
