import itertools

import numpy as np
import pytest

import ibnumba as ib


def equally_likely(points):
    return ib.Source(np.full(len(points), 1 / len(points)), points=points)


def least_error(points, pmf, levels):
    cells = np.eye(levels)[list(itertools.product(range(levels), repeat=len(points)))] * pmf[:, None]
    moments = np.einsum("eyi,yd->eid", cells, points)
    return np.sum(pmf @ points**2) - (np.sum(moments**2, axis=2) / np.maximum(cells.sum(axis=1), 1e-300)).sum(1).max()


@pytest.mark.parametrize("offset", [0, 1e9])
@pytest.mark.parametrize("dimensions", [1, 2])
@pytest.mark.parametrize("seed", range(5))
def test_unsorted_points_with_ties_match_brute_force(seed, dimensions, offset):
    rng = np.random.default_rng(seed)
    points, pmf = rng.integers(9, size=(8, dimensions)) / 4, rng.dirichlet(np.ones(8))
    design = ib.LloydMax(ib.Source(pmf, points=points.squeeze() + offset), 3).run()
    assert design.distortion == pytest.approx(least_error(points, pmf, 3), abs=1e-12)
    decoded = design.codebook[design.encode(points.squeeze() + offset)].reshape(points.shape) - offset
    assert np.sum(pmf @ (points - decoded) ** 2) == pytest.approx(design.distortion)


@pytest.mark.parametrize(("levels", "error"), [(4, 0.117482), (8, 0.034548), (16, 0.009501)])
def test_a_fine_gaussian_grid_gives_the_quantizers_of_max(levels, error):
    points = np.linspace(-7, 7, 20_001)
    weights = np.exp(-(points**2) / 2)
    design = ib.LloydMax(ib.Source(weights / weights.sum(), points=points), levels).run()
    assert design.distortion == pytest.approx(error, abs=1e-6)


def test_clusters_far_apart_keep_their_fine_structure():
    cluster = np.array([0, 1, 10, 11, 30, 31.0])
    design = ib.LloydMax(equally_likely(np.concatenate((cluster, cluster + 1e12))), 6).run()
    assert design.codebook.tolist() == [0.5, 10.5, 30.5, 1e12 + 0.5, 1e12 + 10.5, 1e12 + 30.5]


@pytest.mark.parametrize(
    "points", [[0.3, 0.1, 0.3, 9.0], [0.3j, 0.1j, 0.3j, 9], [[0.3, 1], [0.1, 1], [0.3, 1], [9, 9]]]
)
def test_spare_levels_and_impossible_points_are_dropped(points):
    design = ib.LloydMax(ib.Source([0.25, 0.5, 0.25, 0], points=points), 50).run()
    assert (design.codebook.tolist(), design.distortion) == ([points[1], points[0]], 0)


def test_encoding_takes_ties_upwards_and_marks_missing_points():
    assert ib.LloydMax(equally_likely([0, 2]), 2).run().encode([0.99, 1, np.nan]).tolist() == [0, 1, -1]
    quadrants = ib.LloydMax(ib.Source.qam(16), 4).run()
    assert quadrants.distortion == pytest.approx(0.2)
    assert quadrants.encode([np.nan, *quadrants.codebook * 3]).tolist() == [-1, 0, 1, 2, 3]


def test_init_descends_to_its_own_minimum():
    source = equally_likely([0, 1, 10, 11, 20, 21])
    assert ib.LloydMax(source, 3).run().distortion == pytest.approx(0.25)
    assert ib.LloydMax(source, 2, init=[0, 12]).run().codebook.tolist() == [0.5, 15.5]
    assert ib.LloydMax(source, 2, init=[9, 21]).run().codebook.tolist() == [5.5, 20.5]


def test_the_curve_runs_from_the_variance_to_zero():
    curve = ib.LloydMax(ib.Source.ask(4), 9).curve()
    np.testing.assert_allclose(curve.distortions, [1, 0.2, 0.1, 0], atol=1e-15)


def test_bad_input_is_named():
    with pytest.raises(ValueError, match="no points"):
        ib.LloydMax(ib.Source([0.5, 0.5]), 2)
    with pytest.raises(ValueError, match="init has 3"):
        ib.LloydMax(ib.Source.ask(4), 2, init=[0, 1, 2])
    with pytest.raises(ValueError, match="over the limit"):
        ib.LloydMax(equally_likely(np.arange(20_000)), 10_000).run()
    with pytest.raises(ValueError, match="2 coordinates"):
        ib.LloydMax(equally_likely(np.eye(2)), 2).run().encode([1, 2, 3])
