"""Problem (1) of the PCQ paper: the least distortion D at which the other agent errs with probability Pe <= epsilon.

`PCQ` minimises the Lagrangian D + weight Pe, eq. (3). `PLQ` is the paper's baseline, which only uses fewer levels.
"""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Iterable, Sequence

from ibnumba.scenarios.core import checks
from ibnumba.scenarios.core.progress import Progress, track
from ibnumba.scenarios.predictability.agents import Agents, checked_rule
from ibnumba.scenarios.predictability.design import PCQDesign
from ibnumba.scenarios.predictability.envelope import PCQCurve, Point, fitted, reported, tying_weight, vertices
from ibnumba.scenarios.predictability.model import MAX_LEVELS, Model, Request
from ibnumba.scenarios.predictability.sites import Rule

PAPER_RESTARTS = 20
MOST_ROUNDS = 24  # Each halves the segments of the envelope, more or less.
BRACKET_RESOLUTION = 1e-4
ATTEMPTS, FALLBACK_STEPS = 4, 8


class PCQ:
    """The predictability-constrained quantizer.

    Args:
        pair: the agents, as an `AgentPair` or an `AgentTeam`. A team's Pe is the mean over its predictors.
        levels: the most codewords; a design keeps only those that it uses.
        solver: "default", or "paper" for Algorithm 1 from random starts (for the Gaussian pair, on 1024 bins).
        restarts: how many random starts the paper's solver makes (20).
        init: an encoder or a design to start from, in place of the solver's own starts.
        effort: how much search to buy; time grows about in proportion.
        tol: stop when a step gains less than this share of the Lagrangian.
        max_iterations: the most steps from one start.
        rng: a seed or generator for the random starts. The default is a fixed seed.
        progress: whether a long run shows a bar, or a function to call with (done, total).

    Example:
        >>> design = ib.PCQ(ib.AgentPair.gaussian(snr1_db=30, snr2_db=20), levels=4).run(weight=1.0)
        >>> design.encode([-2.0, 0.3]), design.estimate([-1.9, 0.4])
        (array([0, 2]), array([0, 2]))
    """

    def __init__(
        self,
        pair: Agents,
        levels: int,
        *,
        solver: str = "default",
        restarts: int | None = None,
        init: Rule | PCQDesign | None = None,
        effort: float = 1,
        tol: float = 1e-9,
        max_iterations: int = 1000,
        rng: checks.Seed = None,
        progress: Progress = True,
    ) -> None:
        self.pair, self._model, self._progress = pair, _model_of(pair), progress
        self.levels = checks.count("levels", levels, high=MAX_LEVELS)
        self._request = Request(tol, max_iterations, levels=self.levels).overridden(tol, max_iterations, rng, effort)
        if checks.choice("solver", solver, ("default", "paper")) == "paper":
            restarts = checks.count("restarts", PAPER_RESTARTS if restarts is None else restarts)
            self._request = dataclasses.replace(self._request, restarts=restarts)
        elif restarts is not None:
            raise ValueError("restarts belongs to the paper's solver; add solver='paper', or leave it out")
        init = init.encoder if isinstance(init, PCQDesign) else init
        self._init = None if init is None else checked_rule("init", init)
        if init is not None and (used := len(set(init.labels.tolist()))) > self.levels:
            raise ValueError(f"init uses {used} indices, but levels is {self.levels}; raise levels")

    def run(self, *, weight: float | None = None, max_error: float | None = None) -> PCQDesign:
        """One design, for either goal.

        Args:
            weight: minimise D + weight Pe.
            max_error: minimise D at Pe <= max_error, with no time sharing.

        Returns:
            The encoder, the codebook and the estimators, with their figures.

        Example:
            >>> design = ib.PCQ(ib.AgentPair.gaussian(30, 20), levels=8).run(max_error=0.05)
            >>> round(design.error_probability, 3), round(design.distortion, 2)
            (0.05, 0.19)
        """
        weight, max_error = _checked_goal(weight, max_error)
        if max_error is not None:
            return self._within(max_error)
        if weight is None:
            raise ValueError("give weight or max_error; weight=0 ignores the second agent")
        return self._solve(weight, progress=self._progress)

    def curve(self, *, resolution: float = 1e-3) -> PCQCurve:
        """The whole trade-off.

        Args:
            resolution: a segment is refined until a new vertex lowers the Lagrangian by less than this share.

        Returns:
            The vertices of the envelope D(epsilon).

        Example:
            >>> curve = ib.PCQ(ib.AgentPair.gaussian(30, 20), levels=8).curve()
            >>> curve.distortions[[0, -1]].round(3)
            array([1.   , 0.036])
        """
        designs = self._explore(checks.number("resolution", resolution, low=1e-9, high=1))
        return _envelope(designs)

    def _solve(self, weight: float, near: Sequence[PCQDesign] = (), progress: Progress = False) -> PCQDesign:
        if self._init is not None:
            return dataclasses.replace(self._model.descend(self._init, weight, self._request), weight=weight)
        request = dataclasses.replace(self._request, progress=progress)
        return dataclasses.replace(self._model.solve(weight, request, near), weight=weight)

    def _explore(self, resolution: float, error: float | None = None) -> list[PCQDesign]:
        """Designs along the whole envelope, or closing in on the segment that holds `error`."""
        resolution = max(resolution, self._model.finest_resolution)
        silent = self._model.solve(0.0, dataclasses.replace(self._request, levels=1, restarts=None))
        designs, settled = [silent, self._solve(0.0)], set[tuple[Point, Point]]()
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
                designs += self._model.close_in(start, weight, self._request, error)
        return designs


class PLQ:
    """The predictable Lloyd quantizer: least distortion, made easier to guess only by having fewer levels.

    Args:
        pair: the agents, as an `AgentPair` or an `AgentTeam`.
        levels: the most codewords.
        effort: how much search to buy. Real states under squared error need none.
        tol: stop when a step gains less than this share of the distortion.
        max_iterations: the most steps from one start.
        rng: a seed or generator for the random starts. The default is a fixed seed.
        progress: whether a long run shows a bar, or a function to call with (done, total).

    Example:
        >>> ib.PLQ(ib.AgentPair.gaussian(30, 20), levels=4).run().codebook.round(2)
        array([-1.51, -0.45,  0.45,  1.51])
    """

    def __init__(
        self,
        pair: Agents,
        levels: int,
        *,
        effort: float = 1,
        tol: float = 1e-9,
        max_iterations: int = 1000,
        rng: checks.Seed = None,
        progress: Progress = True,
    ) -> None:
        self.pair, self._model, self._progress = pair, _model_of(pair), progress
        self.levels = checks.count("levels", levels, high=MAX_LEVELS)
        self._request = Request(tol, max_iterations, levels=self.levels).overridden(tol, max_iterations, rng, effort)

    def run(self, *, weight: float | None = None, max_error: float | None = None) -> PCQDesign:
        """The quantizer with all the levels, or with the number that is best for a goal.

        Args:
            weight: minimise D + weight Pe.
            max_error: minimise D at Pe <= max_error.

        Returns:
            One of `designs()`.

        Example:
            >>> ib.PLQ(ib.AgentPair.gaussian(30, 20), levels=8).run(max_error=0.07).levels
            3
        """
        weight, max_error = _checked_goal(weight, max_error)
        if max_error is not None:
            return _least_distortion(self.designs(), max_error)
        if weight is None:
            return self._lloyd(self.levels)
        best = min(self.designs(), key=lambda design: fitted(design).lagrangian(weight))
        return dataclasses.replace(best, weight=weight)

    def designs(self) -> tuple[PCQDesign, ...]:
        """All the candidates, whether on the envelope or not.

        Returns:
            The quantizers with 1, 2, ... levels.

        Example:
            >>> [round(design.distortion, 2) for design in ib.PLQ(ib.AgentPair.gaussian(30, 20), 3).designs()]
            [1.0, 0.36, 0.19]
        """
        return tuple(map(self._lloyd, track(range(1, self.levels + 1), self.levels, "design", self._progress)))

    def curve(self) -> PCQCurve:
        """The trade-off that fewer levels give.

        Returns:
            The envelope of `designs()`.

        Example:
            >>> ib.PLQ(ib.AgentPair.gaussian(30, 20), levels=3).curve().error_probabilities.round(2)
            array([0.  , 0.03, 0.06])
        """
        return _envelope(self.designs())

    def _lloyd(self, levels: int) -> PCQDesign:
        return self._model.solve(0.0, dataclasses.replace(self._request, levels=levels))


def _checked_goal(weight: float | None, max_error: float | None) -> tuple[float | None, float | None]:
    if weight is not None and max_error is not None:
        raise ValueError("give weight or max_error, not both")
    return (
        None if weight is None else checks.number("weight", weight, low=0, high=1e200),
        None if max_error is None else checks.number("max_error", max_error, low=0, high=1),
    )


def _model_of(pair: Agents) -> Model:
    if not isinstance(pair, Agents):
        raise ValueError(f"pair must be an ibnumba.AgentPair or AgentTeam, not {type(pair).__name__}")
    return pair._model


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
