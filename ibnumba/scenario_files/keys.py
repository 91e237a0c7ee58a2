"""A table's keys are a function's parameters, so that a new option needs no entry here."""

import difflib
import functools
import inspect
import math
from collections.abc import Callable, Collection, Mapping
from typing import Any

from ibnumba.scenario_files.reading import Settings

# TOML has no None, so `inf` lifts a limit.
LIMITS = ("capacity", "total_capacity", "rate")


@functools.cache
def parameters(function: Callable[..., Any]) -> dict[str, bool]:
    """Whether each parameter that a file may set is required."""
    found = inspect.signature(function).parameters
    return {name: each.default is each.empty for name, each in found.items() if name not in ("self", "progress")}


def keys_of(*functions: Callable[..., Any], without: Collection[str] = ()) -> list[str]:
    return list(dict.fromkeys(key for function in functions for key in parameters(function) if key not in without))


def arguments(function: Callable[..., Any], table: Settings, **given: Any) -> Settings:
    """What `function` takes from the table, and the `given` values that it takes."""
    offered = {key: None if key in LIMITS and _is_infinite(value) else value for key, value in table.items()} | given
    for key, required in parameters(function).items():
        if required and key not in offered:
            raise ValueError(f"the key {key!r} is missing")
    return {key: offered[key] for key in parameters(function) if key in offered}


def call(function: Callable[..., Any], table: Settings, **given: Any) -> Any:
    return function(**arguments(function, table, **given))


def one_of(table: Settings, keys: Collection[str]) -> str:
    """The one key among alternatives that the table has."""
    found = [key for key in keys if key in table]
    if len(found) != 1:
        raise ValueError(f"give one of the keys {', '.join(keys)}" + (f", not {' and '.join(found)}" if found else ""))
    return found[0]


def check_keys(table: Collection[str], known: Collection[str], elsewhere: Mapping[str, str] = {}) -> None:
    """Refuse an unknown key, naming the nearest known one, or where it belongs if `elsewhere` knows."""
    for key in table:
        if key in known:
            continue
        if key in elsewhere:
            raise ValueError(f"the key {key!r} {elsewhere[key]}")
        nearest = nearest_key(key, known)
        hint = f"did you mean {nearest!r}?" if nearest else f"the keys here are {', '.join(known)}"
        raise ValueError(f"unknown key {key!r}; {hint}")


def nearest_key(key: str, known: Collection[str]) -> str | None:
    return next(iter(difflib.get_close_matches(key.lower().strip(), known, n=1, cutoff=0.5)), None)


def _is_infinite(value: object) -> bool:
    return isinstance(value, float) and value == math.inf
