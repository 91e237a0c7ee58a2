"""`python -m benchmarks [SECTION ...]` measures, and rewrites the tables of docs/performance.md."""

import os
import platform
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from importlib.metadata import version
from pathlib import Path

import numba
import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks import bottleneck, learned, predictability, scaling
from benchmarks.timing import median_seconds
from ibnumba.profiling.alone import time_kernels

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "docs" / "performance.md"
Row = tuple[str, ...]


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 1 else f"{1000 * seconds:.3g} ms"


def machine() -> Iterator[Row]:
    models = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    yield "Processor", "Cores", "Python", "Numba", "NumPy"
    yield (
        (*models, platform.machine())[0],
        str(os.cpu_count()),
        platform.python_version(),
        *map(version, ("numba", "numpy")),
    )


def peers() -> Iterator[Row]:
    yield "Job", "Baseline", "Its time", "ibnumba", "Ratio", "Its result", "ibnumba's"
    np.empty(3_500_000)  # Once a large block has been freed, the allocator keeps memory, which speeds the baselines up.
    threads = numba.get_num_threads()
    numba.set_num_threads(1)
    with threadpool_limits(1, user_api="blas"):
        for each in (*bottleneck.comparisons(), *predictability.comparisons(), *learned.comparisons()):
            each.own()
            (theirs, their_result), (ours, our_result) = median_seconds(each.baseline), median_seconds(each.own)
            ratio = f"{theirs / ours:,.{0 if theirs > 10 * ours else 1}f}x"
            results = (f"{each.quality(result):.6f}" if each.quality else "" for result in (their_result, our_result))
            yield each.name, each.baseline_name, duration(theirs), duration(ours), ratio, *results
    numba.set_num_threads(threads)


def large() -> Iterator[Row]:
    yield "Job", "Time", "Peak memory"
    for name, seconds, megabytes in scaling.measurements():
        yield name, duration(seconds), f"{megabytes:,.0f} MB"


def start() -> Iterator[Row]:
    yield "Command", "First run", "Later runs", "Against `import numba`"
    call = partial(subprocess.run, cwd=ROOT, check=True, capture_output=True)
    unit = median_seconds(partial(call, [sys.executable, "-c", "import numba"]))[0]
    examples = ("five_sensors", "predictable", "cooperation", "noisy_links", "fading", "shared_budget")
    fit = "fit examples/office.csv --target Occupancy"
    for arguments in ("--help", fit, *(f"run examples/{name}.toml" for name in examples)):
        with tempfile.TemporaryDirectory() as cache:
            command, began = [sys.executable, "-m", "ibnumba", *arguments.split()], time.perf_counter()
            run = partial(call, command, env=os.environ | {"NUMBA_CACHE_DIR": cache})
            run()
            first, later = time.perf_counter() - began, median_seconds(run)[0]
        yield f"`ibnumba {arguments}`", duration(first), duration(later), f"{later / unit:.1f}x"


def threads() -> Iterator[Row]:
    yield "Kernel", "Two threads", "Speed-up"
    for each in time_kernels(sizes=["large"], threads=[2]).timings:
        if each.threads == 2:
            yield f"`{each.kernel}`", duration(each.seconds), f"{each.speedup:.2f}x"


SECTIONS = {section.__name__: section for section in (machine, peers, large, start, threads)}

if __name__ == "__main__":
    if not set(sys.argv[1:]) <= set(SECTIONS):
        sys.exit(f"The sections are {', '.join(SECTIONS)}.")
    for name in sys.argv[1:] or SECTIONS:
        lines = []
        for row in SECTIONS[name]():
            lines.append(f"| {' | '.join(row)} |")
            print(lines[-1], flush=True)
        lines.insert(1, "|---" * len(row) + "|")
        before, marker, after = PAGE.read_text().partition(f"<!-- {name} -->\n")
        PAGE.write_text(before + marker + "\n".join(lines) + "\n" + re.sub(r"\A(\|.*\n)*", "", after))
