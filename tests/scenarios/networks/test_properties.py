"""Theorems that every design obeys, on random networks with zeros, ties and probabilities down to 1e-300."""

import numpy as np
import pytest

import ibnumba as ib
from tests import reference

DRIVERS = {
    "greedy": ib.GreedyIB,
    "independent": ib.IndependentIB,
    "joint": ib.JointIB,
    "paper": lambda network: ib.GreedyIB(network, solver="paper", max_iterations=10),
    "sequential": lambda network: ib.GreedyIB(network, side_info="sequential", side_levels=2),
    "deterministic": lambda network: ib.GreedyIB(network, deterministic=True),
    "contiguous": lambda network: ib.GreedyIB(network, contiguous=True),
}


@pytest.mark.parametrize("driver", DRIVERS)
@pytest.mark.parametrize("seed", range(20))
def test_designs_are_feasible_and_obey_data_processing(seed, driver):
    network = reference.rough_network(np.random.default_rng(seed))
    design = DRIVERS[driver](network).run()
    assert design.relevance == pytest.approx(reference.relevance(network, design.quantizers), abs=1e-10)
    assert 0 <= design.relevance <= min(network.ceiling()[1], design.rates.sum()) + 1e-9
    assert network.region(design.quantizers).feasible
    for sensor, quantizer, rate in zip(network.sensors, design.quantizers, design.rates, strict=True):
        assert quantizer.pmf.shape == (sensor.channel.bins, sensor.levels)
        np.testing.assert_allclose(quantizer.pmf.sum(1), 1, atol=1e-12)
        assert sensor.capacity is None or rate <= sensor.capacity + 1e-9
    assert (design.rates <= design.entropies + 1e-9).all()


@pytest.mark.parametrize("seed", range(20))
def test_relabelling_states_and_bins_changes_nothing(seed):
    rng = np.random.default_rng(seed)
    table = reference.rough_table(rng, 4, 12) * rng.dirichlet(np.ones(4))[:, None]
    shuffled = rng.permutation(rng.permutation(table), axis=1)
    for rate, local_optima in ((None, 1e-10), (0.6, 1e-3)):
        first, second = (ib.ScalarIB(each, 3).run(rate=rate).relevance for each in (table, shuffled))
        assert first == pytest.approx(second, abs=local_optima)


@pytest.mark.parametrize("seed", range(10))
def test_the_ceilings_bounds_contain_the_exact_value(seed):
    network = reference.rough_network(np.random.default_rng(seed), sensors=5)
    exact = reference.relevance(network, [ib.Quantizer(np.eye(sensor.channel.bins)) for sensor in network.sensors])
    low, high = network.ceiling()
    assert low - 1e-10 <= exact <= high + 1e-10
