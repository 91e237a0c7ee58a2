import numpy as np
import pytest

from ibnumba.scenarios.bottleneck import paper
from ibnumba.scenarios.bottleneck.observation import Observation
from ibnumba.scenarios.bottleneck.problem import Goal, Problem
from ibnumba.scenarios.bottleneck.side import Side, Target
from ibnumba.scenarios.bottleneck.soft import Ascents
from ibnumba.scenarios.core.racing import Settings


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
    problem = Problem(Observation(prior, channel), Side.of(Target(prior), side), levels)
    expected = step_by_definition(prior, channel, side, mapping, 0.1)
    np.testing.assert_allclose(paper.step(problem, mapping.T.copy(), 0.1).T, expected, atol=1e-13)
    ascents = Ascents(problem, [Goal(beta=0.1)], Settings(0, 1), (channel @ mapping).T[None, None])
    np.testing.assert_allclose(next(ascents.finish(np.zeros(1, np.int64))).mapping, expected, atol=1e-13)
