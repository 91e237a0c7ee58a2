"""What the receiver has from the branches of a tree that are waiting to be joined.

Each is side information for a span of steps that is known in advance. A span is cut into aligned blocks of 2^k steps,
and a step multiplies the blocks that hold it, so no product is ever undone.
"""

from ibnumba.kernels.arrays import Floats
from ibnumba.kernels.clustering.split import split_cells
from ibnumba.scenarios.core.information import pooled, product


class Branches:
    """For so many `steps`; with none, nothing is kept. Products are compressed as the side's own `levels` are."""

    def __init__(self, prior: Floats, levels: int, steps: int) -> None:
        self._prior, self._steps = prior[:, None], steps
        self._levels = max(levels // 8, 16)
        self._blocks: dict[tuple[int, int], Floats | None] = {}
        self._above: dict[int, tuple[int, Floats | None]] = {}

    def add(self, table: Floats, first: int, end: int) -> None:
        """A table [x, l, s] that waits from step `first` until step `end` takes it."""
        if first >= min(end, self._steps) or table.shape[2] == 1:
            return
        output = self._compressed(table.sum(axis=1))
        while first < end:
            k = min((end - first).bit_length(), (first & -first).bit_length() or end) - 1
            self._blocks[k, first >> k] = self._both(self._blocks.get((k, first >> k)), output)
            first += 1 << k

    def at(self, step: int) -> Floats | None:
        """p(c|x) of all that waits during a step, if anything does. Steps must be asked for in rising order."""
        found = None
        for k in range(self._steps.bit_length() * bool(self._blocks), -1, -1):
            if k not in self._above or self._above[k][0] != step >> k:
                self._above[k] = step >> k, self._both(found, self._blocks.get((k, step >> k)))
            found = self._above[k][1]
        return found

    def _both(self, first: Floats | None, second: Floats | None) -> Floats | None:
        if first is None or second is None:
            return second if first is None else first
        return self._compressed(product(first, second))

    def _compressed(self, table: Floats) -> Floats:
        if table.shape[1] <= self._levels:
            return table
        return pooled(table, split_cells(self._prior * table, self._levels, self._levels, 0.0))
