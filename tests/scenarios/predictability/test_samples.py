import numpy as np
import pytest

import ibnumba as ib

TRUTH = ib.AgentPair.gaussian(20, 10)


def draw(size, seed=0):
    x, noise1, noise2 = np.random.default_rng(seed).standard_normal((3, size))
    return x, x + 0.1 * noise1, x + 0.1**0.5 * noise2


def in_truth(design):
    return TRUTH.evaluate(design.encoder, estimator=design.estimator, codebook=design.codebook)


@pytest.mark.parametrize("weight", [0, 0.3, 2])
def test_many_samples_near_the_analytic_design(weight):
    true = in_truth(ib.PCQ(ib.AgentPair.from_samples(*draw(100_000)), 8).run(weight=weight))
    assert true.distortion + weight * true.error_probability < 1.015 * ib.PCQ(TRUTH, 8).run(weight=weight).lagrangian


@pytest.mark.parametrize("bins", [None, 1000])
def test_held_out_figures_stay_honest_on_few_samples(bins):
    rows = []
    for seed in range(40):
        design = ib.PCQ(ib.AgentPair.from_samples(*draw(120, seed), bins=bins), 6).run(weight=0.3)
        true = in_truth(design)
        held_out = design.distortion - true.distortion, design.error_probability - true.error_probability
        rows.append((*held_out, design.training_error_probability - true.error_probability))
    scores = np.mean(rows, axis=0) / np.std(rows, axis=0) * np.sqrt(len(rows))
    assert abs(scores[:2]).max() < 3 and scores[2] < -4 and design.held_out_samples == 30


@pytest.mark.parametrize("distortion", ["squared", "absolute"])
def test_figures_are_those_of_the_given_held_out_samples(distortion):
    training, held_out = ((np.column_stack((x, x**2)) + 1e9, y1, y2) for x, y1, y2 in (draw(2000), draw(500, 1)))
    pair = ib.AgentPair.from_samples(*training, distortion=distortion, held_out=held_out)
    x, y1, y2 = held_out
    for design in (ib.PCQ(pair, 5).run(weight=0.5), pair.evaluate(ib.Quantizer.from_thresholds([-0.333, 0.777]))):
        errors = abs(x - design.codebook[design.encode(y1)]) ** (2 if distortion == "squared" else 1)
        assert design.distortion == pytest.approx(errors.sum(axis=1).mean()) and design.distortion < 2
        assert design.error_probability == np.mean(design.encode(y1) != design.estimate(y2))


def test_a_cost_matrix_takes_state_numbers_and_discrete_readings_stay_apart():
    x = np.arange(300) % 3
    design = ib.PCQ(ib.AgentPair.from_samples(x, 10 * x, -x, distortion=1 - np.eye(3)), 5).run(weight=1)
    assert (design.codebook.tolist(), design.thresholds.tolist(), design.lagrangian) == ([0, 1, 2], [5, 15], 0)


@pytest.mark.parametrize("seed", range(4))
def test_limits_hold_on_the_held_out_samples(seed):
    driver = ib.PCQ(ib.AgentPair.from_samples(*draw(600, seed)), 6)
    design, curve = driver.run(max_error=0.15), driver.curve()
    assert design.error_probability <= 0.15 and design.distortion < 0.7
    assert curve.at(0).error_probability == 0 and curve.at(0.1).error_probability == pytest.approx(0.1)


def test_constant_readings_give_one_codeword():
    design = ib.PCQ(ib.AgentPair.from_samples(np.full(9, 2.0), np.ones(9), np.ones(9)), 4).run(weight=1)
    assert (design.codebook.tolist(), design.lagrangian) == (pytest.approx([2]), pytest.approx(0))


def test_a_held_out_error_that_stays_just_over_the_limit_still_leaves_a_design():
    x, y1, y2 = draw(4000)
    # Held out, agent 2 is misled on a sixth of the samples, so only a threshold far out can hold the limit.
    misled = np.where((np.arange(4000) % 6 == 0) & (abs(y1) < 2), -3 * np.sign(y1), y2)
    design = ib.PCQ(ib.AgentPair.from_samples(x, y1, y2, held_out=(x, y1, misled)), 2).run(max_error=0.1)
    assert design.levels == 2 and design.error_probability <= 0.1
