import numpy as np
import pytest

import ibnumba as ib
from ibnumba.scenarios.measured.rows import Rows
from ibnumba.scenarios.measured.splits import last_blocks
from ibnumba.scenarios.measured.validation import figures_of


def test_the_last_rows_of_each_state_are_held_out():
    truths = np.array([0, 1, 0, 0, 2, 1, 1, 0, 1, 1])
    assert np.flatnonzero(last_blocks(truths, 0.5)).tolist() == [3, 7, 8, 9]


def test_the_figures_are_weighted_means():
    design = ib.LearnedIB([0, 0, 0, 1] * 50, [0, 0, 0, 1] * 50, cost=[[0, 1], [5, 0]]).run()
    figures = figures_of(
        design, Rows(np.array([0, 0, 1, 1]), np.array([[0.0], [1], [1], [0]]), np.array([5.0, 1, 3, 1]))
    )
    assert (figures.design["accuracy"], figures.loss) == pytest.approx((0.8, 0.6))
    assert figures.recalls == pytest.approx([5 / 6, 3 / 4]) and not figures.beats_guessing
    assert (figures.guessing["accuracy"], figures.guessing["mean_cost"]) == pytest.approx((0.4, 0.6))
    assert figures.guessing["log_loss"] == pytest.approx(-0.6 * np.log2(0.75) + 0.4 * 2)
