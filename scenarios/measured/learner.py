"""Cells and a receiver in training, and the finished receiver that several of them make together."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.kernels.learning.lanes import WIDTH, Lanes
from ibnumba.kernels.learning.sums import add_rows
from ibnumba.scenarios.measured.binned import Binned
from ibnumba.scenarios.measured.cells import Cells
from ibnumba.scenarios.models.bins import starts_of

IDLE = 1e-3  # Nats. A unit that can never move a score by more is left out.


class Learner(NamedTuple):
    """For the sensors in use, by their places in `Binned.columns`; see `kernels/learning/state.py`.

    Attributes:
        tables: for each sensor, [symbol, unit], with the missing reading first.
        outputs: [state, unit].
        history: the mean loss of each stage of training.
    """

    cells: dict[int, Cells]
    tables: dict[int, Lanes]
    biases: Lanes
    outputs: Lanes
    floors: Lanes
    history: Floats

    def symbols(self, data: Binned, m: int, rows: Ints) -> Ints:
        """The table row of sensor m for each of these rows."""
        column = data.columns[m]
        return np.append(self.cells[m].of_bins(len(column.shares)) + 1, 0).take(column.bins.take(rows))

    def sums(self, data: Binned, rows: Ints) -> Lanes:
        """[row, unit]"""
        sums, firsts = np.tile(self.biases, (len(rows), 1)), starts_of(map(len, self.tables.values()))
        places = np.array([first + self.symbols(data, m, rows) for first, m in zip(firsts, self.tables, strict=False)])
        add_rows(np.vstack([*self.tables.values()]).reshape(-1, WIDTH), places, sums.reshape(-1, WIDTH))
        return sums

    def evidence(self, sums: Lanes) -> Floats:
        """What the readings add to the logarithm of the prior, as [state, row]."""
        return (self.outputs @ np.maximum(sums, self.floors).T).astype(np.float64)


def joined(learners: Sequence[Learner], weight: float, prior: Floats) -> tuple[Floats, dict[int, Floats], Floats]:
    """The biases, tables and outputs, as a `LearnedReceiver` has them, that add these learners' weighted evidence."""
    sensors, is_linear = list(learners[0].tables), np.isinf(np.hstack([each.floors for each in learners]))
    biases = np.hstack([each.biases for each in learners], dtype=np.float64)
    outputs = weight * np.hstack([each.outputs for each in learners], dtype=np.float64)
    tables = {m: np.hstack([each.tables[m] for each in learners], dtype=np.float64) for m in sensors}
    highest = biases + sum(table.max(axis=0) for table in tables.values())
    is_kept = ~is_linear & (highest * np.ptp(outputs, axis=0) > IDLE)

    def folded(rows: Floats) -> Floats:
        """Linear units go straight into the states' scores."""
        return np.concatenate([rows[..., is_linear] @ outputs[:, is_linear].T, rows[..., is_kept]], axis=-1)

    biases = folded(biases)
    biases[: len(prior)] += np.log(prior)
    return _single(biases), {m: _single(folded(table)) for m, table in tables.items()}, _single(outputs[:, is_kept])


def _single(weights: Floats) -> Floats:
    """Rounded to 32 bits, so that a device's tables can hold them exactly."""
    return weights.astype(np.float32).astype(np.float64)
