"""The decorators that own Numba's options, its cache, and thread and fork safety.

`@kernel` marks a loop that Python calls. It compiles on first use, for the one signature that its annotations give.
`@helper` and `@inline` mark code that kernels call; it may slice arrays but not allocate or return them.
"""

import functools
import gc
import os
import threading
import time
import types
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, ParamSpec, TypeVar, cast

import numba
from numba.extending import register_jitable

from ibnumba.kernels.cache import compile_cached, is_cached, sources_digest
from ibnumba.kernels.linking import helper_options
from ibnumba.kernels.parallel_tuples import repaired_prange
from ibnumba.kernels.signatures import interpreted, signature_of

__all__ = ["Kernel", "helper", "inline", "inspectors", "kernel", "observers", "prange", "registry", "threads_allowed"]

if TYPE_CHECKING:
    prange = range
else:
    prange = numba.prange

P = ParamSpec("P")
R = TypeVar("R")
F = TypeVar("F", bound=Callable[..., Any])

# Sums vectorise only with reassoc. The other fast-math flags break infinities or tiny normalisers.
OPTIONS = {"error_model": "numpy", "fastmath": {"contract", "reassoc"}, "no_cfunc_wrapper": True}
# Rough count of arithmetic operations below which waking the threads gains nothing on a busy machine.
PARALLEL_WORK = 12_000_000

# Each is told (kernel, seconds compiling or loading, seconds running) after every call.
observers: list[Callable[["Kernel[..., Any]", float, float], None]] = []
# While there is an observer, each is shown (kernel, arguments, keywords) before the call can change them.
inspectors: list[Callable[["Kernel[..., Any]", tuple[Any, ...], dict[str, Any]], None]] = []
registry: list["Kernel[..., Any]"] = []
# False in a worker that shares the cores with others.
threads_allowed = ContextVar("threads_allowed", default=True)

# Held during a launch, since the workqueue layer aborts on concurrent ones.
_thread_pool = threading.Lock()
_compiler = threading.RLock()


class Kernel(Generic[P, R]):
    """A function compiled as twins: parallel for large inputs, serial for small ones or when threads are unsafe."""

    def __init__(self, function: Callable[P, R], work: Callable[..., float] | None, patience: float = 0) -> None:
        functools.update_wrapper(self, function)
        self.function = function
        self.name = f"{function.__module__.removeprefix('ibnumba.kernels.')}.{function.__name__}"
        self.work, self.patience = work, patience
        self._twins: dict[bool, Callable[P, R]] = {}
        # Taken on import, so that a later edit cannot lend its digest to this code.
        source = Path(function.__code__.co_filename)
        self._sources = sources_digest(source.parent) if source.is_file() else None
        registry.append(self)

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        work = 0 if self.work is None else self.work(*args, **kwargs)
        if work >= PARALLEL_WORK and self._repays_compiling(work) and _claim_threads():
            try:
                return self._observed(True, args, kwargs)
            finally:
                _thread_pool.release()
        if observers or not (serial := self._twins.get(False)):
            return self._observed(False, args, kwargs)
        return serial(*args, **kwargs)

    def _repays_compiling(self, work: float) -> bool:
        self.patience -= work
        return self.patience <= 0 or True in self._twins or self._has_cached_parallel_twin

    @functools.cached_property
    def _has_cached_parallel_twin(self) -> bool:
        return is_cached(self._named(True), signature_of(self.function), self._sources or "")

    def _named(self, parallel: bool) -> Any:
        function = types.FunctionType(self.function.__code__, self.function.__globals__)
        function.__qualname__ += "_parallel" if parallel else "_serial"
        return function

    def _observed(self, parallel: bool, args: tuple[Any, ...], kwargs: dict[str, Any]) -> R:
        for inspector in inspectors:
            inspector(self, args, kwargs)
        start = time.perf_counter()
        compiled: Callable[..., R] = self.twin(parallel)
        ready = time.perf_counter()
        result = compiled(*args, **kwargs)
        done = time.perf_counter()
        for observer in observers:
            observer(self, ready - start, done - ready)
        return result

    def twin(self, parallel: bool) -> Callable[P, R]:
        if parallel not in self._twins:
            with _compiler, _without_collector():
                if parallel not in self._twins:
                    self._twins[parallel] = self.compile(parallel)
        return self._twins[parallel]

    def compile(self, parallel: bool, *, cache: bool = True) -> Any:
        """A new Numba dispatcher. Only one compiled without the cache can show its assembly."""
        if numba.config.DISABLE_JIT:
            return interpreted(self.function)
        function = self._named(parallel)
        # Only explicit prange loops go parallel, so that no sum depends on the number of threads.
        implicit = ("comprehension", "reduction", "inplace_binop", "setitem", "numpy", "stencil", "fusion")
        loops = dict.fromkeys(implicit, False) | {"prange": True}
        with repaired_prange() if parallel else nullcontext(False) as is_parallel:
            dispatcher = numba.njit(parallel=loops if is_parallel else False, nogil=True, **OPTIONS)(function)
            if cache and self._sources:
                compile_cached(dispatcher, signature_of(self.function), self._sources)
            else:
                dispatcher.compile(signature_of(self.function))
        dispatcher.disable_compile()
        return dispatcher


def kernel(
    *, work: Callable[..., float] | None = None, patience: float = 0
) -> Callable[[Callable[P, R]], Kernel[P, R]]:
    """Compile a loop. One with a `prange` gives `work`: its rough operation count, from the call's arguments.

    A parallel twin that is slow to compile waits until the serial one has done `patience` of such work in one process.
    """
    return lambda function: Kernel(function, work, patience)


def helper(function: F) -> F:
    """Serial code for kernels to call, free of reference counting."""
    return cast(F, register_jitable(_nrt=False, **OPTIONS, **helper_options())(function))


def inline(function: F) -> F:
    """Scalar code that melts into its caller's loop, with its operations kept in the order written."""
    options = OPTIONS | {"fastmath": {"contract"}}
    return cast(F, register_jitable(_nrt=False, forceinline=True, **options, **helper_options())(function))


@contextmanager
def _without_collector() -> Iterator[None]:
    """Numba keeps most of what it makes, so the collector's passes would add a tenth to compiling, for nothing."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _claim_threads() -> bool:
    """Take the thread pool, if it is free and has more than one thread."""
    if not (threads_allowed.get() and numba.config.NUMBA_NUM_THREADS > 1 and _thread_pool.acquire(blocking=False)):
        return False
    has_several = False
    try:
        has_several = int(numba.get_num_threads()) > 1
    finally:
        if not has_several:
            _thread_pool.release()
    return has_several


def _enter_child() -> None:
    _compiler.release()
    with suppress(ValueError):  # Raised if the parent never started its threads; then the child may start its own.
        numba.threading_layer()
        _thread_pool.acquire(blocking=False)  # For good: OpenMP kills a child that uses the parent's pool.


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_compiler.acquire, after_in_parent=_compiler.release, after_in_child=_enter_child)
