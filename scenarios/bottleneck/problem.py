"""What a solver is given and what it returns.

A quantizer p(z|y) is designed to raise the relevance I(T;Z|S), where the target T is the state X or a part of it,
at the rate I(Y;Z|S) = I(X;Z|S) + I(Y;Z|X).
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.scenarios.bottleneck.observation import Observation
from ibnumba.scenarios.bottleneck.side import Side, Target
from ibnumba.scenarios.models.quantizer import Quantizer


class Goal(NamedTuple):
    """A rate to stay within, in bits; or the multiplier of the rate; or neither, for no limit."""

    capacity: float | None = None
    beta: float | None = None
    is_shared: bool = False  # With other sensors, whose designs need time too.

    @property
    def needed_levels(self) -> int:
        """The fewest that can fill the capacity."""
        return math.ceil(2 ** min(np.inf if self.capacity is None else self.capacity, 60) - 1e-9)

    def merit(self, relevance: float, rate: float) -> float:
        """What a solver maximises."""
        return relevance - (self.beta or 0.0) * rate


class Solution(NamedTuple):
    quantizer: Quantizer
    beta: float
    converged: bool
    history: Floats  # The objective in bits, step by step.

    @classmethod
    def given(cls, quantizer: Quantizer) -> Self:
        """A quantizer that no solver here designed."""
        return cls(quantizer, np.nan, True, np.empty(0))


@dataclass(frozen=True)
class Problem:
    observation: Observation
    side: Side
    levels: int
    link: Floats | None = None

    @classmethod
    def alone(cls, observation: Observation, levels: int) -> Self:
        """With no side information, and all of the state wanted."""
        return cls(observation, Side.none(Target(observation.prior)), levels)

    def quantizer(self, mapping: NDArray[Any]) -> Quantizer:
        """Wrap labels, or a p(z|y) that may lack the last, unused levels."""
        if mapping.ndim == 2 and np.count_nonzero(mapping) == len(mapping):
            mapping = mapping.argmax(axis=1)
        if mapping.ndim == 2 and mapping.shape[1] < self.levels:
            mapping = np.pad(mapping, ((0, 0), (0, self.levels - mapping.shape[1])))
        return Quantizer._of(np.ascontiguousarray(mapping), self.levels, self.observation.edges)

    def silent(self) -> Solution:
        """The quantizer that always sends 0."""
        labels: Ints = np.zeros(self.observation.bins, np.int64)
        return Solution(self.quantizer(labels), 1.0, True, np.zeros(1))

    def score(self, quantizer: Quantizer) -> tuple[float, float]:
        """The relevance and the rate."""
        output = self.observation.output(quantizer, self.link)
        side, joined = self.side, self.side.joined(output.table)
        return joined.relevance - side.relevance, joined.information - side.information + output.noise_rate
