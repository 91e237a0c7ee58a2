"""The PCQ Lagrangian on samples, with soft cells, so that its gradient can move their boundaries.

Each agent picks one of its sites with probability in proportion to exp(-(squared distance + offset) / softness), and
says that site's label. Agent 0 encodes, and the others predict. Adam's steps move the sites and offsets, and the
codewords follow Lemma 1 on running sums.
"""

from typing import NamedTuple

import numpy as np

from ibnumba.kernels.arrays import Floats, IntVector, Matrix, OutMatrix
from ibnumba.kernels.elementary import exp
from ibnumba.kernels.jit import helper, kernel
from ibnumba.kernels.predictability.bins import add_scaled, decode, fill_costs
from ibnumba.kernels.predictability.nearest import fill_distances
from ibnumba.kernels.rows import dot

BATCH = 256
LEAST_EXPONENT = -40.0
# What is kept, from step to step, of the mean gradient, of its mean square, and of the cells' sums.
MOMENTUM, MEMORY, INERTIA = 0.9, 0.99, 0.9
NO_GRADIENT = 1e-10  # In a batch's sum, as a share of the Lagrangian's scale.
OFFSET_PACE = 3.0  # Sites lie some 3 units apart, so a change of 3 in an offset moves a boundary as a step of 1 does.
LEAST, TOTAL, SLOPE = range(3)  # Rows of scratch, with an entry for each sample of a batch.


class Pool(NamedTuple):
    """Samples in random order, along the last axis."""

    readings: Matrix  # The coordinates of all agents.
    first_axes: IntVector  # Where each agent's begin, and where the last one's end.
    features: Matrix  # As in `bins`, of unit mass.
    groups: IntVector
    measure: int


class Sites(NamedTuple):
    places: OutMatrix  # The coordinates of each site, and in the last column its offset.
    labels: IntVector
    first_sites: IntVector  # Where each agent's begin, and where the last one's end.
    sums: OutMatrix  # The features of each index, then its mass, for one batch.


class Schedule(NamedTuple):
    """Softness and step size each fall by a constant factor from step to step."""

    steps: int
    softness: float
    last_softness: float
    rate: float
    last_rate: float


@helper
def fill_chances(
    readings: Floats, first: int, places: Floats, softness: float, chances: Floats, scratch: Floats
) -> None:
    """p(site | reading) of one agent, for the samples from `first` on."""
    least, total = scratch[LEAST], scratch[TOTAL]
    for i in range(len(least)):
        least[i], total[i] = np.inf, 0.0
    for site in range(len(places)):
        own = chances[site]
        fill_distances(places[site], places[site, -1], readings, first, own)
        for i in range(len(own)):
            least[i] = own[i] if own[i] < least[i] else least[i]
    for site in range(len(places)):
        own = chances[site]
        for i in range(len(own)):
            exponent = (least[i] - own[i]) * (1 / softness)
            own[i] = exp(exponent if exponent > LEAST_EXPONENT else LEAST_EXPONENT)
            total[i] += own[i]
    for i in range(len(total)):
        total[i] = 1 / total[i]
    for site in range(len(places)):
        own = chances[site]
        for i in range(len(own)):
            own[i] *= total[i]


@helper
def fill_gradient(
    readings: Floats, first: int, places: Floats, labels: IntVector, chances: Floats, costs: Floats, scratch: Floats,
    gradient: Floats,
) -> None:  # fmt: skip
    """Of one agent's expected cost, times the softness, when its labels have these `costs` [label, sample]."""
    mean, slope = scratch[TOTAL], scratch[SLOPE]
    for i in range(len(mean)):
        mean[i] = 0.0
    for site in range(len(places)):
        own, cost = chances[site], costs[labels[site]]
        for i in range(len(mean)):
            mean[i] += own[i] * cost[i]
    for site in range(len(places)):
        own, cost, total = chances[site], costs[labels[site]], 0.0
        for i in range(len(mean)):
            slope[i] = own[i] * (cost[i] - mean[i])
            total += slope[i]
        gradient[site, -1] = -total
        for axis in range(len(readings)):
            gradient[site, axis] = 2 * (dot(slope, readings[axis, first:]) - total * places[site, axis])


@helper
def clear(table: Floats) -> None:
    for row in range(len(table)):
        for column in range(table.shape[1]):
            table[row, column] = 0.0


@helper
def follow_cells(pool: Pool, first: int, sent: Floats, sums: Floats, codeword: Floats, costs: Floats) -> None:
    """Take the batch, sent with chances `sent` [index, sample], into the `sums`; fill each codeword's `costs`."""
    for index in range(len(sums)):
        mass = 0.0
        for i in range(sent.shape[1]):
            mass += sent[index, i]
        for column in range(sums.shape[1]):
            fresh = dot(sent[index], pool.features[column, first:]) if column < len(codeword) else mass
            sums[index, column] = INERTIA * sums[index, column] + (1 - INERTIA) * fresh
        decode(sums[index], pool.groups, pool.measure, codeword)
        fill_costs(codeword, pool.measure, pool.features, first, costs[index])


@helper
def adam_step(step: int, rate: float, gradient: Floats, mean: Floats, square: Floats, places: Floats) -> None:
    rate *= np.sqrt(1 - MEMORY ** (step + 1.0)) / (1 - MOMENTUM ** (step + 1.0))
    for site in range(len(places)):
        for j in range(places.shape[1]):
            mean[site, j] += (1 - MOMENTUM) * (gradient[site, j] - mean[site, j])
            square[site, j] += (1 - MEMORY) * (gradient[site, j] ** 2 - square[site, j])
            pace = rate * OFFSET_PACE if j == places.shape[1] - 1 else rate
            places[site, j] -= pace * mean[site, j] / (np.sqrt(square[site, j]) + NO_GRADIENT)


@kernel()
def move_sites(pool: Pool, weight: float, schedule: Schedule, sites: Sites) -> None:
    """Descend on D + weight Pe, a batch at a time, going round the pool. Distortion should be in units near 1."""
    (places, labels, first_sites, sums), agents, size = sites, len(pool.first_axes) - 1, pool.readings.shape[1]
    batch, levels, shape = min(BATCH, size), len(sums), (len(places), places.shape[1])
    chances, scratch, codeword = np.empty((len(places), batch)), np.empty((3, batch)), np.empty(len(pool.features))
    sent, costs, misses = np.empty((levels, batch)), np.empty((levels, batch)), np.empty((levels, batch))
    gradient, mean, square = np.empty(shape), np.empty(shape), np.empty(shape)
    for table in (gradient, mean, square):
        clear(table)
    for step in range(schedule.steps):
        done, first = step / schedule.steps, step * batch % (size - batch + 1)
        softness = schedule.softness * (schedule.last_softness / schedule.softness) ** done
        clear(sent)
        clear(misses)
        for turn in range(agents + 1):  # The encoder's gradient comes last, as it needs all the guesses.
            agent = turn % agents
            low, high = first_sites[agent], first_sites[agent + 1]
            readings = pool.readings[pool.first_axes[agent] : pool.first_axes[agent + 1]]
            if turn < agents:
                fill_chances(readings, first, places[low:high], softness, chances[low:high], scratch)
            if turn == 0:
                for site in range(low, high):
                    add_scaled(sent[labels[site]], 1.0, chances[site])
                    add_scaled(misses[labels[site]], -1.0, chances[site])
                follow_cells(pool, first, sent, sums, codeword, costs)
                continue
            for site in range(low, high if agent else low):
                add_scaled(costs[labels[site]], -weight / (agents - 1), chances[site])
            fill_gradient(
                readings, first, places[low:high], labels[low:high], chances[low:high], misses if agent else costs,
                scratch, gradient[low:high],
            )  # fmt: skip
        adam_step(step, schedule.rate * (schedule.last_rate / schedule.rate) ** done, gradient, mean, square, places)
