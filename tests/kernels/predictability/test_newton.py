import numpy as np
import pytest
from scipy.stats import norm

from ibnumba.kernels.predictability.lattice import lattice
from ibnumba.kernels.predictability.newton import refine
from ibnumba.kernels.predictability.normal import correlated, likeliest_cells


@pytest.mark.parametrize(("sigma", "weight", "spacing"), [(0.1, 1.0, 0.8), (0.32, 0.05, 0.65), (0.7, 0.3, 1.6)])
def test_a_few_steps_reach_thresholds_that_satisfy_lemma_2(sigma, weight, spacing):
    rho = np.sqrt(1 - sigma**2)
    start = lattice(spacing, 0.49, 12, correlated(rho, sigma), weight)
    edges, history, converged = refine(start, correlated(rho, sigma), weight, 1e-13, 100, np.empty((3, 13, 13)))
    assert converged and 1 < len(history) < 20 and (np.diff(history) < 0).all()

    centroids = -np.diff(norm.pdf(edges)) / np.diff(norm.cdf(edges))
    guess_edges, guesses = likeliest_cells(edges, rho, sigma)
    thresholds, right = edges[1:-1, None], np.zeros((len(edges) - 2, len(centroids)))
    right[:, guesses] = np.diff(norm.cdf(guess_edges, rho * thresholds, sigma))
    costs = (thresholds - centroids) ** 2 - weight * right
    np.testing.assert_allclose(norm.pdf(edges[1:-1]) * (costs.diagonal() - costs.diagonal(1)), 0, atol=1e-6)
