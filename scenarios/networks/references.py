"""The two reference systems of section V-A of the CEO paper: no cooperation at all, and one central quantizer."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from ibnumba.kernels.arrays import Floats
from ibnumba.scenarios import checks
from ibnumba.scenarios.bottleneck.problem import Solution
from ibnumba.scenarios.bottleneck.scalar import ScalarDesign, ScalarIB
from ibnumba.scenarios.bottleneck.side import Side
from ibnumba.scenarios.bottleneck.solver import Solver
from ibnumba.scenarios.curves import Curve, checked_budgets
from ibnumba.scenarios.information import mutual_information
from ibnumba.scenarios.models.quantizer import Quantizer
from ibnumba.scenarios.networks.budgets import curve_over_totals, with_own_capacities
from ibnumba.scenarios.networks.chain import MAX_LOSS, MOST_LEVELS, chain_of_readings
from ibnumba.scenarios.networks.design import NetworkDesign
from ibnumba.scenarios.networks.network import Network
from ibnumba.scenarios.networks.scoring import report, walk_through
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
        turns, prior = Turns(with_own_capacities(network), self._solver, self._init, beta), network.source.pmf
        sensors, by_kind = range(len(network.sensors)), dict[int, Solution]()
        for m in track(sensors, len(sensors), "sensor", progress):
            if turns.kinds[m] not in by_kind:
                by_kind[turns.kinds[m]] = turns.solve(m, Side.none(prior))
        walk = walk_through(network, [by_kind[kind] for kind in turns.kinds], sensors, self._max_loss, progress)
        return replace(
            report("independent", turns.network, walk),
            rates=np.array(
                [mutual_information(prior, step.output.table) + step.output.noise_rate for step in walk.steps]
            ),
            side_levels=(1,) * len(sensors),
            side_relevances=np.zeros(len(sensors)),
        )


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
        budgets, joint = checked_budgets("totals", totals), self._statistic()
        designs = [self._design(joint, total) for total in track(budgets, len(budgets), "total", self._progress)]
        return Curve(budgets=budgets, designs=tuple(designs))

    def _statistic(self) -> Floats:
        """p(x, t) of a function t of all readings."""
        prior, channels = self.network.source.pmf, [sensor.channel.pmf for sensor in self.network.sensors]
        known = chain_of_readings(prior, channels, COMBINING_LOSS).known
        return prior[:, None] * known.compressed(256, MOST_LEVELS, COMBINING_LOSS / 5).table

    def _design(self, joint: Floats, total: float) -> ScalarDesign:
        def designed(levels: int) -> ScalarDesign:
            stop = self._solver
            return ScalarIB(joint, levels, tol=stop.tol, max_iterations=stop.max_iterations, rng=stop.seed).run(
                rate=total
            )

        levels = min(len(joint), 4)
        design, doubled = designed(levels), designed(2 * levels)
        while doubled.relevance - design.relevance >= ENOUGH:
            levels *= 2
            design, doubled = doubled, designed(2 * levels)
        return max(design, doubled, key=lambda each: each.relevance)
