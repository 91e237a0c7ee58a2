"""Anderson acceleration of the iteration p(z|x) -> p(z|x), extrapolating logarithms.

Residuals are differences of square roots weighted by sqrt p(x), so that vanishing probabilities do not steer the mix.
A start's memory is a stack of [z, x] tables, named by the constants below.
"""

import math

from ibnumba.kernels.arrays import Floats
from ibnumba.kernels.elementary import exp, log
from ibnumba.kernels.jit import helper

DEPTH = 5
TRIAL, ACCEPTED, IMAGE, LOG_IMAGE, RESIDUAL, IMAGE_CHANGES = range(6)
RESIDUAL_CHANGES = IMAGE_CHANGES + DEPTH
MEMORY_TABLES = RESIDUAL_CHANGES + DEPTH
FLOOR = 1e-100  # Least p(z|x): products of three such numbers stay normal.
MAX_LEAP = 30.0


@helper
def remember(memory: Floats, prior: Floats, known: int) -> None:
    """Accept the trial, whose image is in place, as the newest of `known` + 1 iterates."""
    slot = (known + DEPTH - 1) % DEPTH
    for z in range(memory.shape[1]):
        for x in range(memory.shape[2]):
            trial, image = memory[TRIAL, z, x], max(memory[IMAGE, z, x], FLOOR)
            log_image, residual = log(image), math.sqrt(prior[x] * image) - math.sqrt(prior[x] * trial)
            memory[IMAGE_CHANGES + slot, z, x] = log_image - memory[LOG_IMAGE, z, x]
            memory[RESIDUAL_CHANGES + slot, z, x] = residual - memory[RESIDUAL, z, x]
            memory[ACCEPTED, z, x], memory[IMAGE, z, x] = trial, image
            memory[LOG_IMAGE, z, x], memory[RESIDUAL, z, x] = log_image, residual


@helper
def solve_mix(flat: Floats, depth: int, system: Floats) -> None:
    """Leave in system[:, DEPTH] the mix of residual changes that is nearest the residual."""
    for i in range(depth):
        for j in range(i, depth + 1):
            other, product = RESIDUAL_CHANGES + j if j < depth else RESIDUAL, 0.0
            for k in range(flat.shape[1]):
                product += flat[RESIDUAL_CHANGES + i, k] * flat[other, k]
            if j < depth:
                system[i, j] = system[j, i] = product
            else:
                system[i, DEPTH] = product
        system[i, i] = system[i, i] * (1 + 1e-8) + 1e-60
    for i in range(depth):
        for row in range(depth):
            if row != i:
                factor = system[row, i] / system[i, i]
                for j in range(i, DEPTH + 1):
                    system[row, j] -= factor * system[i, j]
    for i in range(depth):
        system[i, DEPTH] /= system[i, i]


@helper
def extrapolate(memory: Floats, flat: Floats, depth: int, reach: float, system: Floats) -> None:
    """Write the next trial: the image, moved by `reach` times Anderson's leap. `flat` is `memory` with flat tables."""
    solve_mix(flat, depth, system)
    alignment = 0.0
    for k in range(flat.shape[1]):
        leap = 0.0
        for i in range(depth):
            leap -= system[i, DEPTH] * flat[IMAGE_CHANGES + i, k]
        flat[TRIAL, k] = leap
        alignment += leap * flat[RESIDUAL, k] * math.sqrt(flat[IMAGE, k])
    if alignment < 0.0:
        reach = -reach  # The fixed point ahead is a saddle; leave it as fast as the leap would have neared it.
    for k in range(flat.shape[1]):
        flat[TRIAL, k] = flat[IMAGE, k] * exp(max(min(reach * flat[TRIAL, k], MAX_LEAP), -MAX_LEAP))
    for x in range(memory.shape[2]):
        total = 0.0
        for z in range(memory.shape[1]):
            total += memory[TRIAL, z, x]
        for z in range(memory.shape[1]):
            memory[TRIAL, z, x] = max(memory[TRIAL, z, x] / total, FLOOR)
