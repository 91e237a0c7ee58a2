"""BLAS on one thread. With more, its last digits vary, and on a busy machine it is several times slower."""

import functools
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import Any

from threadpoolctl import ThreadpoolController


class _SharedLimit:
    """Most BLAS have one limit for the whole process, so only the last thread to leave may lift it.

    A thread of its own sets and lifts it, since threadpoolctl lets no thread undo what another did.
    """

    def __init__(self) -> None:
        self._lock, self._holders, self._held = threading.Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._holders:
                keeper = self._held.enter_context(ThreadPoolExecutor(1))
                limit = keeper.submit(_limit).result()
                self._held.callback(keeper.submit, limit.restore_original_limits)
            self._holders += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._holders -= 1
            if not self._holders:
                self._held.close()


_shared_limit = _SharedLimit()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """For the whole process. Also a decorator."""
    with _shared_limit, _limit():  # The second is for a BLAS whose limit is each thread's own.
        yield


def _limit() -> Any:
    return _thread_pools(len(sys.modules)).limit(limits=1, user_api="blas")


@functools.lru_cache(maxsize=1)
def _thread_pools(modules_loaded: int) -> Any:
    """Finding them takes as long as a small design does, and only an import can add one."""
    return ThreadpoolController()
