"""Sweeps that fit every message and index to what the receiver finally gets.

With the receiver's posterior and the codes p(z_m | earlier outputs) held fixed, the relevance less each rate at its
price beta_m is linear in every table. A pass back finds the slopes, and the next pass forward gives each node the best
response to them, at the price that meets its capacity.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from ibnumba.kernels.arrays import Floats
from ibnumba.kernels.bottleneck.response import Stakes, respond
from ibnumba.kernels.bottleneck.step import MAX_G
from ibnumba.kernels.cooperation.gates import EARLIER, GATE, carry
from ibnumba.kernels.elementary import LN2
from ibnumba.scenarios.core.information import one_hot, settled
from ibnumba.scenarios.networks.cooperation.flow import Flow, Place, log_shares
from ibnumba.scenarios.networks.cooperation.plan import JOIN
from ibnumba.scenarios.networks.cooperation.team import Rule

LEAST_G = 0.5
PRICE_STEP = 0.3


def worths_of(flow: Flow) -> Callable[[int], Floats]:
    """The slope of the merit, in nats, in the table that each step leaves."""
    team, steps, last = flow.team, flow.team.plan.steps, len(flow.traces) - 1
    logs, labels = log_shares(flow.received, 0), team.target.labels
    compressed = {last: (team.prior[:, None] * (logs if labels is None else logs[labels]))[:, None, :]}

    def worths(t: int) -> Floats:
        return compressed[t].take(flow.groups[t], axis=2) if t in flow.groups else compressed[t]

    for t in range(last, 0, -1):
        step, (table, gate, charge), later = steps[t], flow.traces[t], worths(t)
        slopes = compressed[step.base] = np.zeros(table.shape)
        if charge is not None:
            slopes -= (team.prior[:, None, None] / flow.rules[step.node].g * charge()).take(step.wiring.heard, axis=1)
        carry(step.wiring, EARLIER, slopes, gate, later)
        if step.node == JOIN:
            slopes = np.zeros(gate.shape)
            carry(step.wiring, GATE, table, slopes, later)
            compressed[step.other] = slopes.reshape(len(gate), step.wiring.after.shape[1], -1)
    return worths


def response(place: Place, rule: Rule, worths: Floats) -> Rule:
    """The node's best rule, given the `worths` of the table that it leaves."""
    node, slopes = place.node, _slopes(place, worths)
    if node.levels == node.channel.shape[1] == 1:  # A summary has no bins for the kernel to run along.
        return rule._replace(
            messages=np.where(place.masses.any(axis=0), slopes.sum(axis=0).argmax(axis=1), rule.messages)
        )
    logs = place.code(node.output(rule))[1] if node.is_limited else np.zeros((*place.masses.shape, node.levels))
    stakes = Stakes(node.channel, place.masses.T.copy(), *(each.transpose(1, 2, 0).copy() for each in (slopes, logs)))
    messages, indices = rule.messages.copy(), rule.indices.copy()
    is_hard = place.team.designer.options.deterministic or not node.is_limited
    capacity = math.inf if node.goal.capacity is None else node.goal.capacity * LN2
    g = respond(stakes, is_hard, capacity, rule.g, messages, indices)
    if is_hard and capacity < math.inf:
        return _steadied(place, slopes, rule, Rule(messages, indices, g))
    if g >= MAX_G and not is_hard:
        indices = one_hot(indices.argmax(axis=0), node.levels)
    return Rule(messages, indices, max(g, LEAST_G))


def _slopes(place: Place, worths: Floats) -> Floats:
    """What each message and index sent is worth, as [x, h, (u, z)]. An index that is overheard has no u of its own."""
    node, (states, heard) = place.node, place.masses.shape
    slopes = np.zeros((states, heard, node.sent * node.symbols))
    carry(place.step.wiring, GATE, place.table, slopes, worths)
    if node.link is not None:
        slopes = slopes.reshape(states, heard, node.sent, -1) @ node.link.T
    if place.team.is_overheard(place.step.node):
        slopes = slopes.reshape(states, heard, node.sent, -1).diagonal(axis1=2, axis2=3)
    return slopes.reshape(states, heard, -1)


def _steadied(place: Place, slopes: Floats, old: Rule, new: Rule) -> Rule:
    """A lookup table meets its capacity in jumps, and its price leaps about. Left alone, that silences sensors."""
    node, capacity = place.node, (place.node.goal.capacity or 0.0) * LN2

    def standing(rule: Rule) -> tuple[float, float]:
        output = node.output(rule)
        excess = -float(np.vdot(output, place.code(output)[1])) - capacity
        gate = output if place.team.is_overheard(place.step.node) else node.gate(rule)
        return -settled(excess), float(np.vdot(gate, slopes))

    beta = (1 - PRICE_STEP) / old.g + PRICE_STEP * min(1 / new.g, 1.0)
    return max(old, new, key=standing)._replace(g=1 / beta)


@dataclass
class Climb:
    """Sweeps from one start. They need not gain every time, since the prices move, so the `best` pass is kept."""

    latest: Flow
    best: Flow
    is_settled: bool = False

    def advance(self, sweeps: int, tol: float) -> Self:
        for _ in range(sweeps):
            if self.is_settled:
                break
            before, self.latest = self.latest, swept(self.latest)
            self.best = max(self.best, self.latest, key=lambda flow: flow.merit)
            self.is_settled = abs(self.latest.merit - before.merit) <= tol
        return self


def swept(flow: Flow) -> Flow:
    worths = worths_of(flow)
    return Flow(flow.team, flow.detail, flow.groups).run(
        lambda place: response(place, flow.rules[place.step.node], worths(place.turn))
    )
