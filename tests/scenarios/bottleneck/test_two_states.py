import itertools
import runpy
from pathlib import Path

import numpy as np
import pytest

import ibnumba as ib
from tests import reference

EXAMPLES = Path(__file__).parents[3] / "examples"


def ratios(table, design):
    cells = table @ design.quantizer.pmf
    cells = cells[:, cells.sum(0) > 1e-9]
    return np.log(cells[1] / cells[0])


def mirrored(seed, bins):
    row = np.random.default_rng(seed).dirichlet(np.ones(bins))
    return np.array([row, row[::-1]]) / 2


@pytest.mark.parametrize("goal", [{}, {"rate": 1}, {"beta": 0.05}])
@pytest.mark.parametrize("options", [{}, {"deterministic": True}, {"clustering": "merge"}, {"solver": "paper"}])
def test_indices_rise_with_their_ratios(options, goal):
    table = np.random.default_rng(0).dirichlet(np.ones(40)).reshape(2, 20)
    driver = ib.ScalarIB(table, 5, **options)
    for design in (driver.run(**goal), *driver.curve([1.5]).designs):
        assert len(found := ratios(table, design)) > 1 and (np.diff(found) > -1e-12).all()


@pytest.mark.parametrize("levels", [2, 3, 4, 5])
@pytest.mark.parametrize("seed", range(3))
def test_a_symmetric_table_is_the_best_of_its_kind(seed, levels):
    table = mirrored(seed, 10)
    halves = np.array(list(itertools.product(range(levels), repeat=5)))
    best = max(reference.information(table @ np.eye(levels)[[*half, *(levels - 1 - half[::-1])]]) for half in halves)
    design = ib.ScalarIB(table, levels, symmetric=True).run()
    assert design.relevance == pytest.approx(best, abs=1e-12)
    assert (design.quantizer.labels + design.quantizer.labels[::-1] == levels - 1).all()
    assert (np.diff(ratios(table, design)) > 0).all()


@pytest.mark.parametrize("levels", [2, 3, 8])
@pytest.mark.parametrize("goal", [{}, {"rate": 0.4}, {"rate": 1.3}, {"beta": 0.1}])
def test_symmetry_costs_nothing_on_a_gaussian_channel(levels, goal):
    table, beta = ib.Channel.awgn(ib.Source.ask(2), 2, bins=200).pmf / 2, goal.get("beta", 0)
    design, free = (ib.ScalarIB(table, levels, symmetric=each).run(**goal) for each in (True, False))
    np.testing.assert_allclose(design.quantizer.pmf, design.quantizer.pmf[::-1, ::-1], atol=1e-12)
    assert design.converged and design.rate <= goal.get("rate", 9) + 1e-9
    assert design.relevance - beta * design.rate > free.relevance - beta * free.rate - 1e-4
    assert design.entropy < free.entropy + 0.1 or levels == 8


def test_symmetry_is_found_in_shuffled_bins_and_in_a_noisy_histogram():
    rng, table = np.random.default_rng(0), mirrored(0, 30)
    order = rng.permutation(30)
    labels = ib.ScalarIB(table[:, order], 6, symmetric=True).run().quantizer.labels
    assert (labels == ib.ScalarIB(table, 6, symmetric=True).run().quantizer.labels[order]).all()
    histogram = rng.poisson(1e5 * table)
    labels = ib.ScalarIB(histogram, 6, symmetric=True).run().quantizer.labels
    assert ((labels >= 3) == (histogram[1] > histogram[0])).all()


def test_ratios_of_zero_are_shared_out_or_take_the_middle():
    table = np.array([[3, 1, 1, 0], [0, 1, 1, 3]])
    labels = [ib.ScalarIB(table, levels, symmetric=True).run().quantizer.labels.tolist() for levels in (2, 3, 4, 5)]
    assert labels == [[0, 0, 1, 1], [0, 1, 1, 2], [0, 1, 2, 3], [1, 2, 2, 3]]


def test_a_symmetric_lookup_table_keeps_a_limit_on_its_entropy():
    table = ib.Channel.awgn(ib.Source.ask(2), 2).pmf / 2
    for levels in (4, 5):
        curve = ib.ScalarIB(table, levels, symmetric=True, contiguous=True).curve([0.5, 1, 1.4])
        assert all(each.entropy <= rate + 1e-9 for each, rate in zip(curve.designs, curve.budgets, strict=True))
        assert (np.diff(curve.relevances) > 0.01).all()


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (np.eye(3), {}, "two states"),
        ([[5, 0], [2, 3]], {}, "as likely as its negative"),
        ([[8, 2], [1, 4]], {}, "equally likely"),
        (mirrored(0, 10), {"contiguous": True}, "order of their ratios"),
        (np.eye(2), {"solver": "paper"}, "drop solver"),
    ],
)
def test_what_cannot_be_symmetric_is_refused(table, options, message):
    with pytest.raises(ValueError, match=message):
        ib.ScalarIB(table, 2, symmetric=True, **options)


def test_the_ldpc_example_reaches_the_thresholds_of_lut_ldpc(capsys):
    runpy.run_path(str(EXAMPLES / "ldpc_decoder.py"), run_name="__main__")
    outcomes = [line.split()[:5] for line in capsys.readouterr().out.splitlines()]
    assert [(bits, sigma, outcome) for bits, _, _, sigma, outcome in outcomes] == [
        ("3", "0.8463:", "decodes"), ("3", "0.86:", "fails"), ("4", "0.8701:", "decodes"), ("4", "0.88:", "fails"),
    ]  # fmt: skip


def test_the_flash_example_reads_where_the_levels_cross():
    example = runpy.run_path(str(EXAMPLES / "flash_thresholds.py"), run_name="__main__")
    crossings = example["VOLTAGES"][np.flatnonzero(np.diff(example["p_xy"].argmax(0)))[:3]]
    np.testing.assert_allclose(example["best_reads"](3).quantizer.thresholds, crossings, atol=0.03)
    pairs = example["best_reads"](6).quantizer.thresholds.reshape(3, 2)
    assert ((pairs[:, 0] < crossings) & (crossings < pairs[:, 1])).all()
