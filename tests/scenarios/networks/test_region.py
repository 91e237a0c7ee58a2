import numpy as np
import pytest

import ibnumba as ib
from tests import reference
from tests.reference import ask_network


def test_subset_rates_follow_the_chain_rule():
    network, rng = ask_network([3, 6, 9], [0.5, 0.01, None], levels=[2, 3, 4], bins=8), np.random.default_rng(0)
    quantizers = [ib.Quantizer(rng.dirichlet(np.full(levels, 0.2), 8)) for levels in (2, 3, 4)]
    region = network.region(quantizers)
    assert len(region.subsets) == 7
    for subset, rate in zip(region.subsets, region.rates, strict=True):
        order = [m for m in range(3) if m not in subset] + list(subset)
        assert rate == pytest.approx(reference.chain_rates(network, quantizers, order)[list(subset)].sum())
    assert region.distortion == pytest.approx(2 - reference.relevance(network, quantizers))
    assert not region.feasible
    assert 1 in region.tightest
    assert 2 not in region.tightest
    assert (region.outer_rates(region.outer_distortion) <= region.capacities + 1e-12).all()


def test_a_greedy_design_is_a_corner_of_the_region():
    network = ask_network([8] * 3, 0.5)
    region = network.region(ib.GreedyIB(network).run().quantizers)
    assert region.feasible
    assert {subset for subset, slack in zip(region.subsets, region.slacks, strict=True) if slack < 1e-6} == {
        (2,), (1, 2), (0, 1, 2)
    }  # fmt: skip


def test_too_many_subsets_are_refused():
    with pytest.raises(ValueError, match="use evaluate"):
        ask_network([8] * 30, 0.1).region([ib.Quantizer.from_thresholds([0])] * 30)


@pytest.mark.parametrize(
    ("quantizer", "message"),
    [
        (ib.Quantizer(np.eye(3)), r"quantizers\[0\] maps 3 bins"),
        (ib.Quantizer.from_thresholds(range(9)), "raise levels"),
    ],
)
def test_a_quantizer_that_does_not_fit_is_named(quantizer, message):
    with pytest.raises(ValueError, match=message):
        ask_network([8], 1).evaluate([quantizer])
