"""One step of the training kernel against a dense network in NumPy, with slopes from finite differences."""

import numpy as np
import pytest
from scipy.special import softmax

from ibnumba.kernels.learning.lanes import WIDTH, lane_rows
from ibnumba.kernels.learning.state import (
    COSTS,
    LOG_LOSS,
    LOWEST_CUT,
    SQUARED_ERROR,
    Comparators,
    Goal,
    Plan,
    Rows,
    Weights,
)
from ibnumba.kernels.learning.training import MEMORY, SOFTENING, train
from ibnumba.scenarios.measured.arrangement import new_batch

RANDOM = np.random.default_rng(0)
ROWS = Rows(
    RANDOM.integers(-1, 10, (WIDTH, 2)).astype(np.int16), RANDOM.integers(3, size=WIDTH), RANDOM.normal(size=WIDTH)
)
CUTS, LABELS, STARTS = [[3.2, 6.9], [4.7]], [[0, 1, 0], [0, 1]], np.array([0, 3, 6])
TAILS, FLOORS = np.array([0, 1, 0.4, 0, 1, 0.5]), np.where(np.arange(2 * WIDTH) % WIDTH < 16, -np.inf, 0)
PARAMETERS = RANDOM.normal(0, 0.3, (10, 2 * WIDTH)).astype(np.float32).astype(float)


def goal_of(kind):
    rng = np.random.default_rng(1)
    return Goal(kind, 0.7, 1.3, rng.normal(size=3), rng.uniform(0.5, 2, 3), rng.normal(size=3), rng.random((3, 3)))


def naive_losses(parameters, goal, cuts=CUTS):
    sums = np.tile(parameters[6], (WIDTH, 1))
    for m, first in enumerate(STARTS[:-1]):
        indices = np.array(LABELS[m])[np.searchsorted(cuts[m], ROWS.bins[:, m] + 0.5)]
        present = np.outer(indices - TAILS[first + 2], parameters[first + 2])
        sums += np.where(ROWS.bins[:, [m]] < 0, parameters[first], present)
    posteriors = softmax(goal.offsets + np.maximum(sums, FLOORS) @ parameters[7:].T, axis=1)
    own = {
        LOG_LOSS: 0,
        SQUARED_ERROR: (posteriors @ goal.points - ROWS.values) ** 2,
        COSTS: goal.costs[ROWS.truths, (posteriors @ goal.costs).argmin(axis=1)],
    }[goal.kind]
    logs = -np.log(posteriors[range(WIDTH), ROWS.truths])
    return goal.emphases[ROWS.truths] * (goal.log_share * logs + goal.scale * own)


def naive_penalty(parameters):
    lengths = np.sqrt(np.sum(parameters[:6].reshape(12, WIDTH) ** 2, axis=1) + SOFTENING)
    return 0.02 * np.sum(parameters**2) / 2 + 0.05 * lengths.sum()


@pytest.mark.parametrize("kind", [LOG_LOSS, SQUARED_ERROR, COSTS])
def test_the_loss_and_its_slopes(kind):
    goal, arrays = goal_of(kind), [lane_rows(2, 10) for _ in range(5)]
    arrays[0][:] = PARAMETERS.reshape(10, 2, WIDTH).swapaxes(0, 1)
    weights = Weights(*arrays, FLOORS.reshape(2, WIDTH).astype(np.float32), STARTS, TAILS)
    cuts, places = np.array([LOWEST_CUT, *CUTS[0], LOWEST_CUT, *CUTS[1]]), np.array([0, 1, 2, 1, 3, 4, 5])
    comparators = Comparators(
        cuts, np.array([0, 3, 5]), places, np.full(2, 10.0), np.zeros(2), np.zeros(6), np.zeros((5, 3))
    )
    none, rates = np.zeros(1, np.int64), np.full(1, 1e-3)
    plan = Plan(
        np.arange(WIDTH)[None],
        none,
        rates,
        rates,
        np.zeros(1),
        lane_rows(1),
        lane_rows(1),
        0.02,
        0.05,
        0,
        none,
        none.repeat(4),
    )
    own, logs = train(ROWS, goal, comparators, weights, plan, new_batch(2, 3, 2))
    assert goal.log_share * logs + goal.scale * own == pytest.approx(naive_losses(PARAMETERS, goal).mean(), rel=1e-5)

    slopes = np.hstack(weights.means) / (1 - MEMORY)
    for direction in np.random.default_rng(2).normal(0, 1e-7, (5, *PARAMETERS.shape)):
        change = naive_losses(PARAMETERS + direction, goal) - naive_losses(PARAMETERS - direction, goal)
        change += naive_penalty(PARAMETERS + direction) - naive_penalty(PARAMETERS - direction)
        assert np.sum(slopes * direction) == pytest.approx(change.mean() / 2, rel=1e-3)
    assert (np.sign(np.hstack(weights.parameters) - PARAMETERS) == -np.sign(slopes))[np.abs(slopes) > 1e-5].all()

    for place, m, j in [(1, 0, 0), (2, 0, 1), (4, 1, 0)]:
        up, down = (
            [[cut + step * ((k, i) == (m, j)) for i, cut in enumerate(own)] for k, own in enumerate(CUTS)]
            for step in (1, -1)
        )
        nearness = np.maximum(1 - np.abs(ROWS.bins[:, m] + 0.5 - CUTS[m][j]), 0)
        slope = nearness @ (naive_losses(PARAMETERS, goal, up) - naive_losses(PARAMETERS, goal, down))
        assert comparators.moments[place, 1] / (1 - MEMORY) == pytest.approx(slope, rel=1e-3)
        assert np.sign(cuts[place] - CUTS[m][j]) == -np.sign(slope)
