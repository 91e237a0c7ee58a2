"""Whether the bins of a table lie along a line. Most tables that do not show it within a few bins."""

import numpy as np

from ibnumba.kernels.arrays import Matrix
from ibnumba.kernels.elementary import TINY
from ibnumba.kernels.jit import kernel


@kernel()
def has_ordered_posteriors(joint: Matrix) -> bool:
    """Whether p(x|y) rises stochastically with y, as for rising points in log-concave noise."""
    states, bins = joint.shape
    before, is_first = np.empty(states), True
    for y in range(bins):
        mass = below = 0.0
        for x in range(states):
            mass += joint[x, y]
        for x in range(states if mass > TINY else 0):
            below += joint[x, y] / mass
            if not is_first and below > before[x] + 1e-9:
                return False
            before[x] = below
        is_first = is_first and mass <= TINY
    return True
