"""The CEO paper's own solver: Algorithm 1 from equal blocks of bins, inside a bisection on beta."""

import numpy as np

from ibnumba.kernels.arrays import Floats
from ibnumba.kernels.bottleneck.paper import weighted_distances
from ibnumba.kernels.elementary import TINY
from ibnumba.scenarios.bottleneck import soft
from ibnumba.scenarios.bottleneck.problem import Goal, Problem, Solution
from ibnumba.scenarios.core import checks
from ibnumba.scenarios.core.batches import batches
from ibnumba.scenarios.core.information import ROUNDING, entropy
from ibnumba.scenarios.core.racing import Settings

BISECTIONS = 20
RATE_SLACK = 1e-3
LEAST_BETA = 1e-12


def step(problem: Problem, mapping: Floats, beta: float) -> Floats:
    """One pass of Algorithm 1 on p(z|y) as [z, y]."""
    joint, side = problem.observation.joint, problem.side.table
    parts = (side[:, batch].copy() for batch in batches(side.shape[1], 2 * len(joint) * mapping.size))
    distances = sum(weighted_distances(joint, part, mapping, max(beta, LEAST_BETA)).sum(axis=0) for part in parts)
    distances /= np.maximum(problem.observation.mass, TINY)
    if beta == 0:
        return np.asarray(np.arange(len(mapping))[:, None] == distances.argmin(axis=0), dtype=np.float64)
    weights = np.exp(distances.min(axis=0) - distances)
    return np.asarray(weights / weights.sum(axis=0))


def iterate(problem: Problem, settings: Settings, mapping: Floats, beta: float, *, record: bool) -> Solution:
    """Step until the Jensen-Shannon divergence between successive mappings, averaged over y, is below `tol`."""
    history, converged = [], False
    for _ in range(settings.max_iterations):
        before, mapping = mapping, step(problem, mapping, beta)
        if record:
            relevance, rate = problem.score(problem.quantizer(mapping.T))
            history.append(relevance - beta * rate)
        divergence = entropy((before + mapping) / 2) - (entropy(before) + entropy(mapping)) / 2
        if converged := divergence / mapping.shape[1] <= settings.tol:
            break
    return Solution(problem.quantizer(mapping.T), beta, converged, np.array(history))


def solve(problem: Problem, goal: Goal, settings: Settings, init: Floats | None) -> Solution:
    """At a capacity, the history is the relevance of the best feasible design after each halving.

    Where the rate jumps past the capacity as beta falls, no beta settles there, and the bisection ends on an iterate
    that is only passing through. That one is finished by the same update, with beta set anew in each step.
    """
    bins, states = problem.observation.bins, len(problem.observation.prior)
    checks.table_size(
        "solver='paper'", states * max(bins * problem.levels, problem.side.size), "use the default solver"
    )
    blocks = np.arange(problem.levels)[:, None] == np.arange(bins) * problem.levels // bins
    start = np.ascontiguousarray(blocks if init is None else init.T, dtype=np.float64)
    if goal.capacity is None:
        return iterate(problem, settings, start, goal.beta or 0.0, record=True)
    low, high, best, history = 0.0, 1.0, problem.silent(), [0.0]
    for _ in range(BISECTIONS):
        trial = iterate(problem, settings, start, (low + high) / 2, record=False)
        relevance, rate = problem.score(trial.quantizer)
        if rate > goal.capacity:
            low = trial.beta
            continue
        high, best = trial.beta, trial
        history.append(relevance)
        if goal.capacity - rate < RATE_SLACK:
            break
    if not best.converged:
        table = best.quantizer.push(problem.observation.channel).T
        (best,) = soft.solve(problem, [Goal(goal.capacity - ROUNDING)], settings, table[None, None])
        history.append(problem.score(best.quantizer)[0])
    return best._replace(history=np.array(history))
