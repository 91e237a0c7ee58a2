import itertools

import numpy as np
import pytest

from ibnumba.kernels.arrays import Matrix, OutVector, Vector
from ibnumba.kernels.jit import kernel
from ibnumba.kernels.lookups import worth
from ibnumba.kernels.lookups.intervals import limited_intervals
from ibnumba.kernels.lookups.moves import EDGE_MOVES, Rules
from tests import reference

RNG = np.random.default_rng(0)
TARGETS, COSTS, POINTS = np.eye(2)[[0, 1, 1, 0, 1]].T, RNG.normal(size=(3, 5)), RNG.normal(size=(2, 5))
NAIVE = {
    worth.STATE_LOG_LOSS: (
        np.empty((0, 5)),
        lambda joint: (joint.sum(1) * np.log(joint.sum(1))).sum() - xlogx(joint.sum(0)),
    ),
    worth.TARGET_LOG_LOSS: (TARGETS, lambda joint: xlogx(TARGETS @ joint) - xlogx(joint.sum(0))),
    worth.COST: (COSTS, lambda joint: -(COSTS @ joint).min(0).sum()),
    worth.SQUARED_ERROR: (POINTS, lambda joint: ((POINTS @ joint) ** 2 / joint.sum(0)).sum()),
}


def xlogx(values):
    return (values * np.log(values)).sum()


@kernel()
def worth_and_costs(loss: worth.Loss, masses: Vector, others: Matrix, costs: OutVector) -> float:
    features, scratch, size = np.empty(64), np.empty(64), others.shape[1]
    worth.fill_features(loss, masses, others, size, features)
    worth.fill_costs(loss, 0.0, features, others, size, scratch, costs)
    return worth.cell_worth(loss, features, size, scratch)[0]


@pytest.mark.parametrize("kind", NAIVE)
def test_a_cells_worth_and_its_slopes(kind):
    (rows, naive), rng = NAIVE[kind], np.random.default_rng(kind)
    masses, others, costs = rng.random(5) / 9, rng.dirichlet(np.ones(7), 5), np.empty(5)
    found = worth_and_costs(worth.Loss(kind, np.vstack([np.ones(5), rows]).copy()), masses, others, costs)
    assert found == pytest.approx(naive(masses[:, None] * others), abs=1e-10)
    slopes = [
        (naive((masses + step)[:, None] * others) - naive((masses - step)[:, None] * others)) / 2e-7
        for step in 1e-7 * np.eye(5)
    ]
    np.testing.assert_allclose(-costs, slopes, atol=1e-6)


@pytest.mark.parametrize("seed", range(10))
def test_intervals_within_a_limit_match_brute_force(seed):
    rng = np.random.default_rng(seed)
    joint, side, limit = (
        rng.dirichlet(np.full(27, 0.5)).reshape(3, 9),
        rng.dirichlet(np.ones(2), 3),
        rng.uniform(0.3, 1.3),
    )

    def figures(labels):
        cells = np.einsum("xy,xs,yz->xsz", joint, side, np.eye(4)[labels])
        rate = reference.entropy(cells.sum(0)) - reference.entropy(cells.sum((0, 2)))
        return reference.information(cells.reshape(3, -1)) if rate <= limit else -1

    loss = worth.Loss(worth.STATE_LOG_LOSS, np.ones((1, 3)))
    rules = Rules(joint.sum(1), side, loss, 0.0, np.array([0, limit * np.log(2)]), True, EDGE_MOVES, 1)
    best = max(figures(list(labels)) for labels in itertools.combinations_with_replacement(range(4), 9))
    assert figures(limited_intervals(joint, rules, 4, 5000)) == pytest.approx(best, abs=1e-12)
