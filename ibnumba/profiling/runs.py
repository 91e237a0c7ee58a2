"""The time of a block of code, split into compiling, each kernel, and Python."""

from __future__ import annotations

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from ibnumba.kernels import jit
from ibnumba.scenarios.core.results import text_table


@dataclass
class KernelTime:
    """`seconds` includes Numba's dispatch, about a microsecond a call; `share` is of the time left after compiling."""

    name: str
    calls: int = 0
    seconds: float = 0.0
    share: float = 0.0
    compile_seconds: float = 0.0


@dataclass(repr=False)
class Profile:
    """Wall-clock times, filled in when the block ends.

    Attributes:
        seconds: the whole block.
        compile_seconds: compiling kernels, or loading them from the disk cache.
        kernel_seconds: running kernels, summed over the Python threads that called them.
        python_seconds: the rest, with NumPy and imports.
        kernels: each kernel that was called, the costliest first.

    Example:
        >>> with ib.profile() as times:
        ...     channel = ib.Channel.awgn(ib.Source.ask(4), snr_db=8)
        >>> times.kernel_seconds < times.seconds
        True
    """

    seconds: float = 0.0
    compile_seconds: float = 0.0
    kernel_seconds: float = 0.0
    python_seconds: float = 0.0
    kernels: list[KernelTime] = field(default_factory=list)

    def __repr__(self) -> str:
        running = self.kernel_seconds + self.python_seconds
        rows: list[tuple[object, ...]] = [
            (each.name, each.calls, _ms(each.seconds), f"{each.share:.1%}", _ms(each.compile_seconds))
            for each in self.kernels
        ]
        rows.append(("Python", None, _ms(self.python_seconds), f"{self.python_seconds / (running or 1):.1%}", None))
        title = f"{_ms(running)} ms running, and {_ms(self.compile_seconds)} ms compiling or loading kernels"
        return f"{title}\n{text_table(['kernel', 'calls', 'ms', 'share', 'compile ms'], rows, whole=True)}"


@contextmanager
def profile() -> Iterator[Profile]:
    """Time a block of code, and the kernels that any thread of this process calls within it.

    Returns:
        A context manager. It gives a `Profile`, which is filled in when the block ends and prints as a table.

    Example:
        >>> with ib.profile() as times:
        ...     design = ib.ScalarIB([[0.4, 0.1, 0.05], [0.05, 0.1, 0.3]], levels=2).run(rate=0.5)
        >>> times.kernels[0].calls > 0
        True
    """
    result, times, lock = Profile(), dict[str, KernelTime](), threading.Lock()

    def observe(kernel: jit.Kernel[..., Any], compile_seconds: float, seconds: float) -> None:
        with lock:
            entry = times.get(kernel.name) or times.setdefault(kernel.name, KernelTime(kernel.name))
            entry.calls += 1
            entry.seconds += seconds
            entry.compile_seconds += compile_seconds

    jit.observers.append(observe)
    start = time.perf_counter()
    try:
        yield result
    finally:
        result.seconds = time.perf_counter() - start
        jit.observers.remove(observe)
        result.kernels = sorted(times.values(), key=lambda each: -each.seconds)
        result.compile_seconds = sum(each.compile_seconds for each in result.kernels)
        result.kernel_seconds = sum(each.seconds for each in result.kernels)
        result.python_seconds = max(result.seconds - result.compile_seconds - result.kernel_seconds, 0.0)
        for each in result.kernels:
            each.share = each.seconds / (result.kernel_seconds + result.python_seconds or 1)


def _ms(seconds: float) -> str:
    return f"{1e3 * seconds:,.2f}"
