"""From a batch of rows to their losses."""

import numpy as np

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.kernels.elementary import exp, log
from ibnumba.kernels.jit import helper
from ibnumba.kernels.learning.lanes import WIDTH, Lanes, fill, load, store, total, where_above
from ibnumba.kernels.learning.state import COSTS, LOWEST_CUT, SQUARED_ERROR, Batch, Comparators, Goal, Plan, Rows


@helper
def encode(rows: Rows, comparators: Comparators, plan: Plan, step: int, batch: Batch) -> None:
    """Each reading's position, shaken and now and then hidden, and its table row."""
    sensors, pool, hidden = len(comparators.spans), len(plan.noise) - 1, fill(2 * LOWEST_CUT)
    for i in range(np.uint64(WIDTH)):
        row = np.uint64(plan.picks[step, i])
        first, end = plan.donor_starts[rows.truths[row]], plan.donor_starts[rows.truths[row] + 1]
        for m in range(np.uint64(sensors)):
            if i < plan.mixed:
                chance = plan.chances[np.uint64((plan.draws[step] - 1 - np.int64(m)) & pool), WIDTH - 1 - i]
                row = np.uint64(plan.donors[np.uint64(first + int(chance * (end - first)))])
            batch.positions[m, i] = rows.bins[row, m]
    for m in range(sensors):
        draw, bins = (plan.draws[step] + m) & pool, load(batch.positions, m)
        positions = bins + fill(0.5) + fill(plan.jitters[step] * comparators.spans[m]) * load(plan.noise, draw)
        positions = positions + where_above(fill(0), bins, hidden)
        positions = positions + where_above(fill(comparators.dropouts[m]), load(plan.chances, draw), hidden)
        cells = fill(comparators.starts[m] + m)
        for j in range(comparators.starts[m], comparators.starts[m + 1]):
            cells = cells + where_above(positions, fill(comparators.cuts[j]), fill(1))
        store(batch.positions, m, positions)
        store(batch.cells, m, cells)
    for i in range(np.uint64(WIDTH)):
        places = batch.places[i]
        for m in range(np.uint64(sensors)):
            places[m] = comparators.places[np.uint64(np.int32(batch.cells[m, i]))]


@helper
def add_scores(table: Lanes, parameters: Lanes, floors: Lanes, sums: Lanes, columns: int, batch: Batch) -> None:
    """Add what one bank of units says of each state, for the rows and then for the probes."""
    states = len(batch.scores)
    outputs = len(parameters) - states
    for column in range(np.uint64(columns)):
        if column < WIDTH:
            units = load(parameters, outputs - 1)
            for place in batch.places[column]:
                units = units + load(table, place)
            store(sums, column, units)
        else:
            units = (
                load(sums, batch.rows[column]) + load(table, batch.takes[column]) - load(table, batch.leaves[column])
            )
        units = where_above(units, floors, units)
        for x in range(states):
            batch.scores[np.uint64(x), column] += total(units * load(parameters, outputs + x))


@helper
def start_scores(offsets: Floats, columns: int, scores: Floats) -> None:
    for x in range(len(offsets)):
        for column in range(columns):
            scores[x, column] = offsets[x]


@helper
def judge(rows: Rows, picks: Ints, goal: Goal, columns: int, batch: Batch) -> tuple[float, float]:
    """Turn the scores into posteriors, and fill in each column's loss. Returns the rows' own and log loss, summed."""
    scores, losses, outcomes, highest, sums = (
        batch.scores, batch.figures[0], batch.figures[1], batch.figures[2], batch.figures[3]
    )  # fmt: skip
    for column in range(columns):
        highest[column], sums[column], outcomes[column] = -np.inf, 0.0, 0.0
    for x in range(len(scores)):
        for column in range(columns):
            highest[column] = max(highest[column], scores[x, column])
    for column in range(columns):
        losses[column] = highest[column] - scores[rows.truths[picks[batch.rows[column]]], column]
    for x in range(len(scores)):
        for column in range(columns):
            scores[x, column] = weight = exp(scores[x, column] - highest[column])
            sums[column] += weight
    for column in range(columns):
        losses[column], sums[column] = losses[column] + log(sums[column]), 1 / sums[column]
    for x in range(len(scores)):
        for column in range(columns):
            scores[x, column] *= sums[column]
            outcomes[column] += scores[x, column] * goal.points[x]
    own = logs = 0.0
    for column in range(columns):
        row, loss = picks[batch.rows[column]], 0.0
        if goal.kind == SQUARED_ERROR:
            loss = (outcomes[column] - rows.values[row]) * (outcomes[column] - rows.values[row])
        elif goal.kind == COSTS:
            loss = goal.costs[rows.truths[row], cheapest(scores, column, goal.costs)]
        emphasis = goal.emphases[rows.truths[row]]
        if column < WIDTH:
            own, logs = own + emphasis * loss, logs + emphasis * losses[column]
        losses[column] = emphasis * (goal.log_share * losses[column] + goal.scale * loss)
    return own, logs


@helper
def cheapest(posteriors: Floats, column: int, costs: Floats) -> int:
    best, least = 0, np.inf
    for decision in range(costs.shape[1]):
        risk = 0.0
        for x in range(len(costs)):
            risk += posteriors[x, column] * costs[x, decision]
        if risk < least:
            best, least = decision, risk
    return best
