"""The values of y to be clustered, and the elementary moves on them.

A clustering is worth I(X;Z|S) - beta H(Z|S), where S is side information with a table p(s|x). Up to a constant that
is sum p(x,z) ln p(x,z) - (1 - beta) sum p(s,z) ln p(s,z), which is what the kernels maximise.
"""

import functools
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.kernels.clustering.merge import agglomerate, pair_losses
from ibnumba.kernels.clustering.nearest import assign_nearest
from ibnumba.kernels.clustering.reassign import MOVES, WORTH, reassign, sparse_items
from ibnumba.kernels.clustering.split import split_cells
from ibnumba.kernels.elementary import LN2, TINY
from ibnumba.kernels.tables import pool_columns, row_entropies
from ibnumba.scenarios.clustering.cuts import best_cuts
from ibnumba.scenarios.information import floored_log, pooled

MAX_AXIS_STATES = 128
WORK_PER_CALL = 50_000_000  # Keeps a kernel call short enough for Ctrl-C.
LLOYD_STEPS = 200


def principal_order(joint: Floats) -> Ints:
    """The columns of p(x, y) along the first axis of correspondence analysis, which unrolls a curve of posteriors."""
    mass = np.maximum(joint.sum(axis=0), TINY)
    if len(joint) == 2:
        return np.argsort(floored_log(joint[1]) - floored_log(joint[0]), kind="stable")
    if len(joint) > MAX_AXIS_STATES:
        return np.argsort(joint.argmax(axis=0), kind="stable")
    root = np.sqrt(np.maximum(joint.sum(axis=1), TINY))
    scaled = joint / root[:, None]
    whitened = scaled / mass
    axis = np.linalg.eigh(whitened @ scaled.T - root[:, None] * root)[1][:, -1]
    position = axis @ whitened
    return np.argsort(position if position[0] <= position[-1] else -position, kind="stable")


def has_ordered_posteriors(joint: Floats) -> bool:
    """Whether p(x|y) rises stochastically with y, as for rising points in log-concave noise."""
    below = joint.cumsum(axis=0)
    below = below[:-1, below[-1] > TINY] / below[-1, below[-1] > TINY]
    return bool((below[:, 1:] - below[:, :-1]).max(initial=0) <= 1e-9)


def in_order_of_use(labels: Ints) -> Ints:
    """The same cells, numbered as they first appear."""
    first = np.full(int(labels.max()) + 1, len(labels))
    np.minimum.at(first, labels, np.arange(len(labels)))
    return first.argsort().argsort()[labels]


@dataclass(frozen=True)
class Items:
    """The columns of `joint`, p(x, y), to go into at most `levels` cells. `side` is p(s|x)."""

    joint: Floats
    side: Floats
    beta: float
    levels: int

    @property
    def size(self) -> int:
        return int(self.joint.shape[1])

    @property
    def is_binary(self) -> bool:
        """Whether intervals of the likelihood ratio are known to be optimal (Kurkoski and Yagi)."""
        return len(self.joint) == 2 and self.side.shape[1] == 1 and self.beta == 0

    @functools.cached_property
    def features(self) -> Floats:
        return np.concatenate([self.joint, self.side.T @ self.joint])

    @functools.cached_property
    def weights(self) -> Floats:
        return np.array([1.0] * len(self.joint) + [self.beta - 1] * self.side.shape[1])

    @functools.cached_property
    def _sparse(self) -> tuple[Ints, Ints, Floats]:
        return sparse_items(self.features)

    @property
    def pass_work(self) -> int:
        return len(self._sparse[2]) * self.levels

    def cells(self, labels: Ints) -> Floats:
        """p(x, z)."""
        return pool_columns(self.joint, labels, self.levels)

    def worth(self, cells: Floats) -> float:
        """In nats and up to a constant, like the worths that `reassigned` gives."""
        return LN2 * float((1 - self.beta) * row_entropies(self.side.T @ cells).sum() - row_entropies(cells).sum())

    def atoms(self, count: int) -> tuple[Self, Ints]:
        """At most `count` groups of similar items, and each item's group."""
        if self.size <= count:
            return self, np.arange(self.size)
        groups = split_cells(self.joint, count, count, 0.0)
        return self.pooled(groups), groups

    def pooled(self, groups: Ints) -> Self:
        return replace(self, joint=pooled(self.joint, groups))

    def sample(self, count: int, rng: np.random.Generator) -> Self:
        """At most `count` items, drawn by their mass and reweighted."""
        mass = self.joint.sum(axis=0)
        running = mass.cumsum()
        draws = (np.arange(count) + rng.random(count)) / count * running[-1]
        chosen, times = np.unique(running[:-1].searchsorted(draws, "right"), return_counts=True)
        return replace(self, joint=self.joint.take(chosen, axis=1) / mass[chosen] * (times / count))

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

    def reassigned(self, labels: Ints, passes: int) -> tuple[Floats, Floats]:
        """Improve each row of `labels` in place. Returns their worths, and the moves in their last pass."""
        outcomes = np.ones((len(labels), 2))
        rows = min(max(WORK_PER_CALL // self.pass_work, 1), len(labels))
        stride = max(WORK_PER_CALL // (self.pass_work * rows), 1)
        for first in range(0, len(labels), rows):
            batch = labels[first : first + rows], outcomes[first : first + rows]
            for done in range(0, passes, stride):
                reassign(*self._sparse, self.weights, self.levels, min(stride, passes - done), *batch)
                if not batch[1][:, MOVES].any():
                    break
        return outcomes[:, WORTH], outcomes[:, MOVES]

    def nearest(self, cells: Floats, tol: float) -> tuple[Ints, float, bool]:
        """Lloyd steps from the cells p(x, z) until one gains under `tol` nats: labels, worth, and whether one did."""
        labels, worth = np.empty(self.size, np.int64), -np.inf
        for _ in range(LLOYD_STEPS):
            scores = floored_log(cells.T) - (1 - self.beta) * floored_log(cells.T @ self.side) @ self.side.T
            scores[~cells.any(axis=0)] = -1 / TINY
            cells = assign_nearest(self.joint, np.ascontiguousarray(scores), labels).sum(axis=0)
            before, worth = worth, self.worth(cells)
            if worth - before <= tol:
                return labels, worth, True
        return labels, worth, False
