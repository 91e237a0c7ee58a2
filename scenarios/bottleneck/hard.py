"""Deterministic quantizers with no limit on the rate, or at a price beta on it, by the clustering search."""

from dataclasses import replace

import numpy as np

from ibnumba.kernels.arrays import Ints
from ibnumba.kernels.elementary import LN2
from ibnumba.scenarios.bottleneck.problem import Problem, Solution
from ibnumba.scenarios.bottleneck.starts import dealt_labels
from ibnumba.scenarios.clustering.items import Items
from ibnumba.scenarios.clustering.search import Search
from ibnumba.scenarios.core import checks

MAX_LEVELS = 2048
MAX_SIDE = 1024
MAX_FEATURE_ENTRIES = 2**24


def items_of(problem: Problem, beta: float = 0.0) -> Items:
    """The problem's bins, with as many levels of its side information as are affordable."""
    affordable = min(max(MAX_FEATURE_ENTRIES // problem.observation.bins, 1), MAX_SIDE)
    return Items(problem.observation.joint, problem.side.compressed(affordable, affordable).table, beta, problem.levels)


def solve(problem: Problem, search: Search, method: str, beta: float = 0.0, starts: Ints | None = None) -> Solution:
    bins = problem.observation.bins
    if min(bins, problem.levels) > MAX_LEVELS and (bins > problem.levels or beta > 0):
        raise checks.TooLarge(f"levels must be at most {MAX_LEVELS:,} for a lookup table that merges bins; use fewer")
    items = items_of(problem, beta)
    if method == "auto" and problem.side.size > 1:
        dealt = dealt_labels(problem.observation, min(problem.levels, items.size), binning=True)
        starts = dealt if starts is None else np.concatenate([starts, dealt])
        if problem.side.sketch.size < items.side.shape[1]:
            rough = replace(items, side=problem.side.sketch.table)
            method, starts = "reassign", replace(search, history=[]).labels(rough, method, starts)[None]
    labels = search.labels(items, method, starts)
    worths = search.history or [items.worth(items.cells(labels))]
    return Solution(problem.quantizer(labels), beta, search.converged, (np.array(worths) - items.least_worth) / LN2)
