"""Opening saved results. A file may name only the package's public models and results."""

from __future__ import annotations

import os
from typing import Any

import ibnumba
from ibnumba.scenarios.core import storage
from ibnumba.scenarios.core.records import Record


def load(path: str | os.PathLike[str]) -> Any:
    """The design or curve that `save` wrote to `path`."""
    return storage.read(path, _record_named)


def _record_named(kind: str) -> type[Record]:
    found = getattr(ibnumba, kind, None)
    if not (isinstance(found, type) and issubclass(found, Record)):
        raise ValueError(f"unknown kind {kind!r}")
    return found
