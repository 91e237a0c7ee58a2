import numpy as np
import pytest
from scipy.optimize import approx_fprime

import ibnumba as ib
from ibnumba.scenarios.measured.discount import BEREFT_SHARE, PULL, Pilot, discounted
from ibnumba.scenarios.measured.smoothing import Estimate

RANDOM = np.random.default_rng(0)
PRIOR, PMFS = RANDOM.dirichlet(np.ones(3)), RANDOM.dirichlet(np.ones(5), (2, 3))
QUANTIZERS = [ib.Quantizer.from_labels([0, 0, 1, 1, 0]), ib.Quantizer.from_labels([0, 1, 2, 2, 2])]
BINS, TRUTHS, WEIGHTS = RANDOM.integers(-1, 5, (50, 2)), RANDOM.integers(0, 3, 50), np.array([0.3, 0.8])


def test_the_loss_is_that_of_the_discounted_network():
    sensors = [ib.Sensor(ib.Channel(discounted(PRIOR, *each)), 3) for each in zip(PMFS, WEIGHTS, strict=True)]
    design, readings = ib.Network(ib.Source(PRIOR), sensors).evaluate(QUANTIZERS), np.where(BINS < 0, np.nan, BINS)
    whole, *bereft = (design.score(TRUTHS, readings * each).log_loss for each in (1, [np.nan, 1], [1, np.nan]))
    loss, _ = Pilot(PRIOR, [Estimate(pmf, pmf[None]) for pmf in PMFS], QUANTIZERS, BINS, TRUTHS, 0 * TRUTHS).loss(
        WEIGHTS
    )
    totals = 50 * np.log(2) * (whole + BEREFT_SHARE * np.array(bereft)) + PULL * np.sum((WEIGHTS - 1) ** 2)
    assert np.isclose(totals, loss).any()


def test_the_gradient_matches_differences():
    pilot = Pilot(PRIOR, [Estimate(pmf, PMFS) for pmf in PMFS], QUANTIZERS, BINS, TRUTHS, np.arange(50) % 2)
    assert pilot.loss(WEIGHTS)[1] == pytest.approx(approx_fprime(WEIGHTS, lambda w: pilot.loss(w)[0]), rel=1e-5)


def test_weaker_sensors_can_stand_in_for_one_that_they_repeat():
    rng = np.random.default_rng(0)
    states = rng.random(6000) < 0.3
    best = states + 0.25 * rng.normal(size=6000)
    readings = np.column_stack([best, best + 0.3 * rng.normal(size=6000)])
    design, alone = (
        ib.GreedyIB(ib.Network.from_samples(states, each, levels=4)).run() for each in (readings, readings[:, 1])
    )
    assert (
        design.score(states, readings * [np.nan, 1]).error_rate < alone.score(states, readings[:, 1]).error_rate + 0.03
    )
