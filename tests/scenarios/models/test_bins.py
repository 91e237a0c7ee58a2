import numpy as np
import pytest

from ibnumba.scenarios.models.bins import Grids, bins_of, checked_edges


@pytest.mark.parametrize("size", [0, 1, 2, 3, 7, 8, 100])
def test_bins_count_the_edges_at_or_below_a_reading(size):
    edges = np.arange(size, dtype=float)
    readings = np.r_[np.arange(-1, size + 1, 0.5), np.nextafter(edges, -9), -np.inf, np.inf]
    assert bins_of(readings, edges, size + 1).tolist() == [sum(edges <= value) for value in readings]


def test_every_kind_of_missing_reading():
    edges = np.array([0.0])
    assert bins_of([np.nan, None, 1], edges, 2).tolist() == [-1, -1, 1]
    assert bins_of(np.ma.array([5, 5], mask=[True, False]), edges, 2).tolist() == [-1, 1]


def test_the_imaginary_part_runs_fastest():
    edges = np.array([[0.0, 1.0], [10.0, 20.0]])
    readings = [-1 + 0j, -1 + 25j, 0.5 + 10j, 2 + 30j, complex(np.nan, 0), complex(0, np.nan)]
    assert bins_of(readings, edges, 9).tolist() == [0, 2, 4, 8, -1, -1]


def test_sensors_of_all_kinds_share_a_batch():
    grids = Grids([np.array([0.0]), 3, np.array([[0.0], [0.0]])])
    assert grids.bins(np.array([[1, 2, -1 + 1j], [-1, np.nan, 1 - 1j]])).tolist() == [[1, 2, 1], [0, -1, 2]]


@pytest.mark.parametrize(
    ("readings", "edges", "message"),
    [
        ([0.5], None, "bin indices from 0 to 1"),
        ([2], None, "bin indices"),
        ([-1], None, "bin indices"),
        ([np.inf], None, "bin indices"),
        ([1j], np.zeros(1), "complex"),
        (["1"], np.zeros(1), "numbers"),
        ([[1], [1, 2]], np.zeros(1), "rectangular"),
    ],
)
def test_bad_readings(readings, edges, message):
    with pytest.raises(ValueError, match=message):
        bins_of(readings, edges, 2)


@pytest.mark.parametrize(("edges", "bins"), [([0, 1, 2], 2), ([1, 1], 3), ([[0]], 4), ([[0], [0]], 2), ([np.inf], 2)])
def test_bad_edges(edges, bins):
    with pytest.raises(ValueError, match="edges"):
        checked_edges(edges, bins)
