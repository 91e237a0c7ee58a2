"""The centroids of weighted points, and the squared error around them."""

import numpy as np

from ibnumba.kernels.arrays import IntVector, Matrix, OutMatrix, OutVector, Vector
from ibnumba.kernels.jit import kernel


@kernel()
def fill_centroids(points: Matrix, masses: Vector, labels: IntVector, shares: OutVector, centroids: OutMatrix) -> float:
    """Add each cell's mass to `shares` and its centroid to `centroids`, both zero; return the mean squared error.

    Averaging offsets from a point of the cell itself keeps every digit far from zero, and a lone point exact.
    """
    anchors, error = np.empty(len(shares), np.int64), 0.0
    for i in range(len(labels)):
        anchors[labels[i]] = i
        shares[labels[i]] += masses[i]
    for axis in range(points.shape[1]):
        for i in range(len(labels)):
            centroids[labels[i], axis] += masses[i] * (points[i, axis] - points[anchors[labels[i]], axis])
        for cell in range(len(shares)):
            centroids[cell, axis] = centroids[cell, axis] / shares[cell] + points[anchors[cell], axis]
        for i in range(len(labels)):
            error += masses[i] * (points[i, axis] - centroids[labels[i], axis]) ** 2
    return error
