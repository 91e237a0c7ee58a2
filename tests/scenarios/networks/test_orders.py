import itertools

import numpy as np
import pytest

import ibnumba as ib
from tests.reference import ask_network


def test_every_order_is_listed_with_its_own_designs_relevance():
    network = ask_network([2, 5, 9], [1.2, 0.7, 0.4])
    listed = ib.GreedyIB(network).orders()
    assert listed.orders == tuple(itertools.permutations(range(3)))
    assert [ib.GreedyIB(network, order=order).run().relevance for order in listed.orders] == listed.relevances.tolist()
    assert ib.GreedyIB(network, order="best").run().order == listed.best


def test_equal_sensors_are_not_permuted():
    assert ib.GreedyIB(ask_network([8, 3, 8], 0.5)).orders().orders == ((0, 1, 2), (0, 2, 1), (1, 0, 2))
    assert len(ib.GreedyIB(ask_network([8] * 20, 0.1)).orders()) == 1


@pytest.mark.parametrize("seed", range(2))
def test_the_heuristic_nears_the_exhaustive_search(seed):
    rng = np.random.default_rng(seed)
    network = ask_network(rng.uniform(0, 15, 6), rng.uniform(0.1, 1, 6), bins=24)
    best, found = (ib.GreedyIB(network, order=order).run().relevance for order in ("best", "heuristic"))
    assert 0 <= best - found <= 0.005


def test_listing_the_orders_of_fifteen_sensors_is_refused():
    with pytest.raises(ValueError, match=r"10\^12\.1 distinct orders.*order='best'"):
        ib.GreedyIB(ask_network(np.arange(15), 0.2)).orders()


def test_moving_sensors_beats_the_sorted_orders():
    network = ask_network([15, 15, 8, 8, 3], [1.0, 1.1, 0.8, 1.0, 0.8], levels=2, order=8, bins=32)
    assert ib.GreedyIB(network, order="heuristic").run().relevance > 2.08
