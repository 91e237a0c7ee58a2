"""The lookup tables of one or more sensors, refined together from a list of starts.

The starts race on atoms of similar bins, with redraws. The winner is then finished on the bins themselves.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.kernels.elementary import LN2
from ibnumba.kernels.lookups.intervals import limited_intervals
from ibnumba.kernels.lookups.moves import ALL_MOVES, EDGE_MOVES, NO_MOVES, Rules, Sensors
from ibnumba.kernels.lookups.redraws import MODULUS
from ibnumba.kernels.lookups.search import descent_work, refine_tables
from ibnumba.kernels.lookups.spans import trim
from ibnumba.kernels.lookups.worth import Loss
from ibnumba.scenarios.bottleneck.observation import Observation
from ibnumba.scenarios.bottleneck.problem import Problem
from ibnumba.scenarios.bottleneck.side import Side
from ibnumba.scenarios.core.batches import batches, per_call
from ibnumba.scenarios.core.information import pooled, stacked
from ibnumba.scenarios.core.racing import Heat, race

# Each heat's entrants, and its share of the redraws.
HEATS = ((8, 0.4), (3, 0.3), (2, 0.3))
FEW_BINS = 24  # Up to here, every bin is tried in every cell.
MAX_FINISHING_WORK = 3e8
FEWEST_ROUNDS, MOST_ROUNDS, DESCENT_WORK = 3, 40, 3e9
STARTS_WORK, FEWEST_STARTS = 1e9, 2
INTERVAL_PLACES, MAX_INTERVALS, ENTROPY_STEPS = 64, 16, 200

Tables = Sequence[Ints]  # Each sensor's labels.


class Budget(NamedTuple):
    """The most redraws, and the most arithmetic operations to spend on them."""

    redraws: float
    work: float


@dataclass(frozen=True)
class Refinement:
    """For `problems` whose own side information is ignored. Entropy may have a `price`, or limits given the side."""

    problems: Sequence[Problem]
    loss: Loss
    contiguous: bool
    seed: int
    price: float = 0.0
    capacities: Floats | None = None  # In bits, for each subset of the sensors by its bit mask.

    def best(self, starts: Sequence[Tables], side: Side, rough_side: Side, budget: Budget) -> Tables:
        """The best tables found. They are no worse than any start that is within the limits."""
        seen = [problem.observation for problem in self.problems]
        atoms = [each.stretches(each.most_atoms) if self.contiguous else each.atoms for each in seen]
        bins, starts_work = [each.possible for each in seen], STARTS_WORK
        if rough_side is not side or not all(map(np.array_equal, atoms, bins)):
            starts = [self._raced(starts, atoms, rough_side, budget, starts_work, is_final=False), *starts]
            # Finer bins and more side information move the entropy, so a limit must be filled again.
            budget, starts_work = (
                Budget(budget.redraws / 8 * (self.capacities is not None), budget.work / 4),
                budget.work / 4,
            )
        return self._raced(starts, bins, side, budget, starts_work, is_final=True)

    def intervals(self, side: Side) -> Ints:
        """For a single sensor, the best intervals within the limit, of its reading or else of its principal axis."""
        seen, levels = self.problems[0].observation, self.problems[0].levels
        groups = seen.stretches(INTERVAL_PLACES, by_number=self.contiguous or seen.is_real)
        sensors = self._sensors([groups])
        rules = self._rules(sensors, side)
        return limited_intervals(sensors.joints[0], rules, min(levels, MAX_INTERVALS), ENTROPY_STEPS)[groups]

    def _raced(
        self,
        starts: Sequence[Tables],
        groups: list[Ints],
        side: Side,
        budget: Budget,
        starts_work: float,
        is_final: bool,
    ) -> Tables:
        """`starts_work` limits how many of the starts get a descent."""
        sensors = self._sensors(groups)
        rules = self._rules(sensors, side)
        work = descent_work(sensors, rules)
        rules = rules._replace(rounds=int(np.clip(6 * DESCENT_WORK / work, FEWEST_ROUNDS, MOST_ROUNDS)))
        redraws = min(budget.redraws, budget.work / work)
        heats = [Heat(entrants, count) for entrants, share in HEATS if (count := int(share * redraws / entrants))]
        tables = np.zeros((len(starts), *sensors.places.shape), np.int64)
        for m, own in enumerate(groups):
            tables[:, m, own] = [start[m] for start in starts]
        tables = tables[np.arange(max(len(starts), (heats[0].entrants or 0) if heats else 0)) % len(starts)]
        generators = (self.seed % MODULUS + 104_729 * np.arange(len(tables))[:, None]) ** 2 % (MODULUS - 1) + 1
        worths, runners = np.empty(len(tables)), list(range(len(tables)))

        def advance(runners: list[int], count: int, rules: Rules = rules) -> list[int]:
            chosen, stride = np.array(runners), per_call(work * len(runners) / 4)
            for done in range(0, max(count, 1), stride):
                for part in (chosen[batch] for batch in batches(len(chosen), work / 4)):
                    worths[part] = refine_tables(sensors, rules, min(stride, count - done), part, generators, tables)
            return runners

        def cost(runner: int) -> float:
            return -float(worths[runner])

        if len(starts) > (affordable := max(int(starts_work / work), FEWEST_STARTS)):
            runners = sorted(advance(runners, 0, rules._replace(rounds=0)), key=cost)[:affordable]
        if not heats or len(runners) > (heats[0].entrants or 0):
            heats.insert(0, Heat(None, 0))
        best, thorough = race(runners, heats, advance, cost)[0], rules._replace(moves=ALL_MOVES)
        if is_final and not self.contiguous and descent_work(sensors, thorough) < min(MAX_FINISHING_WORK, budget.work):
            advance([best], 0, thorough)
        return [tables[best, m, own] for m, own in enumerate(groups)]

    def _sensors(self, groups: list[Ints]) -> Sensors:
        seen = [problem.observation for problem in self.problems]
        joints = stacked([pooled(each.joint, own) for each, own in zip(seen, groups, strict=True)])
        links = [np.eye(each.levels) if each.link is None else each.link for each in self.problems]
        places = stacked([self._places(each, own) for each, own in zip(seen, groups, strict=True)])
        firsts, ends, likeliest = trim(joints)
        levels, symbols = np.array([link.shape for link in links]).T.copy()
        bins = np.array([own.max() + 1 for own in groups])
        return Sensors(joints, firsts, ends, stacked(links), bins, levels, symbols, places, likeliest)

    def _places(self, seen: Observation, groups: Ints) -> Floats:
        """Of each group, from 0 to 1: along the reading, or else along the principal axis."""
        mass = np.bincount(groups, seen.mass)
        places = mass.cumsum() - mass / 2
        if not (self.contiguous or seen.is_real):
            places[groups] = seen.quantiles
        return np.asarray(places)

    def _rules(self, sensors: Sensors, side: Side) -> Rules:
        is_real = all(problem.observation.is_real for problem in self.problems)
        moves = EDGE_MOVES if is_real else NO_MOVES
        if self.contiguous or self.capacities is not None:
            moves = EDGE_MOVES
        if sensors.bins.max() <= FEW_BINS and not self.contiguous:
            moves = ALL_MOVES
        capacities = np.empty(0) if self.capacities is None else self.capacities * LN2
        return Rules(
            side.target.prior, side.table, self.loss, self.price, capacities, self.contiguous, moves, MOST_ROUNDS
        )
