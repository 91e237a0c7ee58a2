import numpy as np
import pytest

import ibnumba as ib
from tests import reference

HAMMING = 1 - np.eye(2)


def binary_entropy(p):
    return reference.entropy([p, 1 - p])


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-9, 0), (1e6, -3e7)])
@pytest.mark.parametrize("error", [0.01, 0.1, 0.25])
def test_bernoulli_source(error, scale, offset):
    design = ib.RateDistortion([0.3, 0.7], scale * HAMMING + offset).run(
        rate=binary_entropy(0.3) - binary_entropy(error)
    )
    assert (design.distortion - offset) / scale == pytest.approx(error, abs=1e-7)
    assert design.beta / scale == pytest.approx(1 / np.log2((1 - error) / error), rel=1e-3)


def test_remote_binary_source():
    driver = ib.RateDistortion([[0.45, 0.05], [0.05, 0.45]], HAMMING)
    curve = driver.curve([0, 1 - binary_entropy(0.2), 5])
    np.testing.assert_allclose(curve.distortions, [0.5, 0.1 + 0.8 * 0.2, 0.1], atol=1e-8)


@pytest.mark.parametrize("rate", [0.5, 2])
def test_remote_gaussian_source(rate):
    source = ib.Source.gaussian(60)
    joint = source.pmf[:, None] * ib.Channel.awgn(source, 10, bins=200).pmf
    design = ib.RateDistortion(joint, np.subtract.outer(source.points, source.points) ** 2).run(rate=rate)
    assert design.distortion == pytest.approx((1 + 10 / 4**rate) / 11, rel=2e-3)


def test_beta_prices_a_bit():
    design = ib.RateDistortion([0.5, 0.5], HAMMING).run(beta=0.5)
    assert design.distortion == pytest.approx(1 / (1 + 2**2))
    assert design.history[-1] == pytest.approx(design.distortion + 0.5 * design.rate)


def test_a_mismatched_matrix_is_named():
    with pytest.raises(ValueError, match="distortion has 3 rows"):
        ib.RateDistortion([0.5, 0.5], np.eye(3))


@pytest.mark.parametrize("forbidden", [1e3, 1e9, 1e30])
@pytest.mark.parametrize("rate", [0.01, 0.25, 0.9])
def test_erasure_distortion(rate, forbidden):
    design = ib.RateDistortion([0.5, 0.5], [[0, forbidden, 1], [forbidden, 0, 1]]).run(rate=rate)
    assert design.distortion == pytest.approx(1 - rate, abs=1e-6)
    assert design.rate <= rate + 1e-9


def test_a_prohibitive_price_sends_nothing():
    assert ib.RateDistortion([0.7, 0.3], HAMMING).run(beta=1e12).distortion == pytest.approx(0.3)


@pytest.mark.parametrize("chance", [0.5, 0.4999, 0.3])
@pytest.mark.parametrize("saving", [5e-4, 1e-5])
def test_a_bit_at_a_tiny_rate(chance, saving):
    rate = binary_entropy(chance) - binary_entropy(chance - saving)
    design = ib.RateDistortion([chance, 1 - chance], HAMMING).run(rate=rate)
    assert design.converged and design.distortion == pytest.approx(chance - saving, abs=2e-8)


@pytest.mark.parametrize("steps", [1, 3, 2000])
def test_the_bound_holds_whenever_the_search_stops(steps):
    driver = ib.RateDistortion([0.3, 0.7], HAMMING, max_iterations=steps)
    rate = binary_entropy(0.3) - binary_entropy(0.1)
    design, bound = driver.run(rate=rate), driver.bound(rate=rate)
    assert 0 <= bound <= 0.1 <= design.distortion + 1e-15
    assert design.converged == (steps == 2000) == (design.distortion - bound < 1e-8)


def test_rough_problems_meet_their_bound():
    rng = np.random.default_rng(0)
    for _ in range(150):
        states, beta = rng.integers(1, 7), rng.choice([0, 0, 0, 1e-6, 0.01, 0.3, 10])
        cost = rng.choice([0, 1, 2, 1e6, *rng.random(3)], (states, rng.integers(1, 9)))
        driver = ib.RateDistortion(reference.rough_table(rng, states, rng.integers(1, 12)) / states, cost)
        goal = {"beta": beta} if beta else {"rate": rng.choice([0, 1e-9, 1e-5, 0.01, 0.3, 1, 2])}
        design = driver.run(**goal)
        assert design.converged and design.rate <= goal.get("rate", 9) + 1e-12
        assert 0 <= design.distortion + beta * design.rate - driver.bound(**goal) <= 1e-7 * max(cost.max(), 1)


def test_a_thousand_states_use_few_of_their_reconstructions():
    source = ib.Source.gaussian(1000)
    squared = np.subtract.outer(source.points, source.points) ** 2
    curve = ib.RateDistortion(source.pmf, squared).curve([0.5], bound=True)
    assert curve.converged and curve.distortions == pytest.approx(curve.bounds, abs=1e-7)
    assert curve.distortions == pytest.approx(0.5, rel=1e-3)
    assert curve.designs[0].quantizer.pmf.any(axis=0).sum() < 500


def test_a_start_does_not_change_the_result():
    driver = ib.RateDistortion([3, 7], HAMMING, init=ib.Quantizer.from_labels([0, 0]))
    assert driver.run(rate=binary_entropy(0.3) - binary_entropy(0.1)).distortion == pytest.approx(0.1)


def test_the_size_limit_names_what_was_given():
    with pytest.raises(ValueError, match=r"^distortion needs a table") as refusal:
        ib.RateDistortion(np.ones((2, 10_000)), np.ones((2, 10_000)))
    assert "levels" not in str(refusal.value)
