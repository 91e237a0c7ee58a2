"""Random quantizers of a wide or sparse table, at a cost that follows the levels that are alive.

The step is that of `soft` with no side information, and its two products are left to BLAS or to scipy.sparse. Levels
that die or say the same as another leave, and posteriors that are in demand become new levels. With enough levels
the problem is convex in the levels' shares, so this also escapes local optima.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ibnumba.kernels.arrays import Floats
from ibnumba.kernels.bottleneck import anderson, ascent
from ibnumba.kernels.bottleneck.equal_levels import EQUAL_LOSS
from ibnumba.kernels.bottleneck.single_steps import conclude, respond
from ibnumba.kernels.bottleneck.step import MAX_G
from ibnumba.kernels.elementary import LN2
from ibnumba.scenarios.bottleneck.demand import Demand, equal_groups, own_fits
from ibnumba.scenarios.bottleneck.observation import Observation
from ibnumba.scenarios.bottleneck.problem import Goal, Problem, Solution
from ibnumba.scenarios.bottleneck.soft import first_statuses
from ibnumba.scenarios.bottleneck.starts import BLEND
from ibnumba.scenarios.core.blas import one_blas_thread
from ibnumba.scenarios.core.racing import Settings

STEPS_A_ROUND = 12
MAX_FADES = 100  # Steps that may go by before one is within the capacity.
NEGLIGIBLE = 1e-100  # Products of less would be subnormal, and slow.
DEAD = 1e-7  # The most p(z|y) of a level that has died.
ROUGH = 100  # Times `tol`, while levels still come and go.
SEEDS, CLIMBS = 128, 4  # The worst served bins, and the steps that their posteriors take towards a peak of demand.
MAX_SEED_ENTRIES = 2**21
MAX_GROWING_G = 1e4
NEW_SHARE = 0.1  # Of the most that a cell with its posterior could hold.


class Iterate(NamedTuple):
    """A quantizer within the goal."""

    mapping: Floats  # p(z|y) as [z, y]
    table: Floats  # p(z|x) as [z, x]
    g: float
    merit: float  # In nats; -inf if no step was within the capacity.
    converged: bool
    merits: tuple[float, ...] = ()


@dataclass(frozen=True)
class WideAscent:
    seen: Observation
    goal: Goal
    settings: Settings

    @one_blas_thread()
    def solve(self, table: Floats, levels: int, g: float = 2.0) -> Iterate:
        """From p(z|x) as [z, x], with up to `levels` levels. New ones that find no room replace the least used."""
        rough, idle = ROUGH * self.settings.tol, 0
        best = self.settled(table, g, rough)
        while 0 < len(best.merits) < self.settings.max_iterations and idle < self.settings.effort:
            room = max(levels - len(best.table), levels // 8 + 1 + idle)
            if (grown := self._grown(best, room, rough)) is None:
                break
            found = self.settled(grown, best.g, rough, best.merits)
            if len(found.table) > levels:
                kept = found.table[np.sort(np.argsort(-found.table @ self.seen.prior)[:levels])] + anderson.FLOOR
                found = self.settled(kept / kept.sum(axis=0), found.g, rough, best.merits)
            idle += found.merit - best.merit <= 10 * rough * abs(best.merit)
            best = found if found.merit > best.merit else best
        return self.settled(best.table, best.g, self.settings.tol, best.merits)

    def settled(self, table: Floats, g: float, tol: float, merits: tuple[float, ...] = ()) -> Iterate:
        """Ascend, and between rounds of steps drop the spare levels, until neither changes anything."""
        steps = STEPS_A_ROUND
        while True:
            found = self.ascended(table, g, tol, min(steps, max(self.settings.max_iterations - len(merits), 1)))
            merits += tuple(np.maximum.accumulate([*merits[-1:], *found.merits])[bool(merits) :])
            table, g = self._pruned(found, max(EQUAL_LOSS, min(tol, ROUGH * EQUAL_LOSS))), found.g
            is_whole = len(table) == len(found.table)
            if (found.converged and is_whole) or len(merits) >= self.settings.max_iterations or not found.merits:
                return found._replace(merits=merits)
            steps += STEPS_A_ROUND * is_whole

    def ascended(
        self, table: Floats, g: float, tol: float, steps: int, constrain: Callable[[Floats], Floats] | None = None
    ) -> Iterate:
        """Up to so many steps with these levels. `constrain` may project each trial."""
        seen, statuses = self.seen, first_statuses([self.goal], g)
        status, memory = statuses[0], np.zeros((anderson.MEMORY_TABLES, *table.shape))
        memory[: anderson.IMAGE] = np.maximum(table, anderson.FLOOR)
        accepted, merits = (np.empty(0), table), list[float]()
        while len(merits) < steps and status["stalls"] < ascent.STALLS_TO_STOP and status["steps"] < steps + MAX_FADES:
            trial = memory[anderson.TRIAL]
            if constrain is not None:
                trial[...] = constrain(trial)
            log_shares = np.log(trial @ seen.prior)
            scores = np.ascontiguousarray((np.log(trial) - log_shares[:, None]) @ seen.posterior)
            mapping, g, rate, relevance = respond(seen.mass, log_shares, scores, status["g"], status["capacity"], 0.0)
            mapping[mapping < NEGLIGIBLE] = 0.0
            image = np.ascontiguousarray(mapping @ seen.channel.T)
            if conclude(statuses, g, rate, relevance, tol, seen.prior, image, memory):
                accepted = mapping, image
            merits += [float(status["merit"])] * bool(status["merit"] > -math.inf)
        converged = bool(status["stalls"] >= ascent.STALLS_TO_STOP)
        return Iterate(*accepted, float(status["g"]), float(status["merit"]), converged, tuple(merits))

    def _pruned(self, found: Iterate, loss: float) -> Floats:
        """Without dead levels, and with those joined that lose only this share of the merit."""
        if not found.merits:
            return found.table
        table = found.table[found.mapping.max(axis=1) > DEAD]
        groups = equal_groups(table * self.seen.prior, loss * abs(found.merit))
        joined = (np.unique(groups)[:, None] == groups) @ table
        return np.asarray(joined / np.maximum(joined.sum(axis=0), anderson.FLOOR))

    def _grown(self, found: Iterate, room: int, tol: float) -> Floats | None:
        """The table with new levels, if any are in demand."""
        seen, cells = self.seen, found.table * self.seen.prior
        demand = Demand.under(seen, cells, min(found.g, MAX_GROWING_G))
        seeds = np.argsort(seen.mass * (demand.log_totals - demand.g * own_fits(seen)))
        seeds = seeds[: min(SEEDS, MAX_SEED_ENTRIES // max(seen.channel.shape) + 2)]
        seeds = (seeds[:, None] == np.arange(seen.bins)) @ seen.posterior.T
        new = demand.peaks(seeds, CLIMBS, demand.g * math.sqrt(tol), apart=0.02)[:room]
        shares = min(NEW_SHARE, self.goal.capacity or 1.0) / (new**2 @ (1 / np.maximum(seen.prior, NEGLIGIBLE)))
        grown = np.vstack([cells, new * shares[:, None]])
        return grown / np.maximum(grown.sum(axis=0), anderson.FLOOR) if len(new) else None


def softened(table: Floats, prior: Floats) -> Floats:
    """The used levels of p(z|x), as [z, x], each with a little of every state, since the step never leaves a zero."""
    used = table[table.any(axis=1)]
    return (1 - BLEND) * used + BLEND * (used @ prior)[:, None]


def solution_of(problem: Problem, goal: Goal, found: Iterate) -> Solution:
    if not found.merits:
        return problem.silent()._replace(converged=False)
    beta = goal.beta or (min(1 / found.g, 1.0) if found.g < MAX_G else 0.0)
    return Solution(problem.quantizer(found.mapping.T), beta, found.converged, np.array(found.merits) / LN2)
