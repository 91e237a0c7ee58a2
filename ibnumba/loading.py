"""Opening saved results. A file may name only the package's public models and results."""

from __future__ import annotations

import os
from typing import Any

import ibnumba
from ibnumba.scenarios.core import storage
from ibnumba.scenarios.core.records import Record


def load(path: str | os.PathLike[str]) -> Any:
    """Open a saved result, from this release or any earlier one.

    Args:
        path: a JSON file that a result's `save`, or a command's `--save`, wrote. A damaged one raises a ValueError.

    Returns:
        The design, curve or sweep, exactly as it was saved.

    Example:
        >>> ib.ScalarIB([[0.5, 0], [0, 0.5]], levels=2).run().save("design.json")
        >>> round(ib.load("design.json").relevance, 6)
        1.0
    """
    return storage.read(path, _record_named)


def _record_named(kind: str) -> type[Record]:
    found = getattr(ibnumba, kind, None)
    if not (isinstance(found, type) and issubclass(found, Record)):
        raise ValueError(f"unknown kind {kind!r}")
    return found
