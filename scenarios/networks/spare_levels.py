"""Levels beyond those that a capacity can fill.

On clean readings, and in the plane, many quantizers nearly tie for one sensor and differ for the next. Those with
fewer levels have less entropy, and tend to leave the next sensor an easier task. Which is best shows only at the end,
so the whole network is designed with fewer levels too.
"""

from collections.abc import Callable, Iterable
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


def or_with_fewer_levels(
    designer: Designer, found: Iterable[Prefix], design: Callable[[Designer], Iterable[Prefix]] | None = None
) -> Prefix:
    """The best of the greedy designs `found`, or a better one with fewer levels: by `design`, or in the same order."""
    sensors, is_plain, best = designer.network.sensors, all(seen.is_real for seen in designer.observations), None
    for each in found:
        best, is_plain = (
            best if best and best.relevance >= each.relevance else each,
            is_plain and has_smooth_design(each),
        )
    assert best is not None
    if is_plain or designer.init or designer.options.solver == "paper" or len(sensors) == 1:
        return best
    limits, order = [(each.levels, designer.goal(m).needed_levels) for m, each in enumerate(sensors)], best.order
    shares = {tuple(min(most, max(needed, rung)) for most, needed in limits) for rung in RUNGS}
    for levels in sorted(shares - {tuple(most for most, _ in limits)}):
        fewer = replace(designer, network=with_levels(designer.network, levels))
        for rival in design(fewer) if design else [fewer.in_order(order)]:
            if rival.relevance > best.relevance + ROUNDING:
                best = _with_all_levels(designer, rival)
    return best


def _with_all_levels(designer: Designer, found: Prefix) -> Prefix:
    prefix = designer.start()
    for entry in found.entries:
        quantizer = designer.problem(entry.sensor).quantizer(entry.solution.quantizer.mapping)
        prefix = designer.extended(prefix, entry.sensor, entry.solution._replace(quantizer=quantizer))
    return prefix
