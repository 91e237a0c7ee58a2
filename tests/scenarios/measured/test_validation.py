import numpy as np
import pytest

from ibnumba.scenarios.measured.samples import Samples
from ibnumba.scenarios.measured.splits import last_blocks
from ibnumba.scenarios.measured.validation import validate


def test_the_last_rows_of_each_state_are_held_out():
    truths = np.array([0, 1, 0, 0, 2, 1, 1, 0, 1, 1])
    assert np.flatnonzero(last_blocks(truths, 0.5)).tolist() == [3, 7, 8, 9]


def test_drift_shows_in_the_held_out_figures_and_not_in_the_model():
    states = np.tile([0, 1], 200)
    readings = np.where(np.arange(400) < 300, states, 1 - states)
    found = validate(Samples.checked(states, readings), 0.25, 2, None, False)
    assert (found.training_rows, found.held_out_rows) == (300, 100)
    assert found.figures["model"]["accuracy"] > 0.99 and found.figures["held_out"]["accuracy"] == 0


def test_the_baseline_cuts_at_the_median():
    readings = np.random.default_rng(0).random(20_000)
    figures = validate(Samples.checked(readings > 0.75, readings), 0.25, 2, None, False).figures
    assert figures["equal_frequency"]["log_loss"] == pytest.approx(0.5, abs=0.02)
    assert figures["held_out"]["log_loss"] < 0.08


def test_the_model_predicts_the_squared_error_of_a_continuous_state():
    rng = np.random.default_rng(0)
    values = rng.normal(size=20_000)
    samples = Samples.checked(values, values + 0.3 * rng.normal(size=20_000), state_bins=8)
    figures = validate(samples, 0.5, 4, None, False).figures
    # Readings also tell a little about the place within an interval, which the model does not know.
    assert 1 < figures["model"]["mean_squared_error"] / figures["held_out"]["mean_squared_error"] < 1.2


@pytest.mark.parametrize(("reversed_rows", "contiguous"), [(slice(0), False), (slice(1200, 1800), True)])
def test_free_cells_must_win_on_every_block_of_the_training_rows(reversed_rows, contiguous):
    readings = np.random.default_rng(0).uniform(-1, 1, 4000)
    states = abs(readings) < 0.5
    states[reversed_rows] ^= True
    assert validate(Samples.checked(states, readings), 0.25, 2, None, None).contiguous == contiguous


def test_a_monotone_reading_keeps_intervals_beside_a_state_of_one_row():
    states = np.append(np.tile([0, 1], 200), 2)
    readings = np.random.default_rng(0).normal(states)
    found = validate(Samples.checked(states, readings), 0.25, 8, None, None)
    assert found.contiguous and len(found.design.quantizers[0].thresholds) <= 7
