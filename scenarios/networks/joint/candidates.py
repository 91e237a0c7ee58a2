"""Designs that meet the capacities by some time sharing of decoding orders, and the two ways to refine them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ibnumba.kernels.arrays import Floats
from ibnumba.scenarios.bottleneck.problem import Goal, Solution
from ibnumba.scenarios.bottleneck.solver import SHARP_BETA, solve
from ibnumba.scenarios.core.progress import Progress, track
from ibnumba.scenarios.core.racing import Heat, Settings, race
from ibnumba.scenarios.models.quantizer import Quantizer
from ibnumba.scenarios.networks.designer import Designer
from ibnumba.scenarios.networks.joint.descent import Descent, Program, step_work
from ibnumba.scenarios.networks.joint.family import family_of, point_near, quantizers_at
from ibnumba.scenarios.networks.prefix import FEWEST_LEVELS
from ibnumba.scenarios.networks.region import subset_capacities, subset_rates
from ibnumba.scenarios.networks.spare_levels import is_smooth

HEATS = (Heat(None, 40), Heat(None, 40), Heat(3, 60), Heat(2, 60))
FINALS = (Heat(1, 60),) * 60
RACE_WORK = 4e8  # Arithmetic operations for the heats.
SOFT, FIRM = 0.03, 0.001
JITTER = 0.05
FEASIBLE_WITHIN = 1e-11
LEAST_GAIN = 1e-7
MAX_ROUNDS = 4


class Candidate(NamedTuple):
    solutions: Sequence[Solution]
    relevance: float
    subset_rates: Floats
    history: tuple[float, ...]

    @property
    def quantizers(self) -> list[Quantizer]:
        return [solution.quantizer for solution in self.solutions]


def feasible(designer: Designer, solutions: Sequence[Solution], before: Candidate | None = None) -> Candidate | None:
    """The candidate, unless some subset of the sensors needs more than it has."""
    rates, relevance = subset_rates(designer, [designer.output(m, each.quantizer) for m, each in enumerate(solutions)])
    if (rates > subset_capacities(designer.network) + FEASIBLE_WITHIN).any():
        return None
    return Candidate(solutions, relevance, rates, (*(before.history if before else ()), relevance))


def redesigned(designer: Designer, best: Candidate) -> Candidate:
    """Take one sensor out, and design it again with all the others as side information; go round while that gains.

    Every subset that holds the sensor changes by just what its rate given all the others does. So the least that one
    of them has to spare makes a capacity. The other subsets are checked afterwards.
    """
    count, capacities, idle = len(best.solutions), subset_capacities(designer.network), 0
    for turn in range(MAX_ROUNDS * count):
        m, side, idle = turn % count, designer.own_side, idle + 1
        if idle > count:
            break
        own = best.solutions[m]
        if own.beta > SHARP_BETA and is_smooth(designer.output(m, own.quantizer).noise_rate, best.subset_rates[1 << m]):
            continue
        for other in (other for other in range(count) if other != m):
            side = side.joined(designer.output(other, best.solutions[other].quantizer).table)
        spare = (capacities - best.subset_rates)[np.arange(len(capacities)) >> m & 1 == 1].min()
        problem = designer.problem(m, side.compressed(FEWEST_LEVELS, FEWEST_LEVELS))
        goal = Goal(None if spare == np.inf else float(best.subset_rates[1 << m] + max(spare, 0)), is_shared=True)
        found = solve(problem, goal, designer.options, hint=own.quantizer)
        # A lookup table is the simpler device, so it wins a tie.
        least_gain = -LEAST_GAIN if found.quantizer.deterministic > own.quantizer.deterministic else LEAST_GAIN
        rival = None
        if problem.score(found.quantizer)[0] > problem.score(own.quantizer)[0] + least_gain:
            rival = feasible(designer, [*best.solutions[:m], found, *best.solutions[m + 1 :]], best)
        if rival is not None and rival.relevance > best.relevance + least_gain:
            best, idle = rival, 1
    return best


def descended(
    designer: Designer, starts: Sequence[Sequence[Quantizer]], best: Candidate, relevance: float | None,
    settings: Settings, progress: Progress,
) -> Candidate | None:  # fmt: skip
    """The winner of a race of descents, from softened `starts` and from plain cells, if it can be made feasible.

    It has the most relevance, or the least total rate at this `relevance`.
    """
    family, rng = family_of(designer), np.random.default_rng(settings.seed)
    typical = best.relevance, best.subset_rates[-1]
    program = Program.of(designer.own_side, subset_capacities(designer.network), relevance, typical)
    cells = [
        designer.problem(m).quantizer((seen.quantiles * levels).astype(np.int64))
        for m, (seen, levels) in enumerate(zip(designer.observations, family.levels, strict=True))
    ]
    entrants = [(starts[0], SOFT), (starts[0], FIRM), (cells, SOFT), *((each, SOFT) for each in starts[1:])]
    affordable = settings.effort * RACE_WORK / step_work(family) / sum(heat.steps for heat in HEATS)
    descents, order = [], np.argsort([each.beta for each in best.solutions], kind="stable")
    for quantizers, softness in (
        entrants[: max(int(affordable), 1)] if designer.init is None else [(designer.init, FIRM)]
    ):
        point = point_near(designer, family, quantizers, softness)
        point.parameters[:] += JITTER * rng.standard_normal(len(point.parameters))
        descents.append(Descent(family, program, point, order))

    def advance(descents: list[Descent], steps: int) -> list[Descent]:
        for descent in descents:
            if descent.steps < settings.max_iterations and not descent.converged:
                descent.advance(steps, settings)
        return descents

    heats = track(HEATS + FINALS, len(HEATS + FINALS), "round", progress)
    winner = race(descents, heats, advance, lambda descent: descent.merit)[0]
    if not winner.make_feasible():
        return None
    found = zip(quantizers_at(designer, family, winner.point), winner.prices().tolist(), strict=True)
    return feasible(designer, [Solution(each, beta, winner.converged, np.empty(0)) for each, beta in found], best)
