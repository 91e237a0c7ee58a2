"""The choice of method for one quantizer, from its problem, its goal and the options."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.scenarios.bottleneck import hard, paper, soft
from ibnumba.scenarios.bottleneck.options import Options
from ibnumba.scenarios.bottleneck.problem import Goal, Problem, Solution
from ibnumba.scenarios.bottleneck.products import part_problems, product_of, splits
from ibnumba.scenarios.bottleneck.starts import start_tables, table_of
from ibnumba.scenarios.core import checks
from ibnumba.scenarios.core.information import ROUNDING, conditional_entropy
from ibnumba.scenarios.models.quantizer import Quantizer

LEAST_CAPACITY = 1e-11
SHARP_BETA, SHARP_BITS = 0.04, 0.35  # Below either beta or H(Z|Y), a quantizer is nearly deterministic.
CHALLENGE_EFFORT = 0.25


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


def solve(
    problem: Problem, goal: Goal, options: Options, *, init: Quantizer | None = None, hint: Quantizer | None = None
) -> Solution:
    """The best quantizer for the goal, from `init` alone or else from the solver's own starts and the `hint`."""
    if is_silent(problem, goal):
        return problem.silent()
    if not may_bind(problem, goal):
        goal = goal._replace(capacity=None)
    if options.solver == "paper":
        return paper.solve(problem, goal, options.settings, None if init is None else init.pmf)
    starts = [init] if init else [*filter(None, [hint]), *_products(problem, goal, options)]
    if options.deterministic or (goal.capacity is None and not goal.beta):
        labels = [labels_of(each) for each in starts if not options.contiguous or options.allows(each)]
        found = hard.solve(problem, goal, options, labels, alone=init is not None)
    else:
        tables = own_starts(problem, options)
        levels = checked_soft_levels(problem, problem.levels) if init else tables.shape[1]
        given = [table_of(each, problem.observation, levels) for each in starts]
        tables = np.array(given) if init else np.concatenate([given, tables]) if given else tables
        (found,) = random_solutions(problem, [goal], options, tables[None], alone=init is not None)
    if init is None or not options.allows(init):
        return found
    # An ascent starts from a softened copy, so it may end below a start that was good already.
    given_score = problem.score(init)
    fits, merit = goal.capacity is None or given_score[1] <= goal.capacity, goal.merit(*given_score)
    is_better = fits and merit > goal.merit(*problem.score(found.quantizer)) + ROUNDING
    return found._replace(quantizer=init, history=np.array([merit])) if is_better else found


def own_starts(problem: Problem, options: Options) -> Floats:
    levels = checked_soft_levels(problem, min(problem.levels, problem.observation.bins + 1))  # More never help.
    return start_tables(problem.observation.sketch, levels, problem.side.size > 1, options.settings)


def random_solutions(
    problem: Problem, goals: Sequence[Goal], options: Options, starts: Floats, *, alone: bool = False
) -> list[Solution]:
    """Random quantizers. Nearly deterministic ones stick in poor local optima, so lookup tables challenge them."""
    solutions = soft.solve(problem, goals, options.settings, starts)
    for i, (goal, found) in enumerate(zip(goals, solutions, strict=True)):
        if found.beta == 0 or (not alone and _is_sharp(problem, found)):
            rival = _challenger(problem, goal, options, found, starts.shape[2], alone)
            own, other = (goal.merit(*problem.score(each.quantizer)) for each in (found, rival))
            solutions[i] = rival if other > own + (-ROUNDING if rival.quantizer.deterministic else ROUNDING) else found
    return solutions


def _challenger(problem: Problem, goal: Goal, options: Options, found: Solution, levels: int, alone: bool) -> Solution:
    """The best lookup table, softened if it needs too much rate."""
    quick = options.with_effort(options.settings.effort * (CHALLENGE_EFFORT if found.beta else 1))
    table = hard.solve(problem, Goal(), quick, [labels_of(found.quantizer)], alone=alone)
    if goal.capacity is not None and problem.score(table.quantizer)[1] <= goal.capacity:
        return table
    return soft.solve(
        problem, [goal], options.settings, table_of(table.quantizer, problem.observation, levels)[None, None]
    )[0]


def _products(problem: Problem, goal: Goal, options: Options) -> Iterator[Quantizer]:
    """For a constellation that factors, products of two designs on the line, which no search in the plane matches."""
    parts = part_problems(problem)
    for sizes in splits(problem.levels) if parts else ():
        factors = []
        for part, size in zip(parts, sizes, strict=True):
            share = math.log(size) / math.log(math.prod(sizes))
            own_goal = goal._replace(capacity=None if goal.capacity is None else goal.capacity * share)
            factors.append(solve(replace(part, levels=size), own_goal, options).quantizer)
        yield product_of(problem, *factors)


def labels_of(quantizer: Quantizer) -> Ints:
    return quantizer.labels if quantizer.deterministic else quantizer.pmf.argmax(axis=1)


def _is_sharp(problem: Problem, found: Solution) -> bool:
    if found.beta <= SHARP_BETA:
        return True
    return conditional_entropy(problem.observation.mass, found.quantizer.pmf) <= SHARP_BITS


def is_silent(problem: Problem, goal: Goal) -> bool:
    return problem.levels == 1 or goal.beta == 1 or (goal.capacity is not None and goal.capacity < LEAST_CAPACITY)


def may_bind(problem: Problem, goal: Goal) -> bool:
    return goal.capacity is not None and goal.capacity < math.log2(min(problem.levels, problem.observation.bins))


def checked_soft_levels(problem: Problem, levels: int) -> int:
    """`levels`, unless the tables of a random quantizer would be too large."""
    observation = problem.observation
    checks.table_size("levels", 2 * max(problem.levels * observation.bins, 100 * levels * len(observation.prior)))
    return levels
