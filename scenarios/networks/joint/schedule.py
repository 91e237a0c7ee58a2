"""Time sharing between decoding orders.

Each order gives one corner of the rate region. A linear programme mixes corners until each link is within its limit.
Its prices name the next corner worth adding: the one that decodes the dearest sensors last.
"""

import numpy as np

from ibnumba.kernels.arrays import Floats
from ibnumba.scenarios.core.information import ROUNDING
from ibnumba.scenarios.networks.region import RateRegion

Schedule = tuple[tuple[tuple[int, ...], float], ...]

MAX_CORNERS = 500


def corner(region: RateRegion, order: tuple[int, ...]) -> Floats:
    """Each sensor's rate when decoded in this order."""
    later = np.cumsum([1 << m for m in reversed(order)])
    rates = np.empty(len(order))
    rates[list(reversed(order))] = np.maximum(np.diff(region.rates[later - 1], prepend=0), 0)
    return rates


def schedule_within(region: RateRegion, capacities: Floats, first: tuple[int, ...]) -> tuple[Schedule, Floats]:
    """At most one order for each sensor, with their time shares and average rates; `first` alone if that will do."""
    from scipy.optimize import linprog

    limited, orders, corners = np.isfinite(capacities), [first], [corner(region, first)]
    shares = np.ones(1)
    while (shares @ corners[: len(shares)] - capacities).max() > ROUNDING and len(orders) < MAX_CORNERS:
        rows = np.column_stack([np.transpose(corners)[limited], -np.ones(limited.sum())])
        mix = linprog(
            [0] * len(orders) + [1], rows, capacities[limited], [[1] * len(orders) + [0]], [1],
            bounds=[(0, None)] * len(orders) + [(None, None)], method="highs-ds",
            options={"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10},
        )  # fmt: skip
        shares, prices = np.maximum(np.asarray(mix.x)[:-1], 0), np.zeros(len(capacities))
        prices[limited] = -mix.ineqlin.marginals
        order = tuple(np.argsort(prices, kind="stable").tolist())
        if order in orders:
            break
        orders.append(order)
        corners.append(corner(region, order))
    used = np.argsort(-shares, kind="stable")[: np.count_nonzero(shares > ROUNDING)]
    shares = shares[used] / shares[used].sum()
    schedule = tuple((orders[i], float(share)) for i, share in zip(used, shares, strict=True))
    return schedule, shares @ np.array(corners)[used]
