"""Cells of weighted points, shape (count, dimensions), under squared error. Masses are positive."""

from typing import NamedTuple

import numpy as np

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.kernels.predictability.centroids import Moments, add_moments, halve
from ibnumba.kernels.predictability.nearest import Assignment, assign
from ibnumba.scenarios.core.batches import batches


class Cells(NamedTuple):
    labels: Ints
    masses: Floats
    centroids: Floats
    errors: Floats  # Mass times squared error, shape (cells, dimensions).

    @property
    def error(self) -> float:
        return float(self.errors.sum())


def compact(labels: Ints) -> Ints:
    """The same cells, numbered without gaps."""
    return np.asarray((np.cumsum(np.bincount(labels) > 0) - 1)[labels])


def cells_of(points: Floats, masses: Floats, labels: Ints) -> Cells:
    """The figures of cells that are numbered without gaps."""
    shape = int(labels.max()) + 1, points.shape[1]
    moments = Moments(np.zeros(shape[0]), np.zeros(shape), np.zeros(shape))
    add_moments(points, masses, labels, moments)
    return Cells(labels, *moments)


def boxes(points: Floats, masses: Floats, most: int) -> Cells:
    """At most so many cells, quickly: those with the most error are halved along their widest axis, again and again."""
    cells = cells_of(points, masses, np.zeros(len(points), np.int64))
    while (count := len(cells.masses)) < most:
        errors, axes = cells.errors.sum(axis=1), cells.errors.argmax(axis=1)
        worst = (-errors).argsort()[: min(most - count, np.count_nonzero(errors >= errors.mean() / 2))]
        cuts, labels = np.full(count, np.inf), cells.labels.copy()
        cuts[worst] = cells.centroids[worst, axes[worst]]
        halve(points, axes, cuts, labels)
        if len((cells := cells_of(points, masses, compact(labels))).masses) == count:
            break
    return cells


def nearest(points: Floats, sites: Floats, offsets: Floats | None = None) -> Assignment:
    """For each point, the site with the least squared distance plus offset."""
    found = Assignment(np.empty(len(points), np.int64), np.empty(len(points)), np.empty(len(points)))
    points, sites = np.ascontiguousarray(points), np.ascontiguousarray(sites)
    for rows in batches(len(points), sites.size / 4):
        part = Assignment(found.labels[rows], found.errors[rows], found.runners_up[rows])
        assign(points[rows], np.empty(0), sites, np.zeros(len(sites)) if offsets is None else offsets, np.inf, part)
    return found
