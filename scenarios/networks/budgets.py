"""A network's capacities, as the drivers read and scale them."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from numpy.typing import ArrayLike

from ibnumba.scenarios import checks
from ibnumba.scenarios.curves import Curve, checked_budgets
from ibnumba.scenarios.networks.network import Network
from ibnumba.scenarios.progress import Progress, track


def with_own_capacities(network: Network) -> Network:
    """The network for a driver that cannot split a shared budget: equal shares, as far as each link can carry one."""
    checks.instance("network", network, Network)
    if network.total_capacity is None:
        return network
    if any(sensor.link is not None for sensor in network.sensors):
        raise ValueError("total_capacity cannot be shared with a sensor that has a link; drop one of the two")
    limits = [network.total_capacity if sensor.capacity is None else sensor.capacity for sensor in network.sensors]
    share, left = 0.0, network.total_capacity
    for served, limit in enumerate(sorted(limits)):
        share = min(limit, left / (len(limits) - served))
        left -= share
    sensors = [replace(each, capacity=min(limit, share)) for each, limit in zip(network.sensors, limits, strict=True)]
    return Network(network.source, sensors)


def with_total(network: Network, total: float) -> Network:
    """The network with a new shared budget, or with its capacities scaled to sum to `total`; equal if it has none."""
    capacities = [sensor.capacity for sensor in network.sensors]
    if network.total_capacity is not None or all(capacity is None for capacity in capacities):
        return Network(network.source, network.sensors, total_capacity=total)
    given = sum(capacity or 0.0 for capacity in capacities)
    if None in capacities or given == 0:
        raise ValueError("totals scale the sensors' capacities; give each sensor one, not all 0, or give none any")
    sensors = [replace(sensor, capacity=(sensor.capacity or 0.0) * total / given) for sensor in network.sensors]
    return Network(network.source, sensors)


def curve_over_totals(
    network: Network, totals: ArrayLike, design: Callable[[Network], Any], progress: Progress
) -> Curve:
    budgets = checked_budgets("totals", totals)
    designs = [design(with_total(network, total)) for total in track(budgets.tolist(), len(budgets), "total", progress)]
    return Curve(budgets=budgets, designs=tuple(designs))
