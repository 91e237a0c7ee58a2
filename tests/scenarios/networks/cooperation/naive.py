"""A cooperative design followed case by case, from its public fields alone."""

import itertools
import math
from collections import Counter

import numpy as np

import ibnumba as ib


def network(levels, capacity=None, *, bins=6, states=3, seed=0, links=(), **options):
    """Unequal sensors with random channels, on an uneven source."""
    rng = np.random.default_rng(seed)
    sensors = [
        ib.Sensor(ib.Channel(rng.dirichlet(np.full(bins, 0.6), states)), size, None if m in links else capacity,
                  link=0.8 * np.eye(size, size + 1) + 0.2 / (size + 1) if m in links else None)
        for m, size in enumerate(levels)
    ]  # fmt: skip
    return ib.Network(ib.Source(rng.dirichlet(np.full(states, 4.0))), sensors, **options)


def entropy(masses):
    return -sum(p * math.log2(p) for p in masses if p > 0)


def heard_number(design, node, spoken):
    """Of what a sensor or a summary reads, given the sensors' messages."""
    number, count = 0, len(design.hears)
    for sender in design.inputs[node]:
        table = (design.messages + design.summaries)[sender]
        value = spoken[sender] if sender < count else table.labels[heard_number(design, sender, spoken)]
        number = number * table.levels + int(value)
    return number


def figures(design):
    """p(target, outcome) as a dict, with the receiver's own reading first; the rates; and the messages' entropies."""
    net = design.network
    own = np.ones((net.source.states, 1)) if net.side is None else net.side.pmf
    cases = {(x, (), (s,)): net.source.pmf[x] * own[x, s] for x, s in np.ndindex(own.shape)}
    rates, spent = [], []
    for m, sensor in enumerate(net.sensors):
        sent = design.quantizers[m].pmf
        received = sent if sensor.link is None else sent @ sensor.link
        later, sides, pairs, said, noise = Counter(), Counter(), Counter(), Counter(), 0.0
        for ((x, spoken, outputs), p), y in itertools.product(cases.items(), range(sensor.channel.bins)):
            heard, mass = heard_number(design, m, spoken), p * sensor.channel.pmf[x, y]
            i, side = heard * sensor.channel.bins + y, heard if design.overhear else outputs
            message = 0 if design.messages[m] is None else int(design.messages[m].labels[i])
            noise, sides[side], said[message] = (
                noise + mass * entropy(received[i]),
                sides[side] + mass,
                said[message] + mass,
            )
            for z in np.flatnonzero(received[i]).tolist():
                later[x, (*spoken, message), (*outputs, z)] += mass * received[i, z]
                pairs[side, z] += mass * received[i, z]
        cases = later
        rates.append(entropy(pairs.values()) - entropy(sides.values()) - noise)
        spent.append(entropy(said.values()))
    joint = {}
    for (x, _, outputs), p in cases.items():
        joint.setdefault(outputs, np.zeros(net.wanted.states))[x if net.target is None else net.target[x]] += p
    return joint, np.array(rates), np.array(spent)


def relevance(joint):
    given = Counter()
    for outputs, masses in joint.items():
        given[outputs[0]] += masses
    before, after = (sum(entropy(p) - entropy([p.sum()]) for p in each.values()) for each in (given, joint))
    return before - after
