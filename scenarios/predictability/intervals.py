"""Cells that are intervals, by dynamic programming. For the squared error of points on a line, they are the best."""

from typing import NamedTuple

import numpy as np

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.kernels.partition import best_intervals, cuts_of
from ibnumba.kernels.predictability.centroids import fill_centroids
from ibnumba.kernels.predictability.chains import cheapest_intervals
from ibnumba.scenarios.core import checks

# Running totals resolve errors down to some 1e-16 of the squared span; below this share, look again closer up.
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
    return np.arange(len(cuts) - 1).repeat(cuts[1:] - cuts[:-1])


class Cells(NamedTuple):
    labels: Ints
    masses: Floats
    centroids: Floats
    error: float


def cells_of(points: Floats, masses: Floats, labels: Ints, levels: int) -> Cells:
    """The figures of `levels` cells, none empty, of points of shape (count, dimensions)."""
    shares, centroids = np.zeros(levels), np.zeros((levels, points.shape[1]))
    return Cells(labels, shares, centroids, fill_centroids(points, masses, labels, shares, centroids))


def least_squares_cells(points: Floats, masses: Floats, levels: int) -> Cells:
    """The optimal cells of points on a line, numbered from the left. Masses are positive; equal points share a cell."""
    if not (points[1:] > points[:-1]).all():
        distinct, copies = np.unique(points, return_inverse=True)
        cells = least_squares_cells(distinct, np.bincount(copies, masses).astype(float), levels)
        return cells._replace(labels=cells.labels[copies])
    levels, span = min(levels, len(points)), points[-1] - points[0]
    labels = interval_labels(points, masses, levels) if levels < len(points) else np.arange(levels)
    cells = cells_of(points[:, None], masses, labels, levels)
    if not 0 < cells.error < TRUSTED_SHARE * span**2:
        return cells
    # No better cell spans a gap whose two ends alone cost more than this error, so such a gap may be narrowed.
    gaps = np.minimum(np.diff(points), 2 * np.sqrt(cells.error) / np.sqrt(np.minimum(masses[1:], masses[:-1]) / 2))
    if gaps.sum() > span / 2:
        return cells
    labels = least_squares_cells(np.insert(gaps.cumsum(), 0, 0.0), masses, levels).labels
    return min(cells, cells_of(points[:, None], masses, labels, labels[-1] + 1), key=lambda found: found.error)
