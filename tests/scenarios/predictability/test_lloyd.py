import itertools

import numpy as np
import pytest

import ibnumba as ib
from ibnumba.kernels.partition import best_intervals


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


def optima(points, weights, levels):
    """For each number of levels, by the dynamic programme over all cuts."""
    order, masses = points.argsort(), weights / weights.sum()
    totals = np.pad(np.cumsum([masses[order], (masses * points)[order]], axis=1), ((0, 0), (1, 0)))
    return masses @ points**2 + best_intervals(totals, np.empty(0), np.zeros(len(points)), levels, False)[0][1:]


LINES = {
    "normal": lambda rng: rng.normal(size=3000),
    "heavy tails": lambda rng: rng.standard_t(1.5, 3000),
    "clusters": lambda rng: 5 * rng.normal(size=7)[rng.integers(7, size=3000)] + 0.1 * rng.normal(size=3000),
    "even, so that prices tie": lambda rng: rng.permutation(120) / 60 - 1,
    "repeats": lambda rng: rng.poisson(900, 3000) / 30 - 30,
}


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("name", LINES)
def test_every_number_of_levels_is_optimal_on_a_line(name, weighted):
    rng = np.random.default_rng(0)
    points = LINES[name](rng)
    weights = rng.exponential(size=len(points)) ** 3 if weighted else np.ones(len(points))
    least, curve = optima(points, weights, 70), ib.LloydMax(points, 70, weights=weights).curve()
    np.testing.assert_allclose(curve.distortions, least, rtol=1e-7)
    assert [design.levels for design in curve.designs] == list(range(1, 71))
    for levels in (5, 47, 70):
        assert ib.LloydMax(points, levels, weights=weights).run().distortion == pytest.approx(least[levels - 1])


@pytest.mark.parametrize("seed", range(12))
def test_weights_over_many_decades_and_far_clusters_keep_the_optimum(seed):
    rng = np.random.default_rng(seed)
    points = np.sort(rng.normal(size=30) + 1e8 * rng.integers(1 + seed % 3, size=30))
    weights, errors = np.exp(-rng.uniform(0, 50, 30)), np.full((31, 31), np.inf)
    for start, end in itertools.combinations(range(31), 2):
        own, inside = weights[start:end], points[start:end]
        errors[start, end] = own @ np.subtract.outer(inside, inside) ** 2 @ own / (2 * own.sum() * weights.sum())
    least = errors[0]
    for design in ib.LloydMax(points, 12, weights=weights).curve().designs:
        assert design.distortion == pytest.approx(least[-1], rel=1e-5, abs=1e-15)
        least = (least[:, None] + errors).min(axis=0)


def test_many_points_to_many_levels_approach_the_formula_of_panter_and_dite():
    points = np.linspace(-7, 7, 300_000)
    design = ib.LloydMax(points, 1000, weights=np.exp(-(points**2) / 2)).run()
    assert design.levels == 1000 and design.distortion == pytest.approx(np.pi * 3**0.5 / 2 / 1000**2, rel=0.01)


@pytest.mark.parametrize("outlier", [0, 2**31 - 1, 1e18])
@pytest.mark.parametrize(("count", "dimensions"), [(100, 2), (1000, 2), (20_000, 5)])
def test_plainly_separate_clusters_each_get_a_codeword(count, dimensions, outlier):
    rng = np.random.default_rng(count)
    groups = np.append(np.arange(count) % 25, 25)
    centres = np.vstack((rng.normal(0, 20, (25, dimensions)), np.eye(1, dimensions) * outlier))
    points = centres[groups] + rng.normal(0, 0.1, (count + 1, dimensions))
    design = ib.LloydMax(points, 26).run()
    indices = design.encode(points)
    assert len(set(zip(groups, indices, strict=True))) == design.levels == 26
    assert design.distortion == pytest.approx(np.square(points - design.codebook[indices]).sum(axis=1).mean())


def test_a_far_codeword_does_not_blur_the_near_ones():
    points = [[0, 0], [1, 0], [2**31 - 1, 0]]
    assert ib.LloydMax(points, 3).run().encode([*points, [0.49, 5], [0.51, 5]]).tolist() == [0, 1, 2, 0, 1]


def test_an_unfinished_descent_is_reported_truly_and_effort_buys_more():
    points = np.random.default_rng(0).normal(size=(3000, 6))
    hasty = ib.LloydMax(points, 20, init=points[:20], max_iterations=2).run()
    errors = np.square(points - hasty.codebook[hasty.encode(points)]).sum(axis=1)
    assert not hasty.converged and hasty.distortion == pytest.approx(errors.mean())
    none, much = (ib.LloydMax(points, 20, effort=effort).run().distortion for effort in (0, 4))
    assert much < none < hasty.distortion


@pytest.mark.parametrize("scale", [1, 1 + 1j, np.ones(2)])
def test_printed_codewords_tell_each_other_apart(scale):
    text = repr(ib.LloydMax(np.multiply.outer([48.1371, 48.1372], scale), 2).run())
    assert "48.1371" in text and "48.1372" in text


def test_bad_input_is_named():
    with pytest.raises(ValueError, match="no points"):
        ib.LloydMax(ib.Source([0.5, 0.5]), 2)
    with pytest.raises(ValueError, match="init has 3"):
        ib.LloydMax(ib.Source.ask(4), 2, init=[0, 1, 2])
    with pytest.raises(ValueError, match="4,096"):
        ib.LloydMax(np.zeros((5000, 2)), 4097)
    with pytest.raises(ValueError, match="4,096"):
        ib.LloydMax(np.arange(5000), 4097).curve()
    for weights in ([1, 2], [1, -1, 1], [0, 0, 0]):
        with pytest.raises(ValueError, match="weights must"):
            ib.LloydMax([0, 1, 2], 2, weights=weights)
    with pytest.raises(ValueError, match="has its pmf"):
        ib.LloydMax(ib.Source.ask(2), 2, weights=[1, 1])
    with pytest.raises(ValueError, match="2 coordinates"):
        ib.LloydMax(equally_likely(np.eye(2)), 2).run().encode([1, 2, 3])
