"""Network design against the printed algorithm in NumPy, clustering against sib-clustering, curves against embo."""

from collections.abc import Iterator
from functools import partial, reduce

import numpy as np
from scipy.sparse import csr_matrix

import ibnumba as ib
from benchmarks.printed import bits, greedy_relevance
from benchmarks.timing import Comparison
from ibnumba.scenarios.bottleneck.side import Side, Target


def equal_network(sensors: int, states: int = 4, snr_db: float = 8, total: float = 2.5, bins: int = 64) -> ib.Network:
    source = ib.Source.ask(states)
    return ib.Network(
        source, [ib.Sensor(ib.Channel.awgn(source, snr_db, bins=bins), states, total / sensors)] * sensors
    )


def printed_design(sensors: int, **settings: float) -> float:
    network = equal_network(sensors, **settings)
    sensor = network.sensors[0]
    return greedy_relevance(network.source.pmf, sensor.channel.pmf, sensor.levels, sensor.capacity, sensors)


def own_design(driver: type, sensors: int, **settings: float) -> float:
    return driver(equal_network(sensors, **settings), progress=False).run().relevance


def reading_table(states: int, snr_db: float, bins: int) -> np.ndarray:
    return ib.Channel.awgn(ib.Source.ask(states), snr_db, bins=bins).pmf / states


def outputs_table(sensors: int) -> np.ndarray:
    """The state and the two-bit outputs of sensors from 5 to 10 dB."""
    table, source = np.full((4, 1), 0.25), ib.Source.ask(4)
    for snr_db in np.linspace(5, 10, sensors):
        output = ib.Channel.awgn(source, snr_db, edges=[-0.9, 0, 0.9]).pmf
        table = np.einsum("xs,xz->xsz", table, output).reshape(4, -1)
    return table


def sparse_table(states: int, values: int) -> np.ndarray:
    counts = np.random.default_rng(0).poisson(0.025, (states, values))
    return counts / counts.sum()


def information(joint: np.ndarray) -> float:
    return bits(joint.sum(axis=0)) + bits(joint.sum(axis=1)) - bits(joint)


def kept(table: np.ndarray, labels: np.ndarray) -> float:
    return information(table @ np.eye(labels.max() + 1)[labels])


def clustering(name: str, table: np.ndarray, levels: int) -> Comparison:
    from sib import SIB

    peer = SIB(levels, uniform_prior=False, n_jobs=1, n_init=10, tol=0, max_iter=300, random_state=0)
    rows = table.T if table.all() else csr_matrix(table.T)
    return Comparison(
        f"Clustering {name}, {len(table)} x {table.shape[1]:,} to {levels}",
        "sib-clustering",
        lambda: peer.fit(rows).labels_,
        lambda: ib.ScalarIB(rows.T, levels).run().quantizer.labels,
        partial(kept, table),
    )


def curve(table: np.ndarray) -> Comparison:
    """Both curves are scored at one of embo's own rates, the nearest to one bit."""
    from embo import InformationBottleneck

    def theirs() -> tuple[np.ndarray, np.ndarray]:
        np.random.seed(0)  # noqa: NPY002 (embo draws from the global generator)
        betas = {"minbeta": np.log(2), "maxbeta": 50 * np.log(2), "numbeta": 50}
        return InformationBottleneck(pxy=table.T.copy(), minsize=True, **betas).get_bottleneck()[:2]

    rate = min(theirs()[0], key=lambda each: abs(each - 1))

    def ours() -> tuple[np.ndarray, np.ndarray]:
        found = ib.ScalarIB(table, len(table)).curve(np.sort([rate, *np.linspace(0.04, 1.99, 49)]))
        return found.budgets, found.relevances

    return Comparison("Curve of 50 points, 4 x 64", "embo", theirs, ours, lambda points: np.interp(rate, *points))


def wide_curve(size: int) -> Comparison:
    """Against Blahut-Arimoto from one level for each value, dropping dead and equal ones; by the mean relevance."""
    places = np.random.default_rng(0).normal(size=(size, 3)) * 28
    table = np.exp(-((places[:, None] - places) ** 2).sum(axis=2) / 128)
    table = table / table.sum(axis=0) / size

    def theirs() -> np.ndarray:
        mapping, points = np.eye(size), []
        for gain in 1 + np.geomspace(30, 0.01, 20):
            before = np.inf
            while True:
                cells = table @ mapping[:, mapping.max(axis=0) > 1e-9] + 1e-100
                shares = cells.sum(axis=0)
                exponents = np.log(shares) + gain * size * table.T @ np.log(cells / shares)
                tops = exponents.max(axis=1, keepdims=True)
                weights = np.exp(np.maximum(exponents - tops, -230))
                totals = weights.sum(axis=1, keepdims=True)
                mapping, energy = weights / totals, -(np.log(totals) + tops).mean() / gain
                if before - energy < 1e-8:
                    break
                before = energy
            roots = np.sqrt(cells / shares)
            first_equal = (roots.T @ roots > 1 - 1e-7).argmax(axis=0)
            mapping = mapping @ (first_equal[:, None] == np.unique(first_equal))
            points.append([information(mapping / size), information(table @ mapping)])
        return np.transpose(points)

    rates = theirs()[0]

    def ours() -> np.ndarray:
        return np.array([rates, ib.ScalarIB(table, size).curve(rates).relevances])

    name = f"Curve of 20 points, {size} x {size}"
    return Comparison(name, "reverse annealing in NumPy", theirs, ours, lambda points: points[1].mean())


def exact_pass() -> Comparison:
    """The one sum over all outcomes that a step with exact side information takes, at 12 sensors."""
    prior, output = np.full(4, 0.25), outputs_table(1) * 4
    side, values = reduce(Side.joined, [output] * 11, Side.none(Target(prior))), np.linspace(0.1, 1, 4**12)
    calls = partial(np.log, values, np.empty_like(values)), partial(side.joined, output)
    return Comparison("A pass over 4^12 outcomes", "`np.log` of as many doubles", *calls, None)


def comparisons() -> Iterator[Comparison]:
    numpy = "Algorithm 1 in NumPy"
    for sensors in (3, 5, 6):
        designs = partial(printed_design, sensors), partial(own_design, ib.GreedyIB, sensors)
        yield Comparison(f"Greedy, {sensors} sensors", numpy, *designs)
    clean = {"states": 8, "snr_db": 12}
    designs = partial(printed_design, 3, **clean), partial(own_design, ib.GreedyIB, 3, **clean)
    yield Comparison("Greedy, 3 sensors, 8-ASK at 12 dB, 8 levels", numpy, *designs)
    yield Comparison("Joint, 5 sensors", numpy, partial(printed_design, 5), partial(own_design, ib.JointIB, 5))
    designs = partial(printed_design, 6), partial(own_design, ib.GreedyIB, 1000)
    yield Comparison("Greedy, 1,000 sensors", "the same, for 6 sensors", *designs)
    yield exact_pass()
    yield curve(reading_table(4, 8, 64))
    yield wide_curve(330)
    yield clustering("a reading", reading_table(4, 8, 64), 8)
    yield clustering("a reading", reading_table(2, 2, 2000), 16)
    yield clustering("outputs", outputs_table(6), 12)
    yield clustering("outputs", outputs_table(8), 12)
    yield clustering("sparse counts", sparse_table(500, 2000), 20)
    yield clustering("sparse counts", sparse_table(3000, 4000), 12)
