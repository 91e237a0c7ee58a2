"""What the drivers need from a description of the two agents."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from numpy.typing import ArrayLike

from ibnumba.scenarios.models.quantizer import Quantizer
from ibnumba.scenarios.predictability.design import PCQDesign
from ibnumba.scenarios.predictability.request import Found, Request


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
    def solve(self, weight: float, request: Request, hints: Sequence[Quantizer] = ()) -> Found:
        """The best encoder that a full search finds, with `hints` among its starts."""

    @abstractmethod
    def descend(self, start: Quantizer, weight: float, request: Request) -> Found:
        """The local minimum next to `start`."""


def check_codebook_size(size: int, levels: int) -> None:
    if size != levels:
        raise ValueError(f"codebook has {size} codewords; give one for each of the encoder's {levels} levels")
