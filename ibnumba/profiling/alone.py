"""Each kernel alone: its costliest call in the workloads, replayed on each number of threads."""

import importlib
import inspect
import pkgutil
import re
import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numba
import numpy as np

from ibnumba import kernels
from ibnumba.kernels import jit
from ibnumba.profiling.runs import profile
from ibnumba.profiling.workloads import SCALES, WORKLOADS
from ibnumba.scenarios.core import checks
from ibnumba.scenarios.core.progress import track
from ibnumba.scenarios.core.results import Result, text_table
from ibnumba.styles import COLOURS, MARKERS

if TYPE_CHECKING:
    from matplotlib.axes import Axes

AnyKernel = jit.Kernel[..., Any]

REPLAY_SECONDS = 0.05
FEWEST_REPLAYS = 3
VECTOR_LOOP = re.compile(r"^vector\.body.*(?:\n .*)*", re.MULTILINE)
VECTOR_ARITHMETIC = re.compile(r"= (?:fadd|fsub|fmul|fdiv|fcmp|(?:tail )?call) [a-z ]*<(?:vscale x )?(\d+) x double>")


class Timing(NamedTuple):
    """The best of several replays of one call.

    Attributes:
        entries: in the arrays that the call takes and returns.
        threads: 1 is the serial twin.
        throughput: entries a second.
        speedup: over the serial twin.
        lanes: the doubles that the kernel's widest vectorised loop handles at once; 1 if no loop is vectorised.
    """

    kernel: str
    size: str
    entries: int
    threads: int
    seconds: float
    throughput: float
    speedup: float
    lanes: int


class KernelTimings(Result):
    """A timing for each kernel, size and number of threads; and the kernels that no workload calls."""

    timings: tuple[Timing, ...]
    unreached: tuple[str, ...]

    def _describe(self) -> str:
        rows = (
            (each.kernel, each.size, f"{each.entries:,}", each.threads, f"{1e6 * each.seconds:,.1f}",
             f"{each.throughput / 1e6:,.2f}", f"{each.speedup:.2f}" if each.threads > 1 else None,
             f"{each.lanes} lanes" if each.lanes > 1 else "no")
            for each in self.timings
        )  # fmt: skip
        header = ["kernel", "size", "entries", "threads", "us", "entries/us", "speed-up", "vectorised"]
        note = f"\nNo workload of these sizes calls {', '.join(self.unreached)}." if self.unreached else ""
        return text_table(header, rows, whole=True) + note

    def _draw(self, ax: "Axes") -> None:
        lanes = {each.kernel: each.lanes for each in self.timings}
        names, most = list(lanes), max((each.threads for each in self.timings), default=1)
        for size, colour, marker in zip(SCALES, COLOURS, MARKERS, strict=False):
            for threads in sorted({1, most}):
                if shown := [each for each in self.timings if (each.size, each.threads) == (size, threads)]:
                    ax.plot(
                        [each.throughput for each in shown], [names.index(each.kernel) for each in shown], marker,
                        color=colour, fillstyle="full" if threads > 1 else "none",
                        label=f"{size}, {threads} threads" if threads > 1 else f"{size}, serial",
                    )  # fmt: skip
        ax.set_yticks(range(len(names)), [name + " *" * (lanes[name] > 1) for name in names])
        ax.set(xscale="log", xlabel="throughput (entries/s)", ylabel="kernel (* vectorised)", ylim=(len(names), -1))
        ax.grid(alpha=0.3)
        ax.legend(loc="upper left", bbox_to_anchor=(1, 1))


def time_kernels(match: str = "", sizes: Sequence[str] = (), threads: Sequence[int] = ()) -> KernelTimings:
    """Time the kernels whose names contain `match`; by default at every size, on 1, 2, 4, ... and all threads."""
    if numba.config.DISABLE_JIT:
        raise ValueError("timing the kernels alone needs them compiled; unset NUMBA_DISABLE_JIT")
    chosen = [kernel for kernel in every_kernel() if match in kernel.name]
    if not chosen:
        raise ValueError(f"no kernel's name contains {match!r}; they are {', '.join(k.name for k in every_kernel())}")
    most = numba.config.NUMBA_NUM_THREADS
    counts = {checks.count("threads", count, high=most) for count in threads}
    counts = counts or {most, *(2**power for power in range(most.bit_length()))}
    timings: list[Timing] = []
    for size in dict.fromkeys(checks.choice("size", size, SCALES) for size in sizes or SCALES):
        calls = costliest_calls(chosen, SCALES[size])
        for kernel, arguments in track(calls.items(), len(calls), "kernel", True):
            timings += _timings(kernel, arguments, size, sorted(counts - {1}))
    reached = {each.kernel for each in timings}
    return KernelTimings(
        timings=tuple(sorted(timings, key=lambda each: each.kernel)),
        unreached=tuple(kernel.name for kernel in chosen if kernel.name not in reached),
    )


def every_kernel() -> list[AnyKernel]:
    for module in pkgutil.walk_packages(kernels.__path__, f"{kernels.__name__}."):
        importlib.import_module(module.name)
    own = (kernel for kernel in jit.registry if kernel.function.__module__.startswith(kernels.__name__))
    return sorted(own, key=lambda kernel: kernel.name)


def vector_lanes(kernel: AnyKernel) -> int:
    """Read from the optimised code. Numba's own `inspect_llvm` would need a fresh compilation; this does not."""
    (compiled,) = kernel.twin(False).overloads.values()  # type: ignore[attr-defined]
    loops = VECTOR_LOOP.findall(str(compiled.library._get_module_for_linking()))
    return max((int(lanes) for loop in loops for lanes in VECTOR_ARITHMETIC.findall(loop)), default=1)


def costliest_calls(chosen: list[AnyKernel], scale: int) -> dict[AnyKernel, list[Any]]:
    """By the kernel's own count of its work or else by its entries, so that every run picks the same calls."""
    calls, costs = dict[AnyKernel, list[Any]](), dict.fromkeys(chosen, -1.0)

    def keep(kernel: AnyKernel, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        if kernel in costs:
            arguments = inspect.signature(kernel.function).bind(*args, **kwargs).args
            cost = kernel.work(*arguments) if kernel.work else _entries(arguments)
            if cost > costs[kernel]:
                costs[kernel], calls[kernel] = cost, copies(arguments)

    jit.inspectors.append(keep)
    try:
        with profile():
            for workload in track(WORKLOADS, len(WORKLOADS), "workload", True):
                workload(scale)
    finally:
        jit.inspectors.remove(keep)
    return calls


def _timings(kernel: AnyKernel, arguments: list[Any], size: str, counts: list[int]) -> list[Timing]:
    serial = kernel.twin(False)
    entries, lanes = _entries([arguments, serial(*copies(arguments))]), vector_lanes(kernel)
    seconds = {1: _best_seconds(serial, arguments)}
    for count in counts if kernel.work else ():
        before = numba.get_num_threads()
        numba.set_num_threads(count)
        try:
            seconds[count] = _best_seconds(kernel.twin(True), arguments)
        finally:
            numba.set_num_threads(before)
    return [
        Timing(kernel.name, size, entries, count, taken, entries / taken, seconds[1] / taken, lanes)
        for count, taken in seconds.items()
    ]


def _best_seconds(function: Callable[..., Any], arguments: list[Any]) -> float:
    taken, deadline = list[float](), time.perf_counter() + REPLAY_SECONDS
    while len(taken) < FEWEST_REPLAYS or time.perf_counter() < deadline:
        fresh = copies(arguments)  # A kernel may write to its arguments.
        start = time.perf_counter()
        function(*fresh)
        taken.append(time.perf_counter() - start)
    return min(taken)


def copies(arguments: Sequence[Any]) -> list[Any]:
    return [_copy(each) for each in arguments]


def _copy(value: Any) -> Any:
    if isinstance(value, tuple):
        return getattr(value, "_make", tuple)(map(_copy, value))
    return value.copy() if isinstance(value, np.ndarray) else value


def _entries(value: Any) -> int:
    if isinstance(value, list | tuple):
        return sum(map(_entries, value))
    return value.size * len(value.dtype.names or [None]) if isinstance(value, np.ndarray) else 0
