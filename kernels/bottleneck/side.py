"""The one sum over side information S that designing and scoring need: sum_s p(s|x) ln p(s, z).

A large alphabet is a pair s = (i, j) with p(s|x) = outer[x, i] inner[x, j], so its table is never stored.
"""

from typing import NamedTuple

import numpy as np

from ibnumba.kernels.arrays import Floats, IntVector, Matrix, Vector
from ibnumba.kernels.elementary import log
from ibnumba.kernels.jit import helper, kernel, prange
from ibnumba.kernels.rows import expected_log

BLOCKS = 64  # Fixed, so that the order of summation does not depend on the threads.


class Groups(NamedTuple):
    """The states of each target t are members[bounds[t] : bounds[t + 1]]. With no members, all form one group."""

    members: IntVector
    bounds: IntVector


ONE_GROUP = Groups(np.empty(0, np.int64), np.empty(0, np.int64))


@helper
def expected_log_within(groups: Groups, shares: Floats, side: Floats, scratch: Floats) -> None:
    """Replace shares[w] by sum_s side[w, s] ln sum_v shares[v] side[v, s], where v runs through the group of w."""
    if len(groups.members) == 0:
        expected_log(shares, side, scratch, shares)
    for target in range(len(groups.bounds) - 1):
        members = groups.members[groups.bounds[target] : groups.bounds[target + 1]]
        for s in range(len(scratch)):
            scratch[s] = 0.0
        for w in members:
            for s in range(len(scratch)):
                scratch[s] += shares[w] * side[w, s]
        for s in range(len(scratch)):
            scratch[s] = log(scratch[s])
        for w in members:
            total = 0.0
            for s in range(len(scratch)):
                total += side[w, s] * scratch[s]
            shares[w] = total


def _work(prior: Floats, groups: Groups, outer: Floats, inner: Floats, output: Floats) -> float:
    return int(outer.shape[1] * inner.shape[1]) * (2 * output.size + 8 * len(output))


@kernel(work=_work)
def expected_log_joint(prior: Vector, groups: Groups, outer: Matrix, inner: Matrix, output: Matrix) -> Matrix:
    """sum_s p(s|x) ln p(group of x, s, z) as [z, x], for `output` = p(z|x) as [z, x]."""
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
            expected_log_within(groups, shares, inner, scratch)
            for x in range(states):
                sums[x] += outer[x, i] * shares[x]
        for x in range(states):
            partial[task, x] = sums[x]
    for task in range(levels, blocks * levels):
        for x in range(states):
            partial[task % levels, x] += partial[task, x]
    return partial[:levels]
