"""Time sharing between decoding orders.

Each order gives one corner of the rate region. Of all mixes of corners, the one nearest the capacities also exceeds
them least (Fujishige). Wolfe's method finds it: the next corner to add decodes the sensors most in excess last.
"""

import numpy as np

from ibnumba.kernels.arrays import Floats
from ibnumba.scenarios.core.information import ROUNDING

Schedule = tuple[tuple[tuple[int, ...], float], ...]

MAX_CORNERS = 500


def corner(subset_rates: Floats, order: tuple[int, ...]) -> Floats:
    """Each sensor's rate when decoded in this order. `subset_rates` is indexed by bit masks."""
    rates, backwards = np.empty(len(order)), np.array(order[::-1])
    needs = subset_rates[np.append(0, (1 << backwards).cumsum())]
    rates[backwards] = np.maximum(needs[1:] - needs[:-1], 0)
    return rates


def schedule_within(subset_rates: Floats, capacities: Floats, first: tuple[int, ...]) -> tuple[Schedule, Floats]:
    """At most one order for each sensor, with their time shares and average rates; `first` alone if that will do."""
    limited, orders, corners, shares = np.isfinite(capacities), [first], corner(subset_rates, first)[None], np.ones(1)
    for attempt in range(MAX_CORNERS):
        excess = shares @ corners - capacities
        order = tuple(excess.argsort(kind="stable").tolist())
        if excess.max() <= ROUNDING or (attempt and order in orders):
            break
        kept = slice(attempt == 0, None)  # Unlike the others, `first` may decode a sensor without a limit late.
        orders, corners = [*orders[kept], order], np.vstack([corners[kept], corner(subset_rates, order)])
        shares = _nearest_mix((corners - capacities)[:, limited], np.append(shares[kept], attempt == 0))
        orders, corners, shares = [orders[i] for i in np.flatnonzero(shares)], corners[shares > 0], shares[shares > 0]
    ranks = np.argsort(-shares, kind="stable")
    return tuple((orders[i], float(shares[i])) for i in ranks), shares @ corners


def _nearest_mix(points: Floats, shares: Floats) -> Floats:
    """Move the shares towards the point of the affine hull nearest 0, dropping the points whose share runs out."""
    live = np.arange(len(shares))
    while True:
        rest = np.linalg.lstsq((points[live[1:]] - points[live[0]]).T, -points[live[0]])[0]
        goal, own = np.append(1 - rest.sum(), rest), shares[live]
        if goal.min() >= 0:
            shares[live] = goal
            return shares
        lengths = np.where(goal < 0, own / np.maximum(own - goal, ROUNDING), np.inf)
        shares[live] = np.maximum(own + lengths.min() * (goal - own), 0)
        shares[live[lengths.argmin()]], live = 0.0, np.delete(live, lengths.argmin())
