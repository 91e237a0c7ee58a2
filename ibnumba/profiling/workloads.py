"""Real jobs at three sizes, whose calls give the kernels their arguments."""

import math

import numpy as np

import ibnumba as ib

# Each size is this many times the smallest along the axis that costs most.
SCALES = {"small": 1, "medium": 8, "large": 64}


def _network(states: int, bins: int, levels: int, capacity: float | None, sensors: int) -> ib.Network:
    source = ib.Source.ask(states)
    return ib.Network(source, [ib.Sensor(ib.Channel.awgn(source, 8, bins=bins), levels, capacity)] * sensors)


def _root(scale: int, axes: int) -> int:
    """The factor for each of several axes that grow together."""
    return round(math.pow(scale, 1 / axes))


def channels(scale: int) -> None:
    ib.Channel.awgn(ib.Source.ask(4 * scale), 8, bins=64 * scale)


def solver(scale: int) -> None:
    side = _root(scale, 2)
    ib.GreedyIB(_network(4 * side, 64 * side, 4 * side, 0.5, 3), progress=False).run()


def side_information(scale: int) -> None:
    network = _network(4, 64, 4, 0.5, {1: 4, 8: 7, 64: 10}[scale])
    ib.GreedyIB(network, side_info="exact", progress=False).run()
    network.ceiling()


def printed_solver(scale: int) -> None:
    ib.GreedyIB(_network(4, 64 * scale, 4, 0.5, 4), solver="paper", max_iterations=2, progress=False).run(beta=0.1)


def beyond_greedy(scale: int) -> None:
    ib.GreedyIB(_network(4, 32 * _root(scale, 2), 4, 0.5, 2), deterministic=True, progress=False).run()
    ib.GreedyIB(_network(4, 32 * _root(scale, 2), 4, 0.5, 2), contiguous=True, progress=False).run()
    ib.JointIB(_network(4, 32, 4, 0.5, {1: 3, 8: 5, 64: 7}[scale]), max_iterations=10, progress=False).run()
    ib.JointIB(_network(8, 64, 4, None, 3), effort=scale / 32, progress=False).run()


def cooperation(scale: int) -> None:
    network = _network(4, 32 * scale, 4, 0.5, 3)
    ib.CooperativeIB(network, message_levels=2, progress=False).run().simulate(512 * scale)


def clustering(scale: int) -> None:
    states, bins = 8, 64 * scale
    table = np.random.default_rng(0).dirichlet(np.ones(states * bins)).reshape(states, bins)
    for method in ("auto", "merge", "reassign", "intervals"):
        ib.ScalarIB(table, 8, clustering=method).run()
    values = np.random.default_rng(0).dirichlet(np.ones(states * bins * 128)).reshape(states, -1)
    ib.ScalarIB(values, 8, max_iterations=1).run()


def one_table(scale: int) -> None:
    states, bins = 4 + _root(scale, 3), 64 * scale
    table = np.random.default_rng(0).dirichlet(np.ones(states * bins)).reshape(states, bins)
    ib.ScalarIB(table, 8, max_iterations=20, effort=0.01).bound(rate=1)


def predictability(scale: int) -> None:
    rng = np.random.default_rng(0)
    ib.PCQ(ib.AgentPair.gaussian(snr1_db=30, snr2_db=20), 4 * _root(scale, 2), progress=False).run(weight=0.1)
    bins = 16 * _root(scale, 2)
    table = rng.dirichlet(np.ones(4 * bins**2)).reshape(4, bins, bins)
    for distortion in ("squared", "absolute"):
        ib.PCQ(ib.AgentPair(table, distortion=distortion), 4, progress=False).run(weight=0.1)
    wide = ib.AgentPair(rng.dirichlet(np.ones(256 * bins**2)).reshape(2, 32 * bins, 4 * bins))
    ib.PCQ(wide, 2 * bins, solver="paper", restarts=1, max_iterations=2, progress=False).run(weight=0.1)
    points = rng.normal(size=(1024 * scale * _root(scale, 2), 2))
    for each, levels in ((points, 16 * _root(scale, 2)), (points[:, 0], 8)):
        ib.LloydMax(each, levels, max_iterations=5, progress=False).run()
    x, *readings = rng.normal(size=(3, 1024 * scale, 2)).cumsum(axis=0)
    ib.PCQ(ib.AgentPair.from_samples(x, *readings), 8, progress=False).run(weight=0.1)


def measured(scale: int) -> None:
    rng, rows = np.random.default_rng(0), 4096 * scale
    states = rng.integers(4, size=rows)
    readings = states[:, None] + rng.normal(size=(rows, 4))
    for capacity in (None, 0.5):
        network = ib.Network.from_samples(states, readings, levels=4, capacity=capacity)
        design = ib.GreedyIB(network, progress=False).run()
        design.fuse(design.encode(readings))
        design.simulate(rows)
    learnt = ib.LearnedIB(states, readings, levels=4, receiver="neural", effort=0.1, progress=False).run()
    learnt.fuse(learnt.encode(readings))


WORKLOADS = [
    channels,
    solver,
    side_information,
    printed_solver,
    beyond_greedy,
    cooperation,
    clustering,
    one_table,
    predictability,
    measured,
]
