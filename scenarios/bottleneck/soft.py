"""Random quantizers at a capacity or a multiplier: race several starts briefly, then finish the best.

Several operating points of one problem are solved together. Tables of starts are p(z|x) as [point, start, z, x].
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ibnumba.kernels.arrays import Floats
from ibnumba.kernels.bottleneck import anderson, ascent
from ibnumba.kernels.bottleneck.step import MAX_G, STATE_RELEVANCE, TARGET_RELEVANCE, Tables
from ibnumba.kernels.elementary import LN2
from ibnumba.scenarios.bottleneck.problem import Goal, Problem, Solution
from ibnumba.scenarios.core.batches import per_call
from ibnumba.scenarios.core.racing import Heat, Settings, race

FIRST_HEAT, SECOND_HEAT, SKETCH_STEPS = 6, 12, 30  # Steps.
MAX_RACED_SIDE = 128
MAX_STORED_SIDE = 4096
STEPS_PER_CALL = 64
NO_MAPPINGS = np.empty((0, 0, 0))


class Finish(NamedTuple):
    mapping: Floats  # p(z|y)
    beta: float
    converged: bool
    merits: Floats  # Of the steps within the capacity, in nats.


def first_statuses(goals: Sequence[Goal], g: float = 2.0) -> NDArray[Any]:
    """`g` is a first guess, for a goal that does not fix it."""
    rows = [
        ascent.first_status(
            math.inf if goal.capacity is None else goal.capacity * LN2,
            g if goal.beta is None else 1 / max(goal.beta, 1 / MAX_G),
        )
        for goal in goals
    ]
    return np.array(rows, ascent.STATUS)


class Ascents:
    """An ascent from each start."""

    def __init__(self, problem: Problem, goals: Sequence[Goal], settings: Settings, starts: Floats) -> None:
        self.side, self.settings, seen = problem.side, settings, problem.observation
        points, self.entrants, levels, states = starts.shape
        self.memories = np.zeros((points * self.entrants, anderson.MEMORY_TABLES, levels, states))
        self.memories[:, : anderson.IMAGE] = np.maximum(starts, anderson.FLOOR).reshape(-1, 1, levels, states)
        self.statuses = first_statuses(goals).repeat(self.entrants)
        self.merits, self.stalls = self.statuses["merit"], self.statuses["stalls"]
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
        # Steps, over all of a call's runners.
        self.budget = per_call(ascent.step_work(self.tables)) if self.stored else 1
        self.steps = [0] * len(self.statuses)  # That each runner was given.

    def race(self) -> list[int]:
        """For each point, the runner that leads after the heats."""
        heats = [Heat(None, FIRST_HEAT), Heat(max(self.entrants // 3, 2), SECOND_HEAT)] * (self.entrants > 1)
        fields = (range(first, first + self.entrants) for first in range(0, len(self.statuses), self.entrants))
        return [race(field, heats, self.advance, lambda runner: -self.merits.item(runner))[0] for field in fields]

    def advance(self, chosen: list[int], steps: int) -> list[int]:
        """Move these runners, which are equally far, on by so many steps or until they stall. Returns them."""
        running, left = chosen, min(steps, self._left(chosen))
        while left > 0 and running:
            steps = min(max(self.budget // len(running), 1), STEPS_PER_CALL, left)
            for first in range(0, len(running), self.budget):
                self._call(ascent.ADVANCE, running[first : first + self.budget], steps, NO_MAPPINGS)
            running = self._unsettled(running) if (left := left - steps) else running
        return chosen

    def finish(self, chosen: list[int]) -> Iterator[Finish]:
        """Small problems mostly settle within the first call, which then also emits them."""
        mappings = np.empty((len(chosen), len(self.tables.mass), self.memories.shape[2]))
        steps = min(STEPS_PER_CALL, self._left(chosen))
        if is_small := len(chosen) * STEPS_PER_CALL < self.budget:
            self._call(ascent.ADVANCE | ascent.JOIN | ascent.EMIT, chosen, steps, mappings)
        if late := self._unsettled(chosen) if is_small else chosen:
            for runner in self.advance(late, self.settings.max_iterations):
                self._call(ascent.JOIN, [runner], 0, NO_MAPPINGS)
                self._call(ascent.EMIT, [runner], 0, mappings[chosen.index(runner), None])
        for runner, mapping in zip(chosen, mappings, strict=True):
            status = self.statuses[runner]
            g, merits = float(status["g"]), self.runners.histories[runner, : status["recorded"]]
            yield Finish(mapping, 1 / g if g < MAX_G else 0.0, not self._unsettled([runner]), merits)

    def _left(self, chosen: list[int]) -> int:
        return self.settings.max_iterations - max(self.steps[runner] for runner in chosen)

    def _unsettled(self, chosen: list[int]) -> list[int]:
        return [runner for runner in chosen if self.stalls.item(runner) < ascent.STALLS_TO_STOP]

    def _call(self, task: int, chosen: list[int], steps: int, mappings: Floats) -> None:
        tables, histories = self.tables, self.runners.histories
        for runner in chosen:
            self.steps[runner] += steps
            if self.steps[runner] > histories.shape[1]:
                self.runners = self.runners._replace(histories=(histories := np.hstack([histories, histories])))
        if not (self.stored or task == ascent.JOIN):  # One runner and one step; a kernel of its own sums over the side.
            output = self.memories[runner, anderson.TRIAL if task == ascent.ADVANCE else anderson.ACCEPTED]
            sums = self.side.expected_log(output)
            within = self.side.expected_log(output, tables.groups) if tables.objective == TARGET_RELEVANCE else sums
            tables = tables._replace(offsets=tables.offsets + np.array([sums, within]))
        ascent.ascend(tables, task, self.settings.tol, steps, np.array(chosen), self.runners, mappings)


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
