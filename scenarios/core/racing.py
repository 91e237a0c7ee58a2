"""Many starts, few finishes: all starts take some steps, the leading ones some more, and so on."""

import itertools
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self, TypeVar

from ibnumba.scenarios.core import checks

T = TypeVar("T")

MAX_ITERATIONS = 1_000_000
MAX_EFFORT = 1000


@dataclass(frozen=True)
class Settings:
    """When a descent stops, how its random starts are drawn, and how much search is bought."""

    tol: float
    max_iterations: int
    seed: int = 0
    effort: float = 1.0

    def overridden(self, tol: float | None, max_iterations: int | None, rng: checks.Seed, effort: float = 1) -> Self:
        """These defaults, with what the user gave in their place."""
        steps = self.max_iterations if max_iterations is None else max_iterations
        return replace(
            self,
            tol=checks.number("tol", self.tol if tol is None else tol, low=0),
            max_iterations=checks.count("max_iterations", steps, high=MAX_ITERATIONS),
            seed=checks.seed(rng),
            effort=checks.number("effort", effort, low=0, high=MAX_EFFORT),
        )


class Heat(NamedTuple):
    """The leading `entrants`, or all if None, take so many `steps`."""

    entrants: int | None
    steps: int


def race(
    starts: Iterable[T], heats: Iterable[Heat], advance: Callable[[list[T], int], Iterable[T]],
    cost: Callable[[T], Any], *, same: float | None = None,
) -> list[T]:  # fmt: skip
    """The entrants of the last heat, by rising `cost`. One within a share `same` of a better one is dropped."""
    ranked = list(starts)
    for entrants, steps in heats:
        ranked = sorted(advance(ranked[:entrants], steps), key=cost)
        if same is not None:
            ranked[1:] = [b for a, b in itertools.pairwise(ranked) if cost(b) - cost(a) > same * abs(cost(a))]
    return ranked
