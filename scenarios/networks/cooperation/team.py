"""A network whose sensors pass messages, as the search sees it."""

import functools
import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.kernels.bottleneck.step import MAX_G
from ibnumba.kernels.cooperation.gates import fill_gate
from ibnumba.scenarios.bottleneck.problem import Goal
from ibnumba.scenarios.bottleneck.side import Target
from ibnumba.scenarios.bottleneck.solver import is_silent
from ibnumba.scenarios.core.information import pooled
from ibnumba.scenarios.networks.cooperation.plan import Plan
from ibnumba.scenarios.networks.designer import Designer

FIRST_G = 2.0


class Rule(NamedTuple):
    """What a node does with each input i = (heard, bin)."""

    messages: Ints
    indices: Floats  # p(z|i) as [z, i]
    g: float = MAX_G  # 1 / beta

    @classmethod
    def of(cls, indices: Floats, beta: float) -> Self:
        """From p(z|i) as [i, z], with no message. A `beta` of NaN is left to the sweeps to find."""
        g = FIRST_G if math.isnan(beta) else 1 / max(beta, 1 / MAX_G)
        return cls(np.zeros(len(indices), np.int64), np.ascontiguousarray(indices.T), g)


class Node(NamedTuple):
    channel: Floats
    heard: int
    sent: int  # The levels of its message.
    levels: int
    link: Floats | None = None
    goal: Goal = Goal()

    @property
    def size(self) -> int:
        """The number of its inputs."""
        return int(self.heard * self.channel.shape[1])

    @property
    def is_limited(self) -> bool:
        return self.goal.capacity is not None or bool(self.goal.beta)

    def gate(self, rule: Rule) -> Floats:
        """p(message, index sent | x, heard) as [x, h, u, z]."""
        gate = np.zeros((len(self.channel), self.heard, self.sent * self.levels))
        fill_gate(self.channel, rule.messages, rule.indices, gate)
        return gate.reshape(*gate.shape[:2], self.sent, self.levels)

    @property
    def symbols(self) -> int:
        return self.levels if self.link is None else int(self.link.shape[1])

    def output(self, rule: Rule) -> Floats:
        """p(index sent | x, heard)."""
        sums = self.channel @ rule.indices.reshape(-1, self.channel.shape[1]).T
        return sums.reshape(len(sums), self.levels, self.heard).mT

    def linked(self, sent: Floats) -> Floats:
        """A table whose last axis is the index sent, for the symbol received."""
        return sent if self.link is None else sent @ self.link

    def inputs(self, masses: Floats) -> Floats:
        """p(x, i) from p(x, h)."""
        return (masses[:, :, None] * self.channel[:, None, :]).reshape(len(masses), -1)


@dataclass(frozen=True)
class Team:
    """With `overhear`, each sensor's message is its index, and its rate is given only what it hears."""

    designer: Designer
    plan: Plan
    overhear: bool

    @property
    def prior(self) -> Floats:
        return self.designer.network.source.pmf

    @property
    def target(self) -> Target:
        return self.designer.own_side.target

    def of_target(self, joint: Floats) -> Floats:
        """p(target, s) from p(x, s)."""
        return joint if self.target.labels is None else pooled(joint.T.copy(), self.target.labels).T

    @functools.cached_property
    def nodes(self) -> list[Node]:
        return [self._node(m) for m in range(len(self.plan.sizes))]

    def _node(self, m: int) -> Node:
        heard, sent = self.plan.heard(m), self.plan.sizes[m]
        if m >= self.plan.sensors:
            return Node(np.ones((len(self.prior), 1)), heard, sent, 1)
        sensor, goal, levels = self.designer.network.sensors[m], self.designer.goal(m), usable_levels(self.designer, m)
        is_free = levels == 1 or (goal.capacity is not None and goal.capacity >= math.log2(levels))
        return Node(sensor.channel.pmf, heard, sent, levels, sensor.link, Goal() if is_free else goal)

    def is_overheard(self, node: int) -> bool:
        return self.overhear and node < self.plan.sensors and self.plan.sizes[node] > 1


def usable_levels(designer: Designer, m: int) -> int:
    """One, for a sensor that may send nothing."""
    problem = designer.problem(m)
    return 1 if is_silent(problem, designer.goal(m)) else problem.levels
