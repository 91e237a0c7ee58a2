import numpy as np
import pytest

import ibnumba as ib
from tests import reference
from tests.reference import ask_network


def repeated_exactly(prior, output, count):
    """I(X; Z_1..Z_count) of equal binary sensors, whose number of ones tells everything."""
    from scipy.stats import binom

    return reference.information(prior[:, None] * binom.pmf(np.arange(count + 1), count, output[:, 1:]))


@pytest.mark.parametrize("side_info", ["one-step", "sequential"])
def test_compressed_designs_are_scored_exactly_and_lose_little(side_info):
    network = ask_network([8] * 8, 0.3)
    design, exact = (
        ib.GreedyIB(network, side_info=side_info, side_levels=12).run(),
        ib.GreedyIB(network, side_info="exact").run(),
    )
    assert design.relevance == pytest.approx(reference.relevance(network, design.quantizers), abs=1e-11)
    np.testing.assert_allclose(design.rates, reference.chain_rates(network, design.quantizers), atol=1e-11)
    assert (design.rates <= 0.3).all()
    assert 0 < exact.relevance - design.relevance < 0.01
    assert design.side_levels[-1] == max(design.side_levels) == 12
    assert exact.side_levels == tuple(4**m for m in range(8))
    assert (design.side_relevances[1:] <= design.history[:-1] + 1e-12).all()
    np.testing.assert_allclose(exact.side_relevances[1:], exact.history[:-1])
    np.testing.assert_allclose(exact.rates, 0.3, atol=1e-6)


@pytest.mark.parametrize("count", [30, 300])
def test_bounds_contain_the_exact_value_of_a_large_network(count):
    network = ask_network([-8] * count, None, levels=2, order=8)
    design = network.evaluate([ib.Quantizer.from_thresholds([0.0])] * count)
    exact = repeated_exactly(network.source.pmf, network.sensors[0].channel.pmf @ design.quantizers[0].pmf, count)
    low, high = design.relevance_bounds
    assert low - 1e-10 <= exact <= high + 1e-10
    assert high - low <= 0.01


def test_a_large_network_says_that_its_figures_are_bounds():
    network = ask_network([8] * 40, 2.5 / 40)
    design = ib.GreedyIB(network, max_loss=1e-3).run()
    low, high = design.relevance_bounds
    assert design.relevance == low
    assert 0 < high - low <= 1e-3
    assert (design.rates <= 2.5 / 40 + 1e-12).all()
    assert (reference.chain_rates(network, design.quantizers[:9]) <= design.rates[:9] + 1e-12).all()
    assert "rates are upper bounds" in repr(design)
    assert network.evaluate(design.quantizers, max_loss=1e-3).relevance_bounds == pytest.approx((low, high))


def test_an_unreachable_max_loss_is_reported():
    with pytest.warns(RuntimeWarning, match="max_loss"):
        design = ib.GreedyIB(ask_network([8] * 14, 0.3), max_loss=1e-9).run()
    assert "could not be kept within max_loss" in repr(design)


@pytest.mark.parametrize("side_info", ["exact", "one-step"])
def test_listing_forty_sensors_is_refused(side_info):
    with pytest.raises(ValueError, match=r"10\^24\.1 outcomes.*use 'auto' or 'sequential'"):
        ib.GreedyIB(ask_network([8] * 40, 0.1), side_info=side_info)


def test_the_ceiling_contains_the_enumerated_value():
    network = ask_network([0, 3, 5, 7], None, levels=16, bins=16)
    exact = reference.relevance(network, [ib.Quantizer(np.eye(16))] * 4)
    low, high = network.ceiling(max_loss=0.002)
    assert low <= exact <= high <= low + 0.002


def test_the_ceiling_of_gaussian_sensors_is_that_of_their_summed_snr():
    low, high = ask_network([-10] * 100, None, bins=256).ceiling()
    combined = reference.information(ib.Channel.awgn(ib.Source.ask(4), 10, bins=4000).pmf / 4)
    assert low - 1e-4 <= combined <= high + 1e-3


def test_progress_reaches_a_callback():
    calls = []
    ib.GreedyIB(ask_network([8] * 3, 0.5), progress=lambda *call: calls.append(call)).run()
    assert calls == [(1, 3), (2, 3), (3, 3)]
