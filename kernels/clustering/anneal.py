"""Simulated annealing of a lookup table, for what reassignment cannot handle: a limit on H(Z|S), and a noisy link.

Items are rows here: `states` values of p(x, y), then the values of p(s, y). A move trades items between two labels,
a and b: those of a in a range go to b, and those of b in another range go to a.
"""

import math

import numpy as np

from ibnumba.kernels.arrays import Floats, Ints, Matrix, OutIntMatrix, Vector
from ibnumba.kernels.elementary import xlogx
from ibnumba.kernels.jit import helper, kernel, prange

Move = tuple[int, int, int, int, int, int]  # a, b, the range that leaves a, the range that leaves b

MODULUS = 2**31 - 1
COOLING = 1e-3  # The last temperature, as a share of the first.
LAST_PENALTY = 2.0  # Relevance never gains more than the rate does, so no excess pays at this price.


@helper
def draw(state: Ints) -> float:
    """Lehmer's generator. Each chain has its own, so that threads change nothing."""
    state[0] = state[0] * 48271 % MODULUS
    return float(state[0] / MODULUS)


@helper
def propose(labels: Ints, levels: int, contiguous: bool, state: Ints) -> Move:
    size, kind = len(labels), draw(state)
    y, b = int(draw(state) * size), int(draw(state) * levels)
    a = labels[y]
    if kind < 0.05:
        return a, b, 0, size, 0, size if contiguous or kind < 0.04 else 0
    if kind < 0.25 and not contiguous:
        return a, b, y, y + 1, 0, 0
    if kind < 0.5 and not contiguous:
        other = int(draw(state) * size)
        return a, labels[other], y, y + 1, other, other + 1
    # One end of y's run goes to the neighbour there, or to another label.
    step, edge = 1 if draw(state) < 0.5 else -1, y
    while 0 <= edge + step < size and labels[edge + step] == a:
        edge += step
    if draw(state) < 0.8 or (contiguous and is_used(labels, b)):
        b = labels[edge + step] if 0 <= edge + step < size else a
    inner = edge - step * int(draw(state) ** 3 * (abs(edge - y) + 1))
    return a, b, min(inner, edge), max(inner, edge) + 1, 0, 0


@helper
def add_rows(items: Floats, labels: Ints, label: int, first: int, end: int, sign: float, total: Floats) -> None:
    for y in range(first, end):
        if labels[y] == label:
            for feature in range(len(total)):
                total[feature] += sign * items[y, feature]


@helper
def cell_terms(cell: Floats, share: float, moved: Floats, states: int, scratch: Floats) -> tuple[float, float]:
    """sum p ln p over p(x, z) and over p(s, z), for a received symbol z that gets a `share` of the `moved` items."""
    for feature in range(len(cell)):
        scratch[feature] = xlogx(cell[feature] + share * moved[feature])
    own = side = 0.0
    for feature in range(states):
        own += scratch[feature]
    for feature in range(states, len(cell)):
        side += scratch[feature]
    return own, side


@helper
def relabel(labels: Ints, move: Move, result: Ints) -> None:
    a, b, first, end, back, back_end = move
    for y in range(len(labels)):
        label = labels[y]
        result[y] = b if label == a and first <= y < end else a if label == b and back <= y < back_end else label


@helper
def is_used(labels: Ints, label: int) -> bool:
    count = 0
    for y in range(len(labels)):
        count += labels[y] == label
    return count > 0


def _work(items: Floats, states: int, link: Floats, limit: float, contiguous: bool, heats: Vector, steps: int,
          penalties: Floats, *_: object) -> float:  # fmt: skip
    return len(penalties) * steps * (len(items[0]) * int(np.count_nonzero(link[0])) + 20)


@kernel(work=_work)
def anneal(
    items: Matrix, states: int, link: Matrix, limit: float, contiguous: bool, heats: Vector, steps: int,
    penalties: Vector, seed: int, starts: OutIntMatrix,
) -> Vector:  # fmt: skip
    """Replace each start by the best table that its chain met with H(S, Z) <= `limit`. Returns their worths.

    Chains cool from their `heats`. Excess entropy costs the chain's penalty at first, and LAST_PENALTY in the end.
    A chain that was never within the limit is worth minus infinity.
    """
    (size, features), (levels, symbols) = items.shape, link.shape
    worths = np.empty(len(starts))
    for chain in prange(len(starts)):
        labels, state = np.empty(size, np.int64), np.empty(1, np.int64)
        cells, terms, trial = np.empty((symbols, features)), np.empty((symbols, 2)), np.empty((symbols, 2))
        moved, scratch = np.empty(features), np.empty(features)
        state[0] = (seed + 104_729 * np.int64(chain)) % (MODULUS - 1) + 1
        for y in range(size):
            labels[y] = starts[chain, y]
        own = side = 0.0
        for z in range(symbols):
            for feature in range(features):
                cells[z, feature] = 0.0
            for label in range(levels):
                add_rows(items, labels, label, 0, size if link[label, z] else 0, link[label, z], cells[z])
            terms[z, 0], terms[z, 1] = cell_terms(cells[z], 0.0, cells[z], states, scratch)
            own, side = own + terms[z, 0], side + terms[z, 1]
        best = own - side if -side <= limit else -np.inf
        temperature, cooling = heats[chain], math.exp(math.log(COOLING) / steps)
        penalty, stiffening = penalties[chain], math.exp(math.log(LAST_PENALTY / penalties[chain]) / steps)
        for _ in range(steps):
            temperature, penalty = temperature * cooling, penalty * stiffening
            move = propose(labels, levels, contiguous, state)
            a, b, first, end, back, back_end = move
            if a == b:
                continue
            for feature in range(features):
                moved[feature] = 0.0
            add_rows(items, labels, a, first, end, 1.0, moved)
            add_rows(items, labels, b, back, back_end, -1.0, moved)
            new_own, new_side = own, side
            for z in range(symbols):
                if link[a, z] != link[b, z]:
                    trial[z, 0], trial[z, 1] = cell_terms(cells[z], link[b, z] - link[a, z], moved, states, scratch)
                    new_own, new_side = new_own + trial[z, 0] - terms[z, 0], new_side + trial[z, 1] - terms[z, 1]
            if -new_side <= limit and new_own - new_side > best + 1e-12:
                best = new_own - new_side
                relabel(labels, move, starts[chain])
            excess = max(-new_side - limit, 0.0) - max(-side - limit, 0.0)
            if new_own - new_side - own + side - penalty * excess > temperature * math.log(draw(state)):
                own, side = new_own, new_side
                relabel(labels, move, labels)
                for z in range(symbols):
                    if link[a, z] != link[b, z]:
                        terms[z, 0], terms[z, 1] = trial[z, 0], trial[z, 1]
                        for feature in range(features):
                            cells[z, feature] += (link[b, z] - link[a, z]) * moved[feature]
        worths[chain] = best
    return worths
