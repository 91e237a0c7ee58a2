import itertools

import numpy as np
import pytest

import ibnumba as ib


def random_problem(kind, rng):
    """A pair with zeros in its table, and the least distortion of a cell with the state masses given."""
    pmf = rng.dirichlet(np.full(4 * 6 * 5, 0.2)).reshape(4, 6, 5) * (rng.random((4, 6, 5)) < 0.7)
    pmf /= pmf.sum()
    if kind == "matrix":
        cost = rng.random((4, 5))
        return pmf, ib.AgentPair(pmf, distortion=cost), lambda masses: (masses @ cost).min()
    points = rng.normal(size=(4, 2 if kind.endswith("vector") else 1))
    pair = ib.AgentPair(pmf, distortion=kind.split()[0], points=points.squeeze())
    if kind.startswith("absolute"):
        return pmf, pair, lambda masses: np.tensordot(masses, abs(points[:, None] - points), 1).min(axis=0).sum()
    return pmf, pair, lambda masses: np.sum(masses @ (points - masses @ points / (masses.sum() or 1)) ** 2)


def figures(pmf, cell_cost, labels):
    cells = [pmf[:, np.equal(labels, level)].sum(axis=1) for level in range(3)]
    return sum(cell_cost(cell.sum(axis=1)) for cell in cells), 1 - np.sum(cells, axis=1).max(axis=0).sum()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", ["matrix", "squared", "squared vector", "absolute", "absolute vector"])
def test_runs_and_curves_match_brute_force(kind, seed):
    pmf, pair, cell_cost = random_problem(kind, np.random.default_rng(seed))
    everything = np.array([figures(pmf, cell_cost, (0, *rest)) for rest in itertools.product(range(3), repeat=5)])
    driver = ib.PCQ(pair, 3)
    curve = driver.curve(resolution=1e-9)
    for weight in (0, 0.1, 0.5, 3):
        design, best = driver.run(weight=weight), (everything @ [1, weight]).min()
        assert (design.distortion, design.error_probability) == pytest.approx(
            figures(pmf, cell_cost, design.encoder.labels)
        )
        assert design.lagrangian == pytest.approx(best) == design.history[-1]
        assert (curve.distortions + weight * curve.error_probabilities).min() == pytest.approx(best)
        assert (np.diff(design.history) <= 0).all() and pair.floor <= design.distortion + 1e-12
    design = driver.run(max_error=0.25)
    assert design.distortion == pytest.approx(everything[everything[:, 1] <= 0.25, 0].min())


@pytest.mark.parametrize("kind", ["matrix", "squared vector"])
def test_the_papers_solver_descends_to_a_design_it_reports_truly(kind):
    pmf, pair, cell_cost = random_problem(kind, np.random.default_rng(7))
    calls = []
    design = ib.PCQ(pair, 3, solver="paper", restarts=5, progress=lambda *call: calls.append(call)).run(weight=0.2)
    assert design.lagrangian == pytest.approx(np.dot(figures(pmf, cell_cost, design.encoder.labels), [1, 0.2]))
    assert (np.diff(design.history) <= 0).all() and calls[-1] == (5, 5)


@pytest.mark.parametrize("distortion", ["squared", "absolute"])
def test_points_far_from_zero_give_the_same_design(distortion):
    pmf, points = random_problem("matrix", np.random.default_rng(3))[0], np.array([0.0, 1.0, 2.5, 3.0])
    near, far = (
        ib.PCQ(ib.AgentPair(pmf, distortion=distortion, points=points + offset), 3).run(weight=0.2)
        for offset in (0, 1e9)
    )
    np.testing.assert_array_equal(near.encoder.labels, far.encoder.labels)
    np.testing.assert_allclose(far.codebook - 1e9, near.codebook, atol=1e-6)
    assert far.distortion == pytest.approx(near.distortion, rel=1e-9)


def test_common_information_survives_any_weight():
    pmf = np.einsum("xa,xb->xab", np.eye(4), np.eye(2)[[0, 0, 1, 1]]) / 4
    driver = ib.PCQ(ib.AgentPair(pmf), 100)
    for design in (driver.run(weight=1e100), driver.run(max_error=0), driver.curve().designs[0]):
        assert (design.codebook.tolist(), design.error_probability) == ([0.5, 2.5], 0)
    assert driver.run(weight=0).codebook.tolist() == [0, 1, 2, 3]


def test_equal_points_share_a_codeword_and_unseen_bins_follow_their_neighbours():
    pmf = np.zeros((3, 6, 4))
    pmf[0, 0, 0] = pmf[1, 1, 0] = pmf[2, 4, 3] = 1 / 3
    design = ib.PCQ(ib.AgentPair(pmf, points=[1j, 1j, 2]), 8).run(weight=0)
    np.testing.assert_allclose(design.codebook, [1j, 2], atol=1e-15)
    assert (design.encoder.labels.tolist(), design.estimator.labels.tolist()) == ([0, 0, 0, 1, 1, 1], [0, 0, 1, 1])


def test_edges_put_thresholds_in_the_readings_units():
    source = ib.Source.ask(2)
    channel = ib.Channel.awgn(source, snr_db=10, bins=16)
    pmf = channel.pmf[:, :, None] * channel.pmf[:, None, :] / 2
    pair = ib.AgentPair(pmf, points=source.points, edges1=channel.edges, edges2=channel.edges)
    design = ib.PCQ(pair, 2).run(weight=0.1)
    np.testing.assert_allclose([design.thresholds, design.estimator.thresholds], 0, atol=1e-12)
    assert pair.evaluate(ib.Quantizer.from_thresholds(design.thresholds)).distortion == design.distortion
    assert ib.PCQ(pair, 2, init=design).run(weight=0.1).lagrangian == pytest.approx(design.lagrangian)
    with pytest.raises(ValueError, match="inside a bin"):
        pair.evaluate(ib.Quantizer.from_thresholds([0.01]))


@pytest.mark.parametrize("far", [[2**31 - 1, 0], [1e15, -1e15]])
@pytest.mark.parametrize("solver", ["default", "paper"])
def test_a_far_point_does_not_blur_the_near_ones(far, solver):
    pair = ib.AgentPair(np.eye(5)[:, :, None] * np.eye(5) / 5, points=[[0, 0], [0.1, 0], [1, 0], [1.1, 0], far])
    design = ib.PCQ(pair, 3, solver=solver).run(weight=0.1)
    assert design.encoder.labels.tolist() == [0, 0, 1, 1, 2] and pair.floor == pytest.approx(0, abs=0.01)
    assert design.lagrangian == pytest.approx(0.002, abs=0.01 if far[1] else 1e-9)


def test_effort_buys_a_better_design():
    rng = np.random.default_rng(0)
    pair = ib.AgentPair(np.eye(300)[:, :, None] / 300, points=rng.normal(size=(300, 2)), distortion="absolute")
    assert ib.PCQ(pair, 12, effort=3).run(weight=0).distortion < ib.PCQ(pair, 12, effort=0).run(weight=0).distortion
