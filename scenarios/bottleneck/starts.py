"""Where the solvers start.

Side information may already tell the region that y lies in. Then the best cells interleave (binning), and no ascent
reaches them from contiguous ones. So the starts cut the principal axis into equally likely intervals, finer and finer,
and deal those out to the levels in turn.
"""

import functools

import numpy as np

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.kernels.tables import pool_columns
from ibnumba.scenarios.bottleneck.observation import Observation
from ibnumba.scenarios.clustering.items import Items
from ibnumba.scenarios.core.racing import Settings
from ibnumba.scenarios.models.quantizer import Quantizer

RANDOM_STARTS = 2
RANDOM_STARTS_IF_UNORDERED = 24
MAX_ROUNDS = 16
JITTER = 0.05
BLEND = 1e-4


def dealt_labels(observation: Observation, levels: int, binning: bool) -> Ints:
    """Labels for the bins, one row for each start."""
    intervals, periods, shifts = _deals(len(observation.prior), observation.bins, levels, binning)
    return (observation.quantiles * intervals + shifts).astype(np.int64) % periods


@functools.lru_cache(maxsize=64)
def _deals(states: int, bins: int, levels: int, binning: bool) -> tuple[Floats, Ints, Floats]:
    deals = {(levels, levels, 0.0), (min(levels, states), levels, 0.0)}  # Intervals, levels in use, shift.
    if binning:
        finest = min(max(2 * states, 2 * levels), MAX_ROUNDS * levels, bins)
        counts = [levels << doubling for doubling in range(5) if levels << doubling <= finest]
        deals |= {(count, levels, shift) for count in counts for shift in (0.0, 0.5) if count < states or not shift}
        deals |= {(min(states, finest), period, 0.0) for period in (2, levels // 2, levels) if 2 <= period <= levels}
        deals |= {(count, levels, 0.0) for count in range(levels + 1, min(states, 3 * levels), max(levels // 2, 1))}
    intervals, periods, shifts = np.array(sorted(deals)).T[:, :, None]
    return intervals, periods.astype(np.int64), shifts


@functools.lru_cache(maxsize=2)
def _draws(seed: int, shape: tuple[int, int, int]) -> tuple[Floats, Floats]:
    """Jitters, and random tables. Seeding a generator takes as long as a small problem's heat."""
    draws = np.random.default_rng(seed).random(shape)
    return JITTER / shape[1] * draws, draws**4


def start_tables(observation: Observation, levels: int, binning: bool, settings: Settings) -> Floats:
    """Tables p(z|x) as [start, z, x]: the dealt cells with a jitter that parts unused levels, and random ones."""
    key = (levels, binning, settings)
    if key not in observation.derived:
        labels = list(dealt_labels(observation, levels, binning))
        if observation.is_ordered and max(prior := observation.prior.tolist()) > min(prior) + 1e-9:
            # Equal cells would split likely states.
            labels.append(Items(observation.joint, levels).intervals())
        dealt = [pool_columns(observation.channel, row, levels).T for row in labels]
        count = len(dealt) + int(
            settings.effort * (RANDOM_STARTS if observation.is_ordered else RANDOM_STARTS_IF_UNORDERED)
        )
        jitters, random = _draws(settings.seed, (count, levels, len(observation.prior)))
        tables = np.concatenate([dealt + jitters[: len(dealt)], random[len(dealt) :]])
        observation.derived[key] = tables / tables.sum(axis=1, keepdims=True)
    return np.asarray(observation.derived[key])


def table_of(quantizer: Quantizer, observation: Observation, levels: int) -> Floats:
    """A quantizer's p(z|x) as [z, x], blended with a little of every level, since the iteration never leaves a zero."""
    return (1 - BLEND) * quantizer.push(observation.channel).T[:levels] + BLEND / levels
