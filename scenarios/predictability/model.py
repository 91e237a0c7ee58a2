"""What a driver asks of a description of the agents, and what it gets back."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, NamedTuple, TypeVar

from numpy.typing import ArrayLike

from ibnumba.kernels.arrays import Floats
from ibnumba.scenarios.core.progress import Progress
from ibnumba.scenarios.core.racing import Settings
from ibnumba.scenarios.predictability.design import PCQDesign
from ibnumba.scenarios.predictability.envelope import fitted
from ibnumba.scenarios.predictability.sites import Rule

T = TypeVar("T")

MAX_LEVELS = 1024
BRANCH_REACH = 4.0  # A design is followed over this factor in weight.


@dataclass(frozen=True)
class Request(Settings):
    levels: int = 1
    restarts: int | None = None  # Given for the paper's solver only.
    progress: Progress = False


class Found(NamedTuple, Generic[T]):
    """The end of a descent, and the objective along it."""

    point: T
    history: Floats
    converged: bool


def value_of(found: Found[Any]) -> float:
    return float(found.history[-1])


class Model(ABC):
    description: str
    floor: float
    predictors = 1
    finest_resolution = 0.0  # Of a curve.
    bisections = 24  # In following a design to an error.

    @abstractmethod
    def evaluate(
        self, encoder: Rule, estimators: Sequence[Rule] | None = None, codebook: ArrayLike | None = None
    ) -> PCQDesign:
        """The figures of the encoder, with the best estimators and codebook unless given."""

    @abstractmethod
    def solve(self, weight: float, request: Request, hints: Sequence[PCQDesign] = ()) -> PCQDesign:
        """The best design that a full search finds, with the encoders of `hints` among its starts."""

    @abstractmethod
    def descend(self, start: Rule, weight: float, request: Request) -> PCQDesign:
        """The local minimum next to `start`."""

    def close_in(self, start: Rule, weight: float, request: Request, error: float) -> list[PCQDesign]:
        """Designs near `start` that use up `error`. Boundaries follow the weight smoothly, so bisection meets it."""
        designs, low, high = [], weight / BRANCH_REACH, weight * BRANCH_REACH
        for _ in range(self.bisections):
            weight = math.sqrt(low) * math.sqrt(high)
            designs.append(replace(self.descend(start, weight, request), weight=weight))
            low, high = (weight, high) if fitted(designs[-1]).error > error else (low, weight)
        return designs

    def _reported(self, encoder: Rule, found: Found[Any]) -> PCQDesign:
        return replace(self.evaluate(encoder), history=found.history, converged=found.converged)
