"""Adam on the receiver's weights and on the thresholds at once.

Comparators stay hard, and noise on the readings smooths the loss instead. Its slope at a threshold is then the loss
that the rows beside it would gain on the other side, which probes measure exactly, whatever the loss is.
"""

import math

import numpy as np

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.kernels.jit import helper, kernel
from ibnumba.kernels.learning.forward import add_scores, encode, judge, start_scores
from ibnumba.kernels.learning.lanes import (
    WIDTH,
    Lanes,
    fill,
    load,
    lowest_mark,
    marks_above,
    root,
    store,
    total,
    where_above,
)
from ibnumba.kernels.learning.state import SQUARED_ERROR, Batch, Comparators, Goal, Plan, Rows, Weights

MEMORY, SQUARES_MEMORY = 0.9, 0.995  # Of Adam's two running means.
LEAST_SQUARE = 1e-14
SOFTENING = 0.01  # Added to a row's squared length, whose root would have no slope at 0.
LEAST_GAP = 0.01  # Bins between two cuts.
REACH = 0.5  # Rows within so many deviations of the noise are probed, and those within one bin.


@helper
def tabulate(parameters: Lanes, starts: Ints, tails: Floats, table: Lanes) -> None:
    for m in range(len(starts) - 1):
        level = fill(0)
        for row in range(starts[m] + 1, starts[m + 1]):
            level = level - fill(tails[row]) * load(parameters, row)
        store(table, starts[m], load(parameters, starts[m]))
        for row in range(starts[m] + 1, starts[m + 1]):
            level = level + load(parameters, row)
            store(table, row, level)


@helper
def add_probes(comparators: Comparators, jitter: float, turn: int, batch: Batch) -> int:
    """Probe the rows near each cut while there is room, starting from another sensor each turn. Returns the columns."""
    column, sensors = WIDTH, len(comparators.spans)
    for later in range(sensors):
        m = (turn + later) % sensors
        reach = max(REACH * jitter * comparators.spans[m], 1.0)
        for j in range(comparators.starts[m] + 1, comparators.starts[m + 1] if comparators.spans[m] else 0):
            gaps = load(batch.positions, m) - fill(comparators.cuts[j])
            marks = marks_above(fill(reach * reach), gaps * gaps)
            while marks and column < len(batch.rows):
                i = lowest_mark(marks)
                marks &= marks - 1
                gap = batch.positions[m, i] - comparators.cuts[j]
                is_above = int(gap > 0)
                batch.rows[column], batch.owners[column] = i, j
                batch.leaves[column] = batch.places[i, m]
                batch.takes[column] = comparators.places[j + m + 1 - is_above]
                batch.pulls[column] = (2 * is_above - 1) * (1 - abs(gap) / reach)
                column += int(batch.cells[m, i] == j + m + is_above)  # Else another cut lies between.
    return column


@helper
def move_cuts(comparators: Comparators, columns: int, rate: float, batch: Batch) -> None:
    cuts, moments, losses = comparators.cuts, comparators.moments, batch.figures[0]
    for column in range(WIDTH, columns):
        change = losses[column] - losses[batch.rows[column]]
        change += comparators.prices[batch.takes[column]] - comparators.prices[batch.leaves[column]]
        moments[batch.owners[column], 0] += batch.pulls[column] * change
    for m in range(len(comparators.spans)):
        span, end = comparators.spans[m], comparators.starts[m + 1]
        for j in range(comparators.starts[m] + 1, end if span else 0):
            slope, moments[j, 0] = moments[j, 0], 0.0
            moments[j, 1] += (1 - MEMORY) * (slope - moments[j, 1])
            moments[j, 2] += (1 - SQUARES_MEMORY) * (slope * slope - moments[j, 2])
            moved = cuts[j] - rate * span * moments[j, 1] / math.sqrt(moments[j, 2] + LEAST_SQUARE)
            highest = cuts[j + 1] - LEAST_GAP if j + 1 < end else span - 0.75
            cuts[j] = min(max(moved, cuts[j - 1] + LEAST_GAP, 0.75), highest)


@helper
def differentiate_scores(rows: Rows, picks: Ints, goal: Goal, batch: Batch) -> None:
    """Replace the rows' posteriors by the mean loss's slopes. Costs move only thresholds, so posteriors stay true."""
    for i in range(WIDTH):
        truth, estimate = rows.truths[picks[i]], batch.figures[1, i]
        pull = 2 * goal.scale * (estimate - rows.values[picks[i]]) if goal.kind == SQUARED_ERROR else 0.0
        share = goal.emphases[truth] / WIDTH
        for x in range(len(batch.scores)):
            batch.scores[x, i] *= share * (goal.log_share + pull * (goal.points[x] - estimate))
        batch.scores[truth, i] -= share * goal.log_share


@helper
def add_gradients(parameters: Lanes, floors: Lanes, sums: Lanes, batch: Batch, gradients: Lanes) -> None:
    states = len(batch.scores)
    outputs = len(parameters) - states
    for i in range(np.uint64(WIDTH)):
        units, slopes = load(sums, i), fill(0)
        active = where_above(units, floors, units)
        for x in range(states):
            slope = fill(batch.scores[np.uint64(x), i])
            slopes = slopes + slope * load(parameters, outputs + x)
            store(gradients, outputs + x, load(gradients, outputs + x) + slope * active)
        slopes = where_above(units, floors, slopes)
        store(gradients, outputs - 1, load(gradients, outputs - 1) + slopes)
        for place in batch.places[i]:
            store(gradients, place, load(gradients, place) + slopes)


@helper
def to_steps(starts: Ints, tails: Floats, gradients: Lanes) -> None:
    """From the gradients of the table's rows to those of the steps between them."""
    for m in range(len(starts) - 1):
        above = fill(0)
        for row in range(starts[m + 1] - 1, starts[m], -1):
            above = above + load(gradients, row)
            store(gradients, row, above)
        for row in range(starts[m] + 1, starts[m + 1]):
            store(gradients, row, load(gradients, row) - fill(tails[row]) * above)


@helper
def add_shrinkage(parameters: Lanes, rows: int, sparsity: float, gradients: Lanes) -> None:
    for row in range(rows if sparsity else 0):
        values = load(parameters, row)
        length = math.sqrt(total(values * values) + SOFTENING)
        store(gradients, row, load(gradients, row) + fill(sparsity / length) * values)


@helper
def descend(parameters: Lanes, gradients: Lanes, means: Lanes, squares: Lanes, rate: float, decay: float) -> None:
    for row in range(len(parameters)):
        values = load(parameters, row)
        slopes = load(gradients, row) + fill(decay) * values + fill(1e-12)  # The last keeps slow subnormals away.
        mean = fill(MEMORY) * load(means, row) + fill(1 - MEMORY) * slopes
        square = fill(SQUARES_MEMORY) * load(squares, row) + fill(1 - SQUARES_MEMORY) * (
            slopes * slopes + fill(LEAST_SQUARE)
        )
        values = values - fill(rate) * mean / root(square)
        store(parameters, row, where_above(values * values, fill(1e-16), values))
        store(means, row, mean)
        store(squares, row, square)
        store(gradients, row, fill(0))


@kernel()
def train(
    rows: Rows, goal: Goal, comparators: Comparators, weights: Weights, plan: Plan, batch: Batch
) -> tuple[float, float]:
    """Take the plan's steps. Returns the rows' mean squared error or cost, and their mean log loss in nats."""
    loss = log_loss = 0.0
    for step in range(len(plan.picks)):
        picks, cut_rate = plan.picks[step], plan.cut_rates[step]
        encode(rows, comparators, plan, step, batch)
        columns = add_probes(comparators, plan.jitters[step], plan.draws[step], batch) if cut_rate else WIDTH
        start_scores(goal.offsets, columns, batch.scores)
        for bank in range(len(weights.floors)):
            parameters, table = weights.parameters[bank], weights.table[bank]
            tabulate(parameters, weights.starts, weights.tails, table)
            add_scores(table, parameters, load(weights.floors, bank), batch.sums[bank], columns, batch)
        own, logs = judge(rows, picks, goal, columns, batch)
        loss, log_loss = loss + own, log_loss + logs
        if cut_rate:
            move_cuts(comparators, columns, cut_rate, batch)
        differentiate_scores(rows, picks, goal, batch)
        for bank in range(len(weights.floors)):
            parameters, gradients = weights.parameters[bank], weights.gradients[bank]
            add_gradients(parameters, load(weights.floors, bank), batch.sums[bank], batch, gradients)
            to_steps(weights.starts, weights.tails, gradients)
            add_shrinkage(parameters, weights.starts[-1], plan.sparsity, gradients)
            descend(parameters, gradients, weights.means[bank], weights.squares[bank], plan.rates[step], plan.decay)
    return loss / plan.picks.size, log_loss / plan.picks.size
