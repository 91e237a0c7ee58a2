"""The two ways to improve one sensor's table while all others stand still."""

from typing import NamedTuple

import numpy as np

from ibnumba.kernels.arrays import Cube, Floats, IntMatrix, Ints, IntVector, Matrix, Vector
from ibnumba.kernels.jit import helper
from ibnumba.kernels.lookups.worth import STATE_LOG_LOSS, Loss, cell_worth, fill_costs, fill_features, sum_xlogx
from ibnumba.kernels.rows import keep_least, mix_rows

# Which bins are moved one by one: none, those at the ends of a run of one label, or all.
NO_MOVES, EDGE_MOVES, ALL_MOVES = range(3)
BACKGROUND = 1e-16  # A share of the prior in every cell, so that an empty one has a posterior.
LEAST_LIKELIHOOD = 1e-100
LEAST_GAIN = 1e-13
SLACK = 3e-13


class Sensors(NamedTuple):
    """Tables are padded to the most bins, levels and symbols."""

    joints: Cube  # p(w, y) as [sensor, w, y]
    firsts: IntMatrix  # [sensor, w]: outside the bins from here
    ends: IntMatrix  # to here, p(w, y) is 0
    links: Cube  # p(received | sent)
    bins: IntVector
    levels: IntVector
    symbols: IntVector
    places: Matrix  # [sensor, y]: from 0 to 1 along the reading
    likeliest: IntMatrix  # [sensor, y]: the most probable state


class Rules(NamedTuple):
    prior: Vector
    side: Matrix  # p(s|w) of all that the receiver has beyond these sensors
    loss: Loss
    price: float  # of H(S, Z)
    capacities: Vector  # on H(Z_subset | S, Z_rest), by the subset's bit mask; empty for no limits
    contiguous: bool
    moves: int
    rounds: int  # The most through all sensors, in each stage of a descent.


class Scratch(NamedTuple):
    cells: Floats  # p(w, z) as [sensor, z, w], always that of the labels
    others: Floats  # [w, s]
    features: Floats  # [z, feature] of the sensor in turn
    figures: Floats  # [z, 2]: its cells' worths and entropies
    costs: Floats  # [z, w]
    item: Floats
    trial: Floats
    spare: Floats
    masses: Floats  # [w]
    scores: Floats  # [2, y]


@helper
def fill_cells(sensors: Sensors, rules: Rules, m: int, labels: Ints, scratch: Scratch) -> None:
    sent = scratch.spare
    for w in range(len(rules.prior)):
        for level in range(sensors.levels[m]):
            sent[level] = BACKGROUND * rules.prior[w]
        # Labels come in runs, and a sum within one stays in a register.
        masses, label, total = sensors.joints[m, w], np.uint64(0), 0.0
        for y in range(np.uint64(sensors.firsts[m, w]), np.uint64(sensors.ends[m, w])):
            if np.uint64(labels[y]) != label:
                sent[label], label, total = sent[label] + total, np.uint64(labels[y]), 0.0
            total += masses[y]
        sent[label] += total
        for z in range(sensors.symbols[m]):
            total = 0.0
            for level in range(sensors.levels[m]):
                total += sent[level] * sensors.links[m, level, z]
            scratch.cells[m, z, w] = total


@helper
def take_out(sensors: Sensors, rules: Rules, m: int, scratch: Scratch) -> tuple[int, float, float]:
    """Fill in the others' outcomes and sensor m's features. Returns their number, the whole worth, and H(S, Z)."""
    size, worth, entropy = 0, 0.0, 0.0
    for w in range(len(rules.prior)):
        row, size = scratch.others[w], rules.side.shape[1]
        for s in range(size):
            row[s] = rules.side[w, s]
        for other in range(len(sensors.bins)):
            if other != m:
                for z in range(sensors.symbols[other] - 1, -1, -1):
                    part, likelihood = row[z * size :], scratch.cells[other, z, w] / (rules.prior[w] + 1e-290)
                    for s in range(size):
                        part[s] = max(row[s] * likelihood, LEAST_LIKELIHOOD)
                size *= sensors.symbols[other]
    for other in range(len(sensors.bins)):
        for z in range(sensors.symbols[other] * (other != m and rules.loss.kind == STATE_LOG_LOSS)):
            worth += sum_xlogx(scratch.cells[other, z])
    for z in range(sensors.symbols[m]):
        fill_features(rules.loss, scratch.cells[m, z], scratch.others, size, scratch.features[z])
        scratch.figures[z, 0], scratch.figures[z, 1] = cell_worth(rules.loss, scratch.features[z], size, scratch.spare)
        worth, entropy = worth + scratch.figures[z, 0], entropy + scratch.figures[z, 1]
    return size, worth, entropy


@helper
def entropy_limit(sensors: Sensors, rules: Rules, m: int, size: int, scratch: Scratch) -> float:
    """The most H(S, Z) that the subsets with sensor m allow: each its capacity, and the entropy of the rest."""
    limit, masses, pooled = np.inf, scratch.item[:size], scratch.trial
    if len(rules.capacities):
        mix_rows(rules.prior, scratch.others, 0, masses)
    for subset in range(len(rules.capacities)):
        if subset >> m & 1 and rules.capacities[subset] < np.inf:
            for s in range(size):
                pooled[s] = masses[s]
            kept, length = rules.side.shape[1], size
            for other in range(len(sensors.bins)):
                count = sensors.symbols[other] if other != m else 1
                if subset >> other & 1:  # Sum this sensor's axis out.
                    length //= count
                    for s in range(length):
                        total = 0.0
                        for z in range(count):
                            total += pooled[(s // kept * count + z) * kept + s % kept]
                        pooled[s] = total
                else:
                    kept *= count
            limit = min(limit, rules.capacities[subset] - sum_xlogx(pooled[:length]) + SLACK)
    return limit


@helper
def assign(sensors: Sensors, rules: Rules, m: int, size: int, price: float, labels: Ints, scratch: Scratch) -> None:
    """Lloyd's step: every bin takes the index that costs least while the receiver keeps its rule."""
    bins, symbols = sensors.bins[m], sensors.symbols[m]
    for z in range(symbols):
        fill_costs(rules.loss, price, scratch.features[z], scratch.others, size, scratch.trial, scratch.costs[z])
    scores, least = scratch.scores[0, :bins], scratch.scores[1]
    for y in range(bins):
        least[y] = np.inf
    for level in range(sensors.levels[m]):
        mix_rows(sensors.links[m, level], scratch.costs[:symbols], 0, scratch.masses)
        for y in range(bins):
            scores[y] = 0.0
        for w in range(len(rules.prior)):
            first, cost = sensors.firsts[m, w], scratch.masses[w]
            masses, own = sensors.joints[m, w, first : sensors.ends[m, w]], scores[first:]
            for y in range(len(masses)):
                own[y] += cost * masses[y]
        keep_least(scores, level, least, labels[:bins])
    fill_cells(sensors, rules, m, labels, scratch)


@helper
def shifted(
    rules: Rules, link: Floats, source: int, goal: int, size: int, keep: bool, scratch: Scratch
) -> tuple[float, float]:
    """What worth and entropy gain if `scratch.item` changes its index. With `keep`, it does."""
    length, worth, entropy = len(rules.loss.weights) * size + len(rules.prior), 0.0, 0.0
    for z in range(link.shape[1]):
        share, features = link[goal, z] - link[source, z], scratch.features[z]
        if share != 0.0:
            moved = features if keep else scratch.trial
            for i in range(length):
                moved[i] = features[i] + share * scratch.item[i]
            new_worth, new_entropy = cell_worth(rules.loss, moved, size, scratch.spare)
            worth, entropy = worth + new_worth - scratch.figures[z, 0], entropy + new_entropy - scratch.figures[z, 1]
            if keep:
                scratch.figures[z, 0], scratch.figures[z, 1] = new_worth, new_entropy
    return worth, entropy


@helper
def move_bins(
    sensors: Sensors, rules: Rules, m: int, size: int, excess: float, penalty: float, backwards: bool, labels: Ints,
    scratch: Scratch,
) -> int:  # fmt: skip
    """One pass of exact moves of single bins; returns their number. An `excess` of entropy costs the `penalty`."""
    bins, link, moves = sensors.bins[m], sensors.links[m], 0
    for step in range(bins):
        y = bins - 1 - step if backwards else step
        own, left, right = labels[y], labels[max(y - 1, 0)], labels[min(y + 1, bins - 1)]
        if rules.moves == EDGE_MOVES and left == own == right:
            continue
        for w in range(len(rules.prior)):
            scratch.masses[w] = sensors.joints[m, w, y]
        fill_features(rules.loss, scratch.masses, scratch.others, size, scratch.item)
        best, most = own, LEAST_GAIN
        for level in range(sensors.levels[m]):
            if level != own and (rules.moves == ALL_MOVES or level in (left, right)):
                worth, added = shifted(rules, link, own, level, size, False, scratch)
                gain = worth - rules.price * added - penalty * (max(excess + added, 0.0) - max(excess, 0.0))
                if gain > most:
                    best, most = level, gain
        if best != own:
            labels[y], moves = best, moves + 1
            excess += shifted(rules, link, own, best, size, True, scratch)[1]
    fill_cells(sensors, rules, m, labels, scratch)
    return moves
