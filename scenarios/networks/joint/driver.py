"""Joint design: problem (13) of the CEO paper itself, of which greedy design reaches only the corners."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from ibnumba.scenarios.bottleneck.problem import Goal, Problem
from ibnumba.scenarios.bottleneck.side import Side
from ibnumba.scenarios.bottleneck.solver import Solver
from ibnumba.scenarios.core import checks
from ibnumba.scenarios.core.curves import Curve
from ibnumba.scenarios.core.progress import Progress
from ibnumba.scenarios.models.network import Network
from ibnumba.scenarios.models.quantizer import Quantizer
from ibnumba.scenarios.networks import orders
from ibnumba.scenarios.networks.budgets import curve_over_totals, with_own_capacities
from ibnumba.scenarios.networks.chain import Chain, Scheme
from ibnumba.scenarios.networks.design import NetworkDesign
from ibnumba.scenarios.networks.joint.race import Race, Winner
from ibnumba.scenarios.networks.joint.schedule import schedule_within
from ibnumba.scenarios.networks.region import check_subsets, rate_region, subset_capacities
from ibnumba.scenarios.networks.scoring import Walk, evaluate, observations, report
from ibnumba.scenarios.networks.turns import Turns, checked_setup

MAX_SENSORS = 14
MAX_OUTCOMES = 4**10
MAX_GREEDY_ORDERS = 24
TOL = 1e-6
BISECTIONS = 6
RESTARTS = 6
SAME = 1e-9


class JointIB:
    """Design all quantizers together, with every subset of sensors within its summed capacity.

    The result is never worse than greedy design in the network's order, nor in any order of up to four sensors.
    Its `schedule` meets the capacities. With a `total_capacity`, it also chooses each link's rate.

    Args:
        network: at most 14 sensors and 4^10 outcomes.
        init: one quantizer for each sensor to start from, in place of the driver's own starts. If they are
            feasible, the result is no worse.
        tol: stop when a round changes the objective by less than this share of it (1e-6).
        max_iterations: the most quasi-Newton steps from one start (2000).

    `deterministic`, `contiguous` and `solver` exist only to name the driver that serves them.
    """

    def __init__(
        self,
        network: Network,
        *,
        deterministic: bool = False,
        contiguous: bool = False,
        solver: str = "default",
        init: Sequence[Quantizer] | None = None,
        tol: float | None = None,
        max_iterations: int | None = None,
        rng: checks.Seed = None,
        progress: Progress = True,
    ) -> None:
        options = Solver(deterministic, contiguous, solver, TOL if tol is None else tol, max_iterations, rng)
        self.network = network
        self._race = Race(options.stop, options.seed, checked_setup("JointIB", network, options, init))
        check_subsets("JointIB", network, MAX_SENSORS, MAX_OUTCOMES, "use GreedyIB")
        widest = max(sensor.channel.bins for sensor in network.sensors)
        deepest = max(network.source.states, *(sensor.levels for sensor in network.sensors))
        checks.table_size("JointIB", 8 * len(network.sensors) * widest * deepest)
        self._solver, self._progress = Solver(rng=rng), progress

    def run(self, *, relevance: float | None = None) -> NetworkDesign:
        """The most relevant design within the capacities, or the one of least total rate that reaches `relevance`."""
        if relevance is None:
            return self._most_relevant(self.network, self._progress)
        return self._least_rate(checks.number("relevance", relevance, low=0))

    def curve(self, totals: ArrayLike) -> Curve:
        """A design for each total capacity: shared out as the links' capacities are, or freely if they have none."""
        return curve_over_totals(self.network, totals, lambda each: self._most_relevant(each, False), self._progress)

    def _most_relevant(self, network: Network, progress: Progress) -> NetworkDesign:
        corners = sorted(self._greedy_designs(network), key=lambda design: -design.relevance)
        best, init = _followed(None, network, corners[0]), self._race.init
        if init is not None and rate_region(network, init).feasible:
            best = _better(best, _followed(None, network, Winner(list(init), np.full(len(init), np.nan), True)))
        if best.relevance > SAME and np.isfinite(subset_capacities(network)[1:]).any():
            winner = self._race.run(network, None, corners, progress)
            best = best if winner is None else _better(best, _followed(best, network, winner))
        best = self._hardened(network, best)
        # Lookup tables cannot descend, so where no rate binds the search draws other greedy designs instead.
        for restart in range(RESTARTS if init is None and not (best.betas > 0).any() else 0):
            design = next(self._greedy_designs(network, Solver(rng=self._race.seed + restart + 1)))
            best = _better(best, self._hardened(network, _followed(None, network, design)))
        return best

    def _least_rate(self, relevance: float) -> NetworkDesign:
        network, best = self.network, self._most_relevant(self.network, self._progress)
        if best.relevance < relevance:
            most = math.floor(best.relevance * 1e6) / 1e6
            raise ValueError(f"relevance must be at most {most:.6f} bit, the most found for this network")
        low, high = relevance, float(best.rates.sum())
        for _ in range(BISECTIONS):  # Greedy design on a bisected budget gives the start.
            total = math.sqrt(low * high)
            design = next(self._greedy_designs(Network(network.source, network.sensors, total_capacity=total)))
            if design.relevance >= relevance:
                high, best = total, _followed(None, network, design)
            else:
                low = total
        winner = self._race.run(network, relevance, [best], self._progress) if best.relevance > SAME else None
        found = best if winner is None else _followed(best, network, winner)
        return found if found.relevance >= relevance and found.rates.sum() < best.rates.sum() else best

    def _greedy_designs(self, network: Network, solver: Solver | None = None) -> Iterator[NetworkDesign]:
        turns, sensors = Turns(with_own_capacities(network), solver or self._solver, None), len(network.sensors)
        start = Walk(Chain.start(Scheme(), network.source.pmf, sensors))
        if orders.has_few_orders(turns.kinds, MAX_GREEDY_ORDERS):
            walks = orders.every_walk(turns, start, False)
        else:
            walks = (turns.take_all(start, order) for order in (range(sensors), range(sensors)[::-1]))
        return (report("greedy", turns.network, walk) for walk in walks)

    def _hardened(self, network: Network, best: NetworkDesign) -> NetworkDesign:
        """Redesign each sensor whose rate does not bind as a lookup table, given all the others, while that gains."""
        seen, everyone, idle, m = observations(network), range(len(network.sensors)), 0, 0
        while idle < len(everyone):
            idle, m = idle + 1, (m + 1) % len(everyone)
            if best.betas[m] > 0:
                continue
            side = Side.none(network.source.pmf)
            for other in (other for other in everyone if other != m):
                side = side.joined(seen[other].output(best.quantizers[other]).table)
            problem = Problem(seen[m], side, network.sensors[m].levels)
            table = self._solver.solve(problem, Goal(), hint=best.quantizers[m]).quantizer
            gain, quantizers = side.relevance + problem.score(table)[0] - best.relevance, list(best.quantizers)
            quantizers[m] = table
            if gain > (SAME if best.quantizers[m].deterministic else 0) and rate_region(network, quantizers).feasible:
                best, idle = _followed(best, network, Winner(quantizers, best.betas, best.converged)), 1
        return best


def _better(design: NetworkDesign, rival: NetworkDesign) -> NetworkDesign:
    return rival if rival.relevance > design.relevance + SAME else design


def _followed(before: NetworkDesign | None, network: Network, found: Winner | NetworkDesign) -> NetworkDesign:
    """The joint design of feasible quantizers, as the next entry in the history of the design `before`."""
    order = found.order if isinstance(found, NetworkDesign) else tuple(range(len(network.sensors)))
    schedule, rates = schedule_within(rate_region(network, found.quantizers), network.capacities, order)
    design = evaluate(network, found.quantizers, schedule[0][0], 1.0)
    history = np.append([] if before is None else before.history, design.relevance)
    return replace(
        design, method="joint", rates=rates, betas=found.betas, schedule=schedule, converged=found.converged,
        history=history,
    )  # fmt: skip
