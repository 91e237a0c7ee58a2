"""Where the solvers start.

Side information may already tell the region that y lies in. Then the best cells interleave (binning), and no ascent
reaches them from contiguous ones. So the starts cut the principal axis into equally likely intervals, finer and finer,
and deal those out to the levels in turn.
"""

import numpy as np

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.kernels.tables import pool_columns
from ibnumba.scenarios.bottleneck.problem import Observation

RANDOM_STARTS = 3
MAX_ROUNDS = 16
JITTER = 0.05


def dealt_labels(observation: Observation, levels: int, binning: bool) -> Ints:
    """Labels for the bins, one row for each start."""
    states = len(observation.prior)
    deals = {(levels, levels), (min(levels, states), levels)}
    if binning:
        finest = min(max(2 * states, 2 * levels), MAX_ROUNDS * levels, observation.bins)
        deals |= {(levels << doubling, levels) for doubling in range(1, 5) if levels << doubling <= finest}
        deals |= {(min(states, finest), period) for period in (2, levels // 2, levels) if 2 <= period <= levels}
    intervals, periods = np.array(sorted(deals)).T[:, :, None]
    return np.asarray((observation.quantiles * intervals).astype(np.int64) % periods)


def start_tables(observation: Observation, levels: int, binning: bool, seed: int) -> Floats:
    """Tables p(z|x) as [start, z, x]: the dealt cells with a jitter that parts unused levels, and random ones."""
    key = (levels, binning, seed)
    if key not in observation.starts:
        dealt = [pool_columns(observation.channel, row, levels).T for row in dealt_labels(observation, levels, binning)]
        draws = np.random.default_rng(seed).random((len(dealt) + RANDOM_STARTS, levels, len(observation.prior)))
        tables = draws**4
        tables[: len(dealt)] = dealt + JITTER / levels * draws[: len(dealt)]
        observation.starts[key] = tables / tables.sum(axis=1, keepdims=True)
    return observation.starts[key]
