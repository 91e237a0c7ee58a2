"""Each quantizer suits its own noisy link, yet sensor-by-sensor design can still lose to ignoring the noise."""

from collections.abc import Callable
from dataclasses import replace

from ibnumba.scenarios.networks.chain import MAX_LOSS
from ibnumba.scenarios.networks.design import NetworkDesign
from ibnumba.scenarios.networks.network import Network

ROUNDING = 1e-12


def or_ignoring_noise(design: NetworkDesign, designer: Callable[[Network], NetworkDesign]) -> NetworkDesign:
    """This design, or the `designer`'s one for perfect links if that is feasible and delivers more."""
    network = design.network
    if all(sensor.link is None for sensor in network.sensors):
        return design
    plain = designer(Network(network.source, [replace(sensor, link=None) for sensor in network.sensors]))
    rival = network.evaluate(plain.quantizers, order=plain.order, max_loss=design.max_loss or MAX_LOSS)
    capacities = [sensor.capacity for sensor in network.sensors]
    fits = all(limit is None or rate <= limit + ROUNDING for rate, limit in zip(rival.rates, capacities, strict=True))
    if fits and rival.relevance > design.relevance + ROUNDING:
        return replace(rival, method=design.method, betas=plain.betas, converged=plain.converged)
    return design
