import numpy as np
import pytest
from scipy.special import softmax

from ibnumba.kernels.predictability.bins import CANDIDATES, SQUARED
from ibnumba.kernels.predictability.soft import OFFSET_PACE, Pool, Schedule, Sites, move_sites


@pytest.mark.parametrize("measure", [SQUARED, CANDIDATES])
def test_the_first_step_goes_against_the_numerical_gradient(measure):
    """Adam's first step has a fixed length in each coordinate. The agents have 2, 1 and 2 coordinates."""
    rng = np.random.default_rng(measure)
    readings, features, places = rng.normal(size=(5, 200)), rng.normal(size=(3, 200)), rng.normal(size=(12, 3))
    first_axes, first_sites, labels = np.array([0, 2, 3, 5]), np.array([0, 4, 7, 12]), np.arange(12) % 3

    def chances(places, agent):
        own, sites = readings[first_axes[agent] : first_axes[agent + 1]], slice(*first_sites[agent : agent + 2])
        distances = np.square(places[sites, : len(own), None] - own).sum(axis=1) + places[sites, -1:]
        return np.eye(3)[labels[sites]].T @ softmax(-distances / 0.7, axis=0)

    def lagrangian(places):
        sent = chances(places, 0)
        sums, hits = sent @ features.T, np.sum(sent * (chances(places, 1) + chances(places, 2))) / 2
        return (-np.sum(sums.T**2 / sent.sum(axis=1)) if measure == SQUARED else sums.min(axis=1).sum()) - 2 * hits

    nudges = 1e-6 * np.eye(36).reshape(36, 12, 3)
    gradient = np.reshape([lagrangian(places + nudge) - lagrangian(places - nudge) for nudge in nudges], (12, 3))
    moved, groups = places.copy(), np.array([] if measure == SQUARED else [0, 3], np.int64)
    pool, sites = (
        Pool(readings, first_axes, features, groups, measure),
        Sites(moved, labels, first_sites, np.zeros((3, 4))),
    )
    move_sites(pool, 2.0, Schedule(1, 0.7, 0.7, 0.01, 0.01), sites)
    np.testing.assert_allclose(moved - places, -0.01 * np.sign(gradient) * [1, 1, OFFSET_PACE], atol=1e-6)
