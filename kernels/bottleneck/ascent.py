"""Safeguarded ascent of the bottleneck objective from several starts, resumable between calls."""

import numpy as np

from ibnumba.kernels.arrays import Floats, IntVector, Matrix, OutCube, OutMatrix, Vector
from ibnumba.kernels.bottleneck.anderson import ACCEPTED, DEPTH, IMAGE, TRIAL, extrapolate, remember
from ibnumba.kernels.bottleneck.step import fill_exponents, meet_rate
from ibnumba.kernels.jit import helper, kernel, prange
from ibnumba.kernels.rows import dot_rows

# The columns of a start's status row. The merit of each step since the first feasible one follows from HISTORY on.
CAPACITY, GAIN, MERIT, LAST_RISE, REACH, KNOWN, STALLS, STEPS, HISTORY = range(9)
STALLS_TO_STOP = 2


@helper
def fade(output: Floats, prior: Floats) -> None:
    """Halve the table's distance from one that is independent of x, which quarters the least reachable rate."""
    for z in range(len(output)):
        mean = 0.0
        for x in range(len(prior)):
            mean += prior[x] * output[z, x]
        for x in range(len(prior)):
            output[z, x] = (output[z, x] + mean) / 2


def _work(prior: Floats, posterior: Floats, channel: Floats, mass: Floats, side: Floats, offset: Floats, reward: Floats,
          tol: float, steps: int, runners: IntVector, *_: Floats) -> float:  # fmt: skip
    # Threads pay off later than elsewhere, since this kernel is slow to compile and runners often stop early.
    return (
        0
        if len(runners) < 2
        else len(runners) * min(steps, 16) * step_work(offset.shape, len(mass), side.shape[1]) / 16
    )


def step_work(shape: tuple[int, ...], bins: int, side_levels: int) -> int:
    levels, states = shape
    return levels * (bins * (3 * states + 30) + side_levels * (2 * states + 8) + 100 * states)


@kernel(work=_work)
def ascend(
    prior: Vector, posterior: Matrix, channel: Matrix, mass: Vector, side: Matrix, offset: Matrix, reward: Matrix,
    tol: float, steps: int, runners: IntVector,
    memories: OutMatrix, statuses: OutMatrix, mappings: OutCube,
) -> None:  # fmt: skip
    """Advance each of the `runners` by up to `steps` steps, until its merit stalls within a share `tol` of itself.

    The merit is the bound on relevance, less rate / g where a negative CAPACITY fixes g. A trial that lowers it is
    dropped. With zero `steps`, fill `mappings[i]`, as [z, y], from runner i's accepted table, at no more than the
    capacity.
    """
    (levels, states), bins = offset.shape, len(mass)
    for runner in prange(len(runners)):
        status = statuses[runners[runner]]
        capacity = status[CAPACITY]
        memory = memories[runners[runner]].reshape(-1, levels, states)
        flat = memories[runners[runner]].reshape(-1, levels * states)
        u, v, moments = np.empty((levels, bins)), np.empty((levels, bins)), np.empty((3, bins))
        top, shares, scratch = np.empty(bins), np.empty(states), np.empty(side.shape[1])
        system, mapping = np.empty((DEPTH, DEPTH + 1)), mappings[runner]
        for _ in range(max(steps, 1)):
            if steps and status[STALLS] >= STALLS_TO_STOP:
                break
            output = memory[TRIAL if steps else ACCEPTED]
            fill_exponents(prior, posterior, side, offset, reward, output, u, v, top, shares, scratch)
            allowed = min(status[LAST_RISE] + 1e-16, 1e-3 * capacity) if steps else 0.0
            gain, rate, relevance = meet_rate(mass, u, v, top, status[GAIN], capacity, allowed, mapping, moments)
            feasible = capacity < 0.0 or rate <= capacity
            if steps == 0:
                status[GAIN], status[STEPS] = gain, status[STEPS] * feasible
                break
            merit = relevance - (rate - max(capacity, 0.0)) / max(gain, 1.0 if len(reward) == 0 else 0.0)
            known = int(status[KNOWN])
            if feasible and (merit >= status[MERIT] or known <= 1):
                rise = merit - status[MERIT]
                status[STALLS] = status[STALLS] + 1 if rise <= tol * abs(merit) + 1e-15 else 0
                status[GAIN], status[MERIT], status[LAST_RISE] = gain, merit, abs(rise)
                status[REACH], status[KNOWN] = min(2 * status[REACH], 1.0), known + 1
                for z in range(levels):
                    dot_rows(channel, mapping[z], memory[IMAGE, z])
                remember(memory, prior, known)
                extrapolate(memory, flat, min(known, DEPTH), status[REACH], system)
            elif known <= 1:
                fade(output, prior)
                status[KNOWN], status[GAIN] = 0, 1.0
            else:
                status[REACH] /= 4
                if status[REACH] < 0.01:
                    status[REACH], status[KNOWN] = 0.25, 1
                extrapolate(memory, flat, min(int(status[KNOWN]) - 1, DEPTH), status[REACH], system)
            status[HISTORY + int(status[STEPS])] = status[MERIT]
            status[STEPS] += status[MERIT] > -np.inf
