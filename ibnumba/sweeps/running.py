"""Running a grid: skip what is stored, farm out the rest, keep each point as it finishes."""

from __future__ import annotations

import functools
import logging
import os
import uuid
from collections.abc import Callable, Generator, Mapping
from concurrent.futures import CancelledError, Executor, as_completed
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from ibnumba.scenario_files.reading import Settings, filled_in, read
from ibnumba.scenario_files.scenario import solve
from ibnumba.scenarios.core import checks
from ibnumba.scenarios.core.checks import located
from ibnumba.scenarios.core.progress import Progress, track
from ibnumba.sweeps.fingerprints import fingerprint
from ibnumba.sweeps.grid import Grid, points_of, scenarios_at
from ibnumba.sweeps.rows import Row, rows_of
from ibnumba.sweeps.store import Scratch, Store
from ibnumba.sweeps.table import Sweep
from ibnumba.sweeps.workers import Workers, one_core

Task = Callable[[], Any]
Outcome = list[Row] | str  # A point's rows, or why it has none.

MAX_WORKERS = 4096


def sweep(
    scenario: str | os.PathLike[str] | Mapping[str, Any] | Callable[..., Any],
    grid: Grid | None = None,
    *,
    store: str | os.PathLike[str] | None = None,
    workers: int | None = None,
    executor: Executor | None = None,
    progress: Progress = True,
) -> Sweep:
    """Solve a scenario at every point of a grid.

    A point that fails is logged and marked in the table; only if all fail is a ValueError raised.

    Args:
        scenario: a scenario file, a dict of the same shape, or a function that takes the grid's names as keywords and
            returns a result, a number, a dict of numbers, or a list of these.
        grid: each setting's values, as in `{"snr_db": [2, 4, 6], "sensors": range(1, 9)}`, or a list of such grids.
            By default, the scenario's own `sweep` table.
        store: a folder that keeps finished points, for this and later sweeps. Without one, an interrupted sweep of a
            scenario still resumes, but one of a function starts again, since the files that it reads may have changed.
        workers: the number of processes; by default one for each core. With 1, points run in this process.
        executor: any `concurrent.futures.Executor` to run the points, such as Dask's `client.get_executor()`.
        progress: whether a long sweep shows a bar, or a function to call with (done, total).

    Returns:
        The table, with the points in the order of the grid.

    Example:
        >>> scenario = {"method": "scalar", "source": {"ask": 4}, "channel": {"snr_db": 8}}
        >>> ib.sweep(scenario, {"levels": [1, 2]}, workers=1)["relevance"].round(1)
        array([0. , 0.7])
    """
    if executor is not None and (workers is not None or not hasattr(executor, "submit")):
        raise ValueError("executor must be a concurrent.futures.Executor, and takes the place of workers")
    workers = None if workers is None else checks.count("workers", workers, high=MAX_WORKERS)
    if isinstance(scenario, str | os.PathLike):
        settings = read(scenario)
        with located(scenario):
            return sweep(settings, grid, store=store, workers=workers, executor=executor, progress=progress)
    points, keys, tasks = _plan(scenario, grid, is_stored=store is not None)
    kept = Store(store) if store is not None else None if callable(scenario) else Scratch()

    outcomes: dict[str, Outcome] = {key: rows for key in tasks if kept and (rows := kept.get(key))}
    pending = {key: task for key, task in tasks.items() if key not in outcomes}
    with ExitStack() as stack:
        if executor is None and len(tasks) > 1 and workers != 1:
            executor = stack.enter_context(Workers(workers))
        if executor is not None:
            stack.enter_context(one_core())  # If the caller has set a BLAS limit, no other thread can change it.
        finished = stack.enter_context(closing(_here(pending) if executor is None else _there(pending, executor)))
        for key, outcome in track(finished, len(pending), "point", progress):
            outcomes[key] = outcome
            if kept and not isinstance(outcome, str):
                kept.put(key, outcome)

    table = Sweep._of(points, [outcomes[key] for key in keys])
    if len(table.failures) == len(points):
        raise ValueError(f"every point failed, the first with {table.failures[0]}")
    if table.failures:
        message = "ibnumba: %d of %d points failed, the first with %s"
        logging.getLogger("ibnumba").warning(message, len(table.failures), len(points), table.failures[0])
    elif kept:
        kept.finish(tasks)
    return table


def _plan(scenario: Any, grid: Grid | None, is_stored: bool) -> tuple[list[Settings], list[str], dict[str, Task]]:
    """The points, the key of each, and the work behind each key. Points with equal settings share one."""
    if callable(scenario):
        points = points_of(grid or {})
        code = fingerprint(scenario) if is_stored else None
        keys = [fingerprint((code, sorted(point.items()))) if code else str(n) for n, point in enumerate(points)]
        tasks = [functools.partial(scenario, **point) for point in points]
    elif isinstance(scenario, Mapping):
        base = filled_in({**scenario} if grid is None else {**scenario, "sweep": grid}, Path())
        points = points_of(_dotted(base.pop("sweep", {})))
        scenarios = scenarios_at(base, points)
        keys = [fingerprint(settings) for settings in scenarios]
        tasks = [functools.partial(solve, settings, progress=False) for settings in scenarios]
    else:
        raise ValueError(f"scenario must be a file's path, a dict or a function, not {type(scenario).__name__}")
    return points, keys, dict(zip(keys, tasks, strict=True))


def _dotted(grid: Any) -> Any:
    """TOML reads the key `noise.scale` as a table within a table; join the names again."""
    if isinstance(grid, list):
        return [_dotted(each) for each in grid]
    if not isinstance(grid, dict):
        return grid
    flat: Settings = {}
    for name, values in grid.items():
        inner = _dotted(values) if isinstance(values, dict) else None
        flat |= {f"{name}.{key}": each for key, each in inner.items()} if inner else {name: values}
    return flat


def _attempt(task: Task) -> Outcome:
    try:
        return rows_of(task())
    except Exception as error:
        return _reason(error)


def _attempt_on_one_core(task: Task, ticket: str) -> Outcome:
    """The ticket makes each call unique: Dask answers a call that looks like an earlier one with that one's result."""
    with one_core():
        return _attempt(task)


def _reason(error: BaseException) -> str:
    return str(error) if isinstance(error, ValueError) and str(error) else f"{type(error).__name__}: {error}"


def _here(tasks: dict[str, Task]) -> Generator[tuple[str, Outcome], None, None]:
    return ((key, _attempt(task)) for key, task in tasks.items())


def _there(tasks: dict[str, Task], executor: Executor) -> Generator[tuple[str, Outcome], None, None]:
    futures = {}
    try:
        for key, task in tasks.items():
            futures[executor.submit(_attempt_on_one_core, task, uuid.uuid4().hex)] = key
        for future in as_completed(futures):
            error = CancelledError("by the executor") if future.cancelled() else future.exception()
            yield futures[future], future.result() if error is None else _reason(error)
    finally:
        for future in futures:
            future.cancel()
