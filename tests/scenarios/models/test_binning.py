import numpy as np

from ibnumba.scenarios.models.binning import distinct_values, equal_frequency_edges, fine_edges


def test_equal_frequency_edges_are_the_quantiles():
    assert equal_frequency_edges(np.r_[np.arange(12.0), np.nan], 4).tolist() == [2.5, 5.5, 8.5]


def test_a_tie_at_the_median_is_not_split():
    assert equal_frequency_edges(np.r_[np.zeros(70), np.arange(2.0, 32)], 2).tolist() == [1]


def test_fine_edges_find_a_gap_and_waste_none_on_a_tie():
    values = np.r_[np.zeros(5000), np.linspace(1, 2, 1013), np.linspace(5, 6, 777)]
    edges = fine_edges(*distinct_values(values), 64)
    assert {0.5, 3.5} <= set(edges) and 45 < len(edges) < 64
