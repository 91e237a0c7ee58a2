"""One reading of the state, with the tables that solvers derive from it."""

import functools
import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.kernels.clustering.split import split_cells
from ibnumba.kernels.tables import channel_entropies, row_entropies
from ibnumba.scenarios.clustering.columns import (
    has_ordered_posteriors,
    in_order_of_use,
    nearest_possible,
    principal_order,
    sampled,
)
from ibnumba.scenarios.core.information import conditional_entropy, entropy, factorise, pooled, settled
from ibnumba.scenarios.models.quantizer import Quantizer

SKETCH_BINS = 256
MAX_SKETCHED_ENTRIES = 2**20
SAME_LAW = 1e-9
ATOMS_A_STATE, MOST_ATOMS = 2, 1024


class Output(NamedTuple):
    """What one quantizer delivers, whatever the other sensors do."""

    table: Floats  # p(z|x), of the symbols received
    information: float  # I(X;Z)
    noise_rate: float  # I(Y;Z|X)
    entropy: float  # H(Z), of the indices sent

    @property
    def rate(self) -> float:
        """I(Y;Z)."""
        return self.information + self.noise_rate


@dataclass(frozen=True)
class Observation:
    """A source p(x) seen through a channel p(y|x). Equal sensors share one, and so the tables derived from it."""

    prior: Floats
    channel: Floats
    edges: Floats | None = None
    derived: dict[object, Any] = field(default_factory=dict)

    @property
    def bins(self) -> int:
        return int(self.channel.shape[1])

    @functools.cached_property
    def joint(self) -> Floats:
        return self.prior[:, None] * self.channel

    @functools.cached_property
    def mass(self) -> Floats:
        """p(y)."""
        return np.asarray(self.joint.sum(axis=0))

    @functools.cached_property
    def posterior(self) -> Floats:
        """p(x|y) as [x, y]; the prior for an impossible y."""
        possible = self.mass > 1e-290
        if possible.all():
            return self.joint / self.mass
        return np.where(possible, self.joint / np.where(possible, self.mass, 1), self.prior[:, None])

    @functools.cached_property
    def is_ordered(self) -> bool:
        return has_ordered_posteriors(self.joint)

    @functools.cached_property
    def quantiles(self) -> Floats:
        """Each bin's place along the principal axis, as the probability of the bins before its middle."""
        order = slice(None) if self.is_ordered else principal_order(self.joint)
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

    @functools.cached_property
    def is_real(self) -> bool:
        """Whether neighbouring bins are alike, as those of one real reading are."""
        return self.is_ordered if self.edges is None else self.edges.ndim == 1

    @functools.cached_property
    def possible(self) -> Ints:
        """For each bin, the number among the possible bins of the nearest one."""
        return nearest_possible(self.mass > 0)

    @property
    def most_atoms(self) -> int:
        return min(SKETCH_BINS + ATOMS_A_STATE * len(self.prior), MOST_ATOMS)

    @functools.cached_property
    def atoms(self) -> Ints:
        """For each bin, the group of similar ones that it moves with while lookup tables are searched for."""
        count = self.most_atoms
        if self.is_real or self.bins <= count:
            return self.stretches(count)
        return in_order_of_use(split_cells(pooled(self.joint, self.possible), count, count, 0.0))[self.possible]

    def stretches(self, count: int, by_number: bool = True) -> Ints:
        """For each bin, one of `count` groups of neighbours: by their numbers, or else along the principal axis."""
        if not by_number:
            return np.unique((self.quantiles * count).astype(np.int64), return_inverse=True)[1]
        if self.bins <= count:
            return self.possible
        # Bounds follow the square root of the probability, which leaves some to the tails and the gaps.
        weights = np.sqrt(np.bincount(self.possible, self.mass))
        ranks = ((weights.cumsum() - weights / 2) * count / weights.sum()).astype(np.int64)
        return np.unique(ranks, return_inverse=True)[1][self.possible]

    @property
    def parts(self) -> tuple[Self, Self] | None:
        return self.parts_for(None)

    def parts_for(self, labels: Ints | None) -> tuple[Self, Self] | None:
        """The real and the imaginary part as readings of the two halves of the state, or of its target `labels`.

        There are none unless the targets form a grid in which each part follows one axis, as those of QAM do.
        """
        if "parts" not in self.derived and math.isqrt(self.bins) ** 2 == self.bins and not self.is_real:
            joint = self.joint if labels is None else pooled(np.ascontiguousarray(self.joint.T), labels).T
            self.derived["parts"] = self._parts(*factorise(joint))
        return self.derived.get("parts")

    def _parts(self, prior: Floats, channel: Floats) -> tuple[Self, Self] | None:
        grid = channel.reshape(len(prior), math.isqrt(self.bins), -1)
        real, imaginary = grid.sum(axis=2), grid.sum(axis=1)
        width = int((np.abs(real - real[0]).max(axis=1) < SAME_LAW).sum())
        if not 1 < width <= len(grid) / 2 or len(grid) % width:
            return None
        prior, first, second = prior.reshape(-1, width), real[::width].copy(), imaginary[:width].copy()
        misses = real - first.repeat(width, axis=0), imaginary - np.tile(second, (len(first), 1))
        if np.abs(misses).max() >= SAME_LAW:
            return None
        edges = (None, None) if self.edges is None else self.edges
        return type(self)(prior.sum(axis=1), first, edges[0]), type(self)(prior.sum(axis=0), second, edges[1])

    def output(self, quantizer: Quantizer, link: Floats | None = None) -> Output:
        """What `quantizer` delivers, through a `link` p(received | sent) if there is one."""
        sent = quantizer.push(self.channel)
        received = sent if link is None else sent @ link
        if quantizer.deterministic:
            given_reading = 0.0 if link is None else float(np.sum(self.mass * row_entropies(link)[quantizer.labels]))
        else:
            given_reading = conditional_entropy(self.mass, quantizer.pmf if link is None else quantizer.pmf @ link)
        whole, given_state = channel_entropies(self.prior, received)
        sent_entropy = settled(whole) if link is None else entropy(self.prior @ sent)
        return Output(received, settled(whole - given_state), settled(given_state - given_reading), sent_entropy)
