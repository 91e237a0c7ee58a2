"""`python -m benchmarks.cooperation` prints the table of docs/cooperation.md: cooperative against greedy design."""

import timeit
import warnings
from collections.abc import Iterator
from time import process_time
from typing import Any

import ibnumba as ib
from benchmarks.bottleneck import equal_network


def binary_tree(sensors: int) -> list[list[int]]:
    """Leaves first, and the root last."""
    return [[child for child in (2 * m - sensors - 1, 2 * m - sensors) if child >= 0] for m in range(sensors)]


def jobs() -> Iterator[tuple[str, ib.Network, dict[str, object]]]:
    five = equal_network(5)
    for levels in (2, 4, 8, 32):
        yield f"5 in a chain, {levels} levels", five, {"message_levels": levels}
    yield "5 in a broadcast", five, {"hears": "broadcast"}
    yield "5 in a chain, lookup tables", five, {"deterministic": True}
    yield "5 that overhear", five, {"overhear": True}
    for sensors, snr_db in ((100, -10), (1000, -20)):
        many = equal_network(sensors, snr_db=snr_db)
        yield f"{sensors:,} in a chain", many, {}
        yield f"{sensors:,} in a binary tree", many, {"hears": binary_tree(sensors)}
    yield "100 in a broadcast", equal_network(100, snr_db=-10), {"hears": "broadcast"}


def timed(driver: type, network: ib.Network, **options: object) -> tuple[float, Any]:
    """The processor's seconds for one design, as a mean over at least 0.2 s, and the design."""
    designs = []
    timer = timeit.Timer(lambda: designs.append(driver(network, progress=False, **options).run()), timer=process_time)
    if len(network.sensors) < 1000:  # The smaller jobs compile all that the larger ones need.
        timer.timeit(1)
    calls, seconds = timer.autorange()
    return seconds / calls, designs[-1]


def rows() -> Iterator[tuple[str, ...]]:
    yield "Sensors", "Greedy", "Cooperative", "Bits exchanged", "Time", "Against greedy"
    for name, network, options in jobs():
        theirs, greedy = timed(ib.GreedyIB, network, deterministic="deterministic" in options or "overhear" in options)
        ours, design = timed(ib.CooperativeIB, network, **options)
        bounds = " to ".join(dict.fromkeys(f"{bound:.3f}" for bound in design.relevance_bounds))
        times = f"{ours:.2g} s", f"{ours / theirs:.0f}x"
        yield name, f"{greedy.relevance:.3f}", bounds, f"{design.exchanged:,.1f}", *times


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "the relevance is known only")
    for row in rows():
        print(f"| {' | '.join(row)} |", flush=True)
