"""What the CEO paper says about each figure, set against the figure's own table. docs/gallery.md lists the same."""

import numpy as np
import pytest

import ibnumba as ib
from ibnumba.figures import ceo6, ceo7, ceo8, ceo9, ceo10, ceo11, ceo12, ceo13, common


def rises(values):
    return (np.diff(values) > 0).all()


def falls(values):
    return (np.diff(values) < 0).all()


@pytest.mark.parametrize("script", [ceo6, ceo7])
def test_only_independent_design_loses_from_more_sensors(script, computed, monkeypatch):
    monkeypatch.setitem(ceo6.GRID, "sensors", [2, 3, 4, 6, 9])
    table = computed(script).pivot_table("relevance", "sensors", ["snr_db", "method"])
    for each in (table[3], table[8]):
        assert rises(each.greedy)
        assert falls(each.independent.loc[4:])
        assert (each.independent <= each.greedy + 1e-9).all()
        assert ((each.greedy < each.central) & (each.central <= each.ceiling)).all()
    low = table[3]
    assert low.independent[2] < min(low.independent[3], low.independent[4])
    assert low.central[9] - low.central[2] > low.greedy[9] - low.greedy[2]
    assert falls(table[8].independent.loc[2 if script is ceo6 else 3 :])
    high_gain = table[8].loc[9] - table[8].loc[2]
    assert (high_gain.central > high_gain.greedy) == (script is ceo6)  # With 4 bit, central design runs into H(X).


def test_independent_design_catches_up_only_when_no_rate_binds(computed, monkeypatch):
    monkeypatch.setitem(ceo8.GRID, "total", [1, 1.5, 2, 3, 4, 6, 9, 10, 12])
    table = computed(ceo8).pivot_table("relevance", "total", ["snr_db", "method"])
    for snr_db, left_over in ((3, 0.002), (8, 0.015)):
        gain, gap = (table[snr_db].greedy - table[snr_db].independent, table[snr_db].central - table[snr_db].greedy)
        assert (gain.loc[:9] > gain[10] + 0.005).all()
        assert -1e-3 < gain[10] == gain[12] < left_over
        assert 2 <= gap.idxmax() <= 4
        assert gap[12] > 0.05
    assert gain[10] > 0.005


def test_greedy_stays_ahead_without_limits_because_its_sensors_differ():
    network = common.equal_sensors(5, 8, 10)
    for solver, differ in (("default", True), ("paper", False)):
        greedy, alone = (driver(network, solver=solver).run() for driver in (ib.GreedyIB, ib.IndependentIB))
        assert (len({tuple(each.thresholds) for each in greedy.quantizers}) > 1) == differ
        assert (greedy.relevance > alone.relevance + 1e-6) == differ


def test_order_matters_when_good_sensors_have_poor_links(computed):
    table = computed(ceo9).pivot_table("relevance", "snrs_db", "case")
    matched, opposed = table["matched"], table["reversed"].sort_values()
    assert len(table) == 24
    assert np.ptp(matched.to_numpy()) < 0.02 < 0.1 < np.ptp(opposed.to_numpy())
    assert opposed.max() < matched.min()
    assert all(order.startswith("8") for order in opposed.index[:6])
    assert all(order.endswith("8") for order in opposed.index[-2:])


def test_sequential_compression_saturates_unless_it_has_enough_levels(computed):
    table = computed(ceo10)
    exact = table[table.side_info == "exact"].side_relevance.max()
    table = table.pivot_table("side_relevance", "step", ["side_info", "side_levels"])
    one_step, sequential = table["one-step"].loc[9], table["sequential"]
    assert rises([*one_step, exact])
    assert all(rises(sequential[levels]) for levels in sequential)
    assert sequential[2][9] - sequential[2][7] < 0.02
    gap = one_step - sequential.loc[9]
    assert min(gap[2], gap[4]) > 0.15
    assert 0 < gap[12] < 0.015


def test_twelve_side_levels_are_enough_for_twelve_sensors(computed, monkeypatch):
    monkeypatch.setattr(ceo11, "SENSORS", [2, 4, 8, 12])
    table = computed(ceo11).fillna(0).pivot_table("relevance", "sensors", ["side_info", "side_levels"])
    exact, one_step, sequential = table["exact"][0], table["one-step"], table["sequential"]
    assert (sequential.min(axis=1) > table["none"][0] + 0.1).all()
    assert (sequential <= one_step + 1e-3).all(axis=None)
    for scheme in (one_step, sequential):
        assert falls(scheme[2].loc[4:])
        assert rises([*scheme.loc[12], exact[12]])
        assert exact[12] - scheme[12][12] < 0.01
    np.testing.assert_allclose(table["auto"][0], exact, atol=1e-3)


def test_the_loss_grows_with_the_snr_until_the_source_is_known(computed, monkeypatch):
    monkeypatch.setattr(ceo12, "SNRS_DB", [0, 4, 8, 11, 16])
    table = computed(ceo12).fillna(0).pivot_table("relevance", "snr_db", ["side_info", "side_levels"])
    assert all(rises(table[curve]) for curve in table)
    loss = table["sequential"].rsub(table["exact"][0], axis=0)
    assert all(rises(loss[levels].loc[:11]) for levels in loss)
    assert rises([loss.columns[loss.loc[snr_db] < 0.01][0] for snr_db in (0, 8, 11)])
    assert table["exact"][0][16] > 1.99
    assert loss[4][16] < loss[4][11] / 2


def test_the_loss_is_alike_for_4_and_8_ask_and_nil_for_2_ask(computed, monkeypatch):
    monkeypatch.setattr(ceo13, "SIDE_LEVELS", [2, 12])
    loss = computed(ceo13).pivot_table("loss", "side_levels", ["ask", "side_info"])
    assert (loss[2].abs() < 2e-5).all(axis=None)
    for each in (loss[4], loss[8]):
        assert falls([*(each["sequential"] - each["one-step"]), 0])
        assert (each.loc[12] < 0.01).all()
        assert (each.loc[2] > 0.15).all()
    np.testing.assert_allclose(loss[4], loss[8], atol=0.015)


def test_2_ask_loses_nothing_only_because_it_is_known_for_sure():
    assert ceo13.point(2, "sequential", 2)["relevance"] > 1 - 2e-5
    noisy = common.equal_sensors(12, -3, 2.5, ask=2)
    compressed = ib.GreedyIB(noisy, side_info="sequential", side_levels=2).run()
    assert ib.GreedyIB(noisy).run().relevance - compressed.relevance > 0.02


@pytest.mark.parametrize("snr_db", [3, 8])
@pytest.mark.parametrize(("side_info", "side_levels"), [("exact", None), ("one-step", 4), ("sequential", 12)])
def test_the_printed_algorithm_agrees_at_five_sensors(snr_db, side_info, side_levels):
    default, printed = (
        ib.GreedyIB(common.equal_sensors(5, snr_db, 2.5), side_info=side_info, side_levels=side_levels, solver=solver)
        .run()
        .relevance
        for solver in ("default", "paper")
    )
    assert -1e-3 < default - printed < 0.01
