"""Sharing out a payload: every sensor starts with bits to spare, and those that the receiver misses least are taken.

Going down, unlike up, keeps sensors that tell only together.
"""

import math
from collections.abc import Callable

import numpy as np

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.kernels.learning.lanes import Lanes
from ibnumba.scenarios.measured.binned import Column
from ibnumba.scenarios.measured.cells import Cells, within
from ibnumba.scenarios.measured.learner import Learner
from ibnumba.scenarios.measured.trainer import Recipe, Trainer

MAX_BITS = 10
SPARE_BITS = 2
TAKEN_SHARE = 0.2  # Of the excess, in one round.
ROUND_JITTER = 0.01
Judge = Callable[[Floats], float]


def bits_of(levels: int, column: Column) -> int:
    """Where a reading's absence tells, it needs a code of its own."""
    return (levels + column.absence_tells - 1).bit_length()


def first_levels(columns: list[Column], most: list[int], total_bits: int) -> list[int]:
    sensors = sum(size > 0 and len(column.shares) > 1 for size, column in zip(most, columns, strict=True))
    codes = 1 << min(math.ceil(total_bits / max(sensors, 1)) + SPARE_BITS, total_bits, MAX_BITS)
    return [min(size, codes - column.absence_tells) for size, column in zip(most, columns, strict=True)]


def pruned(
    trainer: Trainer, learner: Learner, total_bits: int, recipe: Recipe, steps: int, rows: Ints, judge: Judge
) -> Learner:
    """The learner within `total_bits`, trained for so many `steps` after each round.

    `judge` gives the loss of evidence on the `rows`.
    """
    data = trainer.data
    while (excess := sum(bits_of(own.levels, data.columns[m]) for m, own in learner.cells.items()) - total_bits) > 0:
        sums, losses, smaller = learner.sums(data, rows), {}, {}
        for m, table in learner.tables.items():
            smaller[m] = cells, merged, labels = _halved(learner.cells[m], table, data.columns[m])
            change = (merged[labels] - table).astype(np.float32).take(learner.symbols(data, m, rows), axis=0)
            losses[m] = judge(learner.evidence(sums + change))
        cells_of, tables, biases = dict(learner.cells), dict(learner.tables), learner.biases
        for m in sorted(losses, key=losses.__getitem__)[: math.ceil(TAKEN_SHARE * excess)]:
            cells, merged, _ = smaller[m]
            if cells is None:
                del cells_of[m], tables[m]
                biases = biases + merged[0].astype(np.float32)
            else:
                cells_of[m], tables[m] = (
                    within(cells, data.columns[m], trainer.capacities[m]),
                    merged.astype(np.float32),
                )
        learner = trainer.run(
            learner._replace(cells=cells_of, tables=tables, biases=biases), recipe, steps, ROUND_JITTER
        )
    return learner


def _halved(cells: Cells, table: Lanes, column: Column) -> tuple[Cells | None, Floats, Ints]:
    """With one bit less: the cells, or None if no bit is left; their table; and the new row of each old one."""
    masses, bits = cells.shares(column) + 1e-9, bits_of(cells.levels, column) - 1
    if bits == 0:
        absent = column.absences.sum() / (column.absences.sum() + column.counts.sum())
        return None, (np.append(absent, (1 - absent) * masses) @ table)[None], np.zeros(len(table), np.int64)
    means, labels = table[1:].astype(np.float64), np.arange(cells.levels)
    while len(means) > 2**bits - column.absence_tells:  # Ward's rule, on what the receiver makes of each index.
        first, second = (
            np.triu_indices(len(means), 1)
            if column.is_categorical
            else (np.arange(len(means) - 1), np.arange(1, len(means)))
        )
        losses = ((means[first] - means[second]) ** 2).sum(axis=1) / (1 / masses[first] + 1 / masses[second])
        kept, gone = first[losses.argmin()], second[losses.argmin()]
        means[kept] = np.average(means[[kept, gone]], axis=0, weights=masses[[kept, gone]])
        masses[kept] += masses[gone]
        labels = np.where(labels == gone, kept, labels - (labels > gone))
        means, masses = np.delete(means, gone, axis=0), np.delete(masses, gone)
    own = labels[cells.labels]
    is_needed = (np.diff(own) != 0) | column.is_categorical
    return (
        Cells(cells.cuts[is_needed], own[np.append(True, is_needed)]),
        np.vstack([table[0], means]),
        np.append(0, labels + 1),
    )
