"""Random quantizers at a capacity or a multiplier: race several starts briefly, then finish the best.

Several operating points of one problem are solved together. Tables of starts are p(z|x) as [point, start, z, x].
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.kernels.bottleneck import anderson, ascent
from ibnumba.kernels.bottleneck.step import MAX_GAIN
from ibnumba.kernels.bottleneck.twins import join_twins
from ibnumba.kernels.elementary import LN2
from ibnumba.scenarios.bottleneck.problem import Goal, Problem, Solution
from ibnumba.scenarios.core.batches import per_call
from ibnumba.scenarios.core.racing import Heat, Settings, race

FIRST_HEAT, SECOND_HEAT = 6, 12  # Steps.
MAX_RACED_SIDE = 128
MAX_STORED_SIDE = 4096
TWIN_LOSS = 1e-7  # As a share of the merit.
STEPS_PER_CALL = 64
NO_REWARD = np.empty((0, 0))
FIRST_STATUS = np.zeros(ascent.HISTORY)
FIRST_STATUS[[ascent.GAIN, ascent.MERIT, ascent.LAST_RISE, ascent.REACH]] = 2.0, -np.inf, 1.0, 1.0


class Finish(NamedTuple):
    mapping: Floats  # p(z|y)
    beta: float
    converged: bool
    merits: Floats  # Of the steps within the capacity, in nats.


class Ascents:
    """An ascent from each start. A `reward` [z, x] takes the place of relevance, as in rate-distortion theory."""

    def __init__(
        self, problem: Problem, goals: Sequence[Goal], stop: Settings, starts: Floats, reward: Floats = NO_REWARD
    ) -> None:
        self.problem, self.stop, self.reward = problem, stop, reward
        points, entrants, levels, states = starts.shape
        self.runners = np.arange(points * entrants).reshape(points, entrants)
        self.memories = np.zeros((self.runners.size, anderson.MEMORY_TABLES, levels, states))
        self.memories[:, : anderson.IMAGE] = np.maximum(starts, anderson.FLOOR).reshape(-1, 1, levels, states)
        statuses = np.empty((points, entrants, ascent.HISTORY + 2 * STEPS_PER_CALL))
        statuses[:, :, : ascent.HISTORY] = FIRST_STATUS
        for status, (capacity, beta) in zip(statuses, goals, strict=True):
            status[:, ascent.CAPACITY] = -1.0 if capacity is None else capacity * LN2
            if beta is not None:
                status[:, ascent.GAIN] = 1 / max(beta, 1 / MAX_GAIN)
        self.statuses = statuses.reshape(self.runners.size, -1)
        self.stored = problem.side.size <= MAX_STORED_SIDE
        self.side = problem.side.table if self.stored else np.empty((states, 0))
        self.offset = np.empty((levels, states))
        self.offset[:] = problem.side.surprise
        work = ascent.step_work(self.offset.shape, problem.observation.bins, self.side.shape[1])
        self.budget = per_call(work) if self.stored else 1  # Steps in a call, over all its runners.
        self.steps = 0

    def race(self) -> Ints:
        """For each point, the runner that leads after the heats."""
        entrants = self.runners.shape[1]
        heats = [Heat(None, FIRST_HEAT), Heat(max(entrants // 3, 2), SECOND_HEAT)] if entrants > 1 else []

        def advance(runners: list[int], steps: int) -> list[int]:
            self.steps = 0 if steps == FIRST_HEAT else self.steps
            self.advance(np.array(runners), steps)
            return runners

        def costs(runner: int) -> float:
            return -float(self.statuses[runner, ascent.MERIT])

        return np.array([race(field, heats, advance, costs)[0] for field in self.runners.tolist()])

    def advance(self, runners: Ints, steps: int) -> None:
        last = min(self.steps + steps, self.stop.max_iterations)
        while self.steps < last and len(runners):
            steps = min(max(self.budget // len(runners), 1), STEPS_PER_CALL, last - self.steps)
            self.steps += steps
            if ascent.HISTORY + self.steps > self.statuses.shape[1]:
                self.statuses = np.concatenate([self.statuses, np.empty_like(self.statuses)], axis=1)
            for first in range(0, len(runners), self.budget):
                self._call(runners[first : first + self.budget], steps)
            if self.steps < last:
                runners = runners[self.statuses[runners, ascent.STALLS] < ascent.STALLS_TO_STOP]

    def finish(self, runners: Ints) -> Iterator[Finish]:
        self.advance(runners, self.stop.max_iterations)
        if self.reward is NO_REWARD:
            tables = self.memories[runners, anderson.ACCEPTED]
            join_twins(self.problem.observation.prior, TWIN_LOSS * self.statuses[runners, ascent.MERIT], tables)
            self.memories[runners, anderson.ACCEPTED] = tables
        for first in range(0, len(runners), self.budget):
            batch = runners[first : first + self.budget]
            mappings, statuses = np.ascontiguousarray(self._call(batch, 0).mT), self.statuses[batch]
            heads, histories = statuses[:, : ascent.HISTORY].tolist(), statuses[:, ascent.HISTORY :]
            for mapping, status, merits in zip(mappings, heads, histories, strict=True):
                beta = 1 / status[ascent.GAIN] if status[ascent.GAIN] < MAX_GAIN else 0.0
                yield Finish(
                    mapping, beta, status[ascent.STALLS] >= ascent.STALLS_TO_STOP, merits[: int(status[ascent.STEPS])]
                )

    def _call(self, runners: Ints, steps: int) -> Floats:
        seen, offset = self.problem.observation, self.offset
        if not self.stored:  # One runner and one step, with the sum over the side information left to its own kernel.
            table = self.memories[runners[0], anderson.TRIAL if steps else anderson.ACCEPTED]
            offset = offset + self.problem.side.expected_log(table)
        mappings = np.empty((len(runners), len(offset), seen.bins))
        ascent.ascend(
            seen.prior, seen.posterior, seen.channel, seen.mass, self.side, offset, self.reward,
            self.stop.tol, steps, runners, self.memories.reshape(len(self.memories), -1), self.statuses, mappings,
        )  # fmt: skip
        return mappings


def solve(problem: Problem, goals: Sequence[Goal], stop: Settings, starts: Floats) -> list[Solution]:
    """For each goal, the best local optimum that its `starts` lead to."""
    if not goals:
        return []
    observation, side = problem.observation, problem.side
    if side.size > MAX_RACED_SIDE or observation.sketch is not observation:
        rough = replace(
            problem, observation=observation.sketch, side=side.sketch if side.size > MAX_RACED_SIDE else side
        )
        heats = Ascents(rough, goals, stop, starts)
        winners = heats.race()
        heats.advance(winners, 30)
        ascents = Ascents(problem, goals, stop, heats.memories[winners, anderson.ACCEPTED][:, None])
        ascents.statuses[:, ascent.GAIN] = heats.statuses[winners, ascent.GAIN]
    else:
        ascents = Ascents(problem, goals, stop, starts)
    return [
        Solution(problem.quantizer(mapping), goal.beta or min(beta, 1.0), converged, merits / LN2)
        if len(merits)
        else problem.silent()._replace(converged=False)
        for goal, (mapping, beta, converged, merits) in zip(goals, ascents.finish(ascents.race()), strict=True)
    ]
