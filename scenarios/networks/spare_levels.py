"""Levels beyond those that a capacity can fill.

On clean readings, and in the plane, many quantizers nearly tie for one sensor and differ for the next. Those with
fewer levels have less entropy, and tend to leave the next sensor an easier task. Which is best shows only at the end,
so the whole network is designed with fewer levels too.
"""

from dataclasses import replace
from itertools import repeat

from ibnumba.scenarios.core.information import ROUNDING
from ibnumba.scenarios.networks.budgets import with_levels
from ibnumba.scenarios.networks.designer import Designer
from ibnumba.scenarios.networks.prefix import Prefix

SMOOTH_SHARE, CLEAN_SHARE = 0.3, 0.05  # Of all rates together, and of any one.
RUNGS = (1, 3, 4, 8, 16, 32, 64)


def is_smooth(noise_rate: float, rate: float, share: float = SMOOTH_SHARE) -> bool:
    """Whether much of a rate describes noise. Then a descent finds the best design; else it is a puzzle of labels."""
    return noise_rate >= share * rate


def has_smooth_design(prefix: Prefix) -> bool:
    noise_rates, rates = zip(*((entry.output.noise_rate, entry.rate) for entry in prefix.entries), strict=True)
    return is_smooth(sum(noise_rates), sum(rates)) and all(map(is_smooth, noise_rates, rates, repeat(CLEAN_SHARE)))


def or_with_fewer_levels(designer: Designer, best: Prefix) -> Prefix:
    """The greedy design, or a better one in the same order with fewer levels."""
    sensors, options = designer.network.sensors, designer.options
    is_on_a_line = all(seen.is_real for seen in designer.observations)
    if designer.init or options.solver == "paper" or len(sensors) == 1 or (is_on_a_line and has_smooth_design(best)):
        return best
    needed = [designer.goal(m).needed_levels for m in range(len(sensors))]
    shares = {
        tuple(min(each.levels, max(own, rung)) for each, own in zip(sensors, needed, strict=True)) for rung in RUNGS
    }
    for levels in sorted(shares - {tuple(each.levels for each in sensors)}):
        fewer = replace(designer, network=with_levels(designer.network, levels))
        rival = fewer.in_order([entry.sensor for entry in best.entries])
        if rival.relevance > best.relevance + ROUNDING:
            best = designer.start()
            for entry in rival.entries:
                quantizer = designer.problem(entry.sensor).quantizer(entry.solution.quantizer.mapping)
                best = designer.extended(best, entry.sensor, entry.solution._replace(quantizer=quantizer))
    return best
