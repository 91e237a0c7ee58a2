"""A network's capacities, as the drivers read and scale them."""

from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from ibnumba.kernels.arrays import Floats
from ibnumba.scenarios.core.curves import Curve, checked_budgets
from ibnumba.scenarios.core.progress import Progress, track
from ibnumba.scenarios.models.network import Network
from ibnumba.scenarios.networks.design import NetworkDesign
from ibnumba.scenarios.networks.designer import Designer, checked_betas


def check_shared_budget(network: Network) -> None:
    if network.total_capacity is not None and any(sensor.link is not None for sensor in network.sensors):
        raise ValueError("total_capacity cannot be shared with a sensor that has a link; drop one of the two")


def with_own_capacities(network: Network, weights: Floats | None = None) -> Network:
    """The network with a shared budget given out equally, or by `weights`, as far as each link can carry its share."""
    if network.total_capacity is None:
        return network
    check_shared_budget(network)
    limits = np.minimum(network.capacities, np.log2([sensor.levels for sensor in network.sensors]))
    weights = np.ones(len(limits)) if weights is None else weights
    order, left, shares = (limits / weights).argsort(kind="stable"), network.total_capacity, limits.tolist()
    for m, unserved in zip(order, weights[order[::-1]].cumsum()[::-1], strict=True):
        shares[m] = float(min(limits[m], left * weights[m] / unserved))
        left = max(left - shares[m], 0.0)
    sensors = (replace(each, capacity=share) for each, share in zip(network.sensors, shares, strict=True))
    return replace(network, sensors=tuple(sensors), total_capacity=None)


def one_by_one(designer: Designer, network: Network, beta: ArrayLike | None = None) -> Designer:
    """The designer for this network's capacities, or else for multipliers `beta`."""
    if beta is None:
        return replace(designer, network=with_own_capacities(network))
    return replace(designer, network=without_capacities(network), betas=checked_betas(beta, len(network.sensors)))


def with_total(network: Network, total: float) -> Network:
    """The network with a new shared budget, or with its capacities scaled to sum to `total`; equal if it has none."""
    capacities = [sensor.capacity for sensor in network.sensors]
    if network.total_capacity is not None or all(capacity is None for capacity in capacities):
        return replace(network, total_capacity=total)
    given = sum(capacity or 0.0 for capacity in capacities)
    if None in capacities or given == 0:
        raise ValueError("totals scale the sensors' capacities; give each sensor one, not all 0, or give none any")
    sensors = [replace(sensor, capacity=(sensor.capacity or 0.0) * total / given) for sensor in network.sensors]
    return replace(network, sensors=tuple(sensors), total_capacity=None)


def without_capacities(network: Network) -> Network:
    return replace(
        network, sensors=tuple(replace(each, capacity=None) for each in network.sensors), total_capacity=None
    )


def curve_over_totals(
    network: Network, totals: ArrayLike, designer: Callable[[Network], NetworkDesign], progress: Progress
) -> Curve:
    """A design that suits a smaller total suits a larger one too, so the curve never falls."""
    budgets = checked_budgets("totals", totals)
    if any(sensor.link is not None for sensor in network.sensors):
        raise ValueError("curve varies the capacities, which a sensor with a link has none of; sweep the links instead")
    found: dict[float, NetworkDesign] = {}
    rising, best = sorted(set(budgets.tolist())), None
    for total in track(rising, len(rising), "total", progress):
        design = designer(with_total(network, total))
        is_worse = best is not None and design.relevance < best.relevance
        best = found[total] = (
            replace(best, network=_resized(design.network, best.network)) if best and is_worse else design
        )
    return Curve(budgets=budgets, designs=tuple(found[total] for total in budgets))


def _resized(network: Network, model: Network) -> Network:
    """The network with the levels of the `model`, which a fixed payload may have chosen."""
    return with_levels(network, [sensor.levels for sensor in model.sensors])


def with_levels(network: Network, levels: Iterable[int]) -> Network:
    """A sensor with a link keeps it unless it is silenced."""
    pairs = zip(network.sensors, levels, strict=True)
    sensors = [each if size == each.levels else replace(each, levels=size, link=None) for each, size in pairs]
    return replace(network, sensors=tuple(sensors))
