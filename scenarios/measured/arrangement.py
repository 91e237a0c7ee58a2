"""Cells and weights arranged as the training kernels take them, and back."""

import math

import numpy as np

from ibnumba.kernels.arrays import Floats
from ibnumba.kernels.learning.lanes import WIDTH, lane_rows
from ibnumba.kernels.learning.state import LOWEST_CUT, Batch, Comparators, Weights
from ibnumba.scenarios.measured.binned import Binned
from ibnumba.scenarios.measured.cells import Cells
from ibnumba.scenarios.measured.learner import Learner
from ibnumba.scenarios.models.bins import starts_of

LINEAR_UNITS = 16  # Of a bank, unless all are.
PROBES = 7 * WIDTH
OUTPUT_SCALE = 0.1


def new_comparators(data: Binned, cells: dict[int, Cells], dropouts: Floats) -> Comparators:
    firsts = starts_of(own.levels + 1 for own in cells.values())
    cuts = np.concatenate([np.append(LOWEST_CUT, own.cuts) for own in cells.values()])
    places = [first + np.append(0, own.labels + 1) for first, own in zip(firsts, cells.values(), strict=False)]
    starts = starts_of(len(own.labels) for own in cells.values())
    bins = np.array([0.0 if data.columns[m].is_categorical else len(data.columns[m].shares) for m in cells])
    spans = np.where(bins > np.diff(starts), bins, 0.0)  # With a cell for each bin, nothing is left to move.
    prices, moments = np.zeros(firsts[-1]), np.zeros((len(cuts), 3))
    return Comparators(cuts, starts, np.concatenate(places), spans, dropouts, prices, moments)


def new_weights(data: Binned, cells: dict[int, Cells], banks: int, additive: bool, rng: np.random.Generator) -> Weights:
    """Random ones, with which each unit's sum has a variance of about 1."""
    starts, states = starts_of(own.levels + 1 for own in cells.values()), data.source.states
    shares = (own.shares(data.columns[m]) for m, own in cells.items())
    tails = np.concatenate([np.append([0, 1], 1 - each.cumsum()[:-1]) for each in shares])
    parameters, table, gradients, means, squares = lane_rows(5, banks, starts[-1] + 1 + states)
    rng.standard_normal(dtype=np.float32, out=parameters)
    parameters[:, : starts[-1]] /= math.sqrt(starts[-1] - len(cells))
    parameters[:, -states:] *= OUTPUT_SCALE
    parameters[:, starts] = 0
    floors = lane_rows(banks)
    floors[:, : WIDTH if additive else LINEAR_UNITS] = -np.inf
    return Weights(parameters, table, gradients, means, squares, floors, starts, tails)


def inherit(weights: Weights, learner: Learner) -> None:
    """Set the parameters so that they give the learner's sums."""
    parts, biases = [], learner.biases
    for first, table in zip(weights.starts, learner.tables.values(), strict=False):
        steps = np.diff(table[1:], axis=0, prepend=table[1:2])
        centre = table[1] + weights.tails[first + 1 : first + len(table)] @ steps
        parts += [table[0] - centre, steps]
        biases = biases + centre
    rows = np.vstack([*parts, biases, learner.outputs])
    weights.parameters[:] = rows.reshape(len(rows), -1, WIDTH).swapaxes(0, 1)


def learner_of(cells: dict[int, Cells], comparators: Comparators, weights: Weights, history: Floats) -> Learner:
    cuts, end = np.split(comparators.cuts, comparators.starts[1:-1]), weights.starts[-1]
    moved = {m: own._replace(cuts=new[1:]) for (m, own), new in zip(cells.items(), cuts, strict=True)}
    table, top = np.hstack([*weights.table[:, :end]]), np.hstack([*weights.parameters[:, end:]])
    tables = dict(zip(cells, np.split(table, weights.starts[1:-1]), strict=True))
    return Learner(moved, tables, top[0], top[1:], weights.floors.ravel(), history)


def new_batch(sensors: int, states: int, banks: int) -> Batch:
    columns = WIDTH + PROBES
    positions, cells = lane_rows(2, sensors)
    places, sums = np.zeros((WIDTH, sensors), np.int64), lane_rows(banks, WIDTH)
    owners, leaves, takes = np.zeros((3, columns), np.int64)
    pulls, scores, figures = np.zeros(columns), np.zeros((states, columns)), np.zeros((4, columns))
    return Batch(positions, cells, places, sums, np.arange(columns), owners, leaves, takes, pulls, scores, figures)
