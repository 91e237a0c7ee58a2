"""Limited-memory BFGS on the Lagrangian of a joint design."""

import numpy as np

from ibnumba.kernels.arrays import Floats, OutCube
from ibnumba.kernels.jit import helper, kernel
from ibnumba.kernels.joint.lagrangian import Family, Forms, Point, Scratch, evaluate
from ibnumba.kernels.joint.subsets import room_for
from ibnumba.kernels.rows import dot

MEMORY = 24
SUFFICIENT_FALL = 1e-4
LEAST_LENGTH = 1e-10
MAX_MOVE = 4.0  # Of a parameter in one step.


@helper
def combine(share: float, first: Floats, other_share: float, second: Floats, out: Floats) -> None:
    for i in range(len(out)):
        out[i] = share * first[i] + other_share * second[i]


@helper
def fill_direction(pairs: Floats, known: int, gradient: Floats, shares: Floats, direction: Floats) -> None:
    """Nocedal's two loops over the latest `pairs` [slot, (move, change of gradient), parameter] of those `known`."""
    combine(-1.0, gradient, 0.0, gradient, direction)
    oldest = max(known - MEMORY, 0)
    for k in range(known - 1, oldest - 1, -1):
        move, change = pairs[k % MEMORY, 0], pairs[k % MEMORY, 1]
        shares[k % MEMORY] = dot(move, direction)
        combine(1.0, direction, -shares[k % MEMORY], change, direction)
    if known:
        change = pairs[(known - 1) % MEMORY, 1]
        combine(1.0 / dot(change, change), direction, 0.0, direction, direction)
    for k in range(oldest, known):
        move, change = pairs[k % MEMORY, 0], pairs[k % MEMORY, 1]
        combine(1.0, direction, shares[k % MEMORY] - dot(change, direction), move, direction)


@kernel()
def descend(
    family: Family, forms: Forms, steps: int, tol: float, known: int, pairs: OutCube, point: Point
) -> tuple[int, int]:
    """Evaluate the point, then take up to `steps` trial steps, until one gains under `tol`. Returns them, and `known`.

    `pairs` is the memory, with `known` pairs from earlier calls. Each is scaled so that its product is 1.
    """
    (sensors, levels, bins), (inputs, states, symbols) = point.mappings.shape, point.outputs.shape
    slopes, size = np.empty((len(forms.masks), inputs, states * symbols)), len(point.parameters)
    scratch = Scratch(
        np.empty((sensors, levels, bins)), slopes, np.empty((6, room_for(states, family.symbols, forms.masks))),
        np.empty((levels, bins)), np.empty((2, bins)), np.empty((symbols, states)), np.empty(states),
        np.empty(len(point.features)),
    )  # fmt: skip
    flat = slopes.reshape(-1)
    for i in range(len(flat)):
        flat[i] = 0.0
    origin, gradient, direction, shares = np.empty(size), np.empty(size), np.empty(size), np.empty(MEMORY)
    value, length, slope, taken, is_last = np.inf, 0.0, 0.0, 0, steps == 0
    while True:
        trial = evaluate(family, forms, point, scratch)
        if is_last:
            return taken, known
        if taken and not trial <= value + SUFFICIENT_FALL * length * slope:
            length *= min(max(-slope * length / (2 * (trial - value - slope * length)), 0.1), 0.5)
            is_last = taken >= steps or length < LEAST_LENGTH
            length = 0.0 if is_last else length
        else:
            if taken:
                combine(1.0, point.gradient, -1.0, gradient, gradient)
                curvature = length * dot(direction, gradient)
                if curvature > 1e-8 * -length * slope:
                    combine(length / np.sqrt(curvature), direction, 0.0, direction, pairs[known % MEMORY, 0])
                    combine(1.0 / np.sqrt(curvature), gradient, 0.0, gradient, pairs[known % MEMORY, 1])
                    known += 1
            if taken >= steps or value - trial <= tol:
                return taken, known
            value = trial
            combine(1.0, point.parameters, 0.0, point.parameters, origin)
            combine(1.0, point.gradient, 0.0, point.gradient, gradient)
            fill_direction(pairs, known, gradient, shares, direction)
            slope, length = dot(gradient, direction), 1.0
            for i in range(size):
                length = min(length, MAX_MOVE / (abs(direction[i]) + 1e-300))
        combine(1.0, origin, length, direction, point.parameters)
        taken += 1
