import pytest

import ibnumba as ib
from tests.reference import ask_network


@pytest.mark.parametrize("driver", [ib.GreedyIB, ib.IndependentIB])
def test_free_lookup_tables_are_no_worse_than_contiguous_ones_or_their_start(driver):
    network = ask_network([15] * 3, 0.5, levels=8, bins=32)
    intervals, free = (driver(network, **{option: True}).run() for option in ("contiguous", "deterministic"))
    assert free.relevance >= intervals.relevance
    assert driver(network, deterministic=True, init=free.quantizers, rng=4).run().relevance >= free.relevance - 1e-10


def test_a_start_that_breaks_the_options_or_the_capacities_is_not_returned():
    network = ask_network([8] * 2, 0.5)
    for start in (ib.GreedyIB(network).run(), ib.GreedyIB(ask_network([8] * 2, None)).run()):
        design = ib.GreedyIB(network, contiguous=True, init=start.quantizers).run()
        assert all(quantizer.deterministic for quantizer in design.quantizers)
        assert design.rates.max() <= 0.5 + 1e-10


def test_joint_design_without_capacities_searches_and_keeps_its_start():
    source = ib.Source.gaussian(16)
    network = ib.Network(source, [ib.Sensor(ib.Channel.awgn(source, 20), 2)] * 3)
    found = ib.JointIB(network).run()
    assert found.relevance > 2.76
    assert ib.JointIB(network, init=found.quantizers).run().relevance >= found.relevance


def test_a_networks_curve_never_falls():
    curve = ib.GreedyIB(ask_network([20] * 3, None, order=8), contiguous=True).curve([5.5, 4.75, 5, 5.25])
    assert list(curve.relevances[[1, 2, 3, 0]]) == sorted(curve.relevances)
    assert all(each.rates.sum() <= total + 1e-9 for each, total in zip(curve.designs, curve.budgets, strict=True))
