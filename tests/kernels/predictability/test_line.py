import numpy as np
import pytest

from ibnumba.kernels.partition import best_intervals, cuts_of
from ibnumba.kernels.predictability.line import Totals, Tree, close_in, priced_cuts


def line(seed, size):
    rng = np.random.default_rng(seed)
    points, masses = np.sort(rng.standard_t(3 + seed, size)), rng.dirichlet(np.ones(size))
    return points, np.pad(np.cumsum([masses, masses * points], axis=1), ((0, 0), (1, 0)))


@pytest.mark.parametrize("price", [0, 1e-6, 1e-3, 0.1, 100])
@pytest.mark.parametrize("size", [1, 2, 9, 300])
def test_the_queue_matches_the_search_over_all_starts(size, price):
    (_, (masses, moments)), least = line(size, size), [0.0]
    for end in range(1, size + 1):
        least.append(np.min(least - (moments[end] - moments[:end]) ** 2 / (masses[end] - masses[:end])) + price)
    cuts = priced_cuts(Totals(masses, moments), Tree(np.empty((0, 3))), price)
    assert np.sum(price - np.diff(moments[cuts]) ** 2 / np.diff(masses[cuts])) == pytest.approx(least[-1], abs=1e-12)


@pytest.mark.parametrize("seed", range(6))
def test_lloyd_steps_close_in_on_the_best_cuts_from_both_sides(seed):
    points, totals = line(seed, 1000)
    best = cuts_of(best_intervals(totals, np.empty(0), np.zeros(1000), 4, False)[1], 4)
    lowest, highest = np.array([0, 1, 2, 3, 1000]), np.array([0, 997, 998, 999, 1000])
    close_in(points, Totals(*totals), -1, 200, lowest)
    close_in(points, Totals(*totals), 1, 200, highest)
    assert (lowest <= best).all() and (best <= highest).all() and (highest - lowest).sum() < 2000
