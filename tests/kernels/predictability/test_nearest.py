import numpy as np
import pytest

from ibnumba.kernels.predictability.centroids import Moments, add_moments, halve
from ibnumba.kernels.predictability.nearest import ERROR, MASS, OFFSETS, Assignment, assign


@pytest.mark.parametrize("dimensions", [1, 2, 5])
def test_points_go_to_their_nearest_sites_also_after_those_drift(dimensions):
    rng = np.random.default_rng(0)
    points, masses, sites = rng.normal(size=(5000, dimensions)), rng.random(5000), rng.normal(size=(9, dimensions))
    found = Assignment(np.empty(5000, np.int64), np.empty(5000), np.empty(5000))
    for offsets, step in ((rng.random(9), np.inf), (np.zeros(9), np.inf), (np.zeros(9), 0.05), (np.zeros(9), 0.02)):
        moves = rng.normal(size=sites.shape)
        sites = sites + min(step, 1) * moves / np.linalg.norm(moves, axis=1, keepdims=True)
        sums = assign(points, masses, sites, offsets, step, found).sum(axis=0)
        distances = np.square(points[:, None] - sites).sum(axis=2) + offsets
        np.testing.assert_array_equal(found.labels, distances.argmin(axis=1))
        assert (found.runners_up <= np.sort(distances)[:, 1] + 1e-12).all()
        shares = np.eye(9)[found.labels].T * masses
        np.testing.assert_allclose(sums[:, ERROR], shares @ distances.min(axis=1))
        np.testing.assert_allclose(sums[:, OFFSETS:] + sums[:, [MASS]] * sites, shares @ points)


def test_moments_and_halves():
    rng = np.random.default_rng(0)
    points, masses, labels = rng.normal(size=(50, 2)), rng.random(50), np.arange(50) % 3
    add_moments(points, masses, labels, cells := Moments(np.zeros(3), np.zeros((3, 2)), np.zeros((3, 2))))
    shares = np.eye(3)[labels].T * masses
    np.testing.assert_allclose(cells.centroids, shares @ points / shares.sum(axis=1, keepdims=True))
    np.testing.assert_allclose(cells.errors, shares @ (points - cells.centroids[labels]) ** 2)
    expected = 2 * labels + (points[:, 1] > np.array([0, 0.5, np.inf])[labels])
    halve(points, np.ones(3, np.int64), np.array([0, 0.5, np.inf]), labels)
    np.testing.assert_array_equal(labels, expected)
