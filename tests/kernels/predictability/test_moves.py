import itertools

import numpy as np
import pytest

from ibnumba.kernels.predictability.bins import CANDIDATES, Bins
from ibnumba.kernels.predictability.moves import DRAWS, Goal, improve


@pytest.mark.parametrize("allowance", [0.0, 0.3])
@pytest.mark.parametrize("kicks", [0, 30])
def test_no_move_or_merger_improves_the_result(kicks, allowance):
    rng = np.random.default_rng(kicks)
    joint = np.triu(np.tril(rng.random((24, 24)), 4), -4)
    joint /= joint.sum()
    costs = joint.sum(axis=1, keepdims=True) * (np.arange(24)[:, None] / 24 - rng.random(9)) ** 2
    rows, spans = np.column_stack((costs, joint.sum(axis=1), joint)), 10 + np.clip(np.c_[-4:20, 5:29], 0, 24)

    def objective(labels):
        cells = np.eye(5)[labels].T
        return (cells @ costs).min(axis=1).sum() + 0.1 * max(1 - (cells @ joint).max(axis=0).sum() - allowance, 0)

    bins, labels = Bins(rows, spans, 9, np.array([0, 9]), CANDIDATES), rng.integers(5, size=24)
    for draws in (rng.random((kicks, DRAWS)), np.empty((0, DRAWS))):
        history, ended = improve(bins, 5, Goal(0.1, allowance, 1e-14), draws, 10_000, labels)
        assert ended and (np.diff(history) < 0).all() and history[-1] == pytest.approx(objective(labels))
    for chosen, cell in itertools.product([*np.eye(24, dtype=bool), *(labels == np.arange(5)[:, None])], range(5)):
        assert objective(np.where(chosen, cell, labels)) >= history[-1] - 1e-12
