"""Cells that are intervals, by dynamic programming. For the squared error of points on a line, they are the best."""

import numpy as np

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.kernels.partition import best_intervals, cuts_of
from ibnumba.kernels.predictability.chains import cheapest_intervals
from ibnumba.scenarios import checks

# Running totals resolve errors down to some 1e-16 of the variance; below this share they are taken again, closer up.
TRUSTED_SHARE = 1e-7


def interval_labels(points: Floats, masses: Floats, levels: int, charges: Floats | None = None) -> Ints:
    """The best cell of each of the rising `points`, where a cut before point j costs charges[j]."""
    size = len(points)
    levels = min(levels, size)
    checks.table_size("levels", (levels + 1) * size, "use fewer points or levels")
    totals = np.zeros((2, size + 1))
    np.cumsum(masses, out=totals[0, 1:])
    np.cumsum(masses * (points - masses @ points), out=totals[1, 1:])
    costs, starts = best_intervals(totals, np.empty(0), np.zeros(size) if charges is None else charges, levels, True)
    return _labels(cuts_of(starts, levels if charges is None else int(costs.argmin())))


def candidate_labels(costs: Floats, levels: int, charges: Floats) -> Ints:
    """The same for ordered bins with a cost for each candidate codeword."""
    least, starts = cheapest_intervals(costs, charges, levels)
    return _labels(cuts_of(starts, int(least.argmin())))


def _labels(cuts: Ints) -> Ints:
    return np.repeat(np.arange(len(cuts) - 1), np.diff(cuts))


def least_squares_labels(points: Floats, masses: Floats, levels: int) -> Ints:
    """The optimal cell of each point, numbered from the left. Masses are positive; equal points share a cell."""
    if not (points[1:] > points[:-1]).all():
        distinct, copies = np.unique(points, return_inverse=True)
        return least_squares_labels(distinct, np.bincount(copies, masses).astype(float), levels)[copies]
    if levels >= len(points):
        return np.arange(len(points))
    labels = interval_labels(points, masses, levels)
    error, variance = _error(points, masses, labels), masses @ (points - masses @ points) ** 2
    if not 0 < error < TRUSTED_SHARE * variance:
        return labels
    # No better cell spans a gap whose two ends alone cost more than this error, so such a gap may be narrowed.
    gaps = np.minimum(np.diff(points), 2 * np.sqrt(error) / np.sqrt(np.minimum(masses[1:], masses[:-1]) / 2))
    narrowed = np.concatenate(([0.0], gaps.cumsum()))
    if narrowed[-1] > 0.5 * (points[-1] - points[0]):
        return labels
    return least_squares_labels(narrowed, masses, levels)


def _error(points: Floats, masses: Floats, labels: Ints) -> float:
    firsts = labels.searchsorted(np.arange(labels[-1] + 1))
    centroids = np.add.reduceat(masses * points, firsts) / np.add.reduceat(masses, firsts)
    return float(masses @ (points - centroids[labels]) ** 2)
