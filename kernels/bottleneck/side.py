"""The one sum over side information S that designing and scoring need: sum_s p(s|x) ln p(s, z).

A large alphabet is a pair s = (i, j) with p(s|x) = outer[x, i] inner[x, j], so its table is never stored.
"""

import numpy as np

from ibnumba.kernels.arrays import Floats, Matrix, Vector
from ibnumba.kernels.elementary import log
from ibnumba.kernels.jit import helper, kernel, prange
from ibnumba.kernels.rows import dot_rows, mix_rows

BLOCKS = 64  # Fixed, so that the order of summation does not depend on the threads.


@helper
def expected_log(shares: Floats, side: Floats, scratch: Floats, out: Floats) -> None:
    """out[x] = sum_s side[x, s] ln(shares @ side)[s]; `out` may be `shares`. `scratch` keeps the logarithms."""
    mix_rows(shares, side, 0, scratch)
    for s in range(len(scratch)):
        scratch[s] = log(scratch[s])
    dot_rows(side, scratch, out)


@kernel(work=lambda prior, outer, inner, output: outer.shape[1] * inner.shape[1] * (2 * output.size + 8 * len(output)))
def expected_log_joint(prior: Vector, outer: Matrix, inner: Matrix, output: Matrix) -> Matrix:
    """sum_s p(s|x) ln p(s, z) as [z, x], for `output` = p(z|x) as [z, x]."""
    levels, states = output.shape
    pairs = outer.shape[1]
    blocks = min(BLOCKS, pairs)
    partial = np.empty((blocks * levels, states))
    for task in prange(blocks * levels):
        block, z = np.int64(task) // levels, np.int64(task) % levels
        scratch, shares, sums = np.empty(inner.shape[1]), np.empty(states), np.empty(states)
        for x in range(states):
            sums[x] = 0.0
        for i in range(block * pairs // blocks, (block + 1) * pairs // blocks):
            for x in range(states):
                shares[x] = prior[x] * outer[x, i] * output[z, x]
            expected_log(shares, inner, scratch, shares)
            for x in range(states):
                sums[x] += outer[x, i] * shares[x]
        for x in range(states):
            partial[task, x] = sums[x]
    for task in range(levels, blocks * levels):
        for x in range(states):
            partial[task % levels, x] += partial[task, x]
    return partial[:levels]
