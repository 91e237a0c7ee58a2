"""Random quantizers at a capacity or a multiplier: race several starts briefly, then finish the best.

Several operating points of one problem are solved together. Tables of starts are p(z|x) as [point, start, z, x].
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.kernels.bottleneck import anderson, ascent
from ibnumba.kernels.bottleneck.equal_levels import join_equal_levels
from ibnumba.kernels.bottleneck.step import MAX_G, STATE_RELEVANCE, TARGET_RELEVANCE, Tables
from ibnumba.kernels.elementary import LN2
from ibnumba.scenarios.bottleneck.problem import Goal, Problem, Solution
from ibnumba.scenarios.core.batches import per_call
from ibnumba.scenarios.core.racing import Heat, Settings, race

FIRST_HEAT, SECOND_HEAT, SKETCH_STEPS = 6, 12, 30  # Steps.
MAX_RACED_SIDE = 128
MAX_STORED_SIDE = 4096
EQUAL_LOSS = 1e-7  # Levels are equal if joining them loses this share of the merit.
STEPS_PER_CALL = 64
FIRST_STATUS = np.array([(np.inf, 2.0, -np.inf, 1.0, 1.0, 0, 0, 0, 0)], ascent.STATUS)


class Finish(NamedTuple):
    mapping: Floats  # p(z|y)
    beta: float
    converged: bool
    merits: Floats  # Of the steps within the capacity, in nats.


class Ascents:
    """An ascent from each start."""

    def __init__(self, problem: Problem, goals: Sequence[Goal], settings: Settings, starts: Floats) -> None:
        self.side, self.settings, seen = problem.side, settings, problem.observation
        points, self.entrants, levels, states = starts.shape
        self.memories = np.zeros((points * self.entrants, anderson.MEMORY_TABLES, levels, states))
        self.memories[:, : anderson.IMAGE] = np.maximum(starts, anderson.FLOOR).reshape(-1, 1, levels, states)
        self.statuses = FIRST_STATUS.repeat(len(self.memories))
        for status, goal in zip(self.statuses.reshape(points, -1), goals, strict=True):
            if goal.capacity is not None:
                status["capacity"] = goal.capacity * LN2
            if goal.beta is not None:
                status["g"] = 1 / max(goal.beta, 1 / MAX_G)
        histories = np.empty((len(self.statuses), 2 * STEPS_PER_CALL))
        self.runners = ascent.Runners(self.statuses, self.memories.reshape(len(self.memories), -1), histories)
        self.stored, target = self.side.size <= MAX_STORED_SIDE, self.side.target
        offsets = np.empty((2, levels, states))
        offsets[0], offsets[1] = self.side.surprise, self.side.target_surprise
        objective = STATE_RELEVANCE if target.labels is None else TARGET_RELEVANCE
        side = self.side.table if self.stored else np.empty((states, 0))
        self.tables = Tables(
            objective, seen.prior, seen.posterior, seen.channel, seen.mass, side, target.groups, offsets
        )
        self.budget = (
            per_call(ascent.step_work(self.tables)) if self.stored else 1
        )  # Steps, over all of a call's runners.

    def race(self) -> Ints:
        """For each point, the runner that leads after the heats."""
        heats = [Heat(None, FIRST_HEAT), Heat(max(self.entrants // 3, 2), SECOND_HEAT)] * (self.entrants > 1)
        merits, firsts = self.statuses["merit"], range(0, len(self.statuses), self.entrants)
        fields = (range(first, first + self.entrants) for first in firsts)
        return np.array([race(field, heats, self.advance, lambda runner: -merits[runner])[0] for field in fields])

    def advance(self, chosen: Sequence[int] | Ints, steps: int) -> Any:
        """Move these runners, which are equally far, on by so many steps or until they stall. Returns them."""
        running, done = np.asarray(chosen), int(self.statuses["steps"].take(chosen).max())
        last = min(done + steps, self.settings.max_iterations)
        while done < last and len(running):
            steps = min(max(self.budget // len(running), 1), STEPS_PER_CALL, last - done)
            done += steps
            if done > (histories := self.runners.histories).shape[1]:
                self.runners = self.runners._replace(histories=np.hstack([histories, histories]))
            for first in range(0, len(running), self.budget):
                self._call(ascent.ADVANCE, running[first : first + self.budget], steps)
            if done < last:
                running = running[self.statuses["stalls"][running] < ascent.STALLS_TO_STOP]
        return chosen

    def finish(self, chosen: Ints) -> Iterator[Finish]:
        self.advance(chosen, self.settings.max_iterations)
        tables = self.memories[chosen, anderson.ACCEPTED]
        join_equal_levels(self.tables.prior, EQUAL_LOSS * self.statuses["merit"][chosen], tables)
        self.memories[chosen, anderson.ACCEPTED] = tables
        for first in range(0, len(chosen), self.budget):
            batch = chosen[first : first + self.budget]
            mappings = np.ascontiguousarray(self._call(ascent.EMIT, batch, 1).mT)
            for runner, mapping in zip(batch.tolist(), mappings, strict=True):
                status = self.statuses[runner]
                beta = 1 / float(status["g"]) if status["g"] < MAX_G else 0.0
                merits = self.runners.histories[runner, : status["recorded"]]
                yield Finish(mapping, beta, bool(status["stalls"] >= ascent.STALLS_TO_STOP), merits)

    def _call(self, task: int, chosen: Ints, steps: int) -> Floats:
        tables = self.tables
        if not self.stored:  # One runner and one step, with the sums over the side information left to their kernel.
            output = self.memories[chosen[0], anderson.TRIAL if task == ascent.ADVANCE else anderson.ACCEPTED]
            sums = self.side.expected_log(output)
            within = self.side.expected_log(output, tables.groups) if tables.objective == TARGET_RELEVANCE else sums
            tables = tables._replace(offsets=tables.offsets + np.array([sums, within]))
        mappings = np.empty((len(chosen), tables.offsets.shape[1], len(tables.mass)))
        ascent.ascend(tables, task, self.settings.tol, steps, chosen, self.runners, mappings)
        return mappings


def solve(problem: Problem, goals: Sequence[Goal], settings: Settings, starts: Floats) -> list[Solution]:
    """For each goal, the best local optimum that its `starts` lead to."""
    if not goals:
        return []
    observation, side = problem.observation, problem.side
    if side.size > MAX_RACED_SIDE or observation.sketch is not observation:
        rough = Problem(observation.sketch, side.sketch if side.size > MAX_RACED_SIDE else side, problem.levels)
        heats = Ascents(rough, goals, settings, starts)
        winners = heats.advance(heats.race(), SKETCH_STEPS)
        ascents = Ascents(problem, goals, settings, heats.memories[winners, anderson.ACCEPTED][:, None])
        ascents.statuses["g"] = heats.statuses["g"][winners]
    else:
        ascents = Ascents(problem, goals, settings, starts)
    return [
        Solution(problem.quantizer(mapping), goal.beta or min(beta, 1.0), converged, merits / LN2)
        if len(merits)
        else problem.silent()._replace(converged=False)
        for goal, (mapping, beta, converged, merits) in zip(goals, ascents.finish(ascents.race()), strict=True)
    ]
