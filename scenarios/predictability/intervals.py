"""Starts for a table: the best intervals of an ordering of its bins, each cut charged for the errors across it."""

import numpy as np

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.kernels.partition import best_intervals, cuts_of
from ibnumba.kernels.predictability.chains import cheapest_intervals
from ibnumba.scenarios.predictability.line import labels_between, running_totals


def main_axis(means: Floats, masses: Floats, variance: float) -> Floats:
    """Each row's place along the rows' main axis, scaled to this variance."""
    means = means - masses @ means
    axis = means[np.argmax(masses * np.abs(means).sum(axis=1))]
    for _ in range(10):
        axis = (masses * (means @ (axis / (np.abs(axis).max() or 1.0)))) @ means
    positions = means @ (axis / (np.abs(axis).max() or 1.0))
    return np.asarray(positions * np.sqrt(max(variance, 0) / (masses @ positions**2 or 1.0)))


def charged_intervals(positions: Floats, costs: Floats | None, joint: Floats, weight: float, levels: int) -> Ints:
    """`costs` has a column for each candidate codeword. With none, the distortion is that of the `positions`."""
    order = positions.argsort()
    below = joint[order].cumsum(axis=0)
    charges = np.insert(weight * np.minimum(below, below[-1] - below).sum(axis=1)[:-1], 0, 0.0)
    if costs is None:
        least, starts = best_intervals(
            running_totals(positions[order], joint.sum(axis=1)[order]), np.empty(0), charges, levels, True
        )
    else:
        least, starts = cheapest_intervals(costs[order], charges, levels)
    return labels_between(cuts_of(starts, int(least.argmin())))[order.argsort()]
