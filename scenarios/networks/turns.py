"""Designing one sensor after another, each for the side information that a walk has reached."""

from collections.abc import Hashable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from ibnumba.scenarios.bottleneck.problem import Goal, Problem, Solution
from ibnumba.scenarios.bottleneck.side import Side
from ibnumba.scenarios.bottleneck.solver import Solver, checked_beta
from ibnumba.scenarios.core import checks
from ibnumba.scenarios.core.progress import Progress, track
from ibnumba.scenarios.models.network import Network
from ibnumba.scenarios.models.quantizer import Quantizer
from ibnumba.scenarios.models.sensor import Sensor
from ibnumba.scenarios.networks.scoring import Walk, checked_quantizers, observations


def checked_setup(
    driver: str, network: Network, solver: Solver, init: Sequence[Quantizer] | None
) -> list[Quantizer] | None:
    """Check a network against a driver and its options. Returns `init` on the sensors' bins."""
    checks.instance("network", network, Network)
    links = any(sensor.link is not None for sensor in network.sensors)
    solver.check(driver, [sensor.channel.edges for sensor in network.sensors], links)
    return None if init is None else checked_quantizers("init", network, init)


class Turns:
    """The sensors of one run. With `beta`, one for all sensors or one for each, the capacities are ignored."""

    def __init__(
        self, network: Network, solver: Solver, init: Sequence[Quantizer] | None, beta: ArrayLike | None = None
    ) -> None:
        self.network, self.solver, self.init = network, solver, init
        self.betas = None if beta is None else _betas(beta, len(network.sensors))
        self.observations = observations(network)
        # Sensors of one kind pose the same problem.
        contents = {channel: channel.pmf.tobytes() for channel in {sensor.channel for sensor in network.sensors}}
        kinds: dict[Hashable, int] = {}
        self.kinds = [
            kinds.setdefault(self._traits(m, sensor, contents[sensor.channel]), len(kinds))
            for m, sensor in enumerate(network.sensors)
        ]

    def _traits(self, m: int, sensor: Sensor, channel: Hashable) -> Hashable:
        tables = [None if table is None else table.tobytes() for table in (sensor.link, sensor.channel.edges)]
        beta, start = None if self.betas is None else self.betas[m], None if self.init is None else m
        return channel, sensor.levels, sensor.capacity, *tables, beta, start

    def solve(self, m: int, side: Side, hint: Quantizer | None = None) -> Solution:
        sensor = self.network.sensors[m]
        problem = Problem(self.observations[m], side, sensor.levels, sensor.link)
        goal = Goal(sensor.capacity) if self.betas is None or sensor.link is not None else Goal(beta=self.betas[m])
        return self.solver.solve(problem, goal, init=None if self.init is None else self.init[m], hint=hint)

    def take(self, walk: Walk, m: int) -> Walk:
        last = walk.last
        hint = last.solution.quantizer if last is not None and self.kinds[last.sensor] == self.kinds[m] else None
        solution = self.solve(m, walk.chain.side, hint)
        return walk.then(m, solution, self.observations[m].output(solution.quantizer, self.network.sensors[m].link))

    def take_all(self, walk: Walk, order: Sequence[int], progress: Progress = False) -> Walk:
        for m in track(order, len(order), "sensor", progress):
            walk = self.take(walk, m)
        return walk


def _betas(beta: ArrayLike, sensors: int) -> list[float]:
    values = checks.finite_array("beta", beta, ndim=(0, 1))
    if values.ndim and len(values) != sensors:
        raise ValueError(f"beta has {len(values)} entries; give one number, or one for each of the {sensors} sensors")
    return [checked_beta(value) for value in np.broadcast_to(values, sensors).tolist()]
