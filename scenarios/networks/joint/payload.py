"""A fixed payload: how many of the whole bits each sensor gets."""

import itertools
import math
from collections.abc import Callable
from dataclasses import replace

from ibnumba.scenarios.bottleneck.solver import solve
from ibnumba.scenarios.networks.budgets import with_levels
from ibnumba.scenarios.networks.design import NetworkDesign
from ibnumba.scenarios.networks.designer import Designer

MAX_TRIALS = 60  # Shares that get a quick design.
TRIAL_EFFORT = 0.05
FINALISTS = 2
MAX_TAKERS = 12  # The strongest sensors that compete for a bit.

Bits = tuple[int, ...]


def best_payload(designer: Designer, total_bits: int, design: Callable[[Designer], NetworkDesign]) -> NetworkDesign:
    """Give out the bits one by one; then move one at a time between sensors while a quick design gains."""
    sensors, settings = designer.network.sensors, designer.options.settings
    quick = designer.options.with_effort(TRIAL_EFFORT * settings.effort)
    most = [(sensor.levels - 1).bit_length() for sensor in sensors]
    # A link carries all of its levels or nothing.
    units = [1 if sensor.link is None else max(bits, 1) for sensor, bits in zip(sensors, most, strict=True)]

    def sized(bits: Bits) -> Designer:
        levels = (min(2**own, sensor.levels) for own, sensor in zip(bits, sensors, strict=True))
        return replace(designer, network=with_levels(designer.network, levels))

    def grown(bits: Bits, m: int, sign: int = 1) -> Bits:
        return (*bits[:m], bits[m] + sign * units[m], *bits[m + 1 :])

    def takers(bits: Bits) -> list[int]:
        """One sensor of each kind and size that can take more."""
        fits = (m for m in range(len(bits)) if bits[m] < most[m] and sum(bits) + units[m] <= total_bits)
        return list({(designer.kinds[m], bits[m]): m for m in fits}.values())

    bits, trials = (0,) * len(sensors), dict[Bits, float]()
    side = designer.own_side
    while candidates := takers(bits):  # Each bit goes where it adds most to those before, as if a new sensor sent it.
        added = {}
        for m in candidates[-MAX_TAKERS:]:
            problem = replace(designer.problem(m, side), levels=2 if sensors[m].link is None else sensors[m].levels)
            added[m] = problem, solve(problem, designer.goal(m), quick).quantizer
        # A sensor's further bits repeat its noise, so each counts half as much as the last.
        m = max(added, key=lambda m: added[m][0].score(added[m][1])[0] / units[m] / 2 ** bits[m])
        bits, side = grown(bits, m), side.joined(designer.output(m, added[m][1]).table).sketch

    def tried(bits: Bits) -> float:
        if bits not in trials and len(trials) < max(MAX_TRIALS * settings.effort / math.sqrt(len(bits) / 4), 1):
            trials[bits] = design(replace(sized(bits), options=quick)).relevance
        return trials.get(bits, -1.0)

    while True:
        givers = {(designer.kinds[m], bits[m]): m for m in reversed(range(len(bits))) if bits[m]}.values()
        fewer = (grown(bits, giver, -1) for giver in givers)
        moved = (grown(less, m) for less in fewer for m in reversed(takers(less)))
        best = max(itertools.chain([bits], moved), key=tried)
        if best == bits:
            break
        bits = best
    finalists = sorted(trials, key=tried, reverse=True)[:FINALISTS]
    return max((design(sized(each)) for each in finalists), key=lambda each: each.relevance)
