"""Side information S: what the receiver already knows, independent of the next reading given X."""

import functools
from dataclasses import dataclass
from typing import Self

import numpy as np

from ibnumba.kernels.arrays import Floats
from ibnumba.kernels.bottleneck.side import expected_log_joint
from ibnumba.kernels.clustering.split import split_cells
from ibnumba.kernels.elementary import LN2
from ibnumba.scenarios.core.batches import batches
from ibnumba.scenarios.core.information import conditional_entropy, floored_log, pooled, product, settled

MAX_INNER = 1024
MAX_SKETCH = 64
MAX_SPLIT_ENTRIES = 2**21


@dataclass(frozen=True)
class Side:
    """p(s|x) = outer[x, i] inner[x, j] for s = (i, j), so that a product of many outputs is never stored."""

    prior: Floats
    outer: Floats
    inner: Floats
    surprise: Floats  # -E[ln p(S) | x]
    relevance: float  # I(X;S)

    @classmethod
    def none(cls, prior: Floats) -> Self:
        certain = np.ones((len(prior), 1))
        return cls(prior, certain, certain, np.zeros(len(prior)), 0.0)

    @classmethod
    def of(cls, prior: Floats, table: Floats) -> Self:
        surprise = table @ -floored_log(prior @ table)
        relevance = settled(float(prior @ surprise) / LN2 - conditional_entropy(prior, table))
        return cls(prior, np.ones((len(prior), 1)), table, surprise, relevance)

    @property
    def size(self) -> int:
        return int(self.outer.shape[1] * self.inner.shape[1])

    @functools.cached_property
    def table(self) -> Floats:
        """p(s|x)."""
        return self.inner if self.outer.shape[1] == 1 else product(self.outer, self.inner)

    @functools.cached_property
    def sketch(self) -> Self:
        """A few levels that tell nearly as much, for comparing starts cheaply."""
        levels = min(4 * len(self.prior), MAX_SKETCH)
        return self.compressed(levels, levels)

    def expected_log(self, output: Floats) -> Floats:
        """E[ln p(S, z) | x] as [z, x], for an output p(z|x) as [z, x]."""
        parts = (self.outer[:, batch].copy() for batch in batches(self.outer.shape[1], output.size * len(self.inner.T)))
        return sum((expected_log_joint(self.prior, part, self.inner, output) for part in parts), np.zeros(output.shape))

    def joined(self, output: Floats) -> Self:
        """S together with an output p(z|x). Its relevance is higher by I(X;Z|S)."""
        if self.size == 1:
            return self.of(self.prior, output)
        by_level = np.ascontiguousarray(output.T)
        surprise = -(by_level * self.expected_log(by_level)).sum(axis=0)
        gain = float(self.prior @ (surprise - self.surprise)) / LN2 - conditional_entropy(self.prior, output)
        outer, inner = self.outer, self.inner
        if inner.shape[1] * len(by_level) <= MAX_INNER:
            inner = product(inner, output)
        elif inner.shape[1] < len(by_level):
            outer, inner = product(outer, inner), output
        else:
            outer = product(outer, output)
        return type(self)(self.prior, outer, inner, surprise, self.relevance + settled(gain))

    def compressed(self, fewest: int, most: int, allowed: float = 0.0) -> Self:
        """A function of S with `fewest` levels, or up to `most` if it takes those to lose only `allowed` bits."""
        if self.size <= fewest:
            return self
        limit = max(MAX_SPLIT_ENTRIES // len(self.prior), 4 * most)
        if self.size <= limit:
            return self.of(self.prior, self._split(self.table, fewest, most, allowed))
        small, large = sorted((self.outer, self.inner), key=lambda factor: factor.shape[1])
        small = self._split(small, 1, int(limit**0.5), 0.0)
        large = self._split(large, 1, limit // small.shape[1], 0.0)
        return self.of(self.prior, self._split(product(small, large), fewest, most, allowed / 2))

    def _split(self, table: Floats, fewest: int, most: int, allowed: float) -> Floats:
        labels = split_cells(self.prior[:, None] * table, fewest, min(most, table.shape[1]), allowed * LN2)
        return pooled(table, labels)
