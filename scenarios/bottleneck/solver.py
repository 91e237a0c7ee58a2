"""The options that all bottleneck drivers share, and the choice of method that follows from them."""

import math
from collections.abc import Sequence

import numpy as np

from ibnumba.kernels.arrays import Floats
from ibnumba.scenarios import checks
from ibnumba.scenarios.bottleneck import hard, paper, soft
from ibnumba.scenarios.bottleneck.problem import Observation, Problem, Solution
from ibnumba.scenarios.bottleneck.soft import Goal
from ibnumba.scenarios.bottleneck.starts import start_tables
from ibnumba.scenarios.clustering.search import METHODS, Search
from ibnumba.scenarios.models.quantizer import Quantizer

STOPS = {"default": (1e-8, 2000), "paper": (1e-10, 100)}  # tol and max_iterations
MAX_ITERATIONS = 1_000_000
LEAST_CAPACITY = 1e-11
BLEND = 1e-4  # Of a uniform table into a given start, since the iteration never leaves a zero.
SAME = 1e-10


def checked_beta(beta: object) -> float:
    value = checks.number("beta", beta, low=0)
    if value > 1:
        raise ValueError(
            f"beta must be at most 1, not {beta!r}: here it multiplies the rate, and from 1 up nothing is sent. "
            f"Tools that multiply the relevance use the reciprocal; give beta={1 / value:.6g} for theirs"
        )
    return value


class Solver:
    """Designs one quantizer at a time. The arguments are documented with `ScalarIB`."""

    def __init__(
        self,
        deterministic: bool = False,
        contiguous: bool = False,
        solver: str = "default",
        tol: float | None = None,
        max_iterations: int | None = None,
        rng: checks.Seed = None,
        clustering: str = "auto",
    ) -> None:
        self.contiguous = checks.flag("contiguous", contiguous)
        self.deterministic = checks.flag("deterministic", deterministic) or self.contiguous
        self.name = checks.choice("solver", solver, STOPS)
        self.clustering = checks.choice("clustering", clustering, METHODS)
        self.tol, self.max_iterations = STOPS[self.name]
        if tol is not None:
            self.tol = checks.number("tol", tol, low=0)
        if max_iterations is not None:
            self.max_iterations = checks.count("max_iterations", max_iterations, high=MAX_ITERATIONS)
        self.seed = checks.seed(rng)

    def check(self, driver: str, edges: Sequence[Floats | None], links: bool = False) -> None:
        """Refuse the combinations of options, channels and links that no method serves."""
        hard_option = "contiguous" if self.contiguous else "deterministic"
        if driver == "JointIB" and self.name == "paper":
            raise ValueError("solver='paper' is the paper's greedy algorithm; use it with GreedyIB, or drop solver")
        if driver == "JointIB" and (self.deterministic or links):
            unserved = "a sensor's link" if links else f"{hard_option}=True"
            raise ValueError(f"JointIB designs random quantizers for capacities; for {unserved}, use GreedyIB")
        if self.name == "paper" and (self.deterministic or links or self.clustering != "auto"):
            unserved = "a sensor's link" if links else f"{hard_option}=True" if self.deterministic else "clustering"
            raise ValueError(f"solver='paper' does not handle {unserved}; use the default solver")
        if self.contiguous and self.clustering != "auto":
            raise ValueError("contiguous=True has its own method; drop clustering")
        if self.contiguous and any(grid is not None and grid.ndim == 2 for grid in edges):
            raise ValueError("contiguous=True needs ordered bins, which complex readings lack; use deterministic=True")

    def solve(
        self,
        problem: Problem,
        capacity: float | None = None,
        beta: float | None = None,
        *,
        init: Quantizer | None = None,
        hints: Sequence[Quantizer] = (),
        search: bool = True,
    ) -> Solution:
        """The best quantizer within `capacity`, or at the multiplier `beta`, or with no limit.

        It starts from `init` alone if that is given; else from the `hints` and, if `search`, from starts of its own.
        """
        if capacity is not None and capacity >= math.log2(min(problem.levels, problem.observation.bins)):
            capacity = None
        if problem.levels == 1 or beta == 1 or (capacity is not None and capacity < LEAST_CAPACITY):
            return problem.silent()
        goal = Goal(capacity, beta, self.tol, self.max_iterations)
        if self.name == "paper":
            return paper.solve(problem, goal, None if init is None else init.pmf)
        if init is not None:
            hints, search = [init], False
        if capacity is None and (self.deterministic or not beta):
            return self._cluster(problem, beta or 0.0, init)
        return self._random(problem, goal, hints, search, init)

    def _cluster(
        self, problem: Problem, beta: float, init: Quantizer | None, hint: Quantizer | None = None
    ) -> Solution:
        start = init or hint
        labels = None if start is None else start.mapping if start.deterministic else start.pmf.argmax(axis=1)
        method = self.clustering if init is None else "reassign"
        search = Search(self.seed, self.max_iterations)
        return hard.solve(problem, search, method, beta, None if labels is None else labels[None])

    def _random(
        self, problem: Problem, goal: Goal, hints: Sequence[Quantizer], search: bool, init: Quantizer | None
    ) -> Solution:
        observation = problem.observation
        checks.table_size("levels", 2 * problem.levels * max(observation.bins, 100 * len(observation.prior)))
        levels = min(problem.levels, observation.bins + 1) if init is None else problem.levels  # More never help.
        starts = [_table_of(hint, observation, levels) for hint in hints]
        if search:
            starts.append(start_tables(observation.sketch, levels, problem.side.size > 1, self.seed))
        found = soft.solve(problem, goal, np.concatenate(starts))
        if goal.capacity is None or found.beta > 0:
            return found
        # Capacity is left over, so the optimum may be deterministic, and for those the clustering search is stronger.
        clustered = self._cluster(problem, 0.0, init and found.quantizer, found.quantizer)
        (relevance, rate), (reached, _) = problem.score(clustered.quantizer), problem.score(found.quantizer)
        if rate <= goal.capacity:
            return clustered if relevance >= reached - SAME else found
        softened = soft.solve(problem, goal, _table_of(clustered.quantizer, observation, levels))
        return softened if problem.score(softened.quantizer)[0] > reached + SAME else found


def _table_of(quantizer: Quantizer, observation: Observation, levels: int) -> Floats:
    """p(z|x) as [1, z, x]."""
    return (1 - BLEND) * quantizer.push(observation.channel).T[None, :levels] + BLEND / levels
