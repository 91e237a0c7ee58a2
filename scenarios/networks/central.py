"""One central quantizer of all readings: the upper reference of section V-A of the CEO paper."""

from __future__ import annotations

import math
from dataclasses import replace

from numpy.typing import ArrayLike

from ibnumba.kernels.clustering.split import split_cells
from ibnumba.scenarios.bottleneck.observation import Observation
from ibnumba.scenarios.bottleneck.options import Options
from ibnumba.scenarios.bottleneck.problem import Goal, Problem
from ibnumba.scenarios.bottleneck.scalar import ScalarDesign
from ibnumba.scenarios.bottleneck.side import Side, Target
from ibnumba.scenarios.bottleneck.solver import solve
from ibnumba.scenarios.core import checks
from ibnumba.scenarios.core.curves import Curve, checked_budgets
from ibnumba.scenarios.core.progress import Progress, track
from ibnumba.scenarios.models.network import Network
from ibnumba.scenarios.networks.designer import Designer
from ibnumba.scenarios.networks.prefix import FEWEST_LEVELS, MOST_LEVELS, Compression, Prefix
from ibnumba.scenarios.networks.readings import all_readings

ENOUGH = 1e-3  # Bits that doubling the central quantizer's levels must gain.
COMBINING_LOSS = 5e-4
MAX_SEARCHED_LEVELS = 16
CENTRAL_TOL = 1e-6


class CentralIB:
    """A benchmark, not a network: one quantizer that sees all readings and has the sum of the capacities.

    A link with no capacity counts log2(levels) bits. The quantizer's bins are the values of a statistic that keeps
    nearly all of I(X; Y_1..Y_M), and it has so many levels that doubling them gains under 0.001 bit.

    Args:
        network: the source, the channels and the capacities.
        tol: stop when a step gains less than this share of the objective (1e-6).
        max_iterations: the most steps from one start (2000).
        rng: a seed or generator for the starts. The default is a fixed seed.
        progress: whether a long curve shows a bar, or a function to call with (done, total).

    Example:
        >>> source = ib.Source.ask(4)
        >>> network = ib.Network(source, [ib.Sensor(ib.Channel.awgn(source, 8), levels=4, capacity=0.5)] * 5)
        >>> round(ib.CentralIB(network).run().rate, 3) <= 2.5
        True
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
        self._options = Options.checked(tol=CENTRAL_TOL if tol is None else tol, max_iterations=max_iterations, rng=rng)

    def run(self) -> ScalarDesign:
        """Design the central quantizer.

        Returns:
            The design within the network's total capacity.

        Example:
            >>> source = ib.Source.ask(4)
            >>> network = ib.Network(source, [ib.Sensor(ib.Channel.awgn(source, 8), levels=4, capacity=0.5)] * 5)
            >>> round(ib.CentralIB(network).run().relevance, 2)
            1.96
        """
        sensors, shared = self.network.sensors, self.network.total_capacity
        total = sum(math.log2(sensor.levels) if sensor.capacity is None else sensor.capacity for sensor in sensors)
        if shared is not None:
            total = shared if any(sensor.capacity is None for sensor in sensors) else min(shared, total)
        return self._design(self._statistic(), total)

    def curve(self, totals: ArrayLike) -> Curve:
        """Design at several total capacities.

        Args:
            totals: in bits.

        Returns:
            A design for each total.

        Example:
            >>> source = ib.Source.ask(4)
            >>> network = ib.Network(source, [ib.Sensor(ib.Channel.awgn(source, 8), levels=4, capacity=0.5)] * 5)
            >>> ib.CentralIB(network).curve([0, 2.5]).relevances.round(2)
            array([0.  , 1.96])
        """
        budgets, statistic = checked_budgets("totals", totals), self._statistic()
        designs = [self._design(statistic, total) for total in track(budgets, len(budgets), "total", self._progress)]
        return Curve(budgets=budgets, designs=tuple(designs))

    def _statistic(self) -> Problem:
        """The problem of quantizing a function of all readings."""
        designer = Designer(self.network)
        start = Prefix(Compression(max_loss=COMBINING_LOSS), Side.none(Target(self.network.source.pmf)), 0, 0.0)
        statistic = all_readings(designer, start).known.compressed(FEWEST_LEVELS, MOST_LEVELS, COMBINING_LOSS / 5)
        return Problem(Observation(self.network.source.pmf, statistic.table), designer.own_side, 1)

    def _design(self, statistic: Problem, total: float) -> ScalarDesign:
        observation = statistic.observation

        def designed(levels: int) -> ScalarDesign:
            problem = replace(statistic, levels=levels)
            # With many levels, the local optima hardly differ, and a search among them would take long.
            init = (
                None
                if levels <= MAX_SEARCHED_LEVELS
                else problem.quantizer(split_cells(observation.joint, levels, levels, 0.0))
            )
            return ScalarDesign._of(problem, solve(problem, Goal(total), self._options, init=init))

        levels = min(len(observation.prior), 4)
        design, doubled = designed(levels), designed(2 * levels)
        while doubled.relevance - design.relevance >= ENOUGH:
            levels *= 2
            design, doubled = doubled, designed(2 * levels)
        return max(design, doubled, key=lambda each: each.relevance)
