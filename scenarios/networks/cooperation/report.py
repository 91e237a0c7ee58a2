"""From the designs that a search found to the result."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ibnumba.kernels.bottleneck.step import MAX_G
from ibnumba.scenarios.core.information import ROUNDING
from ibnumba.scenarios.models.quantizer import Quantizer
from ibnumba.scenarios.networks.cooperation.design import CooperativeDesign
from ibnumba.scenarios.networks.cooperation.flow import Flow
from ibnumba.scenarios.networks.cooperation.hearing import Hears
from ibnumba.scenarios.networks.design import NetworkDesign


def reported(
    alone: NetworkDesign, finals: Iterable[Flow], hears: Hears, betas: Sequence[float] | None, overhear: bool
) -> CooperativeDesign:
    """The best of the `finals`, or the design without cooperation if they spend messages for no gain."""
    record = -np.inf if overhear else alone.relevance - (0.0 if betas is None else np.dot(betas, alone.rates))
    fields, history = alone._fields() | _without_messages(alone, hears), [alone.relevance]
    for flow in finals:
        if flow.merit > record + ROUNDING:
            record, fields = flow.merit, fields | _fields(flow, hears)
        history.append(fields["relevance"])
    spent = fields["message_entropies"] * (not overhear)
    fields |= {"message_entropies": spent, "exchanged": float(spent.sum()), "history": np.array(history)}
    fields |= {"method": "cooperative", "hears": hears, "overhear": overhear}
    return CooperativeDesign(**fields)


def _without_messages(alone: NetworkDesign, hears: Hears) -> dict[str, Any]:
    senders, zeros = set().union(*hears), np.zeros(len(hears))
    messages = tuple(
        Quantizer._of(np.zeros(each.bins, np.int64), 1, each.edges) if m in senders else None
        for m, each in enumerate(alone.quantizers)
    )
    return {
        "messages": messages, "message_entropies": zeros, "summaries": (), "inputs": hears,
        "side_levels": (1,) * len(hears), "side_relevances": zeros,
    }  # fmt: skip


def _fields(flow: Flow, hears: Hears) -> dict[str, Any]:
    team, count, senders = flow.team, len(hears), set().union(*hears)
    quantizers, messages, betas = [], [], []
    for m, node in enumerate(team.nodes):
        rule, edges = flow.rules[m], None
        if m < count:
            quantizer = team.designer.problem(m).quantizer(rule.indices.T)
            edges = quantizer.edges if node.heard == 1 else None
            quantizers.append(Quantizer._of(quantizer.mapping, quantizer.levels, edges))
            betas.append(np.nan if node.levels == 1 else 1 / rule.g if rule.g < MAX_G else 0.0)
        messages.append(Quantizer._of(rule.messages, node.sent, edges) if m in senders or m >= count else None)
    return {
        "quantizers": tuple(quantizers),
        "messages": tuple(messages[:count]),
        "summaries": tuple(messages[count:]),
        "inputs": team.plan.inputs,
        "relevance": flow.relevance,
        "relevance_bounds": flow.bounds,
        "rates": flow.rates[:count],
        "entropies": flow.entropies[:count],
        "message_entropies": flow.message_entropies[:count],
        "betas": np.array(betas),
        "side_levels": tuple(node.heard for node in team.nodes[:count]),
        "side_relevances": flow.heard_relevances[:count],
    }
