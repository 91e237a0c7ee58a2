"""An estimate of p(y|x) from counts that does not overfit a few dozen rows, and tends to the histogram with many.

It blends the histogram, Gaussian kernel estimates of several widths, and the distribution of all states pooled. The
blend is the one that best predicts each fold of the rows from the others, found by expectation maximisation.
"""

import math
from typing import NamedTuple

import numpy as np

from ibnumba.kernels.arrays import Floats
from ibnumba.kernels.elementary import TINY
from ibnumba.kernels.gaussian import bin_masses
from ibnumba.scenarios.models.binning import LARGEST, quantiles

WIDTHS = (0.25, 0.5, 1.0, 2.0)  # In units of the rule of thumb, deviation * rows^(-1/5).
MIN_BLEND_STEPS = 30  # More with more rows: stopping early keeps the blend broad where they are few.
MAX_BLEND_WORK = 10_000_000
POOLED_ROWS = 0.5  # Added to each state, so that no reading rules one out.
POOLED_VARIANCE_ROWS = 2


class Estimate(NamedTuple):
    """p(y|x) as [state, bin], from all rows, and as [fold, state, bin], from the rows outside each fold."""

    pmf: Floats
    left_out: Floats


def positions(distinct: Floats, shares: Floats, edges: Floats) -> tuple[Floats, Floats]:
    """The bins' centres and edges, on a scale that is even through the bulk of the values and draws outliers in."""
    low, middle, high = quantiles(distinct, shares, [0.1, 0.5, 0.9])
    scale = 2 * (high - low) or np.median(np.abs(distinct - middle)) or 1.0
    with np.errstate(over="ignore"):
        values, cuts = (np.arcsinh(((each - middle) / scale).clip(-LARGEST, LARGEST)) for each in (distinct, edges))
    bins = edges.searchsorted(distinct, "right")
    return np.bincount(bins, shares * values) / np.bincount(bins, shares), cuts


def smooth(counts: Floats, centres: Floats, edges: Floats) -> Estimate:
    """The estimate from `counts` [fold, state, bin], for bins that lie as `positions` says."""
    whole = counts.sum(axis=0)
    given = np.concatenate([whole[None], whole - counts])  # All rows, then all but each fold.
    rows, pooled = given.sum(axis=2, keepdims=True), given.sum(axis=1, keepdims=True) + 1 / len(centres)
    pooled /= pooled.sum(axis=2, keepdims=True)
    sums = np.stack([given, rows * pooled, *_kernel_sums(given, centres, edges)])
    pmfs = (sums + POOLED_ROWS * pooled) / (rows + POOLED_ROWS)
    blended = np.einsum("k,kfxy->fxy", _best_blend(pmfs[:, 1:][:, counts > 0], counts[counts > 0]), pmfs)
    return Estimate(blended[0], blended[1:])


def _kernel_sums(given: Floats, centres: Floats, edges: Floats) -> Floats:
    """For each width, the counts `given` [part, state, bin] spread over the bins. Part 0 sets the widths."""
    counts = given[0]
    rows = counts.sum(axis=1)
    means = counts @ centres / np.maximum(rows, 1)
    squares = (counts * (centres - means[:, None]) ** 2).sum(axis=1)
    deviations = np.sqrt((squares + POOLED_VARIANCE_ROWS * squares.sum() / rows.sum()) / (rows + 1))
    sums = np.zeros((len(WIDTHS) + 1, *given.shape))
    for x in np.flatnonzero(rows):
        seen = np.flatnonzero(counts[x])
        widths = [width * rows[x] ** -0.2 for width in WIDTHS]
        # Moving the centres inwards keeps the variance. The last kernel doubles it instead, for readings that drift.
        for k, (width, shrink) in enumerate([*((each, 1 / math.hypot(1, each)) for each in widths), (1, 1)]):
            moved = means[x] + shrink * (centres[seen] - means[x])
            sums[k, :, x] = given[:, x, seen] @ bin_masses(moved, max(shrink * width * deviations[x], TINY), edges)
    return sums


def _best_blend(likelihoods: Floats, counts: Floats) -> Floats:
    blend, shares = np.full(len(likelihoods), 1 / len(likelihoods)), counts / counts.sum()
    for _ in range(max(min(math.isqrt(int(counts.sum())), MAX_BLEND_WORK // likelihoods.size), MIN_BLEND_STEPS)):
        blend *= likelihoods @ (shares / (blend @ likelihoods))
    return blend
