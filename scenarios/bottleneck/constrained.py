"""Lookup tables under a limit on H(Z|S), or for a noisy link. Both are knapsack-like, so both are annealed."""

from dataclasses import replace

import numpy as np

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.kernels.clustering.anneal import MODULUS, anneal
from ibnumba.kernels.elementary import LN2
from ibnumba.scenarios.bottleneck import hard
from ibnumba.scenarios.bottleneck.problem import Problem, Solution
from ibnumba.scenarios.clustering.columns import in_order_of_use, last_members, nearest_possible, principal_order
from ibnumba.scenarios.clustering.search import CONTIGUOUS, Search
from ibnumba.scenarios.core.information import ROUNDING, entropy
from ibnumba.scenarios.models.quantizer import Quantizer

MAX_ITEMS = 512
BISECTIONS = 5
STEPS_PER_CHOICE = 25  # For each item and level.
FEWEST_STEPS = 2500
WORK_PER_CHAIN = 5_000_000
# Each chain's first temperature, as a share of the relevance.
SEARCH_HEATS, FINISH_HEATS = np.geomspace(0.02, 0.5, 10), np.array([0.001, 0.005])


def within(
    problem: Problem, capacity: float, free: Solution, hint: Quantizer | None, contiguous: bool, seed: int
) -> Solution:
    """The best table with H(Z|S) <= `capacity`. `free` is the best one with no limit; `hint` is one more start."""
    relevance, rate = problem.score(free.quantizer)
    if rate <= capacity + ROUNDING:
        return free
    # Pricing the entropy finds the corners of the trade-off. The chains start from those on either side of the limit.
    rough, low, high = replace(problem, side=problem.side.sketch), 0.0, 1.0
    over, under = free.quantizer, problem.silent().quantizer
    for _ in range(BISECTIONS):
        beta = (low + high) / 2
        corner = hard.solve(rough, Search(seed, quick=True), CONTIGUOUS if contiguous else "auto", beta).quantizer
        if rough.score(corner)[1] > capacity:
            low, over = beta, corner
        else:
            high, under = beta, corner
    starts = [under, over, free.quantizer]
    if hint is not None:
        starts.append(hint)
    found = _anneal(problem, starts, capacity, high, relevance, contiguous, seed)
    return found._replace(quantizer=problem.quantizer(in_order_of_use(found.quantizer.labels)), beta=np.nan)


def for_link(problem: Problem, ignoring: Solution, contiguous: bool, seed: int) -> Solution:
    """The cells and indices that bring most through the link. `ignoring` is the best table for a perfect one."""
    if problem.link is None or np.count_nonzero(problem.link, axis=0).max() <= 1:
        return ignoring
    relevance = replace(problem, link=None).score(ignoring.quantizer)[0]
    return _anneal(problem, [ignoring.quantizer], None, 1.0, relevance, contiguous, seed)


def _anneal(
    problem: Problem, starts: list[Quantizer], capacity: float | None, price: float, scale: float, contiguous: bool,
    seed: int,
) -> Solution:  # fmt: skip
    """Search on a sketch of the side information, then finish on all of it. The first start must be feasible."""
    groups = _groups(problem, starts, contiguous)
    labels = np.array([start.labels[last_members(groups)] for start in starts])
    link = problem.link
    if link is None:
        link, labels = np.eye(min(problem.levels, labels.shape[1])), np.array([in_order_of_use(row) for row in labels])
    best, history = starts[0], [problem.score(starts[0])[0]]
    for side, heats in ((problem.side.sketch, SEARCH_HEATS), (problem.side, FINISH_HEATS)):
        items = hard.items_of(replace(problem, side=side)).pooled(groups)
        limit = np.inf if capacity is None else (capacity + entropy(side.prior @ items.side)) * LN2 + ROUNDING / 2
        labels = labels[np.arange(len(heats)) % len(labels)]
        penalties = np.resize([price, 2 * price], len(heats))
        rows = np.ascontiguousarray(items.features.T)
        worths = anneal(
            rows, len(items.joint), link, limit, contiguous, heats * scale * LN2, _steps(rows, link), penalties,
            seed % MODULUS, labels,
        )  # fmt: skip
        labels = labels[[worths.argmax()]]
        found = problem.quantizer(labels[0][groups])
        relevance = problem.score(found)[0] if worths.max() > -np.inf else 0.0
        best = found if relevance > history[-1] + ROUNDING else best
        history.append(max(relevance, history[-1]))
    return Solution(best, 0.0, True, np.array(history))


def _steps(rows: Floats, link: Floats) -> int:
    step_work = 2 * rows.shape[1] * int(np.count_nonzero(link, axis=1).max()) + len(rows) // 2 + 80
    return min(max(STEPS_PER_CHOICE * len(rows) * len(link), FEWEST_STEPS), WORK_PER_CHAIN // step_work + 100)


def _groups(problem: Problem, starts: list[Quantizer], contiguous: bool) -> Ints:
    """For each bin, the item that it moves with. Neighbouring items are neighbours in the reading, or else alike."""
    possible = problem.observation.mass > 0
    joint = problem.observation.joint.compress(possible, axis=1)
    size = joint.shape[1]
    order = np.arange(size) if contiguous or problem.observation.is_ordered else principal_order(joint)
    ranks = np.arange(size)
    if size > MAX_ITEMS:
        mass = joint.sum(axis=0)[order].cumsum()
        ranks = (mass * (MAX_ITEMS // 2)).astype(np.int64) + ranks * (MAX_ITEMS // 2) // size
    groups = np.empty(size, np.int64)
    groups[order] = ranks
    if size > MAX_ITEMS:  # No item may straddle two cells of a start.
        for start in starts:
            groups = np.unique(groups * start.levels + start.labels[possible], return_inverse=True)[1]
    return groups[nearest_possible(possible)]
