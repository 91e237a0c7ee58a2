"""Local search on a table, past the point where the alternation stalls.

The alternation holds the codewords and the estimator still while a bin moves. Here each move of a bin, and each merger
of two cells, is scored with both already answering it. A kick then merges two cells and splits another, and is kept if
the descent from there ends lower. The objective is D + weight max(Pe - allowance, 0). See `alternation` for features.
"""

from typing import NamedTuple

import numpy as np

from ibnumba.kernels.arrays import Floats, Ints, IntVector, Matrix, OutIntVector, Vector
from ibnumba.kernels.jit import helper, kernel

NEGLIGIBLE = 1e-14  # A cell's mass, or a gain as a share of the scale of the objective, that may be only rounding.
DRAWS = 4  # Uniform numbers that one kick takes.


class Search(NamedTuple):
    rows: Floats  # For each bin, its features and then its row of p(y1, y2).
    features: int
    groups: Ints
    weight: float
    allowance: float
    least_gain: float
    labels: Ints
    sums: Floats  # Of the rows in each cell; the extra last row is scratch.
    costs: Floats
    sizes: Ints
    leaders: Floats  # For each y2, the largest and the second largest p(index, y2).


@helper
def cost_with(sums: Floats, sign: float, row: Floats, features: int, groups: Ints) -> float:
    """The distortion of the cell whose sums are sums + sign * row."""
    cost = 0.0
    if len(groups) == 0:
        for feature in range(1, features):
            cost -= (sums[feature] + sign * row[feature]) ** 2
        mass = sums[0] + sign * row[0]
        return cost / mass if mass > NEGLIGIBLE else 0.0
    for group in range(len(groups) - 1):
        least = np.inf
        for candidate in range(groups[group], groups[group + 1]):
            least = min(least, sums[candidate] + sign * row[candidate])
        cost += least
    return cost


@helper
def hits_with(others: Floats, cell: Floats, row: Floats) -> float:
    """The probability of a right guess once `row` joins `cell`, against the best of the `others`."""
    hits = 0.0
    for other in range(len(others)):
        joined = cell[other] + row[other]
        hits += joined if joined > others[other] else others[other]
    return hits


@helper
def penalty(search: Search, hits: float) -> float:
    return search.weight * max(1.0 - hits - search.allowance, 0.0)


@helper
def rank(search: Search) -> float:
    """Refresh the leaders; return the probability of a right guess."""
    top, second, hits = search.leaders[0], search.leaders[1], 0.0
    for other in range(len(top)):
        top[other], second[other] = 0.0, 0.0
    for level in range(len(search.costs)):
        cell = search.sums[level, search.features :]
        for other in range(len(top) if search.sizes[level] > 0 else 0):
            value, best = cell[other], top[other]
            lower, top[other] = best if value > best else value, value if value > best else best
            second[other] = lower if lower > second[other] else second[other]
    for other in range(len(top)):
        hits += top[other]
    return hits


@helper
def place(search: Search, y: int, level: int, sign: float) -> None:
    """Add the bin to the cell, or with sign -1 take it out."""
    sums, row = search.sums[level], search.rows[y]
    search.labels[y] = level
    search.sizes[level] += int(sign)
    search.costs[level] = cost_with(sums, sign, row, search.features, search.groups)
    for i in range(len(row)):
        sums[i] += sign * row[i]


@helper
def move(search: Search, y: int, level: int) -> None:
    if search.labels[y] != level:
        place(search, y, search.labels[y], -1.0)
        place(search, y, level, 1.0)


@helper
def sweep(search: Search, backwards: bool) -> bool:
    """Move each bin in turn to its best cell; return whether any moved."""
    size, features, hits, moved = len(search.labels), search.features, rank(search), False
    top, second, others = search.leaders[0], search.leaders[1], search.sums[-1, features:]
    for turn in range(size):
        y = size - 1 - turn if backwards else turn
        home, row, chances = search.labels[y], search.rows[y], search.rows[y, features:]
        own, mass = search.sums[home, features:], 0.0
        for other in range(len(others)):
            left, rival = own[other] - chances[other], second[other] if own[other] >= top[other] else top[other]
            others[other] = left if left > rival else rival
            mass += others[other] + chances[other]
        leaving = cost_with(search.sums[home], -1.0, row, features, search.groups) - search.costs[home]
        best, least, hope = home, penalty(search, hits) - search.least_gain, penalty(search, mass)
        for level in range(len(search.costs)):
            change = leaving + cost_with(search.sums[level], 1.0, row, features, search.groups) - search.costs[level]
            if level != home and change + hope < least:
                change += penalty(search, hits_with(others, search.sums[level, features:], chances))
                if change < least:
                    best, least = level, change
        if best != home:
            move(search, y, best)
            hits, moved = rank(search), True
    return moved


@helper
def best_merger(search: Search, first: int, last: int) -> tuple[int, int, float]:
    """Of the cells from `first` to before `last`: the one to dissolve, its host, and the change in the objective."""
    features, now = search.features, penalty(search, rank(search))
    guest, host, least = first, first, np.inf
    for a in range(first, last):
        for b in range(len(search.costs)):
            if not first <= b <= a and search.sizes[a] > 0 and search.sizes[b] > 0:
                change = cost_with(search.sums[a], 1.0, search.sums[b], features, search.groups) - now
                change -= search.costs[a] + search.costs[b]
                change += penalty(
                    search, hits_with(search.leaders[0], search.sums[a, features:], search.sums[b, features:])
                )
                if change < least:
                    guest, host, least = a, b, change
    return guest, host, least


@helper
def merge(search: Search, guest: int, host: int) -> None:
    for y in range(len(search.labels)):
        if search.labels[y] == guest:
            move(search, y, host)


@helper
def kick(search: Search, draws: Floats) -> None:
    """Free a level. Give it the bins of a random bin's cell that lie beyond that bin in a random feature."""
    levels, pivot = len(search.costs), int(draws[0] * len(search.labels))
    free = int(draws[1] * levels)
    for level in range(levels if draws[3] < 0.7 else 0):
        free = level if search.sizes[level] == 0 else free
    merge(search, free, best_merger(search, free, free + 1)[1])
    home, side = search.labels[pivot], 1.0 if int(2e6 * draws[3]) % 2 else -1.0
    lowest = 1 if len(search.groups) == 0 else 0
    feature, bound = lowest + int(draws[2] * (search.features - lowest)), 0.0
    for turn in range(len(search.labels) + 1):
        y = pivot if turn == 0 else turn - 1
        if search.labels[y] == home:
            mass = 0.0
            for i in range(search.features, search.rows.shape[1]):
                mass += search.rows[y, i]
            position = side * search.rows[y, feature] / mass
            bound = position if turn == 0 else bound
            if turn > 0 and position >= bound:
                move(search, y, free)


@kernel()
def improve(
    rows: Matrix, features: int, groups: IntVector, levels: int, weight: float, allowance: float, scale: float,
    draws: Matrix, sweeps: int, labels: OutIntVector,
) -> tuple[Vector, bool]:  # fmt: skip
    """Descend from `labels`, then try a kick for each row of `draws`, in at most `sweeps` passes over the bins.

    Returns the objective, up to the constant, after each descent that lowered it, and whether the best one ended.
    """
    size, history, kept, ended = len(labels), np.empty(len(draws) + 1), 0, False
    search = Search(
        rows, features, groups, weight, allowance, NEGLIGIBLE * (scale + weight), np.empty(size, np.int64),
        np.empty((levels + 1, rows.shape[1])), np.empty(levels), np.empty(levels, np.int64),
        np.empty((2, rows.shape[1] - features)),
    )  # fmt: skip
    for trial in range(len(draws) + 1):
        for level in range(levels):
            search.costs[level], search.sizes[level] = 0.0, 0
            for i in range(rows.shape[1]):
                search.sums[level, i] = 0.0
        for y in range(size):
            place(search, y, labels[y], 1.0)
        if trial > 0:
            kick(search, draws[trial - 1])
        settled = False
        while sweeps > 0 and not settled:
            sweeps -= 1
            if not sweep(search, sweeps % 2 == 0):
                guest, host, change = best_merger(search, int(np.int64(0)), levels)  # A literal would compile twice.
                settled = change >= -search.least_gain
                merge(search, guest, guest if settled else host)
        value = penalty(search, rank(search))
        for level in range(levels):
            value += search.costs[level]
        if trial == 0 or value < history[kept - 1] - search.least_gain:
            history[kept], ended = value, settled
            kept += 1
            for y in range(size):
                labels[y] = search.labels[y]
        if sweeps == 0:
            break
    return history[:kept], ended
