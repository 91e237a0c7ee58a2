"""The two reference systems of section V-A of the CEO paper: no cooperation at all, and one central quantizer."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from ibnumba.scenarios import checks
from ibnumba.scenarios.bottleneck.problem import Goal, Observation, Problem
from ibnumba.scenarios.bottleneck.scalar import ScalarDesign
from ibnumba.scenarios.bottleneck.side import Side
from ibnumba.scenarios.bottleneck.solver import Solver
from ibnumba.scenarios.curves import Curve, checked_budgets
from ibnumba.scenarios.models.quantizer import Quantizer
from ibnumba.scenarios.networks.budgets import curve_over_totals, with_own_capacities
from ibnumba.scenarios.networks.chain import FEWEST_LEVELS, MAX_LOSS, MOST_LEVELS
from ibnumba.scenarios.networks.design import NetworkDesign
from ibnumba.scenarios.networks.links import or_ignoring_noise
from ibnumba.scenarios.networks.network import Network
from ibnumba.scenarios.networks.readings import chain_of_readings
from ibnumba.scenarios.networks.scoring import observations, report, walk_through
from ibnumba.scenarios.networks.turns import Turns, checked_setup
from ibnumba.scenarios.progress import Progress, track

ENOUGH = 1e-3  # Bits that doubling the central quantizer's levels must gain.
COMBINING_LOSS = 5e-4


class IndependentIB:
    """Design each sensor as if it were alone, with I(Y_m; Z_m) within its capacity. No link needs Wyner-Ziv coding.

    The options are those of `GreedyIB`. With `deterministic`, a capacity bounds H(Z_m).
    """

    def __init__(
        self,
        network: Network,
        *,
        max_loss: float = MAX_LOSS,
        deterministic: bool = False,
        contiguous: bool = False,
        solver: str = "default",
        init: Sequence[Quantizer] | None = None,
        tol: float | None = None,
        max_iterations: int | None = None,
        rng: checks.Seed = None,
        progress: Progress = True,
    ) -> None:
        self._solver = Solver(deterministic, contiguous, solver, tol, max_iterations, rng)
        self.network, self._init = network, checked_setup("IndependentIB", network, self._solver, init)
        self._max_loss, self._progress = checks.number("max_loss", max_loss, low=0), progress

    def run(self, *, beta: ArrayLike | None = None) -> NetworkDesign:
        """The design within the capacities, or, ignoring those, at multipliers `beta`: one, or one for each sensor."""
        return self._design(self.network, beta, self._progress)

    def curve(self, totals: ArrayLike) -> Curve:
        """A design for each total capacity in bits, shared out as the network's own capacities are."""
        return curve_over_totals(self.network, totals, lambda each: self._design(each, None, False), self._progress)

    def _design(self, network: Network, beta: ArrayLike | None, progress: Progress) -> NetworkDesign:
        design = self._each_alone(with_own_capacities(network), beta, progress)
        if beta is None:
            design = or_ignoring_noise(design, lambda each: self._each_alone(each, None, progress))
        links = [sensor.link for sensor in network.sensors]
        outputs = map(Observation.output, observations(network), design.quantizers, links)
        rates = np.array([output.relevance + output.noise_rate for output in outputs])
        return replace(design, rates=rates, side_levels=(1,) * len(rates), side_relevances=np.zeros(len(rates)))

    def _each_alone(self, network: Network, beta: ArrayLike | None, progress: Progress) -> NetworkDesign:
        turns, nothing = Turns(network, self._solver, self._init, beta), Side.none(network.source.pmf)
        examples = {kind: m for m, kind in enumerate(turns.kinds)}
        solved = {
            kind: turns.solve(m, nothing) for kind, m in track(examples.items(), len(examples), "sensor", progress)
        }
        solutions = [solved[kind] for kind in turns.kinds]
        walk = walk_through(network, solutions, range(len(solutions)), self._max_loss, progress)
        return report("independent", network, walk)


class CentralIB:
    """A benchmark, not a network: one quantizer that sees all readings and has the sum of the capacities.

    A link with no capacity counts log2(levels) bits. The quantizer's bins are the values of a statistic that keeps
    nearly all of I(X; Y_1..Y_M), and it has so many levels that doubling them gains under 0.001 bit.
    The options are those of `ScalarIB`.
    """

    def __init__(
        self,
        network: Network,
        *,
        tol: float | None = None,
        max_iterations: int | None = None,
        rng: checks.Seed = None,
        progress: Progress = True,
    ) -> None:
        checks.instance("network", network, Network)
        self.network, self._progress = network, progress
        self._solver = Solver(tol=tol, max_iterations=max_iterations, rng=rng)

    def run(self) -> ScalarDesign:
        sensors, shared = self.network.sensors, self.network.total_capacity
        total = sum(math.log2(sensor.levels) if sensor.capacity is None else sensor.capacity for sensor in sensors)
        if shared is not None:
            total = shared if any(sensor.capacity is None for sensor in sensors) else min(shared, total)
        return self._design(self._statistic(), total)

    def curve(self, totals: ArrayLike) -> Curve:
        """A design for each total capacity in bits."""
        budgets, statistic = checked_budgets("totals", totals), self._statistic()
        designs = [self._design(statistic, total) for total in track(budgets, len(budgets), "total", self._progress)]
        return Curve(budgets=budgets, designs=tuple(designs))

    def _statistic(self) -> Observation:
        """A function of all readings."""
        prior, channels = self.network.source.pmf, [sensor.channel for sensor in self.network.sensors]
        known = chain_of_readings(prior, channels, COMBINING_LOSS).known
        return Observation(prior, known.compressed(FEWEST_LEVELS, MOST_LEVELS, COMBINING_LOSS / 5).table)

    def _design(self, observation: Observation, total: float) -> ScalarDesign:
        def designed(levels: int) -> ScalarDesign:
            problem = Problem(observation, Side.none(observation.prior), levels)
            return ScalarDesign._of(observation, self._solver.solve(problem, Goal(total)))

        levels = min(len(observation.prior), 4)
        design, doubled = designed(levels), designed(2 * levels)
        while doubled.relevance - design.relevance >= ENOUGH:
            levels *= 2
            design, doubled = doubled, designed(2 * levels)
        return max(design, doubled, key=lambda each: each.relevance)
