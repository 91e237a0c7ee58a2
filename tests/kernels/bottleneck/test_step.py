import numpy as np
import pytest

from ibnumba.kernels.bottleneck.subsets import subset_entropies
from ibnumba.scenarios.bottleneck import paper
from ibnumba.scenarios.bottleneck.problem import Goal, Observation, Problem
from ibnumba.scenarios.bottleneck.side import Side
from ibnumba.scenarios.bottleneck.soft import Ascents
from ibnumba.scenarios.core.racing import Settings
from tests import reference


def step_by_definition(prior, channel, side, mapping, beta):
    """Eqs. (17) and (19) of the CEO paper, one y and z at a time."""
    joint = np.einsum("x,xs,xy,yz->xsyz", prior, side, channel, mapping)
    with_y, with_z = joint.sum(3), joint.sum(2)
    distances = np.zeros(mapping.shape)
    for s, y, z in np.ndindex(joint.shape[1:]):
        given_y, given_z = with_y[:, s, y] / with_y[:, s, y].sum(), with_z[:, s, z] / with_z[:, s, z].sum()
        cost = given_y @ np.log(given_y / given_z) / beta - np.log(with_z[:, s, z].sum() / with_z[:, s].sum())
        distances[y, z] += with_y[:, s, y].sum() / with_y[:, :, y].sum() * cost
    return np.exp(-distances) / np.exp(-distances).sum(1, keepdims=True)


@pytest.mark.parametrize(("states", "bins", "sides", "levels"), [(2, 5, 1, 2), (4, 9, 6, 3), (7, 21, 19, 5)])
def test_one_step_of_each_solver_is_the_papers_update(states, bins, sides, levels):
    rng = np.random.default_rng(states)
    prior = rng.dirichlet(np.ones(states))
    channel, side = rng.dirichlet(np.ones(bins), states), rng.dirichlet(np.ones(sides), states)
    mapping = rng.dirichlet(np.full(levels, 0.3), bins)
    problem = Problem(Observation(prior, channel), Side.of(prior, side), levels)
    expected = step_by_definition(prior, channel, side, mapping, 0.1)
    np.testing.assert_allclose(paper.step(problem, mapping.T.copy(), 0.1).T, expected, atol=1e-13)
    ascents = Ascents(problem, [Goal(beta=0.1)], Settings(0, 1), (channel @ mapping).T[None, None])
    np.testing.assert_allclose(next(ascents.finish(np.zeros(1, np.int64))).mapping, expected, atol=1e-13)


def test_subset_entropies_and_their_derivatives():
    rng, levels = np.random.default_rng(0), np.array([3, 1, 2, 4])
    prior, outputs = rng.dirichlet(np.ones(3)), np.zeros((4, 3, 4))
    direction = np.zeros_like(outputs)
    for m, size in enumerate(levels):
        outputs[m, :, :size] = rng.dirichlet(np.ones(size), 3)
        direction[m, :, :size] = rng.dirichlet(np.ones(size), 3) - outputs[m, :, :size]

    def enumerated(tables, mask):
        joint = prior[:, None]
        for m in (m for m in range(4) if mask >> m & 1):
            joint = np.einsum("xs,xz->xsz", joint, tables[m]).reshape(3, -1)
        return reference.entropy(joint.sum(0)) * np.log(2)

    gradients = np.zeros((16, 4, 12))
    entropies = subset_entropies(prior, outputs, levels, np.arange(16), gradients)
    for mask in range(16):
        assert entropies[mask] == pytest.approx(enumerated(outputs, mask), abs=1e-13)
        slope = (enumerated(outputs + 1e-6 * direction, mask) - enumerated(outputs - 1e-6 * direction, mask)) / 2e-6
        assert gradients[mask].ravel() @ direction.ravel() == pytest.approx(slope, abs=1e-7)
