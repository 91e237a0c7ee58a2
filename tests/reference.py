"""Naive NumPy versions of the package's mathematics, which share no code with it. Information is in bits."""

import itertools

import numpy as np

import ibnumba as ib


def entropy(pmf):
    positive = np.asarray(pmf)[np.asarray(pmf) > 0]
    return float(-(positive * np.log2(positive)).sum())


def information(joint):
    return entropy(joint.sum(0)) + entropy(joint.sum(1)) - entropy(joint)


def delivered(sensor, quantizer):
    """p(received | y)."""
    return quantizer.pmf if sensor.link is None else quantizer.pmf @ sensor.link


def outcomes(network, quantizers, members):
    """p(x, the receiver's own reading and all outputs of these members)."""
    joint = network.source.pmf[:, None] * (1 if network.side is None else network.side.pmf)
    for m in members:
        output = network.sensors[m].channel.pmf @ delivered(network.sensors[m], quantizers[m])
        joint = np.einsum("xs,xz->xsz", joint, output).reshape(len(joint), -1)
    return joint


def of_target(network, quantizers):
    """p(target, all that the receiver has)."""
    joint = outcomes(network, quantizers, range(len(quantizers)))
    return joint if network.target is None else np.eye(network.target.max() + 1)[network.target].T @ joint


def relevance(network, quantizers):
    return information(of_target(network, quantizers)) - information(of_target(network, []))


def every_table(network, contiguous=False):
    """Each combination of lookup tables."""
    choices = []
    for sensor in network.sensors:
        labels = itertools.product(range(sensor.levels), repeat=sensor.channel.bins)
        kept = (each for each in labels if not contiguous or np.count_nonzero(np.diff(each)) < len(set(each)))
        choices.append([ib.Quantizer.from_labels(each, levels=sensor.levels) for each in kept])
    return itertools.product(*choices)


def tiny_network(rng, link=False, hidden=False):
    """Two one-bit sensors of four bins, few enough for `every_table`."""
    channels = [ib.Channel(rng.dirichlet(np.full(bins, 0.5), 4)) for bins in (4, 4, 2)]
    sensors = [ib.Sensor(each, 2, link=rng.dirichlet([0.4] * 3, 2) if link else None) for each in channels[:2]]
    target = np.array([0, 1, 2, 1]) if hidden else np.arange(4)
    source = ib.Source(rng.dirichlet(np.full(4, 3)), points=rng.normal(size=4)[target])
    return ib.Network(source, sensors, **({"target": target, "side": channels[2]} if hidden else {}))


def network_of(kind, order, bins, snrs_db, levels, capacities=None):
    source = getattr(ib.Source, kind)(order)
    settings = zip(*np.broadcast_arrays(snrs_db, np.array(capacities, dtype=object), levels), strict=True)
    return ib.Network(source, [ib.Sensor(ib.Channel.awgn(source, s, bins=bins), n, c) for s, c, n in settings])


def conditional_rate(network, quantizers, m, given):
    """I(Y_m; Z_m | Z_given) = H(Z_m | Z_given) - H(Z_m | Y_m)."""
    sensor = network.sensors[m]
    blur = network.source.pmf @ sensor.channel.pmf @ [entropy(row) for row in delivered(sensor, quantizers[m])]
    both, before = (outcomes(network, quantizers, members).sum(0) for members in ([*given, m], given))
    return entropy(both) - entropy(before) - blur


def chain_rates(network, quantizers, order=None):
    order = list(range(len(quantizers)) if order is None else order)
    return np.array([conditional_rate(network, quantizers, m, order[: order.index(m)]) for m in range(len(order))])


def all_clusterings(joint, levels):
    """Every labelling of the columns of p(x, y), with its I(X;Z) and H(Z)."""
    labels = np.array([(0, *rest) for rest in itertools.product(range(levels), repeat=joint.shape[1] - 1)])
    cells = np.einsum("xy,lyz->lxz", joint, np.eye(levels)[labels])

    def entropies(tables):
        return -(tables * np.log2(np.maximum(tables, 1e-300))).reshape(len(labels), -1).sum(1)

    return labels, entropy(joint.sum(1)) + entropies(cells.sum(1)) - entropies(cells), entropies(cells.sum(1))


def ask_network(snrs_db, capacities, levels=4, order=4, bins=64):
    return network_of("ask", order, bins, snrs_db, levels, capacities)


def rough_table(rng, rows, columns):
    """A conditional table with zeros, ties and entries down to 1e-300."""
    table = rng.dirichlet(np.full(columns, rng.choice([0.1, 0.5, 3])), rows)
    table *= rng.choice([1, 0, 1e-30, 1e-300], size=table.shape, p=[0.7, 0.1, 0.1, 0.1])
    if columns > 2 and rng.random() < 0.5:
        table[:, 0], table[:, rng.integers(1, columns)] = table[:, 1], 0
    table[np.arange(rows), rng.integers(columns, size=rows)] += 0.01
    return table / table.sum(1, keepdims=True)


def rough_network(rng, sensors=None):
    states = int(rng.integers(1, 7))
    capacities = [None, 0, 1e-6, 0.1, 0.4, 0.9, 1.5, 9]
    members = [
        ib.Sensor(ib.Channel(rough_table(rng, states, rng.integers(1, 20))), rng.integers(1, 6), rng.choice(capacities))
        for _ in range(sensors or rng.integers(1, 5))
    ]
    return ib.Network(ib.Source(rough_table(rng, 1, states)[0]), members)
