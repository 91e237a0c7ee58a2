from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binom, norm

import ibnumba as ib
from tests import reference
from tests.reference import ask_network, network_of


def naive_risk(network, quantizers, loss):
    joint = reference.of_target(network, quantizers)
    if isinstance(loss, np.ndarray):
        return sum(min(cell @ loss) for cell in joint.T)
    if loss == "error":
        return 1 - joint.max(0).sum()
    points = network.wanted.points
    return sum(cell @ np.abs(points - cell @ points / cell.sum()) ** 2 for cell in joint.T if cell.sum())


@pytest.mark.parametrize(("contiguous", "link", "hidden"), [(0, 0, 0), (1, 0, 0), (0, 1, 0), (0, 0, 1), (1, 1, 1)])
@pytest.mark.parametrize("loss", ["error", "squared", "cost"])
def test_tiny_networks_match_brute_force(loss, contiguous, link, hidden):
    for rng in map(np.random.default_rng, range(2)):
        network = reference.tiny_network(rng, link, hidden)
        own = rng.normal(size=(network.wanted.states, 5)) if loss == "cost" else loss
        design = ib.MinimumRisk(network, own, contiguous=bool(contiguous), effort=0.2).run()
        best = min(naive_risk(network, each, own) for each in reference.every_table(network, contiguous))
        assert design.risk(own) == pytest.approx(best, abs=1e-10)
        assert design.risk(own) == pytest.approx(naive_risk(network, design.quantizers, own), abs=1e-13)
        assert f"{design.risk(own):.6g}" in repr(design)


def test_two_bpsk_sensors_both_lean_one_way():
    thresholds = np.linspace(-1, 1, 2001)
    misses, alarms = norm.cdf(thresholds, 1, 10**-0.15), norm.sf(thresholds, -1, 10**-0.15)
    both_must_agree = ((1 - (1 - misses) ** 2 + alarms**2) / 2).min()
    assert ib.MinimumRisk(ask_network([3, 3], None, 2, 2, bins=256)).run().risk() == pytest.approx(
        both_must_agree, abs=5e-5
    )


@pytest.mark.parametrize("snr_db", [10, 16])
def test_a_tiny_error_rate_keeps_its_digits(snr_db):
    design = ask_network([snr_db] * 3, None, 2, 2).evaluate([ib.Quantizer.from_thresholds([0])] * 3)
    assert design.risk("error") == pytest.approx(binom.sf(1, 3, norm.sf(10 ** (snr_db / 20))), rel=1e-9, abs=0)
    assert design.risk("error").standard_error == 0


@pytest.mark.parametrize("snr_db", [-12, 3])
def test_many_equal_sensors_have_an_exact_risk(snr_db):
    design = ask_network([snr_db] * 41, None, 2, 2).evaluate([ib.Quantizer.from_thresholds([0])] * 41)
    assert design.risk() == pytest.approx(binom.sf(20, 41, norm.sf(10 ** (snr_db / 20))), rel=1e-9, abs=0)


@pytest.mark.parametrize("snr_db", [-12, 0, 3])
def test_beyond_enumeration_even_a_rare_error_is_simulated(snr_db):
    design = ask_network(snr_db + np.arange(41) * 1e-4, None, 2, 2).evaluate([ib.Quantizer.from_thresholds([0])] * 41)
    risk = design.risk("error", rows=50_000)
    assert 0 < risk.standard_error < 0.05 * risk
    assert abs(risk - binom.sf(20, 41, norm.sf(10 ** ((snr_db + 0.002) / 20)))) < 4 * risk.standard_error


def test_many_sensors_and_complex_points():
    crowd = ask_network(np.linspace(0, 6, 18), None, levels=2, order=8, bins=32)
    assert ib.MinimumRisk(crowd, "squared").run().risk("squared") < 0.97 * ib.GreedyIB(crowd).run().risk("squared")
    plane = network_of("qam", 16, 16, [10, 12], 4)
    design = ib.MinimumRisk(plane, "squared", effort=0.2).run()
    assert design.risk("squared") == pytest.approx(naive_risk(plane, design.quantizers, "squared"))
    assert design.risk("squared") < 0.9 * plane.evaluate(plane.lloyd_max_quantizers()).risk("squared")


def test_bit_figures_of_a_gray_slicer():
    sigma, step = 10**-0.5, 5**-0.5
    network = ask_network([10], None)
    design = network.evaluate([ib.Quantizer.from_thresholds([-2 * step, 0, 2 * step])])
    one, three, five = norm.sf(np.array([1, 3, 5]) * step / sigma)
    assert design.bit_error_rate() == pytest.approx((3 * one + 2 * three - five) / 4, rel=1e-9)
    joint, bits = reference.of_target(design.network, design.quantizers), network.source.bits.T
    assert design.bit_information() == pytest.approx(
        sum(reference.information(np.eye(2)[bit].T @ joint) for bit in bits)
    )
    np.testing.assert_allclose(design.llrs(np.arange(4)), np.log((1 - bits) @ joint / (bits @ joint)).T)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda network: ib.MinimumRisk(network, "eror"), "did you mean 'error'"),
        (
            lambda network: ib.MinimumRisk(network, np.ones((3, 4))),
            "loss has 3 rows; give one for each of the 4 targets",
        ),
        (lambda network: ib.MinimumRisk(network, np.full((4, 4), np.inf)), "loss holds NaN or infinity"),
        (
            lambda network: ib.MinimumRisk(replace(network, target=[0, 0, 1, 1]), "squared"),
            "needs a value for each target",
        ),
        (lambda network: ib.MinimumRisk(replace(network, total_capacity=1)), "use fewer levels"),
        (lambda network: ib.GreedyIB(ask_network([8], None, order=3)).run().bit_error_rate(), "no bit labels"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call(ask_network([8], None))
