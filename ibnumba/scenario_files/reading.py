"""From a file to plain settings, with every range and every other file that it names filled in."""

import os
import re
import tomllib
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np

from ibnumba.loading import load
from ibnumba.scenarios.core import checks
from ibnumba.scenarios.core.checks import located

Settings = dict[str, Any]

MAX_RANGE = 1_000_000
MAX_DEPTH = 16


@dataclass(frozen=True, eq=False)
class NamedFile:
    """A file among a sweep's values, whose name labels the rows."""

    name: str
    content: Any

    def __repr__(self) -> str:
        return self.name


def read(path: str | os.PathLike[str]) -> Settings:
    with located(path):
        return filled_in(_document(path), Path(path).parent)


def inputs_of(path: Path) -> list[Path]:
    """A scenario file that `read` accepts, and every file that it names."""
    return [path, *(path.parent / name for name in _file_names(_document(path)))]


def _file_names(value: Any) -> list[str]:
    if isinstance(value, dict):
        return [value["file"]] if "file" in value else _file_names(list(value.values()))
    return [name for each in value for name in _file_names(each)] if isinstance(value, list) else []


def _document(path: str | os.PathLike[str]) -> Settings:
    try:
        text = Path(path).read_text(encoding="utf-8-sig")
        return tomllib.loads(text)
    except UnicodeDecodeError:
        raise ValueError("this is not UTF-8 text; save it with the encoding UTF-8") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        line = re.search(r"at line (\d+)", str(error))
        shown = repr(text.split("\n")[int(line[1]) - 1][:100]) if line else "the last line"
        raise ValueError(f"{shown} is not valid TOML: {error}") from None


def filled_in(table: Mapping[str, Any], folder: Path, depth: int = 0, in_sweep: bool = False) -> Settings:
    """A copy in which `{start, stop, step}` and `{file}` tables have become their values; in a sweep, `NamedFile`s."""
    settings = {}
    for key, value in table.items():
        with located(key):
            settings[str(key)] = _value(value, folder, depth + 1, in_sweep or key == "sweep")
    return settings


def _value(value: Any, folder: Path, depth: int, in_sweep: bool) -> Any:
    if depth > MAX_DEPTH:
        raise ValueError("tables and lists are nested too deeply")
    if isinstance(value, list | tuple):
        return [_value(item, folder, depth + 1, in_sweep) for item in value]
    if isinstance(value, NamedFile) and not in_sweep:
        return value.content
    if not isinstance(value, Mapping):
        return value
    if "file" in value:
        if len(value) > 1 or not isinstance(value["file"], str | os.PathLike):
            raise ValueError('name a file as { file = "channel.csv" }, with nothing else')
        content = _content(folder / value["file"])
        return NamedFile(str(value["file"]), content) if in_sweep else content
    if "start" in value or "stop" in value:
        return _range(value)
    return filled_in(value, folder, depth, in_sweep)


def _range(table: Mapping[str, Any]) -> list[Any]:
    for key in table:
        checks.choice("a range's key", key, ("start", "stop", "step"))
    given = {key: table.get(key, 1 if key == "step" else None) for key in ("start", "stop", "step")}
    # In decimal, so that steps of 0.1 land on 0.3 and on the stop itself.
    start, stop, step = (Decimal(repr(checks.number(key, value))) for key, value in given.items())
    if step == 0 or not 0 <= (stop - start) / step < MAX_RANGE:
        raise ValueError(f"step must lead from start to stop, in fewer than {MAX_RANGE:,} steps")
    kind = int if isinstance(given["start"], int) and isinstance(given["step"], int) else float
    return [kind(start + index * step) for index in range(int((stop - start) / step) + 1)]


def _content(path: Path) -> Any:
    suffix = checks.choice("the file's ending", path.suffix.lower(), (".csv", ".npy", ".json"))
    if suffix == ".json":
        return load(path)
    try:
        if suffix == ".npy":
            return np.array(np.lib.format.open_memmap(path, "r"))
        with warnings.catch_warnings(action="ignore"):  # An empty table is refused where it is used.
            # No comments, or a row that starts with a spreadsheet's #N/A would vanish.
            return np.loadtxt(path, delimiter=",", quotechar='"', comments=None, encoding="utf-8-sig", ndmin=1)
    except ValueError as error:
        cure = "save it with numpy.save" if suffix == ".npy" else "give only comma-separated numbers, in UTF-8"
        raise ValueError(f"{path} cannot be read ({error}); {cure}") from None
