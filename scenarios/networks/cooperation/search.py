"""The search climbs a ladder of message sizes, and keeps the best design of any rung.

No rung depends on how far the ladder goes, so more levels never give less.
"""

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ibnumba.scenarios.core import checks
from ibnumba.scenarios.core.progress import Progress, track
from ibnumba.scenarios.core.racing import Heat, race
from ibnumba.scenarios.networks.cooperation import starts
from ibnumba.scenarios.networks.cooperation.flow import Detail, Flow, Place
from ibnumba.scenarios.networks.cooperation.growth import Growth
from ibnumba.scenarios.networks.cooperation.hearing import Hears, with_summaries
from ibnumba.scenarios.networks.cooperation.plan import Plan
from ibnumba.scenarios.networks.cooperation.sweeps import Climb
from ibnumba.scenarios.networks.cooperation.team import Rule, Team, usable_levels
from ibnumba.scenarios.networks.design import NetworkDesign
from ibnumba.scenarios.networks.designer import Designer
from ibnumba.scenarios.networks.prefix import FEWEST_LEVELS

RUNGS = (2, 3, 4, 5, 6, 7, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256)
ENTRIES_A_STATE = 2**13
FEW_SENSORS, LEVELS_IF_MANY = 12, 64
FULL_WORK, NODE_WORK = 2e6, 5e4  # Of a sweep, up to which a rung gets its whole budget; and of a node at the least.
TOL = 1e-6  # Bits a sweep.
TRIAL_SWEEPS, REDRAW_SWEEPS = 2, 8
TABLES_HELD = 16
MAX_STARTS = 64  # All are held at once.

Choice = Callable[[Place], Rule]


class Budget(NamedTuple):
    starts: float
    sweeps: float
    redraws: float


# For a rung that is a power of two or below 4, and for any other. Lookup tables settle sooner, and in poorer optima.
RANDOM_BUDGETS = Budget(1.5, 6, 0.3), Budget(0.3, 2, 0.1)
LOOKUP_BUDGETS = Budget(4, 16, 40), Budget(1, 8, 4)


def team_of(designer: Designer, hears: Hears, levels: int | None) -> Team:
    """With messages of so many `levels`; with None, the sensors overhear. Refuses one that is too large."""
    sensors = designer.network.sensors
    sizes = [levels or usable_levels(designer, m) for m in range(len(sensors))]
    inputs, sizes = with_summaries(hears, sizes, [sensor.channel.bins for sensor in sensors])
    team = Team(designer, Plan(len(sensors), inputs, sizes), levels is None)
    states, cure = len(team.prior), "use fewer message_levels, senders, bins or levels"
    for step in team.plan.steps:
        checks.table_size("hears", TABLES_HELD * states * step.wiring.after.size, cure)
    for node in team.nodes:
        checks.table_size("hears", TABLES_HELD * states * max(node.size, node.heard * node.sent * node.symbols), cure)
    checks.table_size("hears", 4 * sum(node.size * node.levels for node in team.nodes), cure)
    return team


def rungs(levels: int) -> list[int]:
    return [rung for rung in RUNGS if rung <= levels]


def up_the_ladder(
    designer: Designer, hears: Hears, levels: int, alone: NetworkDesign, progress: Progress
) -> Iterator[Flow]:
    """The design of each rung, from that without cooperation on."""
    sizes, below = rungs(levels) * any(hears), None
    for rung in track(sizes, len(sizes), "message size", progress):
        try:
            team = team_of(designer, hears, rung)
        except checks.TooLarge:  # A later rung may fit again, by way of summaries.
            continue
        if below is None:
            unheard = Plan(team.plan.sensors, team.plan.inputs, [1] * len(team.plan.sizes))
            below = Growth(unheard, {m: starts.unheard(alone, m, node) for m, node in enumerate(team.nodes)})
        best = best_of(team, [below] if below.plan.inputs == team.plan.inputs else [])
        below = Growth(team.plan, best.rules)
        yield best


def overhearing(designer: Designer, hears: Hears, alone: Sequence[NetworkDesign]) -> list[Flow]:
    """The designs without cooperation, which may not fit these rates, and the best one found."""
    team = team_of(designer, hears, None)
    given = [functools.partial(starts.unheeding, design=design) for design in alone]
    return [*(Flow(team, design_detail(team)).run(choice) for choice in given), best_of(team, given)]


def design_detail(team: Team) -> Detail:
    states = len(team.prior)
    levels = FEWEST_LEVELS if team.plan.sensors <= FEW_SENSORS else max(LEVELS_IF_MANY, 2 * states)
    return Detail(levels, levels, ENTRIES_A_STATE * states)


def best_of(team: Team, given: Sequence[Choice]) -> Flow:
    """The best pass from the `given` starts and from new ones."""
    detail, budget, rng = design_detail(team), _budget(team), np.random.default_rng(team.designer.options.settings.seed)
    speeches = [*itertools.islice(starts.speeches(rng), 1 if team.overhear else max(int(budget.starts), not given))]
    if speeches and not team.overhear and not all(each.is_real for each in team.designer.observations):
        speeches.append(starts.as_index)

    def climb(choice: Choice) -> Climb:
        flow = Flow(team, detail).run(choice)
        return Climb(flow, flow)

    def advanced(climbs: list[Climb], sweeps: int) -> list[Climb]:
        return [each.advance(sweeps, TOL) for each in climbs]

    entrants: list[Choice] = [*given, *(functools.partial(starts.in_turn, speech=speech) for speech in speeches)]
    sweeps = max(int(budget.sweeps), 1)
    heats = [Heat(None, TRIAL_SWEEPS), Heat(-(-len(entrants) // 3), sweeps)]
    best = race(map(climb, entrants), heats, advanced, lambda each: -each.best.merit)[0]
    for _ in range(int(budget.redraws)):
        trial = climb(starts.Redraw(best.best.rules, rng)).advance(REDRAW_SWEEPS, TOL)
        if trial.best.merit > best.best.merit + TOL:
            best = trial.advance(sweeps, TOL)
    return best.best


def _budget(team: Team) -> Budget:
    options, rung = team.designer.options, max(team.plan.sizes[: team.plan.sensors])
    is_random = not options.deterministic and any(node.is_limited for node in team.nodes)
    is_minor = not team.overhear and rung > 3 and rung.bit_count() > 1
    starts, sweeps, redraws = (RANDOM_BUDGETS if is_random else LOOKUP_BUDGETS)[is_minor]
    work = sum(NODE_WORK + node.heard * node.channel.size * node.sent * node.levels for node in team.nodes)
    effort, share = options.settings.effort, min(FULL_WORK / work, 1.0)
    least = min(effort, 1.0) * (not is_minor)
    return Budget(
        min(max(starts * effort * share, least), MAX_STARTS),
        sweeps * effort * max(share, 0.25),
        redraws * effort * share**2,
    )
