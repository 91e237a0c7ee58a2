import matplotlib.figure
import numpy as np
import pytest

import ibnumba as ib
from ibnumba.scenarios.bottleneck import bounds
from tests import reference


def ask_table(order, snr_db, bins=64):
    return ib.Channel.awgn(ib.Source.ask(order), snr_db, bins=bins).pmf / order


def any_table(rng):
    states, bins = rng.integers(2, 5), rng.choice([5, 16, 64])
    noisy = ask_table(states, rng.uniform(-3, 20), bins) * states * rng.dirichlet(np.full(states, 2))[:, None]
    random = rng.dirichlet(np.full(states * bins, rng.choice([0.2, 1, 5]))).reshape(states, bins)
    return [noisy, random, reference.rough_table(rng, states, bins) / states][rng.integers(3)]


@pytest.mark.parametrize(("flip", "blur"), [(0.05, 0.1), (0.2, 0.3), (0.01, 0.45)])
def test_mrs_gerbers_lemma_lies_just_below(flip, blur):
    rate, exact = (1 - reference.entropy([p, 1 - p]) for p in (blur, flip + blur - 2 * flip * blur))
    assert 0 <= ib.ScalarIB(np.array([[1 - flip, flip], [flip, 1 - flip]]) / 2, 2).bound(rate=rate) - exact <= 1e-4


@pytest.mark.parametrize("seed", range(4))
def test_the_solver_meets_the_bound_up_to_four_states(seed):
    rng = np.random.default_rng(seed)
    for _ in range(40):
        driver, beta = ib.ScalarIB(any_table(rng), 64), rng.choice([0, 0, 0, 0.05, 0.2, 0.6])
        goal = {"beta": beta} if beta else {"rate": rng.choice([1e-3, 0.05, 0.3, 0.8, 1.5, 2.5])}
        design = driver.run(**goal)
        assert 0 <= driver.bound(**goal) - (design.relevance - beta * design.rate) <= 1e-4


@pytest.mark.parametrize(("states", "snr_db", "rate"), [(8, 12, 0.5), (8, 12, 2), (4, 18, 1.2), (4, 18, 3)])
def test_eight_states_and_clean_readings_are_proven_with_little_work(states, snr_db, rate):
    driver = ib.ScalarIB(ask_table(states, snr_db), 32, effort=0.3 if states == 8 else 0.01)
    assert 0 <= driver.bound(rate=rate) - ib.ScalarIB(ask_table(states, snr_db), 32).run(rate=rate).relevance <= 1e-4


@pytest.mark.parametrize("effort", [0, 0.002, 0.05])
@pytest.mark.parametrize("states", [6, 16, 40])
def test_a_search_cut_short_still_bounds(states, effort):
    table = ask_table(states, 6)
    reached = ib.ScalarIB(table, 16).run(rate=1.5).relevance
    assert reached <= ib.ScalarIB(table, 2, effort=effort).bound(rate=1.5) <= reference.information(table) + 1e-8


def test_many_states_are_grouped_for_a_useful_bound():
    driver = ib.ScalarIB(ask_table(40, 3), 16, effort=0.3)
    assert 0 <= driver.bound(rate=1.5) - driver.run(rate=1.5).relevance < 0.03 < driver.bound() - driver.bound(rate=1.5)


def test_many_bins_are_all_counted(monkeypatch):
    monkeypatch.setattr(bounds, "DESIGNED_BINS", 8)
    driver = ib.ScalarIB(ask_table(2, 3, bins=500), 16)
    assert 0 <= driver.bound(rate=2) - driver.run(rate=2).relevance < 0.02


def test_the_ends_of_the_curve():
    table = ask_table(4, 8)
    driver = ib.ScalarIB(table, 2)
    assert driver.bound() == driver.bound(rate=50) == pytest.approx(reference.information(table), abs=1e-8)
    assert [driver.bound(rate=0), driver.bound(beta=1)] == pytest.approx([0, 0], abs=1e-8)


def test_a_curve_holds_draws_and_saves_its_bound(tmp_path):
    curve = ib.ScalarIB(ask_table(4, 8), 2).curve([1.2, 0.4], bound=True)
    assert curve.bounds[0] > curve.relevances[0] + 0.05 and curve.bounds[1] < curve.relevances[1] + 1e-4
    assert curve.plot(matplotlib.figure.Figure().subplots()).lines[1].get_ydata().tolist() == sorted(curve.bounds)
    curve.save(tmp_path / "curve.json")
    assert ib.load(tmp_path / "curve.json").bounds.tolist() == curve.bounds.tolist()
