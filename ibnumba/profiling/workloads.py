"""Real jobs at three sizes, whose calls give the kernels their arguments."""

from collections.abc import Callable

import numpy as np

import ibnumba as ib

# Each size is this many times the smallest along the axis that costs most.
SCALES = {"small": 1, "medium": 8, "large": 64}


def _network(states: int, bins: int, levels: int, capacity: float | None, sensors: int) -> ib.Network:
    source = ib.Source.ask(states)
    return ib.Network(source, [ib.Sensor(ib.Channel.awgn(source, 8, bins=bins), levels, capacity)] * sensors)


def channels(scale: int) -> None:
    ib.Channel.awgn(ib.Source.ask(4 * scale), 8, bins=64 * scale)


def solver(scale: int) -> None:
    side = round(scale ** (1 / 3))
    ib.GreedyIB(_network(4 * side, 64 * side, 4 * side, 0.5, 3), progress=False).run()


def side_information(scale: int) -> None:
    network = _network(4, 64, 4, 0.5, {1: 4, 8: 7, 64: 10}[scale])
    ib.GreedyIB(network, side_info="exact", progress=False).run()
    network.ceiling()


def printed_solver(scale: int) -> None:
    ib.GreedyIB(_network(4, 64 * scale, 4, 0.5, 4), solver="paper", max_iterations=2, progress=False).run(beta=0.1)


def clustering(scale: int) -> None:
    states, bins = 8, 64 * scale
    table = np.random.default_rng(0).dirichlet(np.ones(states * bins)).reshape(states, bins)
    for method in ("auto", "merge", "reassign", "intervals"):
        ib.ScalarIB(table, 8, clustering=method).run()


WORKLOADS: list[Callable[[int], None]] = [channels, solver, side_information, printed_solver, clustering]
