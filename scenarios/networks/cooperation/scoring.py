"""The figures of finished rules: exact if their outcomes can be listed, and else guaranteed bounds."""

import math
from collections.abc import Iterable

import numpy as np

from ibnumba.scenarios.core.information import ROUNDING
from ibnumba.scenarios.networks.cooperation.flow import Detail, Flow
from ibnumba.scenarios.networks.cooperation.team import Team
from ibnumba.scenarios.networks.prefix import FEWEST_LEVELS, MOST_LEVELS, has_at_most

EXACT_ENTRIES = 2**23
ALL_ENTRIES, FEWEST_ENTRIES, MOST_ENTRIES = 2**26, 2**18, 2**22  # Over all steps, and the range for one.


def exact_detail(team: Team) -> Detail | None:
    """One that compresses nothing, if the outcomes can be listed."""
    lists = max(step.lists for step in team.plan.steps)
    if not has_at_most(EXACT_ENTRIES / len(team.prior) / lists, team.designer.network._symbols):
        return None
    return Detail(8 * EXACT_ENTRIES, 8 * EXACT_ENTRIES, EXACT_ENTRIES**3)


def scored(found: Iterable[Flow], max_loss: float) -> list[Flow]:
    """Each with its figures. Only those that may be the best have their bounds closed to `max_loss`."""
    rough = [_scored(flow, math.inf) for flow in found]
    record = max((flow.merit for flow in rough), default=0.0)
    widths = (flow.bounds[1] - flow.bounds[0] for flow in rough)
    return [
        _scored(flow, max_loss) if width > max_loss and flow.merit + width >= record else flow
        for flow, width in zip(rough, widths, strict=True)
    ]


def _scored(found: Flow, max_loss: float) -> Flow:
    """The figures that were `found` are bounds too, so the closer of the two stand."""
    team = found.team
    entries = min(max(ALL_ENTRIES // len(team.plan.steps), FEWEST_ENTRIES), MOST_ENTRIES)
    detail = exact_detail(team) or Detail(FEWEST_LEVELS, MOST_LEVELS, entries, max_loss)
    final = Flow(team, detail, is_final=True).scored(found.rules)
    final.rates = np.where([node.is_limited for node in team.nodes], np.minimum(final.rates, found.rates), final.rates)
    if final.lost > ROUNDING and (gain := found.relevance - final.relevance) > 0:
        final.relevance, final.lost = found.relevance, final.lost - gain
    return final
