"""Finished points on disk, one small file each, named after the fingerprint of their settings."""

import json
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from ibnumba.scenarios.core import storage
from ibnumba.sweeps.rows import Cell, Row


class Store:
    """The user's own folder, which keeps its points for good."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)

    def get(self, key: str) -> list[Row] | None:
        with suppress(OSError, ValueError, TypeError, AttributeError, KeyError):  # A damaged point is computed again.
            rows = json.loads(self._path(key).read_bytes())
            return [{name: _decoded(cell) for name, cell in row.items()} for row in rows] or None
        return None

    def put(self, key: str, rows: list[Row]) -> None:
        encoded = [{name: storage.encode(cell) for name, cell in row.items()} for row in rows]
        storage.write_text(self._path(key), json.dumps(encoded, allow_nan=False))

    def finish(self, keys: Iterable[str]) -> None:
        """Told when every point has succeeded."""

    def _path(self, key: str) -> Path:
        return self.folder / f"{key}.json"


class Scratch(Store):
    """Keeps points in the user's cache only until their sweep is complete, and never stops a run."""

    def __init__(self) -> None:
        cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111 (Path's may raise)
        self.folder = Path(cache, "ibnumba", "sweeps")

    def put(self, key: str, rows: list[Row]) -> None:
        with suppress(OSError):
            if self.folder.is_absolute():
                self.folder.mkdir(parents=True, exist_ok=True)
                super().put(key, rows)

    def finish(self, keys: Iterable[str]) -> None:
        for key in keys:
            with suppress(OSError):
                self._path(key).unlink()


def _decoded(cell: Any) -> Cell:
    """JSON has no NaN or infinity, so they are stored as in a saved design."""
    return float(cell["value"]) if isinstance(cell, dict) else cell
