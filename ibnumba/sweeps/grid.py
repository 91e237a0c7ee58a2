"""The points of a grid, and the scenario that each point stands for."""

import itertools
import math
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ibnumba.scenario_files.keys import check_keys
from ibnumba.scenario_files.reading import NamedFile, Settings, filled_in
from ibnumba.scenario_files.scenario import Plan
from ibnumba.scenarios.core import checks
from ibnumba.scenarios.core.checks import located

Grid = Mapping[str, Any] | Iterable[Mapping[str, Any]]

MAX_POINTS = 1_000_000
ALIASES = {"sensors": "count"}
NETWORK_HINTS = {"rate": "is not for a network; sweep each sensor's 'capacity', or their 'total_capacity'"}


def points_of(grid: Grid) -> list[Settings]:
    """Every combination of values, the last axis running fastest; of several grids, one after another."""
    grids = list(grid) if isinstance(grid, Iterable) and not isinstance(grid, Mapping) else [grid]
    points: list[Settings] = []
    for each in grids or [None]:
        if not isinstance(each, Mapping) or not each or not all(isinstance(name, str) for name in each):
            raise ValueError("a grid must name at least one setting with its values, such as snr_db = [2, 4, 6]")
        axes = {name: _axis(name, values) for name, values in each.items()}
        if len(points) + math.prod(map(len, axes.values())) > MAX_POINTS:
            raise checks.TooLarge(f"the grid has more than the limit of {MAX_POINTS:,} points; split the sweep")
        points += [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]
    return points


def _axis(name: str, values: Any) -> list[Any]:
    if isinstance(values, NamedFile):  # The file lists the values.
        values = values.content
    if isinstance(values, str | Mapping) or not isinstance(values, Iterable):
        values = [values]
    axis = [each.item() if isinstance(each, np.generic) else each for each in itertools.islice(values, MAX_POINTS + 1)]
    if not axis:
        raise ValueError(f"{name} has no values to sweep; give at least one")
    return axis


def scenarios_at(base: Settings, points: list[Settings]) -> list[Settings]:
    """The settings of each point. Among several methods or tasks, each gets only the keys that it takes."""
    plans = [Plan.of(base | point) for point in points]
    places = {plan: _places(plan) for plan in plans}
    known = {name for each in places.values() for name in each}
    hints = NETWORK_HINTS if "capacity" in known else {}
    scenarios, has_effect = [], dict[tuple[tuple[str, ...], str], bool]()
    for point, plan in zip(points, plans, strict=True):
        own = places[plan]
        settings = {key: value for key, value in base.items() if key in own or key not in known}
        with located("in the sweep"):
            values, paths = filled_in(point, Path()), {}
            for name, value in values.items():
                head, *rest = name.split(".")
                check_keys([head], sorted(known), hints)
                if head in own:
                    whole_table = head in plan.problem.tables and (rest or isinstance(value, dict | list))
                    paths[name] = [*([head] if whole_table else own[head]), *rest]
            scenarios.append(_with_values(settings, paths, values))
        plan.check(scenarios[-1])
        for name in paths:
            if not has_effect.get((tuple(point), name)):
                has_effect[tuple(point), name] = _has_effect(name, settings, paths, values)
    if idle := [name for (_, name), found in has_effect.items() if not found]:
        raise ValueError(f"in the sweep: other axes replace all that {idle[0]!r} sets; remove it, or one of them")
    return scenarios


def _keys(path: list[str]) -> list[str]:
    return [step for step in path if not step.isdecimal()]


def _with_values(settings: Settings, paths: dict[str, list[str]], values: Settings) -> Settings:
    """The more specific path wins: a key over its table, and one numbered table over all of them."""
    for name in sorted(paths, key=lambda name: (len(_keys(paths[name])), len(paths[name]), name)):
        with located(name):
            settings = _replaced(settings, paths[name], values[name])
    return settings


def _has_effect(name: str, settings: Settings, paths: dict[str, list[str]], values: Settings) -> bool:
    """Whether other values on this axis would give other settings, once all axes are set."""
    one, other = (_with_values(settings, paths, values | {name: _filled(values[name], filler)}) for filler in (0, 1))
    return one != other


def _filled(value: Any, filler: int) -> Any:
    if isinstance(value, dict):
        return {key: _filled(each, filler) for key, each in value.items()} or {"": filler}
    return [_filled(each, filler) for each in value] if isinstance(value, list) and value else filler


def _places(plan: Plan) -> dict[str, list[str]]:
    """The path to each key that a bare name can mean. A key of the sensors wins over one of the source."""
    tables = plan.problem.tables
    places = {key: [name, key] for name, keys in tables.items() for key in keys}
    places |= {key: [key] for key in (*plan.keys, *tables)}
    return places | {alias: places[key] for alias, key in ALIASES.items() if key in places}


def _replaced(node: Any, path: list[str], value: Any) -> Any:
    """A copy with `value` at the end of the path. In a list, a number picks one entry and a name reaches all."""
    if not path:
        return value
    key, *rest = path
    if isinstance(node, dict):
        return node | {key: _replaced(node.get(key, {}), rest, value)}
    if not isinstance(node, list):
        raise ValueError(f"there is no table with a key {key!r} here")
    if not key.isdecimal():
        return [_replaced(each, path, value) for each in node]
    index = checks.count("the index", int(key), low=0, high=len(node) - 1)
    return [*node[:index], _replaced(node[index], rest, value), *node[index + 1 :]]
