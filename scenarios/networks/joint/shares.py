"""A shared budget, given out so that greedy design does well. Equal shares would waste it on weak sensors."""

from dataclasses import replace

import numpy as np

from ibnumba.kernels.arrays import Floats
from ibnumba.scenarios.networks.budgets import with_own_capacities
from ibnumba.scenarios.networks.designer import Designer
from ibnumba.scenarios.networks.prefix import Prefix

LEFT_OUT = 1e-15  # The weight of a sensor that gets only what the others cannot carry.
GROWTH = 1.5
PATIENCE = 2
SLOPE_STEPS = 6


def with_good_shares(designer: Designer) -> Designer:
    """Try the strongest sensors alone, more and more of them; then shift bits to where they bring most.

    The sensors must be listed weakest first.
    """
    network, count = designer.network, len(designer.network.sensors)
    if network.total_capacity is None or (len(set(designer.kinds)) == 1 and not designer.options.deterministic):
        return replace(designer, network=with_own_capacities(network))
    tried: list[tuple[Prefix, Designer, Floats]] = []

    def attempt(weights: Floats) -> None:
        own = replace(designer, network=with_own_capacities(network, weights))
        tried.append((own.in_order(range(count)), own, weights))

    def leader() -> int:
        return max(range(len(tried)), key=lambda i: tried[i][0].relevance)

    served = 0
    while served < count and (not tried or len(tried) - leader() <= PATIENCE):
        served = min(max(int(GROWTH * served), served + 1), count)
        attempt(np.where(np.arange(count) >= count - served, 1.0, LEFT_OUT))
    prefix, _, weights = tried[leader()]
    for _ in range(0 if designer.options.deterministic else SLOPE_STEPS):
        attempt(np.maximum(weights * [max(entry.solution.beta, 0.01) for entry in prefix.entries], LEFT_OUT))
        prefix, weights = tried[-1][0], tried[-1][2] / tried[-1][2].max()
    return tried[leader()][1]
