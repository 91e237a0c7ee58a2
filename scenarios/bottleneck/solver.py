"""The options that all bottleneck drivers share, and the choice of method that follows from them."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.scenarios.bottleneck import constrained, hard, paper, soft
from ibnumba.scenarios.bottleneck.problem import Goal, Problem, Solution
from ibnumba.scenarios.bottleneck.starts import start_tables, table_of
from ibnumba.scenarios.clustering.search import CONTIGUOUS, METHODS, Search
from ibnumba.scenarios.core import checks
from ibnumba.scenarios.core.information import conditional_entropy
from ibnumba.scenarios.core.progress import Progress, track
from ibnumba.scenarios.core.racing import Settings
from ibnumba.scenarios.models.quantizer import Quantizer

STOPS = {"default": Settings(1e-8, 2000), "paper": Settings(1e-10, 500)}
LEAST_CAPACITY = 1e-11
# Bits between the rates at which a curve searches afresh. Unordered posteriors have more local optima.
ORDERED_GAP, UNORDERED_GAP = 0.5, 0.1
SHARP_BETA, SHARP_BITS = 0.04, 0.35  # Below either beta or H(Z|Y), a quantizer is nearly deterministic.
SAME = 1e-10


def checked_beta(beta: object) -> float:
    value = checks.number("beta", beta, low=0)
    if value > 1:
        raise ValueError(
            f"beta must be at most 1, not {beta!r}: here it multiplies the rate, and from 1 up nothing is sent. "
            f"Tools that multiply the relevance use the reciprocal; give beta={1 / value:.6g} for theirs"
        )
    return value


def checked_goal(rate: object, beta: object, check_beta: Callable[[object], float] = checked_beta) -> Goal:
    if rate is not None and beta is not None:
        raise ValueError("give rate or beta, not both")
    return Goal(checks.limit("rate", rate), None if beta is None else check_beta(beta))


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
        self.stop = STOPS[self.name].overridden(tol, max_iterations, rng)
        self.seed = self.stop.seed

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

    def allows(self, quantizer: Quantizer) -> bool:
        """Whether a quantizer is of the kind that the options ask for."""
        if not self.deterministic:
            return True
        return quantizer.deterministic and (not self.contiguous or _is_contiguous(quantizer.labels))

    def solve(
        self, problem: Problem, goal: Goal, *, init: Quantizer | None = None, hint: Quantizer | None = None
    ) -> Solution:
        """The best quantizer for the goal, from `init` alone or else from the solver's own starts and the `hint`."""
        found = self._search(problem, goal, init, hint)
        if init is None or self.name == "paper" or not self.allows(init):
            return found
        given, reached = problem.score(init), problem.score(found.quantizer)
        fits, merit = goal.capacity is None or given[1] <= goal.capacity, goal.merit(*given)
        is_better = fits and merit > goal.merit(*reached) + SAME
        return found._replace(quantizer=init, history=np.array([merit])) if is_better else found

    def _search(self, problem: Problem, goal: Goal, init: Quantizer | None, hint: Quantizer | None) -> Solution:
        if _is_silent(problem, goal):
            return problem.silent()
        if not _may_bind(problem, goal):
            goal = Goal(None, goal.beta)
        if self.name == "paper":
            return paper.solve(problem, goal, self.stop, None if init is None else init.pmf)
        if problem.link is not None:
            return constrained.for_link(problem, self._cluster(problem, 0.0, init, hint), self.contiguous, self.seed)
        if goal.capacity is None and (self.deterministic or not goal.beta):
            return self._cluster(problem, goal.beta or 0.0, init, hint)
        if goal.capacity is not None and self.deterministic:
            free, start = self._cluster(problem, 0.0, init, hint), init or hint
            start = start if start is not None and self.allows(start) else None
            return constrained.within(problem, goal.capacity, free, start, self.contiguous, self.seed)
        if init is not None:
            starts = table_of(init, problem.observation, checked_soft_levels(problem, problem.levels))[None]
        else:
            starts = self._starts(problem)
            if hint is not None:
                starts = np.concatenate([table_of(hint, problem.observation, starts.shape[1])[None], starts])
        return self._random(problem, [goal], starts[None], alone=init is not None)[0]

    def trace(self, problem: Problem, rates: Floats, init: Quantizer | None, progress: Progress) -> list[Solution]:
        """A solution for each rate. Only some anchors get a full search; the rest start from the one above."""
        goals = [Goal(rate) for rate in rates.tolist()]
        distinct = sorted(set(goals))
        found = dict(track(self._each(problem, distinct, init), len(distinct), "rate", progress))
        for lower, higher in itertools.pairwise(distinct if self.name != "paper" else ()):
            if found[higher].history[-1] < found[lower].history[-1] - SAME:  # A curve never falls.
                found[higher] = self.solve(problem, higher, init=found[lower].quantizer)
        return [found[goal] for goal in goals]

    def _each(self, problem: Problem, rising: list[Goal], init: Quantizer | None) -> Iterator[tuple[Goal, Solution]]:
        is_batched = self.name != "paper" and not self.deterministic and init is None
        goals = []
        for goal in rising:
            if is_batched and _may_bind(problem, goal) and not _is_silent(problem, goal):
                goals.append(goal)
            else:
                yield goal, self.solve(problem, goal, init=init)
        if not goals:
            return
        gap = ORDERED_GAP if problem.observation.sketch.is_ordered else UNORDERED_GAP
        is_anchor = np.diff(np.array([goal.capacity for goal in goals]) // gap, append=np.inf) > 0  # Each band's top.
        anchors, starts = list(itertools.compress(goals, is_anchor)), self._starts(problem)
        solved = self._random(problem, anchors, np.broadcast_to(starts, (len(anchors), *starts.shape)))
        yield from zip(anchors, solved, strict=True)
        if between := list(itertools.compress(goals, ~is_anchor)):
            tables = np.array([table_of(each.quantizer, problem.observation, starts.shape[1]) for each in solved])
            above = is_anchor.cumsum()[~is_anchor, None]
            yield from zip(between, self._random(problem, between, tables[above], alone=True), strict=True)

    def _starts(self, problem: Problem) -> Floats:
        levels = checked_soft_levels(problem, min(problem.levels, problem.observation.bins + 1))  # More never help.
        return start_tables(problem.observation.sketch, levels, problem.side.size > 1, self.seed)

    def _cluster(
        self, problem: Problem, beta: float, init: Quantizer | None, hint: Quantizer | None = None
    ) -> Solution:
        start = init or hint
        labels = None if start is None else (start.labels if start.deterministic else start.pmf.argmax(axis=1))[None]
        method = CONTIGUOUS if self.contiguous else self.clustering if init is None else "reassign"
        return hard.solve(problem, Search(self.seed, self.stop.max_iterations), method, beta, labels)

    def _random(self, problem: Problem, goals: list[Goal], starts: Floats, *, alone: bool = False) -> list[Solution]:
        """Random quantizers. Nearly deterministic ones stick in poor local optima, so a clustering challenges them."""
        solutions = soft.solve(problem, goals, self.stop, starts)
        sharp = [i for i, found in enumerate(solutions) if found.beta == 0 or (not alone and _is_sharp(problem, found))]
        if not sharp:
            return solutions
        sharpest = min((solutions[i] for i in sharp), key=lambda found: found.beta)
        if sharpest.beta == 0:
            clustered = self._cluster(problem, 0.0, sharpest.quantizer if alone else None, sharpest.quantizer)
        else:
            clustered = hard.solve(problem, Search(self.seed, quick=problem.side.size > 1), "auto")
        relevance, rate = problem.score(clustered.quantizer)
        start = table_of(clustered.quantizer, problem.observation, starts.shape[2])
        over = [i for i in sharp if rate > (goals[i].capacity or -1.0)]
        softened = soft.solve(problem, [goals[i] for i in over], self.stop, np.tile(start, (len(over), 1, 1, 1)))
        for i, rival in zip(over, softened, strict=True):
            solutions[i] = rival if rival.history[-1] > solutions[i].history[-1] + SAME else solutions[i]
        for i in set(sharp) - set(over):
            solutions[i] = clustered if relevance >= problem.score(solutions[i].quantizer)[0] - SAME else solutions[i]
        return solutions


def _is_contiguous(labels: Ints) -> bool:
    return int(np.count_nonzero(np.diff(labels))) + 1 == len(np.unique(labels))


def _is_sharp(problem: Problem, found: Solution) -> bool:
    return found.beta <= SHARP_BETA or conditional_entropy(problem.observation.mass, found.quantizer.pmf) <= SHARP_BITS


def _is_silent(problem: Problem, goal: Goal) -> bool:
    return problem.levels == 1 or goal.beta == 1 or (goal.capacity is not None and goal.capacity < LEAST_CAPACITY)


def _may_bind(problem: Problem, goal: Goal) -> bool:
    return goal.capacity is not None and goal.capacity < math.log2(min(problem.levels, problem.observation.bins))


def checked_soft_levels(problem: Problem, levels: int) -> int:
    """`levels`, unless the tables of a random quantizer would be too large."""
    observation = problem.observation
    checks.table_size("levels", 2 * max(problem.levels * observation.bins, 100 * levels * len(observation.prior)))
    return levels
