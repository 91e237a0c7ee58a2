import numpy as np
import pytest

import ibnumba as ib
from tests import reference
from tests.reference import ask_network


def scheduled_rates(network, design):
    assert len(design.schedule) <= len(network.sensors)
    assert sum(share for _, share in design.schedule) == pytest.approx(1)
    return sum(share * reference.chain_rates(network, design.quantizers, order) for order, share in design.schedule)


@pytest.mark.parametrize(
    ("snrs_db", "capacities", "gain"),
    [([8, 8], 1.25, 0.03), ([3, 9, 6], [1, 0.6, 0.8], 0), ([8, 8, 8], [0, 1.2, None], 0), ([8, 8], None, 0)],
)
def test_the_schedule_meets_the_capacities_and_beats_every_greedy_order(snrs_db, capacities, gain):
    network = ask_network(snrs_db, capacities)
    design = ib.JointIB(network).run()
    assert design.relevance == pytest.approx(reference.relevance(network, design.quantizers), abs=1e-12)
    assert design.relevance >= ib.GreedyIB(network).orders().relevances.max() + gain - 1e-12
    np.testing.assert_allclose(design.rates, scheduled_rates(network, design), atol=1e-9)
    assert all(
        s.capacity is None or rate <= s.capacity + 1e-9 for s, rate in zip(network.sensors, design.rates, strict=True)
    )
    assert design.converged


def test_eight_unequal_sensors():
    capacities = np.linspace(0.45, 0.3, 8)
    network = ask_network(np.linspace(6, 9, 8), capacities, levels=[4, 3] * 4)
    design = ib.JointIB(network).run()
    assert design.relevance > ib.GreedyIB(network).run().relevance
    assert (scheduled_rates(network, design) <= capacities + 1e-9).all()


def test_the_gaussian_ceo_limit_is_approached_from_below():
    source = ib.Source.gaussian(32)
    network = ib.Network(source, [ib.Sensor(ib.Channel.awgn(source, 8, bins=128), 16, 1.25)] * 2)
    assert 0 < 1.45412 - ib.JointIB(network).run().relevance < 0.005  # Greedy design stays 0.014 below.


def test_a_shared_budget_and_its_inverse():
    free = ask_network([2, 4, 6, 8], None)
    shared = ib.Network(free.source, free.sensors, total_capacity=2.5)
    design = ib.JointIB(shared).run()
    assert design.relevance >= 1.359
    assert ib.GreedyIB(shared).run().relevance < 1.3
    assert scheduled_rates(shared, design).sum() == pytest.approx(2.5, abs=1e-6)
    least = ib.JointIB(free).run(relevance=design.relevance)
    assert least.relevance >= design.relevance
    assert least.rates.sum() == pytest.approx(2.5, abs=1e-3)


def test_a_shared_budget_respects_each_links_own_limit():
    limited = ask_network([2, 8], [None, 0.4])
    design = ib.JointIB(ib.Network(limited.source, limited.sensors, total_capacity=1)).run()
    np.testing.assert_allclose(design.rates, [0.6, 0.4], atol=1e-6)


def test_the_ends_of_the_inverse():
    driver = ib.JointIB(ask_network([8, 8], None))
    assert driver.run(relevance=0).rates.sum() == 0
    with pytest.raises(ValueError, match=r"relevance must be at most 1\.52"):
        driver.run(relevance=1.9)
