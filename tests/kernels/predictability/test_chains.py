import itertools

import numpy as np
import pytest

from ibnumba.kernels.partition import cuts_of
from ibnumba.kernels.predictability.chains import cheapest_intervals


def test_every_level_matches_brute_force():
    rng = np.random.default_rng(0)
    costs, charges = rng.random((10, 6)), 0.2 * rng.random(10)

    def cost(firsts):
        return np.add.reduceat(costs, firsts).min(axis=1).sum() + charges[firsts].sum()

    least, starts = cheapest_intervals(costs, charges, 5)
    for cells in range(1, 6):
        best = min(cost([0, *inner]) for inner in itertools.combinations(range(1, 10), cells - 1))
        assert least[cells] == pytest.approx(best) == cost(cuts_of(starts, cells)[:-1])
