import itertools

import numpy as np
import pytest
from scipy.special import xlogy

from ibnumba.kernels.partition import best_intervals, cuts_of


def split_cost(totals, weights, charges, cuts):
    sums = np.diff(totals[:, list(cuts)])
    cells = -weights @ xlogy(sums, sums) if len(weights) else -(sums[1] ** 2) / sums[0]
    return cells.sum() + charges[list(cuts[:-1])].sum()


@pytest.mark.parametrize("monotone", [False, True])
@pytest.mark.parametrize("information", [False, True])
@pytest.mark.parametrize("size", [1, 2, 7, 8, 11])
def test_every_level_matches_brute_force(size, information, monotone):
    rng = np.random.default_rng(size)
    mass, points, charges = rng.dirichlet(np.ones(size)), np.sort(rng.random(size)), 0.01 * rng.random(size)
    features = [mass, mass * points, mass * (1 - points)] if information else [mass, mass * points]
    weights = np.array([-1.0, 1.0, 1.0] if information else [])
    totals = np.pad(np.cumsum(features, axis=1), ((0, 0), (1, 0)))
    levels = min(size, 5)
    least, starts = best_intervals(totals, weights, charges, levels, monotone)
    for cells in range(1, levels + 1):
        splits = ((0, *inner, size) for inner in itertools.combinations(range(1, size), cells - 1))
        best = min(split_cost(totals, weights, charges, cuts) for cuts in splits)
        assert least[cells] == pytest.approx(best, abs=1e-12)
        assert split_cost(totals, weights, charges, cuts_of(starts, cells)) == pytest.approx(best, abs=1e-12)


def test_divide_and_conquer_matches_the_full_search_on_many_points():
    rng = np.random.default_rng(0)
    mass, points = rng.dirichlet(np.full(700, 0.5)), np.sort(rng.standard_t(2, 700))
    problem = np.pad(np.cumsum([mass, mass * points], axis=1), ((0, 0), (1, 0))), np.empty(0), np.zeros(700), 20
    np.testing.assert_allclose(best_intervals(*problem, True)[0], best_intervals(*problem, False)[0], rtol=1e-12)
