"""What a cell is worth under each loss, and the slopes of that."""

from typing import NamedTuple

from ibnumba.kernels.arrays import Floats, Matrix
from ibnumba.kernels.elementary import log, xlogx
from ibnumba.kernels.jit import helper

# Row 0 of the weights is all ones, so F[0, s] = p(s, z). The other rows are, for each kind:
STATE_LOG_LOSS = 0  # none;
TARGET_LOG_LOSS = 1  # 1 in the states of each target;
COST = 2  # the cost of each decision;
SQUARED_ERROR = 3  # each coordinate.

LEAST_MASS = 1e-14  # Keeps the rounding in a moment from being divided by next to nothing.


class Loss(NamedTuple):
    kind: int
    weights: Matrix  # [g, w]


@helper
def fill_features(loss: Loss, masses: Floats, others: Floats, size: int, features: Floats) -> None:
    """The features of `masses` p(w, .), given `others` p(s|w) as [w, s] with `size` outcomes in use."""
    rows, states = loss.weights.shape
    for i in range(rows * size):
        features[i] = 0.0
    for w in range(states):
        features[rows * size + w] = masses[w]
        for g in range(rows):
            share, row, given = loss.weights[g, w] * masses[w], features[g * size :], others[w]
            if share != 0.0:
                for s in range(size):
                    row[s] += share * given[s]


@helper
def sum_xlogx(values: Floats) -> float:
    total = 0.0
    for i in range(len(values)):
        total += xlogx(max(values[i], 0.0))
    return total


@helper
def cell_worth(loss: Loss, features: Floats, size: int, scratch: Floats) -> tuple[float, float]:
    """The worth of a cell, and its share of H(S, Z)."""
    rows, states = loss.weights.shape
    entropy, worth = -sum_xlogx(features[:size]), 0.0
    if loss.kind <= TARGET_LOG_LOSS:
        return entropy + sum_xlogx(features[size : rows * size + states * (loss.kind == STATE_LOG_LOSS)]), entropy
    for g in range(1, rows):
        row = features[g * size :]
        if loss.kind == SQUARED_ERROR:
            for s in range(size):
                worth += row[s] * row[s] / (abs(features[s]) + LEAST_MASS)
        else:
            for s in range(size):
                scratch[s] = row[s] if g == 1 or row[s] < scratch[s] else scratch[s]
    for s in range(size * (loss.kind == COST)):
        worth -= scratch[s]
    return worth, entropy


@helper
def fill_costs(
    loss: Loss, price: float, features: Floats, others: Floats, size: int, slopes: Floats, costs: Floats
) -> None:
    """costs[w]: the slope of loss + price * H(S, Z) in p(w, z), which is what sending z costs in state w."""
    rows, states = loss.weights.shape
    if loss.kind <= TARGET_LOG_LOSS:
        for i in range(rows * size + states):
            slopes[i] = -log(features[i])
        for s in range(size):
            slopes[s] *= price - 1.0
    else:
        for s in range(size):
            slopes[s], best = 0.0, 1
            for g in range(1, rows):
                mean = features[g * size + s] / (features[s] + 1e-290) if loss.kind == SQUARED_ERROR else 0.0
                slopes[g * size + s], slopes[s] = -2.0 * mean, slopes[s] + mean * mean
                best = g if features[g * size + s] < features[best * size + s] else best
            slopes[best * size + s] += loss.kind == COST
    for w in range(states):
        cost = slopes[rows * size + w] if loss.kind == STATE_LOG_LOSS else 0.0
        for g in range(rows):
            if loss.weights[g, w] != 0.0:
                row, given, total = slopes[g * size :], others[w], 0.0
                for s in range(size):
                    total += given[s] * row[s]
                cost += loss.weights[g, w] * total
        costs[w] = cost
