"""Problem (1) of the PCQ paper: the least distortion D at which the other agent errs with probability Pe <= epsilon.

`PCQ` minimises the Lagrangian D + weight Pe, eq. (3). `PLQ` is the paper's baseline, which only uses fewer levels.
"""

from __future__ import annotations

import dataclasses
import functools
import itertools
import math
from collections.abc import Iterable, Sequence

from ibnumba.scenarios.core import checks
from ibnumba.scenarios.core.progress import Progress, track
from ibnumba.scenarios.models.quantizer import Quantizer
from ibnumba.scenarios.predictability.design import PCQDesign
from ibnumba.scenarios.predictability.envelope import PCQCurve, Point, fitted, reported, tying_weight, vertices
from ibnumba.scenarios.predictability.finite import FiniteModel
from ibnumba.scenarios.predictability.model import MAX_LEVELS, Found, Model, Request
from ibnumba.scenarios.predictability.pair import AgentPair, checked_map

PAPER_RESTARTS = 20
MOST_ROUNDS = 24  # Each halves the segments of the envelope, more or less.
BRACKET_RESOLUTION = 1e-4
BRANCH_REACH, BRANCH_STEPS = 4.0, 24  # A design is followed over this factor in weight, by this many bisections.
PENALTY_FACTORS = (1.5, 4.0, 1e3)  # Times the slope: the charges tried for errors past the limit.
ATTEMPTS, FALLBACK_STEPS = 4, 8


class PCQ:
    """The predictability-constrained quantizer.

    Args:
        pair: the two agents.
        levels: the most codewords; a design keeps only those that it uses.
        solver: "default", or "paper" for Algorithm 1 from random starts (for the Gaussian pair, on 1024 bins).
        restarts: how many random starts the paper's solver makes (20).
        init: an encoder or a design to start from, in place of the solver's own starts.
        tol: stop when a step gains less than this share of the Lagrangian.
        max_iterations: the most steps from one start.
        rng: a seed or generator for the random starts. The default is a fixed seed.
        progress: whether a long run shows a bar, or a function to call with (done, total).
    """

    def __init__(
        self,
        pair: AgentPair,
        levels: int,
        *,
        solver: str = "default",
        restarts: int | None = None,
        init: Quantizer | PCQDesign | None = None,
        tol: float = 1e-9,
        max_iterations: int = 1000,
        rng: checks.Seed = None,
        progress: Progress = True,
    ) -> None:
        checks.instance("pair", pair, AgentPair)
        self.pair, self._model, self._progress = pair, pair._model, progress
        self.levels = checks.count("levels", levels, high=MAX_LEVELS)
        self._request = Request(tol, max_iterations, levels=self.levels).overridden(tol, max_iterations, rng)
        if checks.choice("solver", solver, ("default", "paper")) == "paper":
            restarts = checks.count("restarts", PAPER_RESTARTS if restarts is None else restarts)
            self._request = dataclasses.replace(self._request, restarts=restarts)
        elif restarts is not None:
            raise ValueError("restarts belongs to the paper's solver; add solver='paper', or leave it out")
        init = init.encoder if isinstance(init, PCQDesign) else init
        self._init = None if init is None else checked_map("init", init)
        if init is not None and (used := len(set(init.labels.tolist()))) > self.levels:
            raise ValueError(f"init uses {used} indices, but levels is {self.levels}; raise levels")

    def run(self, *, weight: float | None = None, max_error: float | None = None) -> PCQDesign:
        """The design with the least D + weight Pe, or the single design with the least D at Pe <= max_error."""
        weight, max_error = _checked_goal(weight, max_error)
        if max_error is not None:
            return self._within(max_error)
        if weight is None:
            raise ValueError("give weight or max_error; weight=0 ignores the second agent")
        return self._solve(weight, progress=self._progress)

    def curve(self, *, resolution: float = 1e-3) -> PCQCurve:
        """The envelope D(epsilon), refined until a new vertex lowers the Lagrangian by less than `resolution` of it."""
        designs = self._explore(checks.number("resolution", resolution, low=1e-9, high=1))
        return _envelope(designs)

    def _solve(self, weight: float, near: Sequence[PCQDesign] = (), progress: Progress = False) -> PCQDesign:
        if self._init is not None:
            return self._descend(self._init, weight)
        request = dataclasses.replace(self._request, progress=progress)
        return _design(self._model, self._model.solve(weight, request, [d.encoder for d in near]), weight)

    def _descend(self, start: Quantizer, weight: float) -> PCQDesign:
        return _design(self._model, self._model.descend(start, weight, self._request), weight)

    def _explore(self, resolution: float, error: float | None = None) -> list[PCQDesign]:
        """Designs along the whole envelope, or closing in on the segment that holds `error`."""
        silent = self._model.solve(0.0, dataclasses.replace(self._request, levels=1, restarts=None))
        designs, settled = [_design(self._model, silent, None), self._solve(0.0)], set[tuple[Point, Point]]()
        for _ in track(range(MOST_ROUNDS), MOST_ROUNDS, "round", self._progress):
            segments = [ends for ends in _segments(designs, error) if tuple(map(fitted, ends)) not in settled]
            for left, right in segments:
                low, high = fitted(left), fitted(right)
                weight = tying_weight(low, high)
                designs.append(self._solve(weight, (left, right)))
                settled.add((low, high))
                if (new := fitted(designs[-1])).lagrangian(weight) >= (1 - resolution) * low.lagrangian(weight):
                    settled.update(((low, new), (new, high)))
        return designs

    def _within(self, max_error: float) -> PCQDesign:
        """Held-out samples may err more than the training ones; then the training ones are asked for less."""
        designs, target = list[PCQDesign](), max_error
        for _ in range(ATTEMPTS):
            designs += self._around(target)
            best = _best_fitted(designs, target)
            if best.error_probability <= max_error or fitted(best).error == 0:
                return _least_distortion(designs, max_error)
            target = 0.98 * fitted(best).error * max_error / best.error_probability
        # The two errors are far from proportional. So bisect, from the last vertex of the envelope that holds.
        low, high = fitted(_least_distortion([designs[0], *vertices(designs)], max_error)).error, fitted(best).error
        for _ in range(FALLBACK_STEPS if low < high else 0):
            designs += self._around(target := (low + high) / 2)
            holds = _best_fitted(designs, target).error_probability <= max_error
            low, high = (target, high) if holds else (low, target)
        return _least_distortion(designs, max_error)

    def _around(self, error: float) -> list[PCQDesign]:
        """The vertices next to `error`, and designs near them that use it up: the best need not be on the envelope."""
        designs = self._explore(BRACKET_RESOLUTION, error)
        for left, right in _segments(designs, error) if self._request.restarts is None else ():
            weight = tying_weight(fitted(left), fitted(right))
            for start in (left.encoder, right.encoder):
                designs += self._close_in(start, weight, error)
        return designs

    def _close_in(self, start: Quantizer, weight: float, error: float) -> list[PCQDesign]:
        if isinstance(self._model, FiniteModel):
            tighten = functools.partial(self._model.tighten, start, self._request, error)
            return [_design(self._model, tighten(weight * factor), None) for factor in PENALTY_FACTORS]
        designs, low, high = [], weight / BRANCH_REACH, weight * BRANCH_REACH
        for _ in range(BRANCH_STEPS):  # Thresholds follow the weight smoothly, so bisection meets the error.
            weight = math.sqrt(low) * math.sqrt(high)
            designs.append(self._descend(start, weight))
            low, high = (weight, high) if designs[-1].error_probability > error else (low, weight)
        return designs


class PLQ:
    """The predictable Lloyd quantizer: least distortion, made easier to guess only by having fewer levels.

    The arguments are those of `PCQ`.
    """

    def __init__(
        self,
        pair: AgentPair,
        levels: int,
        *,
        tol: float = 1e-9,
        max_iterations: int = 1000,
        rng: checks.Seed = None,
        progress: Progress = True,
    ) -> None:
        checks.instance("pair", pair, AgentPair)
        self.pair, self._model, self._progress = pair, pair._model, progress
        self.levels = checks.count("levels", levels, high=MAX_LEVELS)
        self._request = Request(tol, max_iterations, levels=self.levels).overridden(tol, max_iterations, rng)

    def run(self, *, weight: float | None = None, max_error: float | None = None) -> PCQDesign:
        """The quantizer with all the levels, or the number of levels that is best for `weight` or `max_error`."""
        weight, max_error = _checked_goal(weight, max_error)
        if max_error is not None:
            return _least_distortion(self.designs(), max_error)
        if weight is None:
            return self._lloyd(self.levels)
        best = min(self.designs(), key=lambda design: fitted(design).lagrangian(weight))
        return dataclasses.replace(best, weight=weight)

    def designs(self) -> tuple[PCQDesign, ...]:
        """The quantizers with 1, 2, ... levels, whether on the envelope or not."""
        return tuple(map(self._lloyd, track(range(1, self.levels + 1), self.levels, "design", self._progress)))

    def curve(self) -> PCQCurve:
        """The envelope of `designs`."""
        return _envelope(self.designs())

    def _lloyd(self, levels: int) -> PCQDesign:
        return _design(self._model, self._model.solve(0.0, dataclasses.replace(self._request, levels=levels)), None)


def _checked_goal(weight: float | None, max_error: float | None) -> tuple[float | None, float | None]:
    if weight is not None and max_error is not None:
        raise ValueError("give weight or max_error, not both")
    return (
        None if weight is None else checks.number("weight", weight, low=0, high=1e200),
        None if max_error is None else checks.number("max_error", max_error, low=0, high=1),
    )


def _design(model: Model, found: Found[Quantizer], weight: float | None) -> PCQDesign:
    design = model.evaluate(found.point)
    return dataclasses.replace(design, weight=weight, history=found.history, converged=found.converged)


def _segments(designs: Sequence[PCQDesign], error: float | None) -> list[tuple[PCQDesign, PCQDesign]]:
    """Neighbours on the envelope: all pairs, or the one on either side of `error`, if any."""
    pairs = itertools.pairwise(vertices(designs))
    return [(a, b) for a, b in pairs if error is None or fitted(a).error <= error < fitted(b).error]


def _envelope(designs: Sequence[PCQDesign]) -> PCQCurve:
    """The first design has one codeword. It alone is sure never to err on held-out samples, so it always competes."""
    return PCQCurve(designs=tuple(vertices([designs[0], *vertices(designs)], reported)))


def _best_fitted(designs: Iterable[PCQDesign], error: float) -> PCQDesign:
    return min((d for d in designs if fitted(d).error <= error), key=lambda d: fitted(d).distortion)


def _least_distortion(designs: Iterable[PCQDesign], max_error: float) -> PCQDesign:
    allowed = (design for design in designs if max(design.error_probability, fitted(design).error) <= max_error)
    return min(allowed, key=lambda design: fitted(design).distortion)
