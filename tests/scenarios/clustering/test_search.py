import itertools

import numpy as np
import pytest

import ibnumba as ib
from tests import reference


def kept(table, labels):
    return reference.information(np.array([np.bincount(labels, row) for row in table]))


def merged_naively(table, levels):
    labels = np.arange(table.shape[1])
    while len(set(labels)) > levels:
        trials = (np.where(labels == b, a, labels) for a, b in itertools.combinations(set(labels), 2))
        labels = max(trials, key=lambda trial: kept(table, trial))
    return labels


@pytest.mark.parametrize("seed", range(4))
def test_merging_is_the_textbook_algorithm(seed):
    table = np.random.default_rng(seed).dirichlet(np.ones(5 * 17)).reshape(5, 17)
    design = ib.ScalarIB(table, 4, clustering="merge").run()
    assert design.relevance == pytest.approx(kept(table, merged_naively(table, 4)), abs=1e-12)


@pytest.mark.parametrize("clustering", ["auto", "reassign"])
def test_no_single_move_improves_the_result(clustering):
    table = np.random.default_rng(0).dirichlet(np.full(6 * 150, 0.5)).reshape(6, 150)
    design = ib.ScalarIB(table, 5, clustering=clustering).run()
    for y, label in np.ndindex(150, 5):
        assert kept(table, np.where(np.arange(150) == y, label, design.quantizer.labels)) <= design.relevance + 1e-12


@pytest.mark.parametrize(("states", "clustering"), [(2, "intervals"), (2, "auto"), (5, "auto")])
def test_small_rough_tables_match_brute_force(states, clustering):
    rng = np.random.default_rng(states)
    for _ in range(25):
        table = reference.rough_table(rng, states, 9) / states
        design = ib.ScalarIB(table, 3, clustering=clustering).run()
        assert design.relevance == pytest.approx(reference.all_clusterings(table, 3)[1].max(), abs=1e-10)


def test_a_clean_reading_joins_distant_cells():
    table = ib.Channel.awgn(ib.Source.ask(4), 16).pmf / 4
    assert ib.ScalarIB(table, 5).run().relevance > ib.ScalarIB(table, 5, contiguous=True).run().relevance + 1e-3


@pytest.mark.parametrize("states", [2, 4])
def test_a_large_shuffled_table_reaches_the_best_thresholds(states):
    table = ib.Channel.awgn(ib.Source.ask(states), 6, bins=400_000).pmf / states
    best = ib.ScalarIB(table.reshape(states, 250, -1).sum(2), 8, contiguous=True).run().relevance
    assert best <= ib.ScalarIB(table, 8, contiguous=True).run().relevance < best + 2e-4
    design = ib.ScalarIB(np.random.default_rng(0).permutation(table, axis=1), 8).run()
    assert design.relevance == pytest.approx(best, abs=2e-4)


def test_planted_topics_of_a_sparse_table_are_found():
    rng, topics = np.random.default_rng(0), np.arange(600) % 6
    counts = rng.poisson(0.2 * (np.arange(300)[:, None] % 6 == topics) + 0.002)
    table = counts / counts.sum()
    assert ib.ScalarIB(table, 6).run().relevance >= kept(table, topics) - 1e-12


def test_a_threshold_halves_a_gap_of_impossible_values():
    table = np.zeros((2, 10))
    table[0, 0] = table[1, 9] = 0.5
    assert ib.ScalarIB(table, 2).run().quantizer.thresholds.tolist() == [5]
