"""Cells of weighted points: their centroids, the squared error around those, and their halves."""

from typing import NamedTuple

import numpy as np

from ibnumba.kernels.arrays import IntVector, Matrix, OutIntVector, OutMatrix, OutVector, Vector
from ibnumba.kernels.jit import kernel


class Moments(NamedTuple):
    masses: OutVector
    centroids: OutMatrix
    errors: OutMatrix  # Mass times squared error, along each axis.


@kernel()
def add_moments(points: Matrix, masses: Vector, labels: IntVector, cells: Moments) -> None:
    """Fill `cells`, which must be zero, and none of which may be empty.

    Averaging offsets from a point of the cell itself keeps every digit far from zero, and a lone point exact.
    """
    (shares, centroids, errors), anchors = cells, np.empty(len(cells.masses), np.int64)
    for i in range(len(labels)):
        anchors[labels[i]] = i
    for i, cell in enumerate(labels):
        shares[cell] += masses[i]
        for axis in range(points.shape[1]):
            centroids[cell, axis] += masses[i] * (points[i, axis] - points[anchors[cell], axis])
    for cell in range(len(shares)):
        for axis in range(points.shape[1]):
            centroids[cell, axis] = centroids[cell, axis] / shares[cell] + points[anchors[cell], axis]
    for i, cell in enumerate(labels):
        for axis in range(points.shape[1]):
            errors[cell, axis] += masses[i] * (points[i, axis] - centroids[cell, axis]) ** 2


@kernel()
def halve(points: Matrix, axes: IntVector, cuts: Vector, labels: OutIntVector) -> None:
    """Cell c becomes 2 c + 1 above its cut along its axis, and 2 c elsewhere."""
    for i, cell in enumerate(labels):
        labels[i] = 2 * cell + (points[i, axes[cell]] > cuts[cell])
