"""From settings to a result: `method` names the driver, and `task` what is asked of it."""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import ibnumba as ib
from ibnumba.scenario_files.keys import arguments, check_keys, keys_of, nearest_key, parameters
from ibnumba.scenario_files.problems import PROBLEMS, Problem, tables_in
from ibnumba.scenario_files.reading import Settings
from ibnumba.scenarios.core import checks
from ibnumba.scenarios.core.checks import located
from ibnumba.scenarios.core.progress import Progress
from ibnumba.scenarios.core.results import Result

DRIVERS = {
    "greedy": "GreedyIB",
    "independent": "IndependentIB",
    "joint": "JointIB",
    "minimum-risk": "MinimumRisk",
    "cooperative": "CooperativeIB",
    "central": "CentralIB",
    "scalar": "ScalarIB",
    "rate-distortion": "RateDistortion",
    "pcq": "PCQ",
    "plq": "PLQ",
    "lloyd-max": "LloydMax",
    "learned": "LearnedIB",
}
TASKS = ("run", "curve", "orders")


class Plan(NamedTuple):
    """A method and a task, which fix the keys that a scenario may have."""

    method: str
    task: str

    @classmethod
    def of(cls, settings: Settings) -> Self:
        if "method" not in settings:
            misspelt = [key for key in settings if nearest_key(key, ["method"])]
            check_keys(misspelt, ["method"])
            raise ValueError(f'start the file with a line such as method = "greedy"; or {", ".join(list(DRIVERS)[1:])}')
        method = checks.choice("method", settings["method"], DRIVERS)
        return cls(method, checks.choice(f"task of {method!r}", settings.get("task", "run"), _tasks(method)))

    @property
    def driver(self) -> Callable[..., Any]:
        driver: Callable[..., Any] = getattr(ib, DRIVERS[self.method])
        return driver

    @property
    def subject(self) -> str:
        """The driver's first parameter, which takes the problem."""
        return next(iter(parameters(self.driver)))

    @property
    def problem(self) -> Problem:
        return PROBLEMS[self.subject]

    @property
    def keys(self) -> list[str]:
        """Those at the top of a file, tables aside."""
        options = keys_of(self.driver, getattr(self.driver, self.task), without=[self.subject])
        return ["method", "task", *self.problem.keys, *options]

    def check(self, settings: Settings) -> None:
        """Refuse a key that is unknown or out of place, without building anything."""
        keys, tables = self.keys, self.problem.tables
        if not settings.keys() <= {*keys, *tables}:
            check_keys(settings, [*keys, *tables, "sweep"], self._homes())
        on_top = dict.fromkeys(keys, "belongs at the top of the file, before the first table")
        for name in tables.keys() & settings.keys():
            for where, table in tables_in(settings, name):
                with located(where):
                    check_keys(table, tables[name], _homes_in(tables) | on_top)

    def _homes(self) -> dict[str, str]:
        """Where the keys belong that have no place at the top."""
        users: dict[str, dict[str, None]] = {}
        for other in (Plan(method, task) for method in DRIVERS for task in _tasks(method)):
            for key in (*other.keys, *other.problem.tables):
                users.setdefault(key, {})[repr(other.method)] = None
        homes = {key: f"is not for method {self.method!r}, only for {', '.join(names)}" for key, names in users.items()}
        for task in reversed(_tasks(self.method)):
            homes |= dict.fromkeys(Plan(self.method, task).keys, f'needs task = "{task}"')
        return homes | _homes_in(self.problem.tables)


def solve(settings: Settings, progress: Progress = True) -> Result:
    plan = Plan.of(settings)
    plan.check(settings)
    given = plan.problem.build(settings)
    if "init" in settings:
        given["init"] = _start(settings["init"], plan.problem.start)
    options = arguments(plan.driver, settings, **given)
    task = arguments(getattr(plan.driver, plan.task), settings)
    result: Result = getattr(plan.driver(**options, progress=progress), plan.task)(**task)
    return result


def _tasks(method: str) -> list[str]:
    return [task for task in TASKS if hasattr(getattr(ib, DRIVERS[method]), task)]


def _homes_in(tables: dict[str, list[str]]) -> dict[str, str]:
    return {key: f"belongs in the table [{name}]" for name, keys in tables.items() for key in keys}


def _start(init: Any, part: str) -> Any:
    if isinstance(init, Result) and hasattr(init, part):
        return getattr(init, part)
    if isinstance(init, list) and part == "codebook":
        return init
    raise ValueError('init must be a saved design of this kind of problem, as in init = { file = "design.json" }')
