"""The step of a sensor that also sends a message: the best pair of both for each input i = (heard h, bin y).

As in `step`, p(z|i) ~ exp(u + g v). Here v also depends on the message, and holds all that follows from the two.
"""

import math
from typing import NamedTuple

import numpy as np

from ibnumba.kernels.arrays import Cube, Floats, Matrix, OutIntVector, OutMatrix
from ibnumba.kernels.bottleneck.step import MAX_G, meet_rate
from ibnumba.kernels.elementary import exp, log
from ibnumba.kernels.jit import helper, kernel
from ibnumba.kernels.rows import mix_rows

LOYALTY = 1e-11  # A tie goes to the present choice.
LEAST_MASS = 1e-200
LEAST_HARD_G = 1e-2
HALVINGS = 20


class Stakes(NamedTuple):
    """Each table is weighted by p(x, h)."""

    channel: Matrix  # p(y|x)
    masses: Matrix  # p(x, h) as [h, x]
    worths: Cube  # [h, (message, z), x]
    logs: Cube  # [h, z, x]: E[ln p(z|s) | x, h]


@helper
def fill_hard(mass: Floats, u: Floats, v: Floats, g: float, best: Floats, mapping: Floats) -> float:
    """The lookup table that is best at g. Returns the bound on its entropy."""
    rate = 0.0
    for i in range(len(mass)):
        best[i] = -math.inf
    for z in range(len(u)):
        for i in range(len(mass)):
            mapping[z, i] = v[z, i] + u[z, i] / g
            best[i] = max(best[i], mapping[z, i])
    for z in range(len(u)):
        for i in range(len(mass)):
            is_best = mapping[z, i] == best[i]
            mapping[z, i], best[i] = 1.0 if is_best else 0.0, math.inf if is_best else best[i]
            rate -= mapping[z, i] * mass[i] * u[z, i]
    return rate


@kernel()
def respond(
    stakes: Stakes, is_hard: bool, capacity: float, g: float, messages: OutIntVector, mapping: OutMatrix
) -> float:
    """Improve `messages` [i] at this g, and `mapping` [z, i] at the g that meets the `capacity`, which is returned.

    An infinite capacity keeps g.
    """
    (levels, inputs), bins = mapping.shape, stakes.channel.shape[1]
    u, v, rows = np.empty((levels, inputs)), np.empty((levels, inputs)), np.empty((5, inputs))
    trial, mass, top = np.empty((levels, bins)), rows[3], rows[4]
    scale, score, total, record = np.empty(bins), np.empty(bins), np.empty(bins), np.empty(bins)
    chosen = np.empty(bins, np.int64)
    for h in range(len(stakes.masses)):
        first = h * bins
        own = messages[first:]
        mix_rows(stakes.masses[h], stakes.channel, 0, mass[first : first + bins])
        for y in range(bins):
            scale[y], record[y] = 1.0 / max(mass[first + y], LEAST_MASS), -math.inf
        for z in range(levels):
            row = u[z, first : first + bins]
            mix_rows(stakes.logs[h, z], stakes.channel, 0, row)
            for y in range(bins):
                row[y] *= scale[y]
        for message in range(stakes.worths.shape[1] // levels):
            for z in range(levels):
                row, logs, present = trial[z], u[z, first:], mapping[z, first:]
                mix_rows(stakes.worths[h, message * levels + z], stakes.channel, 0, row)
                for y in range(bins):
                    row[y] = row[y] * scale[y] + LOYALTY * present[y]
                    worth = row[y] + logs[y] / g
                    score[y], total[y] = worth if z == 0 or worth > score[y] else score[y], 0.0
            for z in range(0 if is_hard else levels):
                row, logs = trial[z], u[z, first:]
                for y in range(bins):
                    total[y] += exp(min(g * (row[y] - score[y]) + logs[y], 0.0))
            for y in range(0 if is_hard else bins):
                score[y] += log(total[y]) / g
            for y in range(bins):
                score[y] += LOYALTY * (own[y] == message)
                chosen[y], record[y] = message if score[y] > record[y] else chosen[y], max(record[y], score[y])
            for z in range(levels):
                row, kept = trial[z], v[z, first:]
                for y in range(bins):
                    kept[y] = row[y] if chosen[y] == message else kept[y]
        for y in range(bins):
            own[y] = chosen[y]
    if is_hard:
        low = high = g if capacity == math.inf else MAX_G
        if fill_hard(mass, u, v, high, top, mapping) > capacity:
            low = LEAST_HARD_G
            for _ in range(HALVINGS):
                g = math.sqrt(low * high)
                low, high = (low, g) if fill_hard(mass, u, v, g, top, mapping) > capacity else (g, high)
            fill_hard(mass, u, v, low, top, mapping)
        return low
    for z in range(levels):
        for i in range(inputs):
            top[i] = v[z, i] if z == 0 or v[z, i] > top[i] else top[i]
    for z in range(levels):
        for i in range(inputs):
            v[z, i] -= top[i]
    return meet_rate(mass, u, v, top, g, capacity, 0.0, mapping, rows)[0]
