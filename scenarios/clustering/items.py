"""The values of y to be clustered, and the elementary moves on them.

A clustering is worth I(X;Z) - beta H(Z). Up to a constant that is sum p(x,z) ln p(x,z) - (1 - beta) sum p(z) ln p(z),
which is what the kernels maximise.
"""

import functools
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.kernels.clustering.merge import agglomerate, pair_losses
from ibnumba.kernels.clustering.nearest import assign_nearest
from ibnumba.kernels.clustering.reassign import MOVES, WORTH, SparseFeatures, reassign, sparse_items
from ibnumba.kernels.clustering.split import split_cells
from ibnumba.kernels.elementary import LN2, TINY
from ibnumba.kernels.tables import pool_columns, row_entropies
from ibnumba.scenarios.clustering.cuts import best_cuts
from ibnumba.scenarios.core.batches import batches, per_call
from ibnumba.scenarios.core.information import floored_log, pooled

LOG_WORK = 5
LLOYD_STEPS = 1000
LLOYD_SHARE = 1e-5
NEGLIGIBLE_SHARE = 3e-4


@dataclass(frozen=True)
class Items:
    """The columns of `joint`, p(x, y), to go into at most `levels` cells."""

    joint: Floats
    levels: int
    beta: float = 0.0
    is_sparse: ClassVar[bool] = False

    @property
    def states(self) -> int:
        return int(self.joint.shape[0])

    @functools.cached_property
    def mass(self) -> Floats:
        """p(y)."""
        return np.asarray(self.joint.sum(axis=0))

    @property
    def size(self) -> int:
        return int(self.joint.shape[1])

    @property
    def is_binary(self) -> bool:
        """Whether intervals of the likelihood ratio are known to be optimal (Kurkoski and Yagi)."""
        return self.states == 2 and self.beta == 0

    @functools.cached_property
    def features(self) -> Floats:
        return np.concatenate([self.joint, self.mass[None]])

    @functools.cached_property
    def weights(self) -> Floats:
        return np.array([1.0] * self.states + [self.beta - 1])

    @functools.cached_property
    def sparse_features(self) -> SparseFeatures:
        return SparseFeatures(*sparse_items(self.features))

    @property
    def pass_work(self) -> int:
        return len(self.sparse_features.values) * self.levels

    def only(self, chosen: NDArray[np.bool_]) -> Self:
        return replace(self, joint=self.joint.compress(chosen, axis=1))

    def cells(self, labels: Ints) -> Floats:
        """p(x, z)."""
        return pool_columns(self.joint, labels, self.levels)

    def worth(self, cells: Floats) -> float:
        """In nats and up to a constant, like the worths that `reassigned` gives."""
        return LN2 * float(
            (1 - self.beta) * row_entropies(cells.sum(axis=0, keepdims=True)).sum() - row_entropies(cells).sum()
        )

    def atoms(self, count: int) -> tuple[Self, Ints]:
        """At most `count` groups of similar items, and each item's group."""
        if self.size <= count:
            return self, np.arange(self.size)
        groups = split_cells(self.joint, count, count, 0.0)
        return self.pooled(groups), groups

    def pooled(self, groups: Ints) -> Self:
        return replace(self, joint=pooled(self.joint, groups))

    def intervals(self, order: Ints | None = None) -> Ints:
        """The best cells that are intervals of `order`, or of the items as they stand."""
        ordered = self.features if order is None else self.features[:, order]
        cuts = best_cuts(ordered, self.weights, self.levels, self.is_binary and order is not None)
        labels = cuts[1:].searchsorted(np.arange(self.size), "right")
        if order is not None:
            labels[order] = labels.copy()
        return labels

    def merged(self) -> Ints:
        """Agglomerative clustering, which is quadratic in the items."""
        worths = self.weights @ (self.features * floored_log(self.features))
        losses = pair_losses(self.features, self.weights, worths)
        return agglomerate(self.features, self.weights, worths, losses, self.levels)

    def reassigned(self, labels: Ints, passes: int) -> tuple[Floats, NDArray[np.bool_]]:
        """Improve each row of `labels` in place. Returns their worths, and whether they have settled."""
        outcomes = np.ones((len(labels), 2))
        outcomes[:, WORTH] = -np.inf
        for rows in batches(len(labels), LOG_WORK * self.pass_work):
            batch, outcome = labels[rows], outcomes[rows]
            stride = per_call(LOG_WORK * self.pass_work * len(batch))
            for done in range(0, passes, stride):
                before = outcome[:, WORTH].copy()
                reassign(self.sparse_features, self.weights, self.levels, min(stride, passes - done), batch, outcome)
                if not outcome[:, MOVES].any():
                    break
                outcome[self._is_negligible(outcome[:, WORTH], before), MOVES] = 0
        return outcomes[:, WORTH], outcomes[:, MOVES] == 0

    @functools.cached_property
    def least_worth(self) -> float:
        """That of a single cell."""
        return self.worth(self.joint.sum(axis=1)[:, None])

    def _is_negligible(self, worths: Floats, before: Floats) -> NDArray[np.bool_]:
        """On a large table, items go on moving long after that has stopped mattering."""
        return worths - before <= NEGLIGIBLE_SHARE * (worths - self.least_worth)

    def nearest(self, cells: Floats) -> tuple[Ints, float, bool]:
        """Lloyd steps from the cells p(x, z) on: the labels, their worth, and whether they have settled."""
        labels, worth = np.empty(self.size, np.int64), -np.inf
        for _ in range(LLOYD_STEPS):
            costs = (1 - self.beta) * floored_log(cells.sum(axis=0))[:, None] - floored_log(cells.T)
            costs[~cells.any(axis=0)] = 1 / TINY
            cells = assign_nearest(self.joint, np.ascontiguousarray(costs), labels).sum(axis=0)
            before, worth = worth, self.worth(cells)
            if worth - before <= LLOYD_SHARE * (worth - self.least_worth):
                return labels, worth, True
        return labels, worth, False
