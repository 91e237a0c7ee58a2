"""Where the sweeps start: each sensor in turn gets the index that adds most, and a message of some kind.

The best messages often skip what the receiver has already, as the indices do: they *deal* intervals out in turn.
"""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.kernels.clustering.split import split_cells
from ibnumba.kernels.tables import pool_columns
from ibnumba.scenarios.bottleneck import hard, soft
from ibnumba.scenarios.bottleneck.observation import Observation
from ibnumba.scenarios.bottleneck.options import Options
from ibnumba.scenarios.bottleneck.problem import Goal, Problem, Solution
from ibnumba.scenarios.bottleneck.side import Side, Target
from ibnumba.scenarios.bottleneck.starts import dealt_labels, table_of
from ibnumba.scenarios.core.information import factorise, one_hot, pooled
from ibnumba.scenarios.networks.cooperation.flow import Place, equivocation
from ibnumba.scenarios.networks.cooperation.team import Node, Rule
from ibnumba.scenarios.networks.design import NetworkDesign

HEARD_GROUPS, STATE_GROUPS = 8, 32
ATOMS = 64
SIDE_LEVELS = 16
EFFORT, TOL = 0.1, 1e-3  # Of the solver, which only gives a start.
REDRAWN_SHARE = 0.7

Speech = Callable[[Place, Rule], Ints]  # A node's messages, given its index.


@dataclass(frozen=True)
class Deal:
    """Equally likely intervals along the principal axis, so many for each level."""

    rounds: float
    shift: float = 0.0

    def __call__(self, place: Place, _: Rule, /) -> Ints:
        return self.labels(place, place.node.sent)

    def labels(self, place: Place, levels: int) -> Ints:
        return (place.seen.quantiles * levels * self.rounds + self.shift).astype(np.int64) % levels


DEALS: tuple[Speech, ...] = (Deal(1.5), Deal(2), Deal(1, 0.5))


def plain(place: Place, _: Rule) -> Ints:
    """A message that tells much of the state."""
    return split_cells(place.seen.joint, place.node.sent, place.node.sent, 0.0)


def newest(place: Place, rule: Rule) -> Ints:
    """Of several messages, the one that adds most to what the receiver has, this sensor's index included."""
    node = place.node

    def doubt(messages: Ints) -> float:
        gate = node.linked(node.gate(rule._replace(messages=messages)))
        joint = (gate.reshape(*gate.shape[:2], -1).mT @ place.joint).reshape(len(gate), -1)
        return equivocation(place.team.of_target(joint))

    return min((speech(place, rule) for speech in (plain, *DEALS)), key=doubt)


def as_index(place: Place, _: Rule) -> Ints:
    """The message that the solver would make for the receiver. Readings in the plane have no one axis to deal along."""
    unlimited = place.node._replace(levels=place.node.sent, link=None, goal=Goal())
    return np.asarray(_solved(place, unlimited).indices.argmax(axis=0))


def speeches(rng: np.random.Generator) -> Iterator[Speech]:
    """Kinds of message, the most promising first."""
    yield from (newest, DEALS[0], plain, *DEALS[1:])
    yield from itertools.repeat(lambda place, _: drawn(place, place.node.sent, rng))


def drawn(place: Place, levels: int, rng: np.random.Generator) -> Ints:
    """Random labels for a node's inputs."""
    if rng.random() < 0.5:
        return np.asarray(rng.integers(levels, size=len(place.masses))[place.seen.joint.argmax(axis=0)])
    return Deal(1 + rng.random() * len(place.masses) / levels, levels * rng.random()).labels(place, levels)


def in_turn(place: Place, speech: Speech) -> Rule:
    node, is_summary = place.node, place.step.node >= place.team.plan.sensors
    rule = _solved(place, node) if node.levels > 1 else Rule.of(np.ones((node.size, 1)), 0.0)
    if node.sent == 1 or place.team.is_overheard(place.step.node):
        return rule
    return rule._replace(messages=(plain if is_summary else speech)(place, rule))


def unheard(design: NetworkDesign, m: int, node: Node) -> Rule:
    """The rule of node m in a design without cooperation, on its own bins."""
    if m >= len(design.quantizers):
        return Rule.of(np.ones((1, 1)), 0.0)
    return Rule.of(design.quantizers[m].pmf[:, : node.levels], design.betas[m])


def unheeding(place: Place, design: NetworkDesign) -> Rule:
    """The same for a sensor that ignores what it hears."""
    if place.step.node >= place.team.plan.sensors:
        return in_turn(place, plain)
    messages, indices, g = unheard(design, place.step.node, place.node)
    return Rule(np.tile(messages, place.node.heard), np.tile(indices, place.node.heard), g)


def _solved(place: Place, node: Node) -> Rule:
    """By the solver for hidden states: the state is (x, heard) and the reading (heard, bin), both of them pooled."""
    groups = np.arange(node.heard)
    if node.heard > HEARD_GROUPS:
        groups = split_cells(place.masses, HEARD_GROUPS, HEARD_GROUPS, 0.0)
    joint = one_hot(groups, int(groups.max()) + 1) @ place.joint
    masses = joint.sum(axis=2)
    inputs, most = node.inputs(masses), max(ATOMS, 8 * len(masses), 8 * node.levels)
    if place.team.overhear:  # The group is the side information, and each needs atoms of its own.
        bins, count = split_cells(place.team.prior[:, None] * node.channel, most, most, 0.0), masses.shape[1]
        atoms, joint = np.add.outer(np.arange(count) * (bins.max() + 1), bins), masses[:, :, None] * np.eye(count)
    else:
        atoms = split_cells(inputs, most, most, 0.0).reshape(masses.shape[1], -1)
    of_state = Observation(*factorise(pooled(inputs, atoms.ravel())))
    found = _solution(_problem(place, node, joint, atoms), node, place.team.designer.options, of_state)
    return Rule.of(found.quantizer.pmf[atoms[groups].ravel()], found.beta)


def _problem(place: Place, node: Node, joint: Floats, atoms: Ints) -> Problem:
    """From p(x, group, s) and the atom of each [group, bin]."""
    wanted, reading, elsewhere = place.team.target.labels, node.channel, place.elsewhere
    if wanted is None and len(joint) > 2 * STATE_GROUPS:
        joint, reading, elsewhere = _with_grouped_states(place, joint)
    states, groups, _ = joint.shape
    possible = joint.any(axis=2)
    prior, side = factorise(joint[possible])
    x = np.nonzero(possible)[0]
    target = Target(prior, np.unique(x if wanted is None else wanted[x], return_inverse=True)[1])
    levels = max(SIDE_LEVELS, 2 * states)
    known = Side.of(target, side).compressed(levels, levels)
    if elsewhere is not None:
        known = known.joined(elsewhere[x]).compressed(levels, levels)
    channel = np.stack([pool_columns(reading, atoms[group], atoms.max() + 1) for group in range(groups)], axis=1)
    return Problem(Observation(prior, channel[possible]), known, node.levels, node.link)


def _with_grouped_states(place: Place, joint: Floats) -> tuple[Floats, Floats, Floats | None]:
    """p(x, group, s), p(bin | x) and p(outputs elsewhere | x), with like states joined: a start needs no fine ones."""
    prior, flat = place.team.prior, joint.reshape(len(joint), -1)
    traits = np.hstack([prior[:, None] * place.node.channel, flat])
    labels = split_cells(np.ascontiguousarray(traits.T), STATE_GROUPS, STATE_GROUPS, 0.0)
    members = one_hot(labels, int(labels.max()) + 1)
    shares = factorise(members * prior)[1]
    elsewhere = None if place.elsewhere is None else shares @ place.elsewhere
    return (members @ flat).reshape(-1, *joint.shape[1:]), shares @ place.node.channel, elsewhere


def _solution(problem: Problem, node: Node, options: Options, of_state: Observation) -> Solution:
    """A rough one, since sweeps follow. Its starts run along the state itself, not along what is heard."""
    settings = replace(options.settings, effort=EFFORT * options.settings.effort, tol=TOL)
    starts = [problem.quantizer(labels) for labels in dealt_labels(of_state, problem.levels, binning=True)]
    if options.deterministic or not node.is_limited:
        return hard.solve(problem, node.goal, replace(options, settings=settings), [each.labels for each in starts])
    tables = np.array([table_of(each, problem.observation, problem.levels) for each in starts])
    return soft.solve(problem, [node.goal], settings, tables[None])[0]


class Redraw:
    """The same `rules`, but for a random message or index, or both, at one or two nodes."""

    def __init__(self, rules: dict[int, Rule], rng: np.random.Generator) -> None:
        self.rules, self.rng, self.chosen = rules, rng, rng.integers(len(rules), size=2).tolist()

    def __call__(self, place: Place) -> Rule:
        node, rule, rng = place.node, self.rules[place.step.node], self.rng
        if place.step.node not in self.chosen:
            return rule
        if node.levels > 1 and rng.random() < REDRAWN_SHARE:
            rule = rule._replace(indices=one_hot(drawn(place, node.levels, rng), node.levels))
        return rule._replace(messages=drawn(place, node.sent, rng)) if rng.random() < REDRAWN_SHARE else rule
