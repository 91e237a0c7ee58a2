"""A race of descents from softened greedy designs and from plain cells."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ibnumba.kernels.arrays import Floats
from ibnumba.scenarios.bottleneck.problem import Problem
from ibnumba.scenarios.bottleneck.side import Side
from ibnumba.scenarios.bottleneck.solver import LEAST_CAPACITY
from ibnumba.scenarios.core.progress import Progress, track
from ibnumba.scenarios.core.racing import Heat, Settings, race
from ibnumba.scenarios.models.network import Network
from ibnumba.scenarios.models.quantizer import Quantizer
from ibnumba.scenarios.models.sensor import Sensor
from ibnumba.scenarios.networks.design import NetworkDesign
from ibnumba.scenarios.networks.joint.descent import Descent, Program
from ibnumba.scenarios.networks.joint.family import Family
from ibnumba.scenarios.networks.region import subset_capacities
from ibnumba.scenarios.networks.scoring import observations

# In each round, the best so many starts take so many more steps.
HEATS = ((None, 40), (None, 40), (3, 60), (2, 60))
FINALS = ((1, 100),) * 40
SOFT, FIRM = 0.03, 0.001
JITTER = 0.05


class Winner(NamedTuple):
    quantizers: list[Quantizer]
    betas: Floats
    converged: bool


class Race(NamedTuple):
    """With `init`, that is the only start."""

    stop: Settings
    seed: int
    init: Sequence[Quantizer] | None

    def run(
        self, network: Network, relevance: float | None, corners: Sequence[NetworkDesign], progress: Progress
    ) -> Winner | None:
        """The best descent, if it can be made feasible. `corners` are feasible designs, best first."""
        seen, nothing = observations(network), Side.none(network.source.pmf)
        problems = [Problem(each, nothing, sensor.levels) for each, sensor in zip(seen, network.sensors, strict=True)]
        family = Family(seen, [_useful_levels(sensor) for sensor in network.sensors])
        program = Program.of(subset_capacities(network), relevance, corners[0].relevance, corners[0].rates.sum())
        rng = np.random.default_rng(self.seed)
        starts = [start + JITTER * rng.standard_normal(len(start)) for start in self._starts(family, problems, corners)]
        best = self._best([Descent(family, program, start) for start in starts], progress)
        parameters = best.feasible_parameters()
        if parameters is None:
            return None
        quantizers = list(map(Problem.quantizer, problems, family.mappings(parameters)))
        return Winner(quantizers, best.prices(), best.converged)

    def _starts(self, family: Family, problems: list[Problem], corners: Sequence[NetworkDesign]) -> list[Floats]:
        if self.init is not None:
            return [family.fitted(self.init, FIRM)]
        cells = [
            problem.quantizer((problem.observation.quantiles * levels).astype(np.int64))
            for problem, levels in zip(problems, family.levels, strict=True)
        ]
        spread = [corners[rank].quantizers for rank in sorted({0, len(corners) // 2, len(corners) - 1})]
        return [*(family.fitted(each, SOFT) for each in (cells, *spread)), family.fitted(spread[0], FIRM)]

    def _best(self, descents: list[Descent], progress: Progress) -> Descent:
        def advance(descents: list[Descent], steps: int) -> list[Descent]:
            for descent in descents:
                if descent.steps < self.stop.max_iterations and not descent.converged:
                    descent.advance(steps, self.stop)
            return descents

        heats = track([Heat(*heat) for heat in HEATS + FINALS], len(HEATS + FINALS), "round", progress)
        return race(descents, heats, advance, lambda descent: descent.merit)[0]


def _useful_levels(sensor: Sensor) -> int:
    is_mute = sensor.capacity is not None and sensor.capacity < LEAST_CAPACITY
    return 1 if is_mute else min(sensor.levels, sensor.channel.bins + 1)
