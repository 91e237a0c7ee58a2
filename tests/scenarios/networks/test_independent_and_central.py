import numpy as np
import pytest

import ibnumba as ib
from tests import reference
from tests.reference import ask_network


def test_independent_sensors_are_scalar_designs():
    network = ask_network([8, 3, 8], [0.5, 0.9, 0.5])
    design = ib.IndependentIB(network).run()
    alone = ib.ScalarIB(network.sensors[1].channel.pmf / 4, 4).run(rate=0.9)
    assert reference.information(reference.outcomes(network, design.quantizers, [1])) == pytest.approx(alone.relevance)
    np.testing.assert_allclose(
        design.rates, [reference.conditional_rate(network, design.quantizers, m, []) for m in range(3)]
    )
    assert design.relevance == pytest.approx(reference.relevance(network, design.quantizers))


def test_central_design_equals_maximum_ratio_combining():
    combined = ib.Channel.awgn(ib.Source.ask(4), 3 + 10 * np.log10(3), bins=1000)
    expected = ib.ScalarIB(combined.pmf / 4, 32).run(rate=2.1).relevance
    assert ib.CentralIB(ask_network([3] * 3, 0.7, bins=256)).run().relevance == pytest.approx(expected, abs=1.5e-3)


def test_more_cooperation_keeps_more():
    network, totals = ask_network([8] * 4, None), [1, 3]
    curves = [
        driver(network).curve(totals).relevances for driver in (ib.IndependentIB, ib.GreedyIB, ib.JointIB, ib.CentralIB)
    ]
    assert (np.diff(curves, axis=0) > 0).all()
    assert curves[-1].max() < network.ceiling()[1]
