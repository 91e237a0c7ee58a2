"""The decorators that own Numba's options, its cache, and thread and fork safety.

`@kernel` marks a loop that Python calls. It compiles on first use, for the one signature that its annotations give.
`@helper` and `@inline` mark code that kernels call; it may slice arrays but not allocate or return them.
"""

import functools
import inspect
import os
import threading
import time
import types
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, Generic, ParamSpec, TypeVar, cast

import numba
from numba.extending import register_jitable

from ibnumba.kernels.cache import attach_cache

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
SCALARS = {int: numba.int64, float: numba.float64, bool: numba.boolean}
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

    def __init__(self, function: Callable[P, R], work: Callable[..., float] | None) -> None:
        functools.update_wrapper(self, function)
        self.function = function
        self.name = f"{function.__module__.removeprefix('ibnumba.kernels.')}.{function.__name__}"
        self.work = work
        self._twins: dict[bool, Callable[P, R]] = {}
        registry.append(self)

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        parallel = self.work is not None and self.work(*args, **kwargs) >= PARALLEL_WORK
        parallel = parallel and threads_allowed.get() and _thread_pool.acquire(blocking=False)
        try:
            if not observers:
                return self.twin(parallel)(*args, **kwargs)
            for inspector in inspectors:
                inspector(self, args, kwargs)
            start = time.perf_counter()
            compiled = self.twin(parallel)
            ready = time.perf_counter()
            result = compiled(*args, **kwargs)
            done = time.perf_counter()
            for observer in observers:
                observer(self, ready - start, done - ready)
            return result
        finally:
            if parallel:
                _thread_pool.release()

    def twin(self, parallel: bool) -> Callable[P, R]:
        if parallel not in self._twins:
            with _compiler:
                if parallel not in self._twins:
                    self._twins[parallel] = self.compile(parallel)
        return self._twins[parallel]

    def compile(self, parallel: bool, *, cache: bool = True) -> Any:
        """A new Numba dispatcher. Only one compiled without the cache can show its assembly."""
        function = types.FunctionType(self.function.__code__, self.function.__globals__)
        function.__qualname__ += "_parallel" if parallel else "_serial"
        # Only explicit prange loops go parallel, so that no sum depends on the number of threads.
        implicit = ("comprehension", "reduction", "inplace_binop", "setitem", "numpy", "stencil", "fusion")
        loops = dict.fromkeys(implicit, False) | {"prange": True}
        dispatcher = numba.njit(parallel=loops if parallel else False, nogil=True, **OPTIONS)(function)
        if cache:
            attach_cache(dispatcher)
        parameters = inspect.signature(self.function).parameters.values()
        dispatcher.compile(tuple(_numba_type(parameter.annotation) for parameter in parameters))
        dispatcher.disable_compile()
        return dispatcher


def kernel(*, work: Callable[..., float] | None = None) -> Callable[[Callable[P, R]], Kernel[P, R]]:
    """Compile a loop. One with a `prange` gives `work`: its rough operation count, from the call's arguments."""
    return lambda function: Kernel(function, work)


def helper(function: F) -> F:
    """Serial code for kernels to call, free of reference counting."""
    return cast(F, register_jitable(_nrt=False, **OPTIONS)(function))


def inline(function: F) -> F:
    """Scalar code that melts into its caller's loop, with its operations kept in the order written."""
    options = OPTIONS | {"fastmath": {"contract"}}
    return cast(F, register_jitable(_nrt=False, forceinline=True, **options)(function))


def _numba_type(annotation: Any) -> Any:
    if annotation in SCALARS:
        return SCALARS[annotation]
    if hasattr(annotation, "_fields"):
        return numba.types.BaseTuple.from_types(list(map(_numba_type, annotation.__annotations__.values())), annotation)
    (layout,) = annotation.__metadata__
    return numba.types.Array(getattr(numba, layout.dtype), layout.ndim, "C", readonly=not layout.writable)


def _enter_child() -> None:
    _compiler.release()
    with suppress(ValueError):  # Raised if the parent never started its threads; then the child may start its own.
        numba.threading_layer()
        _thread_pool.acquire(blocking=False)  # For good: OpenMP kills a child that uses the parent's pool.


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_compiler.acquire, after_in_parent=_compiler.release, after_in_child=_enter_child)
