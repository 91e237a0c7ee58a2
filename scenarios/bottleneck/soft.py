"""Random quantizers at a capacity or a multiplier: race several starts briefly, then finish the best."""

from dataclasses import dataclass, field, replace

import numpy as np

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.kernels.bottleneck import anderson, ascent
from ibnumba.kernels.bottleneck.step import MAX_GAIN
from ibnumba.kernels.elementary import LN2
from ibnumba.scenarios.bottleneck.problem import Problem, Solution

# In each heat, the best so many starts take so many more steps.
HEATS = ((None, 6), (3, 12))
MAX_RACED_SIDE = 256
MAX_STORED_SIDE = 4096
WORK_PER_CALL = 400_000_000  # Keeps a kernel call short enough for Ctrl-C.
NO_REWARD = np.empty((0, 0))
FIRST_STATUS = np.zeros(ascent.HISTORY)
FIRST_STATUS[[ascent.MERIT, ascent.LAST_RISE, ascent.REACH]] = -np.inf, 1.0, 1.0


@dataclass(frozen=True)
class Goal:
    """The rate to meet in bits, or else the multiplier `beta`, and when to stop.

    A `reward` table [z, x] takes the place of relevance, as in rate-distortion theory.
    """

    capacity: float | None
    beta: float | None
    tol: float
    max_iterations: int
    reward: Floats = field(default_factory=lambda: NO_REWARD)


class Ascents:
    """Ascents of one problem from the tables `starts`, p(z|x) as [start, z, x]."""

    def __init__(self, problem: Problem, goal: Goal, starts: Floats, gain: float = 2.0) -> None:
        self.problem, self.goal = problem, goal
        self.memories = np.zeros((len(starts), anderson.MEMORY_TABLES, *starts.shape[1:]))
        self.memories[:, anderson.TRIAL] = self.memories[:, anderson.ACCEPTED] = np.maximum(starts, anderson.FLOOR)
        self.statuses = np.empty((len(starts), ascent.HISTORY + goal.max_iterations))
        self.statuses[:, : ascent.HISTORY] = FIRST_STATUS
        self.statuses[:, ascent.GAIN] = gain if goal.beta is None else 1 / max(goal.beta, 1 / MAX_GAIN)
        self.stored = problem.side.size <= MAX_STORED_SIDE
        self.side = problem.side.table if self.stored else np.empty((starts.shape[2], 0))
        self.offset = np.empty(starts.shape[1:])
        self.offset[:] = problem.side.surprise
        self.steps = 0

    def race(self) -> int:
        """The start that leads after the heats."""
        runners = np.arange(len(self.statuses))
        for survivors, steps in HEATS if len(runners) > 1 else ():
            runners = runners[:survivors]
            self.advance(runners, steps)
            runners = runners[(-self.statuses[runners, ascent.MERIT]).argsort(kind="stable")]
        return int(runners[0])

    def advance(self, runners: Ints, steps: int) -> None:
        work = len(runners) * ascent.step_work(self.offset.shape, self.problem.observation.bins, self.side.shape[1])
        stride = max(WORK_PER_CALL // work, 1) if self.stored else 1
        last = min(self.steps + steps, self.goal.max_iterations)
        while self.steps < last:
            steps = min(stride, last - self.steps)
            self._call(runners, steps)
            self.steps += steps
            if self.steps < last and all(map(self._has_stalled, runners)):
                break

    def finish(self, runner: int) -> tuple[Floats, float, bool, Floats]:
        """One start's final p(z|y), beta, whether it converged, and its history in nats."""
        runners, status = np.array([runner]), self.statuses[runner]
        self.advance(runners, self.goal.max_iterations)
        mapping = self._call(runners, 0)[0].T
        beta = self.goal.beta or (0.0 if status[ascent.GAIN] >= MAX_GAIN else 1 / float(status[ascent.GAIN]))
        history = status[ascent.HISTORY : ascent.HISTORY + int(status[ascent.STEPS])]
        return mapping, beta, self._has_stalled(runner), history[history > -np.inf]

    def _has_stalled(self, runner: int) -> bool:
        return bool(self.statuses[runner, ascent.STALLS] >= ascent.STALLS_TO_STOP)

    def _call(self, runners: Ints, steps: int) -> Floats:
        seen, side, goal, offset = self.problem.observation, self.problem.side, self.goal, self.offset
        if not self.stored:  # One runner, one step, with the sum over the side information done by its own kernel.
            offset = offset + side.expected_log(
                self.memories[runners[0], anderson.TRIAL if steps else anderson.ACCEPTED]
            )
        capacity = -1.0 if goal.capacity is None else goal.capacity * LN2
        memories = self.memories.reshape(len(self.memories), -1)
        mappings = np.empty((len(runners), len(offset), seen.bins))
        ascent.ascend(
            seen.prior, seen.posterior, seen.channel, seen.mass, self.side, offset, goal.reward,
            capacity, goal.tol, steps, runners, memories, self.statuses, mappings,
        )  # fmt: skip
        return mappings


def solve(problem: Problem, goal: Goal, starts: Floats) -> Solution:
    """The best local optimum that the `starts`, p(z|x) as [start, z, x], lead to."""
    observation, side, gain = problem.observation, problem.side, 2.0
    if side.size > MAX_RACED_SIDE or observation.sketch is not observation:
        rough = replace(
            problem, observation=observation.sketch, side=side.sketch if side.size > MAX_RACED_SIDE else side
        )
        heats = Ascents(rough, goal, starts)
        winner = heats.race()
        heats.advance(np.array([winner]), 30)
        starts, gain = heats.memories[winner, anderson.ACCEPTED][None], heats.statuses[winner, ascent.GAIN]
    ascents = Ascents(problem, goal, starts, gain)
    mapping, beta, converged, history = ascents.finish(ascents.race())
    if len(history) == 0:  # No step was within the capacity.
        return problem.silent()._replace(converged=False)
    return Solution(problem.quantizer(mapping), min(beta, 1.0), converged, history / LN2)
