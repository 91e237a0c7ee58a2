"""What a driver asks of a description of the agents, and what it gets back."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

from numpy.typing import ArrayLike

from ibnumba.kernels.arrays import Floats
from ibnumba.scenarios.core.progress import Progress
from ibnumba.scenarios.core.racing import Settings
from ibnumba.scenarios.models.quantizer import Quantizer
from ibnumba.scenarios.predictability.design import PCQDesign

T = TypeVar("T")

MAX_LEVELS = 1024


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

    @property
    @abstractmethod
    def floor(self) -> float: ...

    @abstractmethod
    def evaluate(
        self, encoder: Quantizer, estimator: Quantizer | None = None, codebook: ArrayLike | None = None
    ) -> PCQDesign:
        """The figures of the encoder, with the best estimator and codebook unless given."""

    @abstractmethod
    def solve(self, weight: float, request: Request, hints: Sequence[Quantizer] = ()) -> Found[Quantizer]:
        """The best encoder that a full search finds, with `hints` among its starts."""

    @abstractmethod
    def descend(self, start: Quantizer, weight: float, request: Request) -> Found[Quantizer]:
        """The local minimum next to `start`."""


def check_codebook_size(size: int, levels: int) -> None:
    if size != levels:
        raise ValueError(f"codebook has {size} codewords; give one for each of the encoder's {levels} levels")
