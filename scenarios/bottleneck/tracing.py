"""One table at one goal or at many rates, by the method that suits its shape."""

import itertools
from collections.abc import Iterator

import numpy as np

from ibnumba.kernels.arrays import Floats
from ibnumba.kernels.elementary import LN2
from ibnumba.scenarios.bottleneck import sparse, wide
from ibnumba.scenarios.bottleneck.observation import Observation
from ibnumba.scenarios.bottleneck.options import Options
from ibnumba.scenarios.bottleneck.problem import Goal, Problem, Solution
from ibnumba.scenarios.bottleneck.solver import is_silent, may_bind, own_starts, random_solutions, solve
from ibnumba.scenarios.bottleneck.starts import table_of
from ibnumba.scenarios.core import checks
from ibnumba.scenarios.core.information import ROUNDING
from ibnumba.scenarios.core.progress import Progress, track
from ibnumba.scenarios.models.quantizer import Quantizer

LEAST_GAIN = 1e-7  # Bits.
WIDE_LEVELS, WIDE_WORK = 32, 2**19  # A table is wide with more of both. Work is states x bins x levels.
# Bits between the rates at which a curve searches afresh. Unordered posteriors have more local optima.
ORDERED_GAP, UNORDERED_GAP = 0.5, 0.1


def solve_table(problem: Problem, goal: Goal, options: Options, init: Quantizer | None) -> Solution:
    if is_silent(problem, goal):
        return problem.silent()
    if _is_wide(problem) and _is_random(problem, goal, options):
        return next(_annealed(problem, [goal], options, init))
    if isinstance(problem.observation, sparse.SparseObservation):
        return sparse.lookup_table(problem, goal, options, init)
    found = solve(problem, goal, options, init=init)
    return _regrown(problem, goal, options, found) if init is None and _is_random(problem, goal, options) else found


def trace(
    problem: Problem, rates: Floats, options: Options, init: Quantizer | None, progress: Progress
) -> list[Solution]:
    """A solution for each rate. Only some get a full search; the rest start from one above."""
    goals = [Goal(rate) for rate in rates.tolist()]
    distinct = sorted(set(goals))
    found = dict(track(_each(problem, distinct, options, init), len(distinct), "rate", progress))
    for lower, higher in itertools.pairwise(distinct if options.solver != "paper" else ()):
        if found[higher].history[-1] < found[lower].history[-1] - ROUNDING:  # A curve never falls.
            again = solve_table(problem, higher, options, found[lower].quantizer)
            found[higher] = max(again, found[lower], key=lambda each: each.history[-1])
    return [found[goal] for goal in goals]


def _is_random(problem: Problem, goal: Goal, options: Options) -> bool:
    is_limited = bool(goal.beta) or may_bind(problem, goal)
    return is_limited and not (options.solver == "paper" or options.deterministic or is_silent(problem, goal))


def _is_wide(problem: Problem, is_curve: bool = False) -> bool:
    """A curve of unordered posteriors would race at every rate, so there any large table counts."""
    seen = problem.observation
    levels = min(problem.levels, seen.bins)
    if isinstance(seen, sparse.SparseObservation):
        return True
    is_large = levels * seen.bins * len(seen.prior) > WIDE_WORK and not seen.parts
    return is_large and (levels > WIDE_LEVELS or (is_curve and not seen.sketch.is_ordered))


def _each(
    problem: Problem, rising: list[Goal], options: Options, init: Quantizer | None
) -> Iterator[tuple[Goal, Solution]]:
    is_batched = init is None and not problem.observation.parts
    goals = [goal for goal in rising if is_batched and _is_random(problem, goal, options)]
    for goal in sorted(set(rising) - set(goals)):
        yield goal, solve_table(problem, goal, options, init)
    if goals and _is_wide(problem, is_curve=True):
        yield from zip(goals[::-1], _annealed(problem, goals[::-1], options, None), strict=True)
    elif goals:
        yield from ((goal, _regrown(problem, goal, options, each)) for goal, each in _anchored(problem, goals, options))


def _regrown(problem: Problem, goal: Goal, options: Options, found: Solution) -> Solution:
    """Unless the posteriors lie along a line, the race of starts often ends without a level that is in demand."""
    seen = problem.observation
    if seen.sketch.is_ordered or not found.beta:
        return found
    table = table_of(found.quantizer, seen, min(problem.levels, seen.bins + 1))
    grown = wide.WideAscent(seen, goal, options.settings).solve(table, len(table), 1 / found.beta)
    return wide.solution_of(problem, goal, grown) if grown.merit / LN2 > found.history[-1] + LEAST_GAIN else found


def _annealed(problem: Problem, falling: list[Goal], options: Options, init: Quantizer | None) -> Iterator[Solution]:
    """Reverse annealing: from the best lookup table, or from `init`, each goal starts where the one before ended."""
    seen, levels = problem.observation, min(problem.levels, problem.observation.bins)
    checks.table_size("levels", max(2 * problem.levels * seen.bins, 32 * levels * len(seen.prior)))
    top = solve_table(problem, Goal(), options, None) if init is None else Solution.given(init)
    output, g = seen.output(top.quantizer), 2.0
    table = wide.softened(output.table.T, seen.prior)
    if isinstance(seen.channel, np.ndarray):
        seen = Observation(seen.prior, np.where(seen.channel > wide.NEGLIGIBLE, seen.channel, 0.0))
    for goal in falling:
        if init is None and goal.capacity is not None and output.rate <= goal.capacity:
            yield top
            continue
        found = wide.WideAscent(seen, goal, options.settings).solve(table, levels, g)
        table, g = found.table, found.g
        yield wide.solution_of(problem, goal, found)


def _anchored(problem: Problem, goals: list[Goal], options: Options) -> Iterator[tuple[Goal, Solution]]:
    gap = ORDERED_GAP if problem.observation.sketch.is_ordered else UNORDERED_GAP
    is_anchor = np.diff(np.array([goal.capacity for goal in goals]) // gap, append=np.inf) > 0  # Each band's top.
    anchors, starts = list(itertools.compress(goals, is_anchor)), own_starts(problem, options)
    solved = random_solutions(problem, anchors, options, np.broadcast_to(starts, (len(anchors), *starts.shape)))
    yield from zip(anchors, solved, strict=True)
    if between := list(itertools.compress(goals, ~is_anchor)):
        tables = np.array([table_of(each.quantizer, problem.observation, starts.shape[1]) for each in solved])
        above = is_anchor.cumsum()[~is_anchor, None]
        yield from zip(between, random_solutions(problem, between, options, tables[above], alone=True), strict=True)
