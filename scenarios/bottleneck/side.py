"""What the receiver wants of the state X, and its side information S, independent of the next reading given X."""

import functools
from dataclasses import dataclass
from typing import Self

import numpy as np

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.kernels.bottleneck.side import ONE_GROUP, Groups, expected_log_joint
from ibnumba.kernels.clustering.split import split_cells
from ibnumba.kernels.elementary import LN2
from ibnumba.scenarios.core.batches import batches, per_call
from ibnumba.scenarios.core.information import conditional_entropy, entropy, floored_log, pooled, product, settled

MAX_INNER = 1024
MAX_SKETCH = 64
MAX_SPLIT_ENTRIES = 2**21


@dataclass(frozen=True)
class Target:
    """The state X with its `prior`, and the target T = labels[X]; with no labels, T is X."""

    prior: Floats
    labels: Ints | None = None

    @functools.cached_property
    def groups(self) -> Groups:
        if self.labels is None:
            return ONE_GROUP
        return Groups(self.labels.argsort(kind="stable"), np.append(0, np.bincount(self.labels).cumsum()))

    @functools.cached_property
    def pmf(self) -> Floats:
        return self.prior if self.labels is None else np.bincount(self.labels, self.prior).astype(np.float64)

    @functools.cached_property
    def entropy(self) -> float:
        return entropy(self.pmf)


@dataclass(frozen=True)
class Side:
    """p(s|x) = outer[x, i] inner[x, j] for s = (i, j), so that a product of many outputs is never stored."""

    target: Target
    outer: Floats
    inner: Floats
    surprise: Floats  # -E[ln p(S) | x]
    target_surprise: Floats  # -E[ln p(T, S) | x], if T is not X
    information: float  # I(X;S)
    relevance: float  # I(T;S)

    @classmethod
    def none(cls, target: Target) -> Self:
        certain, zeros = np.ones((len(target.prior), 1)), np.zeros(len(target.prior))
        surprise = zeros if target.labels is None else -floored_log(target.pmf)[target.labels]
        return cls(target, certain, certain, zeros, surprise, 0.0, 0.0)

    @classmethod
    def of(cls, target: Target, table: Floats) -> Self:
        prior, certain = target.prior, np.ones((len(table), 1))
        surprise, target_surprise = (
            -expected_log_joint(prior, groups, certain, table, certain.T)[0] for groups in (ONE_GROUP, target.groups)
        )
        information = settled(float(prior @ surprise) / LN2 - conditional_entropy(prior, table))
        return cls._scored(target, certain, table, surprise, target_surprise, information)

    @classmethod
    def _scored(
        cls, target: Target, outer: Floats, inner: Floats, surprise: Floats, target_surprise: Floats, information: float
    ) -> Self:
        relevance = information
        if target.labels is not None:
            relevance = settled(target.entropy + float(target.prior @ (surprise - target_surprise)) / LN2)
        return cls(target, outer, inner, surprise, target_surprise, information, relevance)

    @property
    def size(self) -> int:
        return int(self.outer.shape[1] * self.inner.shape[1])

    @property
    def entropy(self) -> float:
        return float(self.target.prior @ self.surprise) / LN2

    @functools.cached_property
    def table(self) -> Floats:
        """p(s|x)."""
        return self.inner if self.outer.shape[1] == 1 else product(self.outer, self.inner)

    @functools.cached_property
    def sketch(self) -> Self:
        """A few levels that tell nearly as much, for comparing starts cheaply."""
        levels = min(4 * len(self.inner), MAX_SKETCH)
        return self.compressed(levels, levels)

    def expected_log(self, output: Floats, groups: Groups = ONE_GROUP) -> Floats:
        """E[ln p(group, S, z) | x] as [z, x], for an output p(z|x) as [z, x]."""
        prior, work = self.target.prior, output.size * self.inner.shape[1]
        if self.outer.shape[1] <= per_call(work):
            return expected_log_joint(prior, groups, self.outer, self.inner, output)
        parts = (self.outer[:, batch].copy() for batch in batches(self.outer.shape[1], work))
        return np.asarray(
            np.sum([expected_log_joint(prior, groups, part, self.inner, output) for part in parts], axis=0)
        )

    def joined(self, output: Floats) -> Self:
        """S together with an output p(z|x). Its information is higher by I(X;Z|S), and its relevance by I(T;Z|S)."""
        target, by_level = self.target, np.ascontiguousarray(output.T)
        surprise = target_surprise = -(by_level * self.expected_log(by_level)).sum(axis=0)
        if target.labels is not None:
            target_surprise = -(by_level * self.expected_log(by_level, target.groups)).sum(axis=0)
        added = float(target.prior @ (surprise - self.surprise)) / LN2 - conditional_entropy(target.prior, output)
        outer, inner = self.outer, self.inner
        if inner.shape[1] * len(by_level) <= MAX_INNER or self.size == 1:
            inner = product(inner, output)
        elif inner.shape[1] < len(by_level):
            outer, inner = product(outer, inner), output
        else:
            outer = product(outer, output)
        return self._scored(target, outer, inner, surprise, target_surprise, self.information + settled(added))

    def compressed(self, fewest: int, most: int, allowed: float = 0.0) -> Self:
        """A function of S with `fewest` levels, or up to `most` if it takes those to lose only `allowed` bits of X."""
        if self.size <= fewest:
            return self
        limit = max(MAX_SPLIT_ENTRIES // len(self.inner), 4 * most)
        if self.size <= limit:
            return self.of(self.target, self._split(self.table, fewest, most, allowed))
        small, large = sorted((self.outer, self.inner), key=lambda factor: factor.shape[1])
        small = self._split(small, 1, int(limit**0.5), 0.0)
        large = self._split(large, 1, limit // small.shape[1], 0.0)
        return self.of(self.target, self._split(product(small, large), fewest, most, allowed / 2))

    def _split(self, table: Floats, fewest: int, most: int, allowed: float) -> Floats:
        labels = split_cells(self.target.prior[:, None] * table, fewest, min(most, table.shape[1]), allowed * LN2)
        return pooled(table, labels)
