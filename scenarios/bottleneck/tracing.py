"""One problem at many rates."""

import itertools
from collections.abc import Iterator

import numpy as np

from ibnumba.kernels.arrays import Floats
from ibnumba.scenarios.bottleneck.options import Options
from ibnumba.scenarios.bottleneck.problem import Goal, Problem, Solution
from ibnumba.scenarios.bottleneck.solver import is_silent, may_bind, own_starts, random_solutions, solve
from ibnumba.scenarios.bottleneck.starts import table_of
from ibnumba.scenarios.core.information import ROUNDING
from ibnumba.scenarios.core.progress import Progress, track
from ibnumba.scenarios.models.quantizer import Quantizer

# Bits between the rates at which a curve searches afresh. Unordered posteriors have more local optima.
ORDERED_GAP, UNORDERED_GAP = 0.5, 0.1


def trace(
    problem: Problem, rates: Floats, options: Options, init: Quantizer | None, progress: Progress
) -> list[Solution]:
    """A solution for each rate. Only some anchors get a full search; the rest start from the one above."""
    goals = [Goal(rate) for rate in rates.tolist()]
    distinct = sorted(set(goals))
    found = dict(track(_each(problem, distinct, options, init), len(distinct), "rate", progress))
    for lower, higher in itertools.pairwise(distinct if options.solver != "paper" else ()):
        if found[higher].history[-1] < found[lower].history[-1] - ROUNDING:  # A curve never falls.
            found[higher] = solve(problem, higher, options, init=found[lower].quantizer)
    return [found[goal] for goal in goals]


def _each(
    problem: Problem, rising: list[Goal], options: Options, init: Quantizer | None
) -> Iterator[tuple[Goal, Solution]]:
    is_batched = (
        options.solver != "paper" and not options.deterministic and init is None and not problem.observation.parts
    )
    goals = []
    for goal in rising:
        if is_batched and may_bind(problem, goal) and not is_silent(problem, goal):
            goals.append(goal)
        else:
            yield goal, solve(problem, goal, options, init=init)
    if not goals:
        return
    gap = ORDERED_GAP if problem.observation.sketch.is_ordered else UNORDERED_GAP
    is_anchor = np.diff(np.array([goal.capacity for goal in goals]) // gap, append=np.inf) > 0  # Each band's top.
    anchors, starts = list(itertools.compress(goals, is_anchor)), own_starts(problem, options)
    solved = random_solutions(problem, anchors, options, np.broadcast_to(starts, (len(anchors), *starts.shape)))
    yield from zip(anchors, solved, strict=True)
    if between := list(itertools.compress(goals, ~is_anchor)):
        tables = np.array([table_of(each.quantizer, problem.observation, starts.shape[1]) for each in solved])
        above = is_anchor.cumsum()[~is_anchor, None]
        yield from zip(between, random_solutions(problem, between, options, tables[above], alone=True), strict=True)
