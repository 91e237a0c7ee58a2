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
