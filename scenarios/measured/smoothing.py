"""An estimate of p(y|x) from counts that does not overfit a few dozen rows, and tends to the histogram with many.

It blends the histogram, Gaussian kernel estimates of several widths, and the distribution of all states pooled. The
blend is the one that best predicts each reading from the others, found by expectation maximisation (Smyth and Wolpert,
"Linearly Combining Density Estimators via Stacking"). Kernel centres move towards the mean, which keeps the variance.
"""

import math
from typing import NamedTuple

import numpy as np

from ibnumba.kernels.arrays import Floats
from ibnumba.kernels.elementary import TINY
from ibnumba.kernels.gaussian import bin_masses
from ibnumba.scenarios.measured.binning import LARGEST, quantiles

WIDTHS = (0.25, 0.5, 1.0, 2.0)  # In units of the rule of thumb, deviation * rows^(-1/5).
BLEND_STEPS = (30, 1000)  # More with more rows: stopping early keeps the blend broad where they are few.
POOLED_ROWS = 0.5  # Added to each state, so that no reading rules one out.
POOLED_VARIANCE_ROWS = 2


class Estimate(NamedTuple):
    """Two tables [state, bin]."""

    pmf: Floats
    left_out: Floats  # Each entry as it would be with one reading fewer in that very state and bin.


def positions(distinct: Floats, shares: Floats, edges: Floats) -> tuple[Floats, Floats]:
    """The bins' centres and edges, on a scale that is even through the bulk of the values and draws outliers in."""
    low, middle, high = quantiles(distinct, shares, [0.1, 0.5, 0.9])
    scale = 2 * (high - low) or np.median(np.abs(distinct - middle)) or 1.0
    with np.errstate(over="ignore"):
        values, cuts = (np.arcsinh(((each - middle) / scale).clip(-LARGEST, LARGEST)) for each in (distinct, edges))
    bins = edges.searchsorted(distinct, "right")
    return np.bincount(bins, shares * values) / np.bincount(bins, shares), cuts


def smooth(counts: Floats, centres: Floats, edges: Floats) -> Estimate:
    """The estimate from `counts` [state, bin], for bins that lie as `positions` says."""
    rows, total = counts.sum(axis=1, keepdims=True), counts.sum()
    pooled = counts.sum(axis=0) / total
    sums, own = _kernel_sums(counts, centres, edges)
    others = np.maximum(total * pooled - 1, 1 / len(pooled)) / max(total - 1, 1)
    everyone = np.ones((1, len(counts), 1))
    pmfs = np.concatenate([sums / np.maximum(rows, 1), everyone * pooled])
    left_out = np.concatenate([np.maximum(sums - own, 0) / np.maximum(rows - 1, 1), everyone * others])
    blend = _best_blend(left_out[:, counts > 0], counts[counts > 0])
    blends = (np.einsum("k,kxy->xy", blend, tables) for tables in (pmfs, left_out))
    return Estimate(*((rows * table + POOLED_ROWS * pooled) / (rows + POOLED_ROWS) for table in blends))


def _kernel_sums(counts: Floats, centres: Floats, edges: Floats) -> tuple[Floats, Floats]:
    """As [width, state, bin]: the mass that all readings spread into a bin, and the part that one of its own gives."""
    rows = counts.sum(axis=1)
    means = counts @ centres / np.maximum(rows, 1)
    squares = (counts * (centres - means[:, None]) ** 2).sum(axis=1)
    deviations = np.sqrt((squares + POOLED_VARIANCE_ROWS * squares.sum() / rows.sum()) / (rows + 1))
    sums, own = np.zeros((2, len(WIDTHS) + 1, *counts.shape))
    sums[0], own[0] = counts, 1
    for x in np.flatnonzero(rows):
        seen = np.flatnonzero(counts[x])
        for k, width in enumerate(WIDTHS, 1):
            relative = width * rows[x] ** -0.2
            shrink = 1 / math.hypot(1, relative)
            moved = means[x] + shrink * (centres[seen] - means[x])
            masses = bin_masses(moved, max(shrink * relative * deviations[x], TINY), edges)
            sums[k, x], own[k, x, seen] = counts[x, seen] @ masses, masses[np.arange(len(seen)), seen]
    return sums, own


def _best_blend(likelihoods: Floats, counts: Floats) -> Floats:
    blend, shares = np.full(len(likelihoods), 1 / len(likelihoods)), counts / counts.sum()
    for _ in range(int(np.clip(math.sqrt(counts.sum()), *BLEND_STEPS))):
        blend *= likelihoods @ (shares / (blend @ likelihoods))
    return blend
