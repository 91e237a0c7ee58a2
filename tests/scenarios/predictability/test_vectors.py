import numpy as np
import pytest

import ibnumba as ib


def draw(size, dimensions=2, seed=0):
    x, noise1, noise2 = np.random.default_rng(seed).normal(size=(3, size, dimensions))
    return x, x + 10**-1.5 * noise1, x + 0.1 * noise2


def figures(design, x, y1, y2, power=2):
    indices = design.encode(y1)
    return np.sum(abs(x - design.codebook[indices]) ** power) / len(x), np.mean(indices != design.estimate(y2))


PAIR, SMALL = ib.AgentPair.from_samples(*draw(8000)), draw(400)


@pytest.mark.parametrize(("dimensions", "side", "weight"), [(2, 4, 1), (2, 3, 6), (4, 2, 1)])
def test_fresh_draws_beat_the_best_product_of_scalar_designs(dimensions, side, weight):
    scalars = ib.PCQ(ib.AgentPair.gaussian(30, 20), side).curve()
    product = dimensions * scalars.distortions + weight * (1 - (1 - scalars.error_probabilities) ** dimensions)
    design = ib.PCQ(ib.AgentPair.from_samples(*draw(60_000, dimensions)), side**dimensions).run(weight=weight)
    assert np.dot(figures(design, *draw(200_000, dimensions, 1)), [1, weight]) < product.min()


@pytest.mark.parametrize("distortion", ["squared", "absolute"])
@pytest.mark.parametrize(
    "form", [lambda y: y, lambda y: y[:, :2] @ [1, 1j], lambda y: y.view(complex)], ids=["vector", "complex", "both"]
)
def test_figures_are_those_of_the_held_out_samples(form, distortion):
    training, (x, y1, y2) = ([form(part) for part in draw(size, 4, size)] for size in (2000, 500))
    design = ib.PCQ(ib.AgentPair.from_samples(*training, distortion=distortion, held_out=(x, y1, y2)), 5).run(
        weight=0.5
    )
    errors = np.ascontiguousarray(x - design.codebook[design.encode(y1)]).view(float)
    assert design.distortion == pytest.approx(np.sum(abs(errors) ** (2 if distortion == "squared" else 1)) / 500)
    assert design.error_probability == np.mean(design.encode(y1) != design.estimate(y2)) < 0.2
    assert design.codebook.shape == (5, *x.shape[1:]) and design.codebook.dtype == x.dtype


def test_the_readings_units_and_mixing_hardly_matter():
    def mixed(x, y1, y2):
        return x, y1 @ [[1e6, 1], [1e6, 1.1]] + 1e9, np.column_stack((y2, y2.sum(axis=1), np.ones(len(x))))

    plain, odd = (
        ib.PCQ(ib.AgentPair.from_samples(*change(*draw(20_000)), held_out=change(*draw(50_000, seed=1))), 8).run(
            weight=1
        )
        for change in (lambda *same: same, mixed)
    )
    assert odd.lagrangian == pytest.approx(plain.lagrangian, rel=0.02)


def test_cells_that_are_not_convex_are_found_even_at_weight_zero():
    x, y1, y2 = draw(20_000)
    design = ib.PLQ(ib.AgentPair.from_samples(np.hypot(*x.T), y1, y2), 2).run()
    ring = np.column_stack((np.cos(np.arange(7)), np.sin(np.arange(7))))
    for rule in (design.encode, design.estimate):
        assert rule(np.array([0.5 * ring, 2.2 * ring])).tolist() == [[0] * 7, [1] * 7]


def test_a_cost_matrix_finds_the_symbols_of_a_constellation():
    rng, points = np.random.default_rng(0), ib.Source.psk(8).points
    states = rng.integers(8, size=4000)
    y1, y2 = points[states] + rng.normal(0, 0.07, (2, 4000, 2)) @ [1, 1j]
    design = ib.PCQ(ib.AgentPair.from_samples(states, y1, y2, distortion=1 - np.eye(8)), 12).run(weight=1)
    assert design.codebook.tolist() == design.encode(points).tolist() == design.estimate(points).tolist() == [*range(8)]


def test_a_real_reading_among_vectors_gets_thresholds():
    x, y1, y2 = draw(4000)
    design = ib.PCQ(ib.AgentPair.from_samples(x[:, 0], y1[:, 0], y2), 2).run(weight=0.1)
    assert design.thresholds == pytest.approx([0], abs=0.15) and design.error_probability < 0.05


def test_limits_curves_and_starts():
    driver = ib.PCQ(PAIR, 4)
    design, curve = driver.run(max_error=0.05), driver.curve(resolution=0.02)
    assert design.error_probability <= 0.05 and design.distortion < 1.4
    assert curve.error_probabilities[0] == 0 and curve.distortions[-1] < 0.75 and driver.run(weight=1e100).levels == 1
    lopsided = ib.VectorQuantizer([[2, 0], [0, 0], [0, 2], [-1, -1]])
    assert ib.PCQ(PAIR, 4, init=lopsided).run(weight=0).distortion < 0.95 * PAIR.evaluate(lopsided).distortion


def test_a_start_that_sites_cannot_imitate_is_kept():
    _, y1, y2 = (part @ [1, 1j] for part in draw(3000))
    edges = np.linspace(-3, 3, 30)
    squares = ib.Quantizer.from_labels(np.add.outer(range(31), range(31)).ravel() % 2, edges=[edges, edges])
    pair = ib.AgentPair.from_samples(squares.encode(y1), y1, y2)
    assert ib.PCQ(pair, 2, init=squares).run(weight=0).distortion == pytest.approx(0)


def test_the_estimator_for_a_given_encoder_nears_sheppards_formula():
    quadrants = ib.Quantizer.from_labels(range(4), edges=[[0], [0]])
    pair = ib.AgentPair.from_samples(*(part @ [1, 1j] for part in draw(40_000)))
    each = np.arccos((1.001 * 1.01) ** -0.5) / np.pi
    assert pair.evaluate(quadrants).error_probability == pytest.approx(1 - (1 - each) ** 2, abs=0.007)


def test_constant_and_discrete_readings():
    ones, corners = np.ones((200, 2)), np.eye(4, 2)[np.arange(200) % 3]
    assert ib.PCQ(ib.AgentPair.from_samples(ones, ones, ones), 4).run(weight=1).levels == 1
    design = ib.PCQ(ib.AgentPair.from_samples(corners, corners, -corners), 4).run(weight=1)
    assert (design.levels, design.lagrangian) == (3, pytest.approx(0))


def test_a_table_of_vector_readings_encodes_new_ones():
    centres = np.eye(4) * 2
    pair = ib.AgentPair(
        np.eye(4)[:, :, None] * np.eye(4) / 4, points=[0, 0.1, 5, 5.1], centres1=centres, centres2=-centres
    )
    design = ib.PCQ(pair, 2).run(weight=1)
    assert design.encode([*centres + 0.3, [np.nan] * 4]).tolist() == [0, 0, 1, 1, -1]
    assert design.estimate(0.3 - centres).tolist() == [0, 0, 1, 1]
    assert pair.evaluate(design.encoder).distortion == pytest.approx(0.0025)


def test_a_vector_quantizer_follows_its_formula():
    rng = np.random.default_rng(0)
    sites, offsets, axes, readings = (rng.normal(size=shape) for shape in ((9, 3), 9, (3, 3), (5, 40, 3)))
    expected = (np.square((readings[..., None, :] - sites) @ axes).sum(axis=-1) + offsets).argmin(axis=-1) % 4
    rule = ib.VectorQuantizer(sites, np.arange(9) % 4, offsets=offsets, axes=axes)
    np.testing.assert_array_equal(rule.encode(readings), expected)
    assert rule.encode([np.inf, 0, 0]) == -1 and rule.encode(np.empty((0, 3))).shape == (0,)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ib.AgentPair.from_samples(SMALL[0], SMALL[1].T, SMALL[2]), r"\(2, 400\).*a row for every sample"),
        (lambda: ib.AgentPair.from_samples(*draw(400, 8)), "8 real dimensions, which need 640 training samples"),
        (lambda: ib.AgentPair.from_samples(*draw(400, 65)), "limit of 64"),
        (lambda: ib.AgentPair.from_samples(*SMALL, held_out=(*SMALL[:2], SMALL[2][:, 0])), "held_out y2"),
        (lambda: ib.PCQ(PAIR, 2, solver="paper").run(weight=1), "paper"),
        (lambda: PAIR.evaluate(ib.Quantizer.from_thresholds([0])), "encoder does not fit y1"),
        (lambda: PAIR.evaluate(ib.VectorQuantizer(np.eye(3))), "3 coordinates"),
        (lambda: PAIR.evaluate(ib.VectorQuantizer(np.eye(2))).thresholds, "no thresholds"),
        (lambda: ib.AgentPair.gaussian(9, 9).evaluate(ib.VectorQuantizer(np.eye(2))), "real readings"),
        (lambda: ib.VectorQuantizer(np.eye(2), [0]), "each of the 2 sites"),
        (lambda: ib.VectorQuantizer(np.eye(2), axes=np.eye(3)), "axes must have"),
        (lambda: ib.VectorQuantizer(np.eye(2)).encode([1j, 0]), "complex"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
