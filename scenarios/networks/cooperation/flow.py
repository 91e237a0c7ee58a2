"""The pass from the first sensor to the receiver, which scores rules or makes them on the way.

What the receiver has is compressed for what it tells of the state and of the messages still to be heard. All that
follows depends on it only through those, so the bounds of `prefix` hold here too.
"""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.kernels.clustering.split import split_cells
from ibnumba.kernels.cooperation.gates import LATER, carry
from ibnumba.kernels.elementary import LN2
from ibnumba.kernels.tables import row_entropies
from ibnumba.scenarios.bottleneck.observation import Observation
from ibnumba.scenarios.core.information import ROUNDING, entropy, factorise, pooled, settled
from ibnumba.scenarios.networks.cooperation.branches import Branches
from ibnumba.scenarios.networks.cooperation.plan import BLANK, JOIN, OWN, Step
from ibnumba.scenarios.networks.cooperation.team import Node, Rule, Team

LEAST_SHARE = 1e-30
FEWEST_LEVELS = 16
INFEASIBLE = -1e6


class Detail(NamedTuple):
    """How much is kept of what the receiver has: `fewest` levels, or up to `most` to lose only `max_loss` bits."""

    fewest: int
    most: int
    entries: int  # In the table after a step.
    max_loss: float = math.inf


@dataclass
class Place:
    """A node with all that comes before it."""

    team: Team
    turn: int  # The number of its step.
    table: Floats
    elsewhere: Floats | None  # p(c|x) of what the receiver has from other branches

    def __post_init__(self) -> None:
        self.step: Step = self.team.plan.steps[self.turn]
        self.node: Node = self.team.nodes[self.step.node]
        heard, table = self.step.wiring.heard, self.table
        if not self.step.hears_all:
            table = table.take(heard.argsort(), axis=1).reshape(len(table), self.node.heard, -1, table.shape[2]).sum(2)
        self.joint: Floats = self.team.prior[:, None, None] * table  # p(x, h, s)
        self.masses: Floats = self.joint.sum(axis=2)  # p(x, h)

    @functools.cached_property
    def seen(self) -> Observation:
        """The node's input as a reading of the state."""
        return Observation(*factorise(self.node.inputs(self.masses)))

    def code(self, output: Floats) -> tuple[Floats, Floats]:
        """For an output p(z | x, h): E[ln p(z | side) | x, z, s], and p(x, h) E[ln p(z | side) | x, h, z].

        The side information of an overhearing sensor is what it hears, and the first is then [h, z].
        """
        if self.team.overhear:
            logs = log_shares((self.masses[:, :, None] * output).sum(axis=0), 1)
            return logs, self.masses[:, :, None] * logs
        joint = output.mT @ self.joint
        if self.elsewhere is None:
            logs = log_shares(joint.sum(axis=0), 0)
        else:
            logs = np.tensordot(self.elsewhere, log_shares(np.tensordot(self.elsewhere.T, joint, 1), 1), 1)
        return logs, self.joint @ logs.mT


def log_shares(joint: Floats, axis: int) -> Floats:
    return np.log(joint / (joint.sum(axis=axis, keepdims=True) + 1e-300) + LEAST_SHARE)  # type: ignore[no-any-return]


class Trace(NamedTuple):
    """What the pass back needs of a step."""

    table: Floats
    gate: Floats
    charge: Callable[[], Floats] | None  # The slope of the rate in p(x, h, s), in nats.


@dataclass
class Flow:
    """One pass. The `groups` that compress each table are reused if they are given, and the bounds are then void."""

    team: Team
    detail: Detail
    groups: dict[int, Ints] = field(default_factory=dict)
    is_final: bool = False  # Work out every figure, and keep no traces.

    def run(self, choose: Callable[[Place], Rule]) -> "Flow":
        """`choose` gives the rule of the node in a step."""
        team, plan, states = self.team, self.team.plan, len(self.team.prior)
        self.rules: dict[int, Rule] = {}
        self.traces: list[Trace] = []
        self.rates, self.entropies, self.message_entropies, self.heard_relevances = np.zeros((4, len(team.nodes)))
        self.lost, self._left = 0.0, len(plan.steps)
        tables = {OWN: team.designer.own_side.table[:, None, :].copy()}
        has_rates = not team.overhear and (self.is_final or any(node.is_limited for node in team.nodes))
        branches = Branches(team.prior, self.detail.fewest, len(plan.steps) * has_rates)
        branches.add(tables[OWN], 0, plan.takers[OWN])
        for t, step in enumerate(plan.steps):
            tables[BLANK], room = np.ones((states, 1, 1)), self.detail.entries // (states * step.lists)
            if step.node == JOIN:
                share = max(math.isqrt(room), room // tables[step.base].shape[2])
                gate = self._taken(tables, step.other, share).reshape(states, 1, -1)
                table = self._taken(tables, step.base, room * step.wiring.after.shape[1] // gate.shape[2])
                charge = None
            else:
                node = team.nodes[step.node]
                table = self._taken(tables, step.base, room // node.symbols)
                place = Place(team, t, table, branches.at(t) if node.levels > 1 else None)
                rule = choose(place)
                if team.is_overheard(step.node):
                    rule = rule._replace(messages=rule.indices.argmax(axis=0))
                self.rules[step.node] = rule
                gate, charge = self._sent(place, rule)
            tables[t] = np.zeros((states, step.lists, table.shape[2] * gate.shape[2] // step.wiring.after.shape[1]))
            carry(step.wiring, LATER, table, gate, tables[t])
            branches.add(tables[t], t + 1, plan.takers.get(t, 0))
            self._left -= 1
            if not self.is_final:
                self.traces.append(Trace(table, gate, charge))
        self._receive(team.prior[:, None] * tables[len(plan.steps) - 1][:, 0])
        return self

    def scored(self, rules: dict[int, Rule]) -> "Flow":
        return self.run(lambda place: rules[place.step.node])

    def _taken(self, tables: dict[int, Floats], which: int, room: int) -> Floats:
        table = tables.pop(which)
        fewest, most = (min(levels, max(room, FEWEST_LEVELS)) for levels in self.detail[:2])
        if table.shape[2] <= fewest:
            return table
        flat = table.reshape(-1, table.shape[2])
        if which not in self.groups:
            joint = (self.team.prior[:, None, None] * table).reshape(flat.shape)
            allowed = (self.detail.max_loss - self.lost) / self._left
            self.groups[which] = split_cells(joint, fewest, min(most, flat.shape[1]), allowed * LN2)
            if self.is_final:
                self.lost += max(equivocation(pooled(joint, self.groups[which])) - equivocation(joint), 0.0)
        return pooled(flat, self.groups[which]).reshape(*table.shape[:2], -1)

    def _sent(self, place: Place, rule: Rule) -> tuple[Floats, Callable[[], Floats] | None]:
        node, m = place.node, place.step.node
        gate = node.gate(rule)
        if self.is_final:
            sent = np.tensordot(place.masses, gate, 2)
            self.message_entropies[m], self.entropies[m] = entropy(sent.sum(axis=1)), entropy(sent.sum(axis=0))
            doubt = equivocation(self.team.of_target(place.masses))
            self.heard_relevances[m] = settled(self.team.target.entropy - doubt)
        gate = node.linked(gate)
        flat = gate.reshape(*gate.shape[:2], -1)
        if not (node.is_limited or (self.is_final and node.levels > 1)):
            return flat, None
        output = gate.sum(axis=2)
        logs, expected = place.code(output)
        given_input = row_entropies(np.ascontiguousarray(node.linked(rule.indices.T)))
        noise = node.channel @ given_input.reshape(node.heard, -1).T  # H(Z | input), for each x and h
        self.rates[m] = settled(-float(np.vdot(output, expected)) / LN2 - float(np.vdot(place.masses, noise)))

        def charge() -> Floats:
            lengths = (output * logs).sum(axis=2, keepdims=True) if self.team.overhear else output @ logs
            return -lengths - LN2 * noise[:, :, None]  # type: ignore[no-any-return]

        return flat, charge

    def _receive(self, joint: Floats) -> None:
        own = self.team.designer.own_side
        self.received = self.team.of_target(joint)
        self.ceiling = own.target.entropy - own.relevance
        self.relevance = settled(self.ceiling - equivocation(self.received))

    @property
    def bounds(self) -> tuple[float, float]:
        low = self.relevance
        return low, low if self.lost <= ROUNDING else max(min(low + self.lost, self.ceiling), low)

    @functools.cached_property
    def merit(self) -> float:
        """What the search maximises; less than any other if a rate is over its capacity."""
        merit, excess = self.relevance, 0.0
        for node, rate in zip(self.team.nodes, self.rates.tolist(), strict=True):
            merit -= (node.goal.beta or 0.0) * rate
            excess += 0.0 if node.goal.capacity is None else settled(rate - node.goal.capacity)
        return INFEASIBLE - excess if excess else merit


def equivocation(joint: Floats) -> float:
    """H(row | column)."""
    return entropy(joint) - entropy(joint.sum(axis=0))
