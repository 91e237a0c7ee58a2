"""Safeguarded ascent of the bottleneck objective from several starts, resumable between calls."""

from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ibnumba.kernels.arrays import Floats, IntVector, Layout, OutCube, OutMatrix
from ibnumba.kernels.bottleneck.anderson import ACCEPTED, DEPTH, IMAGE, TRIAL, extrapolate, remember
from ibnumba.kernels.bottleneck.equal_levels import EQUAL_LOSS, join_equal_levels
from ibnumba.kernels.bottleneck.step import Tables, fill_exponents, meet_rate
from ibnumba.kernels.jit import helper, kernel, prange
from ibnumba.kernels.rows import dot_rows

ADVANCE, JOIN, EMIT = 1, 2, 4  # Tasks, which may be combined.
STALLS_TO_STOP = 2
STATUS = np.dtype(
    [
        ("capacity", float),  # Infinite if g is fixed.
        ("g", float),
        ("merit", float),  # The bound on relevance, less rate / g if g is fixed.
        ("last_rise", float),
        ("reach", float),  # The share of Anderson's leap that is taken.
        ("known", np.int64),  # Iterates in the memory.
        ("stalls", np.int64),
        ("steps", np.int64),
        ("recorded", np.int64),  # Merits in the history: those of the steps within the capacity.
    ]
)
Statuses = Annotated[NDArray[Any], Layout(STATUS, 1, writable=True)]


class Runners(NamedTuple):
    """The state of each start, all written by `ascend`."""

    statuses: Statuses
    memories: OutMatrix  # [runner, (table, z, x)], with the tables that `anderson` names
    histories: OutMatrix  # [runner, step]


def first_status(capacity: float, g: float) -> tuple[float, ...]:
    return capacity, g, -np.inf, 1.0, 1.0, 0, 0, 0, 0


@helper
def fade(output: Floats, prior: Floats) -> None:
    """Halve the table's distance from one that is independent of x, which quarters the least reachable rate."""
    for z in range(len(output)):
        mean = 0.0
        for x in range(len(prior)):
            mean += prior[x] * output[z, x]
        for x in range(len(prior)):
            output[z, x] = (output[z, x] + mean) / 2


@helper
def judge(status: Any, g: float, rate: float, relevance: float, tol: float) -> bool:
    """Whether to accept a trial. If so, the status takes its figures."""
    capacity = status["capacity"]
    merit = relevance - (rate - capacity if capacity < np.inf else rate) / max(g, 1.0)
    if rate > capacity or (merit < status["merit"] and status["known"] > 1):
        return False
    rise = merit - status["merit"]
    status["stalls"] = status["stalls"] + 1 if rise <= tol * abs(merit) + 1e-15 else 0
    status["g"], status["merit"], status["last_rise"] = g, merit, abs(rise)
    return True


@helper
def move_on(status: Any, is_accepted: bool, memory: Floats, flat: Floats, prior: Floats, system: Floats) -> None:
    """Write the next trial. The IMAGE of an accepted one must be in place."""
    if is_accepted:
        remember(memory, prior, status["known"])
        status["reach"], status["known"] = min(2 * status["reach"], 1.0), status["known"] + 1
    elif status["known"] <= 1:
        fade(memory[TRIAL], prior)
        status["known"], status["g"] = 0, 1.0
    else:
        status["reach"] /= 4
        if status["reach"] < 0.01:
            status["reach"], status["known"] = 0.25, 1
    if status["known"]:
        extrapolate(memory, flat, min(status["known"] - 1, DEPTH), status["reach"], system)
    status["steps"] += 1


def step_work(tables: Tables) -> int:
    _, levels, states = tables.offsets.shape
    return int(levels * (len(tables.mass) * (3 * states + 30) + tables.side.shape[1] * (2 * states + 8) + 100 * states))


def _work(tables: Tables, task: int, tol: float, steps: int, chosen: IntVector, *_: object) -> float:
    # Threads pay off later than elsewhere, since this kernel is slow to compile and runners often stop early.
    return 0 if len(chosen) < 2 else len(chosen) * min(steps, 16) * step_work(tables) / 16


@kernel(work=_work)
def ascend(
    tables: Tables, task: int, tol: float, steps: int, chosen: IntVector, runners: Runners, mappings: OutCube
) -> None:
    """ADVANCE each `chosen` runner by up to `steps` steps, until its merit stalls within a share `tol` of itself.

    A trial that lowers the merit is dropped. Then, if the runner has stalled or was not to advance, JOIN the equal
    levels of its accepted table, and EMIT into `mappings[i]` the p(z|y), as [y, z], that follows from that table at no
    more than its capacity; if there is no such mapping, its history is emptied.
    """
    (_, levels, states), bins = tables.offsets.shape, len(tables.mass)
    for i in prange(len(chosen)):
        status, history = runners.statuses[chosen[i]], runners.histories[chosen[i]]
        memory = runners.memories[chosen[i]].reshape(-1, levels, states)
        flat = runners.memories[chosen[i]].reshape(-1, levels * states)
        rows, shares, scratch = np.empty((3 * levels + 4, bins)), np.empty((2, states)), np.empty(tables.side.shape[1])
        u, v, mapping = rows[:levels], rows[levels : 2 * levels], rows[2 * levels : 3 * levels]
        moments, top = rows[3 * levels :], rows[3 * levels + 3]
        system, capacity = np.empty((DEPTH, DEPTH + 1)), status["capacity"]
        for step in range(steps + 1):
            is_done = task & ADVANCE == 0 or status["stalls"] >= STALLS_TO_STOP
            if is_done and task & JOIN:
                join_equal_levels(tables.prior, EQUAL_LOSS * status["merit"], memory[ACCEPTED])
            if task & EMIT == 0 if is_done else step == steps:
                break
            fill_exponents(tables, memory[ACCEPTED if is_done else TRIAL], u, v, top, shares, scratch)
            allowed = 0.0 if is_done else min(status["last_rise"] + 1e-16, 1e-3 * capacity)
            g, rate, relevance = meet_rate(tables.mass, u, v, top, status["g"], capacity, allowed, mapping, moments)
            if is_done:
                status["g"], status["recorded"] = g, status["recorded"] * (rate <= capacity)
                for y in range(bins):
                    for z in range(levels):
                        mappings[i, y, z] = mapping[z, y]
                break
            is_accepted = judge(status, g, rate, relevance, tol)
            for z in range(levels if is_accepted else 0):
                dot_rows(tables.channel, mapping[z], memory[IMAGE, z])
            move_on(status, is_accepted, memory, flat, tables.prior, system)
            history[status["recorded"]] = status["merit"]
            status["recorded"] += status["merit"] > -np.inf
