"""A disk cache for compiled kernels that is never stale and never stops a run.

Numba's own index misses edits to callees in other files and trusts whatever bytes it finds, so it stays off. Here each
entry is one file, named after all that it can depend on, written atomically and read only if its checksum holds.

Numba has no public way to store compiled code. If its private one changes, kernels are compiled in every run.
"""

import functools
import hashlib
import logging
import os
import pickle
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba

CHECKSUM_BYTES = 32
# Settings of Numba with these words leave the code as it is. Any other, even of a later release, is taken to change it.
HARMLESS_SETTINGS = ("THREAD", "CACHE", "CUDA")

log = logging.getLogger("ibnumba")


@functools.cache
def sources_digest(family: Path) -> str:
    """Of all that the kernels of one folder can call: their own sources, and those of this folder."""
    return _digest([path.read_bytes() for path in sorted({*Path(__file__).parent.glob("*.py"), *family.glob("*.py")})])


def compile_cached(dispatcher: Any, signature: tuple[Any, ...], sources: str) -> None:
    """Give the dispatcher its code for the signature: from the disk, or else compiled now and kept."""
    try:
        entry = _entry(dispatcher, signature, sources)
        if _load(dispatcher, entry):
            return
    except Exception:
        log.debug("the kernel cache cannot be read", exc_info=True)
        entry = None
    _announce_compiling()
    dispatcher.compile(signature)
    try:
        if entry:
            _save(dispatcher.overloads[signature], entry)
    except Exception:
        log.debug("the kernel cache cannot be written", exc_info=True)


def is_cached(function: Any, signature: tuple[Any, ...], sources: str) -> bool:
    with suppress(Exception):  # `compile_cached` will log the reason.
        return _entry(numba.njit(function), signature, sources).exists()
    return False


@functools.cache
def _announce_compiling() -> None:
    log.warning("ibnumba: compiling kernels for this machine; later runs reuse them.")


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:12]


def _entry(dispatcher: Any, signature: tuple[Any, ...], sources: str) -> Path:
    """Digests keep the name short, since Windows limits a path to 260 characters."""
    function = dispatcher.py_func
    settings = sorted(
        (name, value)
        for name, value in vars(numba.config).items()
        if name.isupper() and isinstance(value, int | str) and not any(word in name for word in HARMLESS_SETTINGS)
    )
    variant = (signature, dispatcher.targetctx.codegen().magic_tuple(), sys.version, numba.__version__, settings)
    name = _digest((function.__module__, function.__qualname__))
    return _folder(Path(function.__code__.co_filename).parent) / f"{name}-{sources}-{_digest(variant)}.kernel"


@functools.cache
def _folder(family: Path) -> Path:
    """The first that is writable: in NUMBA_CACHE_DIR, beside the sources, or in the user's cache."""
    from numba.misc.appdirs import AppDirs

    own = f"ibnumba-{_digest(family)}"
    chosen = [Path(numba.config.CACHE_DIR, own)] if numba.config.CACHE_DIR else []
    for folder in (*chosen, family / "__pycache__", Path(AppDirs("numba", appauthor=False).user_cache_dir, own)):
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            if os.access(folder, os.W_OK):
                return folder.absolute()
    raise OSError("no folder is writable")


def _load(dispatcher: Any, entry: Path) -> bool:
    from numba.core.compiler import CompileResult
    from numba.core.compiler_lock import global_compiler_lock

    content = entry.read_bytes() if entry.exists() else b""
    checksum, payload = content[:CHECKSUM_BYTES], content[CHECKSUM_BYTES:]
    if hashlib.sha256(payload).digest() != checksum:
        return False
    with global_compiler_lock:
        dispatcher.targetctx.refresh()
        dispatcher.add_overload(CompileResult._rebuild(dispatcher.targetctx, *pickle.loads(payload)))
    return True


def _save(compiled: Any, entry: Path) -> None:
    from numba.core.serialize import dumps

    if compiled.library.has_dynamic_globals:  # It holds addresses within this process.
        return
    payload = dumps(compiled._reduce())
    name, sources, _ = entry.name.split("-")
    with tempfile.TemporaryDirectory(dir=entry.parent) as drafts:
        draft = Path(drafts, "draft")
        draft.write_bytes(hashlib.sha256(payload).digest() + payload)
        draft.replace(entry)
    for other in entry.parent.glob(f"{name}-*"):
        if sources not in other.name:
            other.unlink(missing_ok=True)
