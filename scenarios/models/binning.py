"""Edges for measured values. Each lies midway between two distinct values, so that no tie is split."""

import numpy as np

from ibnumba.kernels.arrays import Floats, Ints

LARGEST = 1e300  # Values beyond it are clipped, which keeps their differences finite.
OUTLYING = 0.005


def distinct_values(values: Floats, weights: Floats | None = None) -> tuple[Floats, Floats]:
    """The finite values, rising, with the share of the weight that each has."""
    is_finite = np.isfinite(values)
    distinct, places = np.unique(values[is_finite].clip(-LARGEST, LARGEST), return_inverse=True)
    masses = np.bincount(places, None if weights is None else weights[is_finite])
    return distinct, masses / max(masses.sum(), 1 / LARGEST)


def quantiles(distinct: Floats, shares: Floats, levels: Floats | list[float]) -> Floats:
    return distinct[np.minimum(shares.cumsum().searchsorted(levels), len(distinct) - 1)]


def equal_frequency_edges(values: Floats, bins: int) -> Floats:
    """The edges that come nearest to equally full bins. Ties may leave fewer than `bins`."""
    distinct, shares = distinct_values(values)
    return _midpoints(distinct, _even_gaps(shares, bins))


def fine_edges(distinct: Floats, shares: Floats, bins: int) -> Floats:
    """Edges of at most `bins` bins for a quantizer to choose from.

    A much repeated value gets one bin to itself. A quarter of the edges are evenly spaced, which puts some in the empty
    stretches between states, and the rest follow the frequencies.
    """
    if len(distinct) <= bins:
        return _midpoints(distinct, np.arange(len(distinct) - 1))
    low, high = quantiles(distinct, shares, [OUTLYING, 1 - OUTLYING])
    spaced = distinct[:-1].searchsorted(np.linspace(low, high, bins // 4), "right") - 1
    is_heavy = shares > 4 / bins
    fixed = np.union1d(spaced, np.flatnonzero(is_heavy[:-1] | is_heavy[1:]))
    light = np.where(is_heavy, shares.min(), shares)
    return _midpoints(distinct, np.union1d(fixed, _even_gaps(light / light.sum(), bins - len(fixed))))


def _even_gaps(shares: Floats, bins: int) -> Ints:
    """The gaps between values at which the running share is nearest to 1 / bins, 2 / bins and so on."""
    if len(shares) <= bins:
        return np.arange(len(shares) - 1)
    below = shares.cumsum()[:-1]
    return np.unique(((below[:-1] + below[1:]) / 2).searchsorted(np.arange(1, bins) / bins))


def _midpoints(distinct: Floats, gaps: Ints) -> Floats:
    """The middles of these gaps, with no more digits than place them to a twentieth of the gap."""
    low, high = distinct[gaps], distinct[gaps + 1]
    digits = 1 - np.floor(np.log10(high - low)).astype(np.int64)
    middles = np.array(list(map(round, (low / 2 + high / 2).tolist(), digits.tolist())))
    return np.where(middles > low, middles, high)  # Neighbouring floats have none between them.
