import numpy as np
import pytest

import ibnumba as ib

PAIR = ib.AgentPair.gaussian(snr1_db=30, snr2_db=20)
NOISY = ib.AgentPair.gaussian(snr1_db=15, snr2_db=3)


def assert_agrees_with_simulation(design, snr1_db, snr2_db, correlation=0):
    x, noise1, noise2 = np.random.default_rng(0).standard_normal((3, 400_000))
    noise2 = correlation * noise1 + np.sqrt(1 - correlation**2) * noise2
    indices = design.encode(x + noise1 * 10 ** (-snr1_db / 20))
    wrong = indices != design.estimate(x + noise2 * 10 ** (-snr2_db / 20))
    for reported, draws in (
        (design.distortion, (x - design.codebook[indices]) ** 2),
        (design.error_probability, wrong),
    ):
        assert reported == pytest.approx(draws.mean(), abs=4 * draws.std() / np.sqrt(len(x)))


@pytest.mark.parametrize(("levels", "error"), [(2, 1 - 2 / np.pi), (4, 0.117482), (8, 0.034548), (16, 0.009501)])
def test_weight_zero_gives_the_quantizers_of_max(levels, error):
    clean = ib.AgentPair.gaussian(snr1_db=200, snr2_db=10)
    assert ib.PCQ(clean, levels).run(weight=0).distortion == pytest.approx(error, abs=6e-7)
    assert ib.PLQ(PAIR, levels).run().distortion == pytest.approx((0.001 + error) / 1.001, abs=6e-7)


@pytest.mark.parametrize("weight", [100, 1e200])
def test_a_huge_weight_gives_one_codeword(weight):
    design = ib.PCQ(PAIR, 32).run(weight=weight)
    assert (design.codebook.tolist(), design.error_probability, len(design.thresholds)) == ([0], 0, 0)
    assert design.distortion == pytest.approx(1)


@pytest.mark.parametrize("solver", ["default", "paper"])
@pytest.mark.parametrize(("snrs", "weight"), [((30, 20), 1.0), ((15, 3), 0.2), ((0, 25), 0.5)])
def test_the_lagrangian_falls_to_figures_that_simulation_confirms(snrs, weight, solver):
    design = ib.PCQ(ib.AgentPair.gaussian(snr1_db=snrs[0], snr2_db=snrs[1]), 12, solver=solver).run(weight=weight)
    assert design.converged and (np.diff(design.history) <= 0).all()
    assert design.history[-1] == pytest.approx(design.lagrangian, rel=1e-3 if solver == "paper" else 1e-9)
    assert (np.diff(design.codebook) > 0).all() and design.probabilities.min() > 0
    assert_agrees_with_simulation(design, *snrs)


@pytest.mark.parametrize("seed", range(8))
def test_random_starts_find_nothing_better(seed):
    rng = np.random.default_rng(seed)
    pair = ib.AgentPair.gaussian(snr1_db=rng.uniform(5, 30), snr2_db=rng.uniform(-3, 15))
    levels, weight = int(rng.integers(3, 17)), 10 ** rng.uniform(-1.5, 0.5)
    starts = (np.sort(rng.normal(0, 2, rng.integers(levels // 2, levels))) for _ in range(100))
    drivers = [ib.PCQ(pair, levels, init=ib.Quantizer.from_thresholds(start)) for start in starts]
    best = min(driver.run(weight=weight).lagrangian for driver in [*drivers, ib.PCQ(pair, levels, solver="paper")])
    assert ib.PCQ(pair, levels).run(weight=weight).lagrangian <= best * 1.0005


def test_the_sign_quantizer_follows_sheppards_formula():
    design, variances = NOISY.evaluate(ib.Quantizer.from_thresholds([0])), 1 + 10 ** -np.array([1.5, 0.3])
    assert design.error_probability == pytest.approx(np.arccos(variances.prod() ** -0.5) / np.pi, abs=1e-12)
    assert design.distortion == pytest.approx(1 - 2 / np.pi / variances[0], abs=1e-12)
    assert NOISY.floor == pytest.approx(1 - 1 / variances[0])


def test_an_encoder_may_repeat_and_skip_indices():
    encoder = ib.Quantizer.from_thresholds([-1, 0.2, 0.9, 1e6], cell_labels=[3, 0, 1, 3, 0])
    design = NOISY.evaluate(encoder)
    assert_agrees_with_simulation(design, 15, 3)
    for shift in (-0.01, 0.01):
        other = ib.Quantizer.from_thresholds(
            design.estimator.thresholds + shift, cell_labels=design.estimator.cell_labels
        )
        assert NOISY.evaluate(encoder, estimator=other).error_probability > design.error_probability


def test_a_given_estimator_and_codebook_are_scored_as_they_are():
    encoder = ib.Quantizer.from_thresholds([-0.5, 0.5])
    design = NOISY.evaluate(encoder, estimator=encoder, codebook=[-1, 0.3, 2])
    np.testing.assert_allclose(design.codebook, [-1, 0.3, 2])
    assert design.estimator is encoder
    assert_agrees_with_simulation(design, 15, 3)


def test_a_threshold_belongs_to_the_cell_above():
    design = ib.PCQ(PAIR, 4).run(weight=0.1)
    assert design.encode([*design.thresholds, np.nan]).tolist() == [1, 2, 3, -1]
    assert design.encode(np.nextafter(design.thresholds, -np.inf)).tolist() == [0, 1, 2]


@pytest.mark.parametrize("snr1_db", [-100, 300])
@pytest.mark.parametrize("snr2_db", [-100, 300])
@pytest.mark.parametrize("weight", [1e-12, 5, 1e6])
def test_extreme_noise_levels(snr1_db, snr2_db, weight):
    pair = ib.AgentPair.gaussian(snr1_db=snr1_db, snr2_db=snr2_db)
    design = ib.PCQ(pair, 9).run(weight=weight)
    assert design.converged and design.lagrangian <= ib.PLQ(pair, 9).run(weight=weight).lagrangian * (1 + 1e-7)


@pytest.mark.parametrize("solver", ["default", "paper"])
def test_running_out_of_iterations_is_reported(solver):
    start = ib.Quantizer.from_thresholds([-3, -2.9, 0.1, 0.2])
    design = ib.PCQ(PAIR, 5, solver=solver, init=start, max_iterations=1).run(weight=0.1)
    assert not design.converged and "not converged" in repr(design)


@pytest.mark.parametrize(("snrs", "correlation"), [((15, 10), 0.7), ((15, 10), -0.7), ((-3, -6), -0.95), ((0, 0), -1)])
@pytest.mark.parametrize("solver", ["default", "paper"])
def test_correlated_noises_give_figures_that_simulation_confirms(snrs, correlation, solver):
    """The last two pairs have readings that are opposed, and unrelated."""
    pair = ib.AgentPair.gaussian(*snrs, correlation=correlation)
    design = ib.PCQ(pair, 6, solver=solver, restarts=3 if solver == "paper" else None).run(weight=0.05)
    assert design.levels > 1
    assert_agrees_with_simulation(design, *snrs, correlation)
    assert pair.evaluate(design.encoder, estimator=design.estimator).error_probability == design.error_probability


def test_agents_with_the_same_noise_never_disagree():
    design = ib.PCQ(ib.AgentPair.gaussian(10, 10, correlation=1), 8).run(weight=100)
    assert design.levels == 8 and design.error_probability < 1e-12


def test_the_gaussian_search_takes_any_effort():
    lazy, usual, keen = (ib.PCQ(PAIR, 32, effort=effort).run(weight=0.03).lagrangian for effort in (0, 1, 5))
    assert keen <= usual * (1 + 1e-6) and usual < lazy
