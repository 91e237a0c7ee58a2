"""How the benchmarks time things."""

import statistics
import time
from collections.abc import Callable
from typing import Any, NamedTuple

ENOUGH_SECONDS = 2.0
MOST_REPEATS = 25


class Comparison(NamedTuple):
    """Two ways to one result. `quality` turns either result into the figure that is compared."""

    name: str
    baseline_name: str
    baseline: Callable[[], Any]
    own: Callable[[], Any]
    quality: Callable[[Any], float] | None = float


def median_seconds(function: Callable[[], Any]) -> tuple[float, Any]:
    """The median of as many calls as fit into about two seconds, and the last result."""
    taken: list[float] = []
    while sum(taken) < ENOUGH_SECONDS and len(taken) < MOST_REPEATS:
        start = time.perf_counter()
        result = function()
        taken.append(time.perf_counter() - start)
    return statistics.median(taken), result
