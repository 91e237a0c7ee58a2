"""New cells for a sensor, designed for what the other sensors leave open."""

from dataclasses import replace

import numpy as np

from ibnumba.kernels.arrays import Ints
from ibnumba.scenarios.measured.binned import is_significant
from ibnumba.scenarios.measured.cells import Cells, best_cells, free_cells
from ibnumba.scenarios.measured.learner import Learner
from ibnumba.scenarios.measured.trainer import Trainer

FREE_GAIN = 1.1  # These counts understate what free cells gain, and training will tell.
LEAST_CHANGE = 0.03  # Of the readings. Smaller moves are left to the gradients.


def redesigns(trainer: Trainer, learner: Learner, rows: Ints, contiguous: bool | None) -> list[tuple[int, Cells]]:
    """Sensors with cells that promise to do better than their own, the most promising first.

    As in boosting, each row counts by the receiver's error without the sensor. The errors are raised to be at least
    0, which makes them counts that the search for a single sensor's cells can take.
    """
    data, offers = trainer.data, []
    sums, states = learner.sums(data, rows), data.source.states
    truths = np.arange(states)[:, None] == data.truths[rows]
    for m, cells in learner.cells.items():
        column, table, capacity = data.columns[m], learner.tables[m], trainer.capacities[m]
        if cells.levels >= len(column.shares) or cells.levels == 1 or column.is_categorical:
            continue
        without = table[0] * (not column.absence_tells) - table
        scores = learner.evidence(sums + without.take(learner.symbols(data, m, rows), axis=0))
        odds = np.exp(scores - scores.max(axis=0)) * data.source.pmf[:, None]
        errors = truths - odds / odds.sum(axis=0)
        masses, bins = (errors + errors.max(axis=0)) * data.weights[rows], column.bins[rows] + 1
        counts = np.array([np.bincount(bins, each, len(column.shares) + 1)[1:] for each in masses]).T.clip(0)
        left = replace(column, counts=counts)
        best = best_cells(left, cells.levels, capacity)
        best = best if contiguous else free_cells(left, best, capacity, FREE_GAIN)
        is_new = column.shares @ (best.of_bins(len(counts)) != cells.of_bins(len(counts))) > LEAST_CHANGE
        if is_new and is_significant(gain := cells.doubt(left) - best.doubt(left), 1):
            offers.append((gain, m, best))
    return [(m, best) for _, m, best in sorted(offers, key=lambda offer: -offer[0])]
