"""A target that is only part of the state, and side information at the receiver."""

from dataclasses import replace

import numpy as np
import pytest

import ibnumba as ib
from tests import reference
from tests.reference import ask_network

DRIVERS = {
    "greedy": ib.GreedyIB,
    "tables": lambda network: ib.GreedyIB(network, deterministic=True),
    "comparators": lambda network: ib.GreedyIB(network, contiguous=True),
    "sequential": lambda network: ib.GreedyIB(network, side_info="sequential", side_levels=3),
    "independent": ib.IndependentIB,
    "joint": lambda network: ib.JointIB(network, effort=0.2),
}


def hidden(seed):
    rng = np.random.default_rng(seed)
    network = reference.rough_network(rng)
    states = network.source.states
    target = np.unique(rng.integers(3, size=states), return_inverse=True)[1]
    return replace(network, target=target, side=ib.Channel(reference.rough_table(rng, states, 3)) if seed % 2 else None)


@pytest.mark.parametrize("driver", DRIVERS)
@pytest.mark.parametrize("seed", range(8))
def test_figures_are_those_of_the_target_given_the_side(seed, driver):
    network = hidden(seed)
    design = DRIVERS[driver](network).run()
    assert design.relevance == pytest.approx(reference.relevance(network, design.quantizers), abs=1e-10)
    assert design.relevance <= network.ceiling()[1] + 1e-10
    region, joint = network.region(design.quantizers), reference.of_target(network, design.quantizers)
    assert region.feasible
    assert region.distortion == pytest.approx(reference.entropy(joint) - reference.entropy(joint.sum(0)), abs=1e-10)
    if driver != "independent":
        rates = sum(
            share * reference.chain_rates(network, design.quantizers, order) for order, share in design.schedule
        )
        np.testing.assert_allclose(design.rates, rates, atol=1e-9)


@pytest.mark.parametrize("driver", [*DRIVERS.values(), ib.CentralIB])
def test_an_identity_target_changes_nothing(driver):
    network = ask_network([4, 9, 6], [0.6, None, 0.9], bins=24)
    plain, labelled = (driver(each).run().relevance for each in (network, replace(network, target=range(4))))
    assert labelled == plain


@pytest.mark.parametrize("capacity", [None, 1])
@pytest.mark.parametrize("driver", [ib.JointIB, ib.MinimumRisk, ib.CentralIB])
def test_two_bits_that_tell_nothing_alone_tell_all_together(driver, capacity):
    x, u = np.divmod(np.arange(4), 2)
    sensors = [ib.Sensor(ib.Channel(np.eye(2)[bit].repeat(3, axis=1) / 3), 2, capacity) for bit in (x ^ u, u)]
    network = ib.Network(ib.Source([0.25] * 4), sensors, target=x)
    assert [replace(network, sensors=[sensor]).ceiling()[1] for sensor in sensors] == [0, 0]
    assert driver(network).run().relevance == pytest.approx(1)


@pytest.mark.parametrize("rate", [0.3, 0.8])
def test_the_gaussian_wyner_ziv_closed_form(rate):
    source, (own, side) = ib.Source.gaussian(40), 10 ** np.array([0.6, 0.2])
    network = ib.Network(
        source, [ib.Sensor(ib.Channel.awgn(source, 6, bins=128), 16, rate)], side=ib.Channel.awgn(source, 2, bins=128)
    )
    snr = own / (1 + side)
    assert ib.GreedyIB(network).run().relevance == pytest.approx(np.log2((1 + snr) / (1 + snr / 4**rate)) / 2, abs=1e-3)


def test_the_bounds_of_a_large_network_contain_the_exact_value():
    from scipy.stats import binom

    network = ask_network([-3] * 40, None, levels=2).with_fading([0.4, 1, 1.6], shared=True)
    design = network.evaluate([ib.Quantizer.from_thresholds([0.0])] * 40)
    ones = design.quantizers[0].push(design.network.sensors[0].channel.pmf)[:, 1:]
    joint = (network.source.pmf[:, None] * binom.pmf(np.arange(41), 40, ones)).reshape(4, 3, -1).sum(1)
    low, high = design.relevance_bounds
    assert low - 1e-10 <= reference.information(joint) <= high + 1e-10


def test_exact_side_information_too_large_to_store_gives_the_same_design():
    network = ask_network([8] * 8, 0.4).with_fading([0.6, 1.2], shared=True)
    exact, compressed = (ib.GreedyIB(network, side_info=name).run() for name in ("exact", "auto"))
    assert exact.relevance == pytest.approx(compressed.relevance, abs=1e-3)
    np.testing.assert_allclose(exact.rates, 0.4, atol=1e-6)


def test_the_receiver_gives_the_posterior_of_the_target_and_survives_saving(tmp_path):
    network = reference.tiny_network(np.random.default_rng(0), hidden=True)
    ib.JointIB(network).run().save(tmp_path / "design.json")
    design = ib.load(tmp_path / "design.json")
    joint = reference.of_target(network, design.quantizers)
    indices = np.array(list(np.ndindex(2, 2, 2)))[:, [1, 2, 0]]  # The receiver's own reading comes last.
    np.testing.assert_allclose(design.fuse(indices), (joint / joint.sum(0)).T)
    assert design.encode([3, 0, 1]).tolist() == [design.quantizers[0].labels[3], design.quantizers[1].labels[0], 1]
    simulated = design.simulate()
    assert simulated.relevance == pytest.approx(reference.information(joint), abs=4 * simulated.relevance_se)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": [0, 1]}, "target has 2 entries; give one for each of the source's 4"),
        ({"target": [0, 2, 2, 0]}, "target must use each number"),
        ({"target": [0, 1, -1, 0.5]}, "target must be whole numbers"),
        ({"target": list("abab")}, "target must be a rectangular array"),
        ({"side": np.eye(4)}, "side must be an ibnumba.Channel"),
        ({"side": ib.Channel(np.eye(3))}, "side is a channel of 3 states"),
    ],
)
def test_a_malformed_target_or_side_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        replace(ask_network([8], None), **options)
