"""Sensor-by-sensor design is short-sighted, so it can lose to a design with less freedom, or to its own start."""

import copy
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from ibnumba.scenarios.bottleneck.solver import Solver
from ibnumba.scenarios.core.information import ROUNDING
from ibnumba.scenarios.models.network import Network
from ibnumba.scenarios.models.quantizer import Quantizer
from ibnumba.scenarios.networks.design import NetworkDesign

Designer = Callable[[Network, Solver], NetworkDesign]
Scorer = Callable[[Network, Sequence[Quantizer], Sequence[int]], NetworkDesign]


def best_with_rivals(
    network: Network, solver: Solver, init: Sequence[Quantizer] | None, designer: Designer, scorer: Scorer
) -> NetworkDesign:
    """The `designer`'s design, unless a rival is within the capacities and more relevant."""
    best = own = designer(network, solver)

    def rivals() -> Iterator[NetworkDesign]:
        if any(sensor.link is not None for sensor in network.sensors):
            plain = designer(Network(network.source, [replace(each, link=None) for each in network.sensors]), solver)
            yield replace(scorer(network, plain.quantizers, plain.order), betas=plain.betas, converged=plain.converged)
        if solver.deterministic and not solver.contiguous and any(each.capacity for each in network.sensors):
            stricter = copy.copy(solver)
            stricter.contiguous = True
            yield designer(network, stricter)
        if init is not None and all(map(solver.allows, init)):
            yield replace(scorer(network, init, own.order), converged=own.converged)

    for rival in rivals():
        if rival.relevance > best.relevance + ROUNDING and (rival.rates <= network.capacities + ROUNDING).all():
            best = replace(rival, method=own.method)
    return best
