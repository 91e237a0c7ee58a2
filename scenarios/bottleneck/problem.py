"""What a solver is given and what it returns.

A quantizer p(z|y) is designed to raise the relevance I(X;Z|S) at the rate I(Y;Z|S) = I(X;Z|S) + I(Y;Z|X).
"""

import functools
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.kernels.clustering.split import split_cells
from ibnumba.kernels.tables import channel_entropies, row_entropies
from ibnumba.scenarios.bottleneck.side import Side
from ibnumba.scenarios.clustering.columns import has_ordered_posteriors, in_order_of_use, principal_order, sampled
from ibnumba.scenarios.core.information import conditional_entropy, entropy, factorise, pooled, settled
from ibnumba.scenarios.models.quantizer import Quantizer

SKETCH_BINS = 256
MAX_SKETCHED_ENTRIES = 2**20


class Output(NamedTuple):
    """What one quantizer delivers, whatever the other sensors do."""

    table: Floats  # p(z|x), of the symbols received
    relevance: float  # I(X;Z)
    noise_rate: float  # I(Y;Z|X)
    entropy: float  # H(Z), of the indices sent

    @property
    def rate(self) -> float:
        """I(Y;Z)."""
        return self.relevance + self.noise_rate


@dataclass(frozen=True)
class Observation:
    """A source p(x) seen through a channel p(y|x). Equal sensors share one, and so the tables derived from it."""

    prior: Floats
    channel: Floats
    edges: Floats | None = None
    starts: dict[tuple[int, bool, int], Floats] = field(default_factory=dict)

    @property
    def bins(self) -> int:
        return int(self.channel.shape[1])

    @functools.cached_property
    def joint(self) -> Floats:
        return self.prior[:, None] * self.channel

    @functools.cached_property
    def mass(self) -> Floats:
        """p(y)."""
        return self.prior @ self.channel

    @functools.cached_property
    def posterior(self) -> Floats:
        """p(x|y) as [x, y]; the prior for an impossible y."""
        possible = self.mass > 1e-290
        return np.where(possible, self.joint / np.where(possible, self.mass, 1), self.prior[:, None])

    @functools.cached_property
    def is_ordered(self) -> bool:
        return has_ordered_posteriors(self.joint)

    @functools.cached_property
    def quantiles(self) -> Floats:
        """Each bin's place along the principal axis, as the probability of the bins before its middle."""
        order = np.arange(self.bins) if self.is_ordered else principal_order(self.joint)
        mass, quantiles = self.mass[order], np.empty(self.bins)
        quantiles[order] = np.minimum(mass.cumsum() - mass / 2, 1 - 1e-12)
        return quantiles

    @functools.cached_property
    def sketch(self) -> Self:
        """Similar bins pooled, for comparing starts cheaply."""
        if self.bins <= 2 * SKETCH_BINS:
            return self
        if self.channel.size > MAX_SKETCHED_ENTRIES:
            count = max(MAX_SKETCHED_ENTRIES // 2 // len(self.prior), SKETCH_BINS)
            return type(self)(*factorise(sampled(self.joint, count, np.random.default_rng(0)))).sketch
        groups = in_order_of_use(split_cells(self.joint, SKETCH_BINS, SKETCH_BINS, 0.0))
        return type(self)(self.prior, pooled(self.channel, groups))

    def output(self, quantizer: Quantizer, link: Floats | None = None) -> Output:
        """What `quantizer` delivers, through a `link` p(received | sent) if there is one."""
        sent = quantizer.push(self.channel)
        received = sent if link is None else sent @ link
        if quantizer.deterministic:
            blur = 0.0 if link is None else float(self.mass @ row_entropies(link)[quantizer.labels])
        else:
            blur = conditional_entropy(self.mass, quantizer.pmf if link is None else quantizer.pmf @ link)
        spread, scatter = channel_entropies(self.prior, received)
        sent_entropy = settled(spread) if link is None else entropy(self.prior @ sent)
        return Output(received, settled(spread - scatter), settled(scatter - blur), sent_entropy)


class Goal(NamedTuple):
    """A rate to stay within, in bits; or the multiplier of the rate; or neither, for no limit."""

    capacity: float | None = None
    beta: float | None = None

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
        """I(X;Z|S) and I(Y;Z|S)."""
        output = self.observation.output(quantizer, self.link)
        relevance = self.side.joined(output.table).relevance - self.side.relevance
        return relevance, relevance + output.noise_rate
