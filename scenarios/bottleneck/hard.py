"""Deterministic quantizers: with no limit on the rate, at a price beta on it, within a capacity, or for a link."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ibnumba.kernels.arrays import Ints
from ibnumba.kernels.elementary import LN2
from ibnumba.scenarios.bottleneck.lookups import Budget, Refinement
from ibnumba.scenarios.bottleneck.losses import log_loss
from ibnumba.scenarios.bottleneck.options import Options
from ibnumba.scenarios.bottleneck.problem import Goal, Problem, Solution
from ibnumba.scenarios.bottleneck.starts import dealt_labels
from ibnumba.scenarios.clustering.columns import in_order_of_use
from ibnumba.scenarios.clustering.cuts import best_cuts
from ibnumba.scenarios.clustering.items import Items
from ibnumba.scenarios.clustering.search import MAX_ATOM_STATES, Search
from ibnumba.scenarios.core import checks
from ibnumba.scenarios.core.information import ROUNDING, pooled

MAX_LEVELS = 2048
MAX_SIDE = 1024
MAX_FEATURE_ENTRIES = 2**24
FREE, HASTY, LIMITED = Budget(48, 1e8), Budget(120, 1.6e7), Budget(1500, 3e8)  # A link counts as a limit.


def solve(
    problem: Problem, goal: Goal, options: Options, starts: Sequence[Ints] = (), *, alone: bool = False
) -> Solution:
    """The best table from the `starts` and, unless they are to stand `alone`, from the solver's own."""
    bins, beta = problem.observation.bins, goal.beta or 0.0
    if min(bins, problem.levels) > MAX_LEVELS and (bins > problem.levels or beta > 0 or goal.capacity is not None):
        raise checks.TooLarge(f"levels must be at most {MAX_LEVELS:,} for a lookup table that merges bins; use fewer")
    plain, link = replace(problem, link=None), problem.link
    if goal.capacity is None:
        free = _unlimited(plain, beta, options, starts, alone)
        is_noisy = link is not None and np.count_nonzero(link, axis=0).max() > 1
        return _refined(problem, Goal(), options, [free.quantizer.labels, *starts], _budget(goal)) if is_noisy else free
    for effort in (0, options.settings.effort):  # A rough table tells whether the capacity binds.
        free = _unlimited(plain, 0.0, options.with_effort(effort), starts, alone)
        if problem.score(free.quantizer)[1] > goal.capacity + ROUNDING:
            return _within(problem, goal, options, [free.quantizer.labels, *starts])
    return free


def _within(problem: Problem, goal: Goal, options: Options, starts: Sequence[Ints]) -> Solution:
    """The best table with H(Z|S) within the capacity. In a network, the next sensors fill what a hasty one leaves."""
    silent, needed = np.zeros(problem.observation.bins, np.int64), goal.needed_levels
    if not goal.is_shared and needed < problem.levels:  # Spare levels thin the search out.
        starts = [_within(replace(problem, levels=needed), goal, options, []).quantizer.labels, *starts]
    return _refined(problem, goal, options, [silent, *starts], _budget(goal))._replace(beta=np.nan)


def _budget(goal: Goal) -> Budget:
    return HASTY if goal.is_shared else LIMITED


def _unlimited(problem: Problem, beta: float, options: Options, starts: Sequence[Ints], alone: bool) -> Solution:
    seen, side = problem.observation, problem.side
    if options.contiguous:
        return _solution(problem, beta, _best_intervals(problem, beta))
    if (side.size > 1 or side.target.labels is not None) and (seen.bins > problem.levels or beta > 0):
        dealt = [] if alone else list(dealt_labels(seen, min(problem.levels, seen.bins), binning=True))
        return _refined(problem, Goal(beta=beta), options, [*starts, *dealt], Budget(0, FREE.work) if alone else FREE)
    if len(seen.prior) > MAX_ATOM_STATES and options.clustering == "auto" and not alone and seen.is_ordered:
        # A source this fine is as good as continuous, where the best intervals are all but the best cells.
        return _refined(problem, Goal(beta=beta), options, [*starts, _best_intervals(problem, beta)], FREE)
    items, search = Items(seen.joint, problem.levels, beta), Search(options.settings)
    labels = search.labels(items, "reassign" if alone else options.clustering, np.array(starts) if starts else None)
    history = (np.array(search.history or [items.worth(items.cells(labels))]) - items.least_worth) / LN2
    return Solution(problem.quantizer(labels), beta, search.converged, history)


def _best_intervals(problem: Problem, beta: float) -> Ints:
    seen, target = problem.observation, problem.side.target
    rows = log_loss(target).weights
    affordable = min(max(MAX_FEATURE_ENTRIES // (seen.bins * len(rows)), 1), MAX_SIDE)
    side, joint = problem.side.compressed(affordable, affordable).table, pooled(seen.joint, seen.possible)
    features = np.einsum("gx,xs,xy->gsy", rows, side, joint).reshape(-1, joint.shape[1])
    features = features if target.labels is not None else np.concatenate([features, joint])
    weights = np.where(np.arange(len(features)) < side.shape[1], beta - 1, 1.0)
    return best_cuts(features, weights, problem.levels, False)[1:].searchsorted(seen.possible, "right")


def _refined(problem: Problem, goal: Goal, options: Options, starts: Sequence[Ints], budget: Budget) -> Solution:
    """Under a capacity, the first start must be within it."""
    side, effort, beta = problem.side.compressed(MAX_SIDE, MAX_SIDE), options.settings.effort, goal.beta or 0.0
    used = (
        problem if problem.link is not None else replace(problem, levels=min(problem.levels, problem.observation.bins))
    )
    starts = starts if problem.link is not None else [*map(in_order_of_use, starts)]
    limit = None if goal.capacity is None else np.array([0.0, goal.capacity])
    refinement = Refinement([used], log_loss(side.target), options.contiguous, options.settings.seed, beta, limit)
    if goal.capacity is not None:
        starts = [starts[0], refinement.intervals(side.sketch), *starts[1:]]
    (labels,) = refinement.best(
        [[each] for each in starts], side, side.sketch, Budget(*(effort * each for each in budget))
    )
    return _solution(problem, beta, labels if problem.link is not None else in_order_of_use(labels))


def _solution(problem: Problem, beta: float, labels: Ints) -> Solution:
    quantizer = problem.quantizer(labels)
    return Solution(quantizer, beta, True, np.array([Goal(beta=beta).merit(*problem.score(quantizer))]))
