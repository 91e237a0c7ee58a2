"""A disk cache for compiled kernels that is never stale and never stops a run.

Numba's own index misses edits to callees in other files and trusts whatever bytes it finds. Here each entry is one
file, named after every source that it can depend on, written atomically and read only if its checksum holds.
"""

import functools
import hashlib
import logging
import pickle
import sys
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, serialize

CHECKSUM_BYTES = 32


@functools.cache
def sources_digest(family: Path) -> str:
    """Of all that the kernels of one folder can call: their own sources, and those of this folder."""
    digest = hashlib.sha256()
    for path in sorted({*Path(__file__).parent.glob("*.py"), *family.glob("*.py")}):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


@functools.cache
def announce_compiling() -> None:
    logging.getLogger("ibnumba").warning("ibnumba: compiling kernels for this machine; later runs reuse them.")


class Entries:
    """The compiled forms of one function, with the interface of Numba's index file."""

    def __init__(self, folder: Path, name: str, digest: str) -> None:
        self.folder, self.name, self.digest = folder, name, digest

    def path(self, key: object) -> Path:
        toolchain = (key, sys.version, numba.__version__, numba.config.BOUNDSCHECK, numba.config.OPT)
        variant = hashlib.sha256(repr(toolchain).encode()).hexdigest()[:16]
        return self.folder / f"{self.name}-{self.digest}-{variant}.kernel"

    def load(self, key: object) -> Any:
        with suppress(OSError):
            content = self.path(key).read_bytes()
            checksum, payload = content[:CHECKSUM_BYTES], content[CHECKSUM_BYTES:]
            if hashlib.sha256(payload).digest() == checksum:
                return pickle.loads(payload)
        announce_compiling()
        return None

    def save(self, key: object, compiled: object) -> None:
        payload, path = serialize.dumps(compiled), self.path(key)
        draft = path.with_suffix(f".{uuid.uuid4().hex}")
        draft.write_bytes(hashlib.sha256(payload).digest() + payload)
        draft.replace(path)
        for entry in self.folder.glob(f"{self.name}-*"):
            if self.digest not in entry.name:
                entry.unlink(missing_ok=True)


class KernelCache(caching.FunctionCache):  # type: ignore[misc]
    def __init__(self, function: Any) -> None:
        super().__init__(function)
        name, family = f"{function.__module__}.{function.__qualname__}", Path(function.__code__.co_filename).parent
        self._cache_file = Entries(Path(self.cache_path), name, sources_digest(family))

    def save_overload(self, signature: object, compiled: object) -> None:
        with suppress(OSError):  # A full disk costs the next run a compilation, nothing more.
            super().save_overload(signature, compiled)


def attach_cache(dispatcher: Any) -> None:
    try:
        dispatcher._cache = KernelCache(dispatcher.py_func)
    except RuntimeError:  # Numba found no writable folder.
        announce_compiling()
