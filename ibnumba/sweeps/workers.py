"""Where points run: each on one core, so that workers do not fight over the machine."""

import functools
import logging
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any

import loky
import scipy.linalg  # noqa: F401 (it brings a BLAS of its own, which must be loaded to be limited)

from ibnumba.kernels.jit import threads_allowed
from ibnumba.scenarios.core.blas import one_blas_thread

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"), "1")


class Workers(ThreadPoolExecutor):
    """Threads that each drive a process of their own, so that a point that crashes takes no other with it.

    The processes are loky's: they take lambdas and a notebook's functions, and need no `__main__` guard.
    """

    def __init__(self, count: int | None = None) -> None:
        super().__init__(count or loky.cpu_count())
        self._processes: dict[int, Any] = {}
        self._running: dict[int, Future[Any]] = {}
        self._lock, self._is_closed = threading.Lock(), False

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        return super().submit(self._in_process, functools.partial(function, *args, **kwargs))

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """End the processes, without waiting for what they are still running."""
        super().shutdown(wait=False, cancel_futures=True)
        with self._lock:
            self._is_closed = True
        for thread, process in self._processes.items():
            is_busy = not self._running[thread].done()
            process.shutdown(wait=is_busy, kill_workers=is_busy)
        super().shutdown(wait)

    def _in_process(self, task: Callable[[], Any]) -> Any:
        thread = threading.get_ident()
        with self._lock:
            if self._is_closed:
                return None
            if thread not in self._processes:
                self._processes[thread] = loky.ProcessPoolExecutor(
                    1, initializer=_prepare, initargs=(_lifeline(os.getpid())[0], not self._processes), env=ONE_THREAD
                )
                if hasattr(signal, "pthread_sigmask"):  # Inherited, so Ctrl-C spares a process that is still starting.
                    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            future = self._running[thread] = self._processes[thread].submit(task)
        try:
            return future.result()
        except BrokenExecutor as error:
            with self._lock:
                if not self._is_closed:
                    del self._processes[thread]
            cause = str(error.__cause__ or "it may have run out of memory").strip("\n\"'").splitlines()[-1]
            raise RuntimeError(f"the worker process died: {cause}") from None


@functools.cache
def _lifeline(process: int) -> tuple[Any, Any]:
    """A pipe that this process holds open and never writes to. Every system closes it when the process ends."""
    return multiprocessing.Pipe(duplex=False)


def _prepare(lifeline: Any, is_first: bool) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    threading.Thread(target=_end_with, args=(lifeline,), daemon=True).start()
    if not is_first:
        logging.getLogger("ibnumba").addFilter(lambda record: "compiling" not in record.getMessage())


def _end_with(lifeline: Any) -> None:
    """A parent that is killed cannot end its workers."""
    with suppress(EOFError, OSError):
        lifeline.recv_bytes()
    os._exit(1)


@contextmanager
def one_core() -> Iterator[None]:
    """Keep this thread's kernels, and the whole process's BLAS, to one thread."""
    token = threads_allowed.set(False)
    try:
        with one_blas_thread():
            yield
    finally:
        threads_allowed.reset(token)
