"""Local search on a table, past the point where the alternation stalls.

The alternation holds the codewords and the estimator still while a bin moves. Here each move of a bin, and each merger
of two cells, is scored with both already answering it. A kick then merges two cells and splits another, and is kept if
the descent from there ends lower. The objective is D + weight max(Pe - allowance, 0).

The helpers index the tables in place, with unsigned columns: slices and wraparound tests would cost more than the sums.
"""

from typing import NamedTuple

import numpy as np

from ibnumba.kernels.arrays import Floats, Ints, Matrix, OutIntVector, Vector
from ibnumba.kernels.elementary import TINY
from ibnumba.kernels.jit import helper, kernel
from ibnumba.kernels.predictability.bins import CANDIDATES, Bins, cheapest_cost, distortion_of

FREED, TO_EMPTY, FEATURE, SIDE, PIVOT, DRAWS = range(6)  # The uniform numbers that one kick takes, and their count.
EMPTY_FIRST = 0.7  # The chance that a kick fills an empty cell, if there is one, and merges none.
PATIENCE = 0.4  # The share of the kicks that may fail in a row.
TOP, SECOND, REST = range(3)  # For each y2: the two largest p(index, y2), and the largest once a bin has left its cell.


class Goal(NamedTuple):
    weight: float
    allowance: float
    least_gain: float


class Cells(NamedTuple):
    """The columns of `sums` and `leaders` match those of the bins' rows: features, then mass, then p(y1, y2)."""

    labels: Ints
    sums: Floats
    costs: Floats  # Under CANDIDATES only.
    sizes: Ints
    changed: Ints  # The last sweep that changed each cell.
    leaders: Floats


@helper
def growth(bins: Bins, sums: Floats, costs: Floats, cell: int, sign: float, rows: Floats, row: int) -> float:
    """The change in a cell's distortion when rows[row] joins it, or with sign -1 leaves it.

    Under SQUARED error the row's own is left out, since the row takes it along wherever it goes.
    """
    if bins.measure == CANDIDATES:
        return cheapest_cost(bins.groups, sums, cell, sign, rows, row) - float(costs[cell])
    own, other, apart = sums[cell, bins.width], rows[row, bins.width], 0.0
    for i in range(np.uint64(bins.width)):
        apart += (sums[cell, i] * other - rows[row, i] * own) ** 2
    masses = own * other * (own + sign * other)
    return sign * apart / masses if masses > TINY else 0.0


@helper
def hits_gained(
    leaders: Floats, rival: int, sums: Floats, cell: int, rows: Floats, row: int, first: int, end: int
) -> float:
    """The rise in the probability of a right guess once rows[row] joins the cell, against leaders[rival]."""
    gain = 0.0
    for i in range(np.uint64(first), np.uint64(end)):
        joined, other = sums[cell, i] + rows[row, i], leaders[rival, i]
        gain += (joined if joined > other else other) - leaders[TOP, i]
    return gain


@helper
def rank(cells: Cells, first: int, end: int) -> float:
    """Refresh the leaders in these columns; return the probability of a right guess there."""
    leaders, sums, hits = cells.leaders, cells.sums, 0.0
    for i in range(np.uint64(first), np.uint64(end)):
        leaders[TOP, i], leaders[SECOND, i] = 0.0, 0.0
    for cell in range(len(sums)):
        for i in range(np.uint64(first), np.uint64(end if cells.sizes[cell] else first)):
            value, top, second = sums[cell, i], leaders[TOP, i], leaders[SECOND, i]
            lower, leaders[TOP, i] = top if value > top else value, value if value > top else top
            leaders[SECOND, i] = lower if lower > second else second
    for i in range(np.uint64(first), np.uint64(end)):
        hits += leaders[TOP, i]
    return hits


@helper
def place(bins: Bins, cells: Cells, y: int, cell: int, sign: float, clock: int) -> None:
    """Add the bin to the cell, or with sign -1 take it out. The cell's cost is left to the caller."""
    cells.labels[y], cells.changed[cell] = cell, clock
    cells.sizes[cell] += int(sign)
    for first, end in ((np.int64(0), bins.width + 1), (bins.spans[y, 0], bins.spans[y, 1])):
        for i in range(np.uint64(first), np.uint64(end)):
            cells.sums[cell, i] = cells.sums[cell, i] + sign * bins.rows[y, i] if cells.sizes[cell] else 0.0


@helper
def sweep(bins: Bins, cells: Cells, goal: Goal, clock: int, since: int) -> bool:
    """Move each bin to its best cell, if either cell changed after sweep `since`; return whether any bin moved."""
    (rows, spans, width, _, _), (labels, sums, costs, sizes, changed, leaders) = bins, cells
    weight, allowance, least_gain = goal
    excess, moved = 1.0 - allowance - rank(cells, width + 1, rows.shape[1]), False
    for turn in range(len(labels)):
        y = len(labels) - 1 - turn if clock % 2 else turn
        home, first, end = labels[y], spans[y, 0], spans[y, 1]
        leaving = growth(bins, sums, costs, home, -1.0, rows, y)
        best, least, best_gain, hope, ready, tried_empty = home, -least_gain, 0.0, rows[y, width], False, False
        for cell in range(len(sums)):
            is_empty = sizes[cell] == 0
            if cell == home or max(changed[home], changed[cell]) <= since or (is_empty and tried_empty):
                continue
            tried_empty = tried_empty or is_empty
            change = leaving + growth(bins, sums, costs, cell, 1.0, rows, y)
            if change - weight * hope >= least:
                continue
            if not ready:
                ready = True
                for i in range(np.uint64(first), np.uint64(end)):
                    own, top = sums[home, i], leaders[TOP, i]
                    left, rival = own - rows[y, i], leaders[SECOND, i] if own >= top else top
                    leaders[REST, i] = left if left > rival else rival
                    hope += leaders[REST, i] - top
            gain = hits_gained(leaders, REST, sums, cell, rows, y, first, end)
            change += weight * (max(excess - gain, 0.0) - max(excess, 0.0))
            if change < least:
                best, least, best_gain = cell, change, gain
        if best != home:
            for cell, sign in ((home, -1.0), (best, 1.0)):
                costs[cell] = cheapest_cost(bins.groups, sums, cell, sign, rows, y)
                place(bins, cells, y, cell, sign, clock)
            rank(cells, first, end)
            excess, moved = excess - best_gain, True
    return moved


@helper
def best_merger(bins: Bins, cells: Cells, goal: Goal, first: int, end: int, least: float) -> tuple[int, int]:
    """The cell in [first, end) to dissolve and its host, if that changes the objective by less than `least`."""
    (_, sums, costs, sizes, _, leaders), (weight, allowance, _), width = cells, goal, bins.width
    guest, host, excess = first, first, 1.0 - allowance - rank(cells, width + 1, sums.shape[1])
    for a in range(first, end):
        for b in range(len(sums) if sizes[a] else 0):
            if sizes[b] > 0 and not first <= b <= a:
                change = growth(bins, sums, costs, a, 1.0, sums, b) - costs[b]
                if change - weight * min(sums[a, width], sums[b, width]) < least:
                    gain = hits_gained(leaders, TOP, sums, a, sums, b, width + 1, sums.shape[1])
                    change += weight * (max(excess - gain, 0.0) - max(excess, 0.0))
                    if change < least:
                        guest, host, least = a, b, change
    return guest, host


@helper
def relabel(bins: Bins, cells: Cells, labels: Ints, clock: int) -> None:
    """Take on `labels`, summing the cells that change afresh, so that rounding does not build up."""
    for y in range(len(labels)):
        if labels[y] != cells.labels[y]:
            cells.changed[labels[y]], cells.changed[cells.labels[y]] = clock, clock
    for cell in range(len(cells.sums)):
        if cells.changed[cell] == clock:
            cells.sizes[cell] = 0
            for i in range(bins.rows.shape[1]):
                cells.sums[cell, i] = 0.0
    for y in range(len(labels)):
        if cells.changed[labels[y]] == clock:
            place(bins, cells, y, labels[y], 1.0, clock)
    for cell in range(len(cells.sums)):
        if cells.changed[cell] == clock:
            cells.costs[cell] = cheapest_cost(bins.groups, cells.sums, cell, 0.0, cells.sums, cell)


@helper
def split(bins: Bins, draw: Floats, free: int, labels: Ints) -> None:
    """Give `free` the bins of a random pivot's cell that lie on one side of the pivot in a random feature."""
    rows, mass, pivot = bins.rows, bins.width, int(draw[PIVOT] * len(labels))
    feature, side = int(draw[FEATURE] * bins.width), draw[SIDE] - 0.5
    home, bound = labels[pivot], side * (rows[pivot, feature] / rows[pivot, mass])
    for y in range(len(labels)):
        if y == pivot or (labels[y] == home and side * (rows[y, feature] / rows[y, mass]) >= bound):
            labels[y] = free


@kernel()
def improve(
    bins: Bins, levels: int, goal: Goal, draws: Matrix, sweeps: int, labels: OutIntVector
) -> tuple[Vector, bool]:
    """Descend from `labels`, then try a kick for each row of `draws`, in at most `sweeps` passes over the bins.

    Returns the objective after each descent that lowered it, and whether the best of those ended.
    """
    size, history, proposal = len(labels), np.empty(len(draws) + 1), np.empty(len(labels), np.int64)
    cells = Cells(
        np.empty(size, np.int64), np.empty((levels, bins.rows.shape[1])), np.empty(levels), np.empty(levels, np.int64),
        np.empty(levels, np.int64), np.empty((3, bins.rows.shape[1])),
    )  # fmt: skip
    clock, kept, ended, lucky = int(np.int64(1)), 0, False, 0
    for cell in range(levels):
        cells.changed[cell] = clock
    for y in range(size):
        cells.labels[y] = labels[y]
    for trial in range(len(draws) + 1):
        relabel(bins, cells, labels, clock)
        clock += 3  # The kept labels need no second look.
        free = int(draws[trial - 1, FREED] * levels) if trial > 0 else 0
        for cell in range(levels if trial > 0 and draws[trial - 1, TO_EMPTY] < EMPTY_FIRST else 0):
            free = cell if cells.sizes[cell] == 0 else free
        kicking, settled, last = trial > 0, False, clock + sweeps
        while clock < last and not settled:
            since = clock - 2 if trial > 0 else 0
            if kicking or not sweep(bins, cells, goal, clock, since):
                first, end, least = (free, free + 1, np.inf) if kicking else (0, levels, -goal.least_gain)
                guest, host = best_merger(bins, cells, goal, first, end, least)
                for y in range(size):
                    proposal[y] = host if cells.labels[y] == guest else cells.labels[y]
                if kicking:
                    split(bins, draws[trial - 1], free, proposal)
                relabel(bins, cells, proposal, clock)
                kicking, settled = False, guest == host and not kicking
            clock += 1
        sweeps = last - clock
        value = goal.weight * max(1.0 - goal.allowance - rank(cells, bins.width + 1, bins.rows.shape[1]), 0.0)
        value += distortion_of(bins, cells.labels, cells.sums)
        if trial == 0 or value < history[kept - 1] - goal.least_gain:
            history[kept], kept, ended, lucky = value, kept + 1, settled, trial
            for y in range(size):
                labels[y] = cells.labels[y]
        if sweeps == 0 or trial - lucky > PATIENCE * len(draws):
            break
    return history[:kept], ended
