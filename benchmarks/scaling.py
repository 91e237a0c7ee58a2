"""Large jobs, each in a process of its own so that its peak memory is its own."""

import multiprocessing
import re
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

import ibnumba as ib
from benchmarks.bottleneck import equal_network, outputs_table

Job = Callable[[], Callable[[], object]]  # Builds the input, and returns the call to time.


def greedy(sensors: int, bins: int = 64, states: int = 4, **options: object) -> Callable[[], object]:
    return ib.GreedyIB(equal_network(sensors, states, bins=bins), progress=False, **options).run


def joint() -> Callable[[], object]:
    source = ib.Source.ask(4)
    sensors = [ib.Sensor(ib.Channel.awgn(source, 6 + m / 2), 4, 0.5 - m / 40) for m in range(8)]
    return ib.JointIB(ib.Network(source, sensors), progress=False).run


def clustering() -> Callable[[], object]:
    return ib.ScalarIB(outputs_table(11), 12).run


def measured() -> Callable[[], object]:
    rng = np.random.default_rng(0)
    states = rng.integers(4, size=1_000_000)
    readings = states[:, None] + rng.normal(size=(len(states), 7))

    def call() -> object:
        design = ib.GreedyIB(ib.Network.from_samples(states, readings, levels=4), progress=False).run()
        return design.fuse(design.encode(readings))

    return call


JOBS: dict[str, Job] = {
    "Greedy, 5 sensors of 6,400 bins": partial(greedy, 5, bins=6400),
    "Greedy, 5 sensors, 40 states and 40 levels": partial(greedy, 5, states=40),
    "Greedy, 5 sensors, `deterministic=True`": partial(greedy, 5, deterministic=True),
    'Greedy, 12 sensors, `"exact"`': partial(greedy, 12, side_info="exact"),
    'Greedy, 12 sensors, `"one-step"`': partial(greedy, 12, side_info="one-step"),
    **{
        f'Greedy, {m:,} sensors, `"sequential"`': partial(greedy, m, side_info="sequential") for m in (100, 1000, 10**4)
    },
    'Greedy, 10,000 sensors, `"auto"`': partial(greedy, 10**4),
    "Joint, 8 unequal sensors": joint,
    "Clustering 4 x 4,194,304 to 12": clustering,
    "Estimate, design, encode and fuse 1,000,000 rows of 7 sensors": measured,
}


def measure(name: str) -> tuple[float, float]:
    """Seconds without compiling, and the peak megabytes of the whole process."""
    call = JOBS[name]()
    with ib.profile() as times:
        call()
    # Not getrusage, whose peak a child inherits from its parent.
    (kilobytes,) = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return times.seconds - times.compile_seconds, int(kilobytes) / 1024


def measurements() -> Iterator[tuple[str, float, float]]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        for name in JOBS:
            # The first run may compile, which takes memory too.
            yield name, *[pool.submit(measure, name).result() for _ in range(2)][-1]
