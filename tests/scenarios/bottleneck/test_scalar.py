import numpy as np
import pytest

import ibnumba as ib
from tests import reference


def ask_table(order=4, snr_db=8, bins=64):
    return ib.Channel.awgn(ib.Source.ask(order), snr_db, bins=bins).pmf / order


def binary_entropy(p):
    return reference.entropy([p, 1 - p])


@pytest.mark.parametrize("solver", ["default", "paper"])
@pytest.mark.parametrize(("flip", "blur"), [(0.05, 0.1), (0.2, 0.3)])
def test_binary_symmetric_channel_follows_mrs_gerbers_lemma(flip, blur, solver):
    table = np.array([[1 - flip, flip], [flip, 1 - flip]]) / 2
    design = ib.ScalarIB(table, 2, solver=solver).run(rate=1 - binary_entropy(blur))
    exact = 1 - binary_entropy(flip * (1 - blur) + blur * (1 - flip))
    assert design.relevance == pytest.approx(exact, abs=1e-8 if solver == "default" else 1e-3)


@pytest.mark.parametrize("rate", [0.3, 1.5])
def test_gaussian_closed_form(rate):
    source, snr = ib.Source.gaussian(40), 10**0.5
    design = ib.ScalarIB(source.pmf[:, None] * ib.Channel.awgn(source, 5, bins=200).pmf, 20).run(rate=rate)
    assert design.relevance == pytest.approx(np.log2((1 + snr) / (1 + snr / 4**rate)) / 2, abs=1e-3)


def test_a_curve_equals_single_runs_in_the_order_asked():
    driver, rates = ib.ScalarIB(ask_table(snr_db=3), 4), [1.9, 0, 2.5, *np.linspace(0.05, 1.8, 20), 1.9]
    curve = driver.curve(rates)
    np.testing.assert_allclose(curve.relevances, [driver.run(rate=rate).relevance for rate in rates], atol=2e-4)
    assert all(design.rate <= rate + 1e-12 for design, rate in zip(curve.designs, rates, strict=True))
    assert curve.converged


def test_beta_is_the_slope_of_the_curve():
    driver = ib.ScalarIB(ask_table(), 4)
    design = driver.run(beta=0.4)
    below, above = (driver.run(rate=design.rate + step).relevance for step in (-0.01, 0.01))
    assert (above - below) / 0.02 == pytest.approx(0.4, abs=1e-3)
    assert design.history[-1] == pytest.approx(design.relevance - 0.4 * design.rate, abs=1e-6)
    assert (np.diff(design.history) > -1e-12).all()


def test_beta_runs_from_deterministic_to_trivial():
    driver = ib.ScalarIB(ask_table(), 4)
    assert driver.run(beta=0).quantizer.deterministic
    assert driver.run(beta=1).rate == 0


def test_levels_that_say_the_same_are_joined():
    assert ib.ScalarIB(ask_table(), 8).run(rate=0.3).entropy == pytest.approx(1, abs=1e-4)


def test_many_bins_agree_with_few():
    coarse, fine = (ib.ScalarIB(ask_table(bins=bins), 4).run(rate=1.2) for bins in (500, 20_000))
    assert fine.relevance == pytest.approx(coarse.relevance, abs=1e-4)
    assert fine.rate == pytest.approx(1.2, abs=1e-7)


def test_degenerate_tables():
    table = np.array([[0.2, 0, 0.1, 0], [0, 0, 0, 0], [0.1, 0, 0.3, 0.3]])
    assert ib.ScalarIB(table, 1).run().relevance == 0
    assert ib.ScalarIB(table, 50).run().relevance == pytest.approx(reference.information(table))
    assert ib.ScalarIB(table, 50).run(rate=0.5).quantizer.pmf.shape == (4, 50)
    assert ib.ScalarIB(np.full((3, 4), 1 / 12), 2).run(rate=0.5).relevance == 0


def test_own_thresholds_are_scored_on_the_tables_bins():
    source = ib.Source.ask(2)
    channel = ib.Channel.awgn(source, 0)
    scored = ib.ScalarIB(channel.pmf / 2, 2, edges=channel.edges).evaluate(ib.Quantizer.from_thresholds([0.01]))
    assert scored.quantizer.thresholds.tolist() == [0]
    assert scored.relevance == pytest.approx(1 - binary_entropy(0.15865525393145707))


@pytest.mark.parametrize("contiguous", [False, True])
def test_lookup_tables_under_a_rate_match_brute_force(contiguous):
    rng, matches = np.random.default_rng(7), 0
    for _ in range(60):
        states, levels = rng.integers(2, 6), rng.integers(2, 4)
        table, rate = rng.dirichlet(np.full(states * 10, 0.5)).reshape(states, 10), rng.uniform(0.2, np.log2(levels))
        labels, relevances, entropies = reference.all_clusterings(table, levels)
        allowed = (entropies <= rate) & ((np.diff(labels) >= 0).all(1) | (not contiguous))
        design = ib.ScalarIB(table, levels, deterministic=True, contiguous=contiguous).run(rate=rate)
        assert design.entropy <= rate + 1e-11
        assert not contiguous or (np.diff(design.quantizer.labels) >= 0).all()
        matches += design.relevance == pytest.approx(relevances[allowed].max(), abs=1e-10)
    assert matches >= 57


@pytest.mark.parametrize("contiguous", [False, True])
@pytest.mark.parametrize("beta", [0, 0.1, 0.3])
def test_the_deterministic_bottleneck_matches_brute_force(beta, contiguous):
    rng = np.random.default_rng(1)
    for _ in range(15):
        table = rng.dirichlet(np.full(36, 0.3)).reshape(4, 9)
        labels, relevances, entropies = reference.all_clusterings(table, 3)
        best = (relevances - beta * entropies)[(np.diff(labels) >= 0).all(1) | (not contiguous)].max()
        design = ib.ScalarIB(table, 3, deterministic=True, contiguous=contiguous).run(beta=beta)
        assert design.relevance - beta * design.entropy == pytest.approx(best, abs=1e-10)
        assert design.history[-1] == pytest.approx(best, abs=1e-10)


@pytest.mark.parametrize("contiguous", [False, True])
def test_a_rate_limits_a_lookup_table_of_many_bins(contiguous):
    coarse, fine = (
        ib.ScalarIB(ask_table(bins=bins), 4, deterministic=True, contiguous=contiguous).run(rate=1.3)
        for bins in (64, 6400)
    )
    assert fine.entropy <= 1.3 + 1e-11
    assert fine.relevance > coarse.relevance - 1e-3


@pytest.mark.parametrize(
    ("source", "snr_db", "bins", "levels"), [(ib.Source.gaussian(16), 18, 64, 8), (ib.Source.psk(8), 10, 16, 3)]
)
def test_near_the_top_more_rate_and_randomness_never_hurt(source, snr_db, bins, levels):
    table, rates = (
        source.pmf[:, None] * ib.Channel.awgn(source, snr_db, bins=bins).pmf,
        np.log2(levels) - [0.3, 0.2, 0.1],
    )
    driver, tables = ib.ScalarIB(table, levels), ib.ScalarIB(table, levels, deterministic=True)
    runs = np.array([driver.run(rate=rate).relevance for rate in rates])
    assert (np.diff(runs) > 0).all()
    assert (np.diff(driver.curve(rates).relevances) > 0).all()
    assert (runs >= tables.curve(rates).relevances).all()


def test_narrow_numpy_scalars_are_numbers():
    assert ib.ScalarIB(ask_table(), np.int8(4)).run(rate=np.float32(1)).rate == pytest.approx(1)


def test_a_curve_reports_each_distinct_rate():
    calls = []
    ib.ScalarIB(ask_table(), 4, progress=lambda *call: calls.append(call)).curve([0, 0.3, 0.4, 0.3, 3])
    assert calls == [(1, 4), (2, 4), (3, 4), (4, 4)]
