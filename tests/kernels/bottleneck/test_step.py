import numpy as np
import pytest

from ibnumba.kernels.bottleneck.side import expected_log_joint
from ibnumba.scenarios.bottleneck import paper, soft
from ibnumba.scenarios.bottleneck.observation import Observation
from ibnumba.scenarios.bottleneck.problem import Goal, Problem
from ibnumba.scenarios.bottleneck.side import Side, Target
from ibnumba.scenarios.bottleneck.soft import Ascents
from ibnumba.scenarios.bottleneck.wide import WideAscent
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
    np.testing.assert_allclose(next(ascents.finish([0])).mapping, expected, atol=1e-13)
    alone = step_by_definition(prior, channel, np.ones((states, 1)), mapping, 0.1)
    found = WideAscent(problem.observation, Goal(beta=0.1), Settings(0, 1)).ascended((channel @ mapping).T, 1, 0, 1)
    np.testing.assert_allclose(found.mapping.T, alone, atol=1e-13)


def step_for_a_target(prior, channel, side, target, mapping, beta):
    """p(z|y) ~ exp E[ln p(z|s) + ln (p(t|s,z) / p(t|s)) / beta | y], one outcome at a time."""
    joint = np.einsum("wt,w,ws,wy,yz->tsyz", np.eye(target.max() + 1)[target], prior, side, channel, mapping)
    with_y, with_z, exponents = joint.sum(3), joint.sum(2), np.zeros(mapping.shape)
    for t, s, y, z in np.ndindex(joint.shape):
        level = with_z[:, s, z].sum() / with_z[:, s].sum()
        ratio = with_z[t, s, z] / with_z[:, s, z].sum() / (with_z[t, s].sum() / with_z[:, s].sum())
        exponents[y, z] += with_y[t, s, y] / with_y[:, :, y].sum() * (np.log(level) + np.log(ratio) / beta)
    return np.exp(exponents) / np.exp(exponents).sum(1, keepdims=True)


@pytest.mark.parametrize("stored", [True, False])
@pytest.mark.parametrize(("target", "sides"), [([0, 1, 0, 1], 1), ([1, 0, 0, 2, 1, 0], 5), ([0, 1, 2], 4)])
def test_the_step_for_a_target_within_the_state(target, sides, stored, monkeypatch):
    rng, target = np.random.default_rng(sides), np.array(target)
    prior, mapping = rng.dirichlet(np.ones(len(target))), rng.dirichlet(np.full(3, 0.3), 9)
    channel, side = rng.dirichlet(np.ones(9), len(target)), rng.dirichlet(np.ones(sides), len(target))
    monkeypatch.setattr(soft, "MAX_STORED_SIDE", 100 * stored)
    problem = Problem(Observation(prior, channel), Side.of(Target(prior, target), side), 3)
    ascents = Ascents(problem, [Goal(beta=0.1)], Settings(0, 1), (channel @ mapping).T[None, None])
    expected = step_for_a_target(prior, channel, side, target, mapping, 0.1)
    np.testing.assert_allclose(next(ascents.finish([0])).mapping, expected, atol=1e-13)


@pytest.mark.parametrize("labels", [None, np.array([1, 0, 0, 2, 1])])
def test_the_sum_over_a_factored_side_alphabet(labels):
    rng = np.random.default_rng(0)
    prior, (outer, inner, output) = rng.dirichlet(np.ones(5)), (rng.dirichlet(np.ones(n), 5) for n in (70, 6, 3))
    side, same = np.einsum("xi,xj->xij", outer, inner), np.ones((5, 5)) if labels is None else labels[:, None] == labels
    expected = np.einsum("xij,xzij->zx", side, np.log(np.einsum("xv,v,vz,vij->xzij", same, prior, output, side)))
    found = expected_log_joint(prior, Target(prior, labels).groups, outer, inner, output.T.copy())
    np.testing.assert_allclose(found, expected, atol=1e-12)
