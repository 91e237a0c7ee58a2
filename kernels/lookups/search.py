"""Refinement: improve each sensor in turn, given all the others; then redraw one or two, and keep what gains."""

import numpy as np

from ibnumba.kernels.arrays import Ints, IntVector, OutIntCube, OutIntMatrix, Vector
from ibnumba.kernels.jit import helper, kernel, prange
from ibnumba.kernels.lookups.annealing import anneal
from ibnumba.kernels.lookups.moves import (
    NO_MOVES,
    Rules,
    Scratch,
    Sensors,
    assign,
    entropy_limit,
    fill_cells,
    move_bins,
    take_out,
)
from ibnumba.kernels.lookups.redraws import draw, pick, redraw_cells, redraw_intervals

LEAST_RISE = 1e-11
STIFFENING = 1.7
LAST_PENALTY = 1e3
ANNEALED = 0.35  # The share of the redraws under a limit.


@helper
def descend(sensors: Sensors, rules: Rules, first: int, penalty: float, labels: Ints, scratch: Scratch) -> float:
    """Go round from sensor `first` until nothing gains. Returns the worth, or minus infinity if over the limit.

    Lloyd's steps come first, as they are cheap. Under a limit they take the `penalty` as the price of entropy, and
    the exact moves then raise it until the limit holds.
    """
    count, is_exact = len(labels), rules.contiguous or penalty >= 1.0
    for m in range(count):
        fill_cells(sensors, rules, m, labels[m], scratch)
    before, rounds = -np.inf, 0
    while True:
        worth, merit, moves, is_over = 0.0, 0.0, 0, False
        for turn in range(count):
            m = (first + turn) % count
            size, worth, entropy = take_out(sensors, rules, m, scratch)
            worth -= rules.price * entropy
            merit = worth - penalty * entropy
            if is_exact:
                excess = entropy - entropy_limit(sensors, rules, m, size, scratch)
                is_over = is_over or excess > 0.0
                if rules.moves != NO_MOVES and rounds < rules.rounds:
                    moves += move_bins(sensors, rules, m, size, excess, penalty, rounds % 2 == 1, labels[m], scratch)
            else:
                assign(sensors, rules, m, size, rules.price + penalty, labels[m], scratch)
        rounds += 1
        if not is_exact and (merit <= before + LEAST_RISE or rounds >= rules.rounds):
            is_exact, rounds = True, 0
        elif is_exact and moves == 0:
            if not is_over or penalty >= LAST_PENALTY:
                return -np.inf if is_over else worth
            penalty, rounds = max(penalty * STIFFENING, 0.2) if penalty < 2.0 else LAST_PENALTY, 0
        before = merit


@helper
def copy_labels(source: Ints, goal: Ints) -> None:
    for m in range(len(source)):
        for y in range(source.shape[1]):
            goal[m, y] = source[m, y]


def descent_work(sensors: Sensors, rules: Rules) -> float:
    """Of one descent, roughly."""
    (count, states, bins), (levels, symbols) = sensors.joints.shape, sensors.links.shape[1:]
    features = rules.side.shape[1] * float(sensors.symbols.prod()) / symbols
    mixing, logs = features * np.count_nonzero(rules.loss.weights), 8 * (features * len(rules.loss.weights) + states)
    lloyd = (
        symbols * (2 * mixing + 2 * logs + 40 * states)
        + bins * levels * 4
        + (sensors.ends - sensors.firsts + 16).sum() / count * (levels + 8)
    )
    subsets = 4 * features * np.isfinite(rules.capacities).sum()
    spread = np.count_nonzero(sensors.links) / count / levels
    moved = (0, 4 * levels, bins)[rules.moves] * (
        mixing + 40 * states + (2, 2, 2 * levels)[rules.moves] * spread * logs
    )
    return float(
        count
        * (6 * lloyd + (3 + 12 * bool(len(rules.capacities)) + 3 * rules.contiguous) * (moved + lloyd / 2 + subsets))
    )


def _work(sensors: Sensors, rules: Rules, redraws: int, starts: IntVector, *_: Ints) -> float:
    return (len(starts) - 1) * redraws and len(starts) * redraws * descent_work(sensors, rules)


@kernel(work=_work, patience=3e10)  # About four seconds; the parallel twin takes twelve to compile.
def refine_tables(
    sensors: Sensors, rules: Rules, redraws: int, starts: IntVector, generators: OutIntMatrix, tables: OutIntCube
) -> Vector:
    """Refine the `tables` [start, sensor, y] of these `starts` in place, with so many redraws each; return worths."""
    (count, states, bins), (levels, symbols) = sensors.joints.shape, sensors.links.shape[1:]
    outcomes, fewest = rules.side.shape[1], symbols
    for m in range(count):
        outcomes, fewest = outcomes * sensors.symbols[m], min(fewest, sensors.symbols[m])
    size, is_limited = outcomes // fewest, len(rules.capacities) > 0
    length, worths = len(rules.loss.weights) * size + states, np.empty(len(starts))
    for run in prange(len(starts)):
        rows = np.empty((3, max(length, levels)))
        scratch = Scratch(
            np.empty((count, symbols, states)), np.empty((states, size)), np.empty((symbols, length)),
            np.empty((symbols, 2)), np.empty((symbols, states)), rows[0], rows[1], rows[2], np.empty(states),
            np.empty((2, bins)),
        )  # fmt: skip
        best, generator = tables[starts[run]], generators[starts[run]]
        trial, deal, record = np.empty((count, bins), np.int64), np.empty(max(states, bins), np.int64), -np.inf
        for attempt in range(redraws + 1):
            copy_labels(best, trial)
            is_annealed = attempt > 0 and is_limited and not rules.contiguous and draw(generator) < ANNEALED
            for _ in range((pick(generator, 2) + (not is_annealed)) * (attempt > 0)):
                m = pick(generator, count)
                labels, places = trial[m, : sensors.bins[m]], sensors.places[m]
                if rules.contiguous:
                    redraw_intervals(labels, sensors.levels[m], places, generator)
                else:
                    redraw_cells(labels, sensors.levels[m], places, sensors.likeliest[m], deal[:states], generator)
            penalty = 0.0 if not is_limited else 1.3 * draw(generator) if attempt else LAST_PENALTY
            if is_annealed:
                m = pick(generator, count)
                anneal(sensors, rules, m, trial, deal, generator, scratch)
                penalty = LAST_PENALTY
            worth = descend(sensors, rules, pick(generator, count), penalty, trial, scratch)
            if worth > record + LEAST_RISE or attempt == 0:
                record = worth
                copy_labels(trial, best)
        worths[run] = record
    return worths
