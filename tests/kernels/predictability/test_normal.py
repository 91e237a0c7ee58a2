import numpy as np
import pytest
from scipy.integrate import quad
from scipy.stats import norm

from ibnumba.kernels.predictability.normal import FAR, correlated, likeliest_cells, score_cells


def padded(thresholds):
    return np.array([-FAR, *thresholds, FAR])


@pytest.mark.parametrize("sigma", [1e-3, 0.1, 0.6, 0.9999])
@pytest.mark.parametrize("guess", [(-0.7, 1.2), (-0.7001, 1.21), (-3.0, -1.0), (0.1, 0.2), (1.5, 4.0), (-2.0, 3.0)])
def test_missed_mass_matches_quadrature(sigma, guess):
    rho, labels = np.sqrt(1 - sigma**2), np.arange(3)
    wrong = score_cells(padded([-0.7, 1.2]), labels, padded(guess), labels, correlated(rho, sigma).rule)[2, 1]

    def missed(u):
        return norm.pdf(u) * (norm.cdf(guess[0], rho * u, sigma) + norm.sf(guess[1], rho * u, sigma))

    steep = [u for end in guess for u in (end - 8 * sigma, end, end + 8 * sigma) if -0.7 < u < 1.2]
    assert wrong == pytest.approx(quad(missed, -0.7, 1.2, points=steep or None, epsabs=1e-13)[0], abs=1e-8)


@pytest.mark.parametrize("sigma", [0.02, 0.3, 0.8, 0.99])
def test_guesses_are_the_likeliest_cells(sigma):
    rho, readings = np.sqrt(1 - sigma**2), np.linspace(-5, 5, 2001)
    edges = padded(np.sort(np.random.default_rng(1).normal(size=14)))
    guess_edges, guesses = likeliest_cells(edges, rho, sigma)
    chances = np.diff(norm.cdf(edges, rho * readings[:, None], sigma))
    chosen = chances[np.arange(len(readings)), guesses[guess_edges.searchsorted(readings) - 1]]
    np.testing.assert_allclose(chosen, chances.max(axis=1), atol=1e-6)


@pytest.mark.parametrize("sigma", [0.003, 0.03, 0.1])
def test_runs_of_narrow_cells_are_guessed_only_where_they_are_likeliest(sigma):
    rho, readings = np.sqrt(1 - sigma**2), np.linspace(-3, 3, 6001)
    edges = padded(
        np.concatenate([middle + np.linspace(-gap, gap, 9) for middle, gap in ((-1, 0.02), (0, 0.1), (1, 0.3))])
    )
    guess_edges, guesses = likeliest_cells(edges, rho, sigma)
    chances = np.diff(norm.cdf(edges, rho * readings[:, None], sigma))
    chosen = chances[np.arange(len(readings)), guesses[guess_edges.searchsorted(readings) - 1]]
    np.testing.assert_allclose(chosen, chances.max(axis=1), atol=1e-5)
