"""The laws of continuous readings, which can be integrated over any bins.

Edges are a vector for a real reading, and two rows, of the real and the imaginary part, for a complex one.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from ibnumba.kernels.arrays import Floats
from ibnumba.kernels.gaussian import bin_masses
from ibnumba.scenarios.core import checks

MARGIN_SIGMAS = 4
MARGIN_MASS = math.erfc(MARGIN_SIGMAS / math.sqrt(2)) / 2
QUARTILE_SIGMAS = 1.349


class Distribution(Protocol):
    """A SciPy distribution of either generation."""

    def cdf(self, x: Floats, /) -> Floats: ...


class Extent(NamedTuple):
    """Where one part of the readings lies."""

    low: float
    high: float
    sigma: float  # Of the finest noise.


def parts_of(values: NDArray[Any]) -> list[Floats]:
    return [values.real.copy(), values.imag.copy()] if values.dtype.kind == "c" else [values]


@dataclass(frozen=True)
class GaussianLaw:
    """In each state a mixture of Gaussians, all as [state, component]. `sigmas` are those of each part."""

    means: NDArray[Any]
    sigmas: Floats
    weights: Floats

    def extents(self, prior: Floats | None = None) -> list[Extent]:
        """Four sigmas beyond the means, or less for those that are improbable under a `prior`."""
        if prior is None and self.means.shape[1] == 1:
            margins, finest = MARGIN_SIGMAS * self.sigmas, float(self.sigmas.min())
            return [Extent((part - margins).min(), (part + margins).max(), finest) for part in parts_of(self.means)]
        chances = self.weights if prior is None else self.weights * prior[:, None]
        squares = MARGIN_SIGMAS**2 + 2 * np.log(np.maximum(chances / chances.max(), 1e-300))
        matter = squares > 0
        margins, finest = (self.sigmas * np.sqrt(squares.clip(0)))[matter], float(self.sigmas[matter].min())
        return [
            Extent((part[matter] - margins).min(), (part[matter] + margins).max(), finest)
            for part in parts_of(self.means)
        ]

    def part_masses(self, part: int, edges: Floats) -> Floats:
        """As [state, component, bin]."""
        means, masses = parts_of(self.means)[part].ravel(), np.empty((self.means.size, len(edges) + 1))
        if self.means.shape[1] == 1 and (self.sigmas == self.sigmas[0]).all():
            return bin_masses(means, self.sigmas[0, 0], edges)[:, None]
        for sigma in np.unique(self.sigmas):
            own = self.sigmas.ravel() == sigma
            distinct, places = np.unique(means[own], return_inverse=True)
            masses[own] = bin_masses(distinct, sigma, edges)[places]
        return masses.reshape(*self.means.shape, -1)


@dataclass(frozen=True)
class AdditiveLaw:
    """Each state's mean, as [state, 1], plus noise on each part: of one law for all states, or of one for each."""

    means: NDArray[Any]
    noises: Sequence["Noise"]

    @property
    def weights(self) -> Floats:
        return np.ones(self.means.shape)

    def extents(self, prior: Floats | None = None) -> list[Extent]:
        lows, highs, sigmas = np.array([noise.extent for noise in self.noises]).T
        return [
            Extent((part[:, 0] + lows).min(), (part[:, 0] + highs).max(), sigmas.min()) for part in parts_of(self.means)
        ]

    def part_masses(self, part: int, edges: Floats) -> Floats:
        means = np.split(parts_of(self.means)[part], len(self.noises))
        return np.concatenate([noise.masses(own, edges) for noise, own in zip(self.noises, means, strict=True)])[
            :, None
        ]


Law = GaussianLaw | AdditiveLaw


def table_of(law: Law, edges: Floats) -> Floats:
    """p(y|x), in which the imaginary part runs fastest."""
    checks.table_size("bins", max(len(law.means) * (edges.shape[-1] + 1) ** edges.ndim, law.means.size * edges.size))
    first, *rest = (law.part_masses(part, row) for part, row in enumerate(np.atleast_2d(edges)))
    if not rest:
        return np.asarray(np.einsum("xk,xka->xa", law.weights, first))
    return np.asarray(((law.weights[:, :, None] * first).mT @ rest[0]).reshape(len(first), -1))


class Noise:
    """A SciPy distribution, continuous or discrete, behind one interface."""

    def __init__(self, name: str, law: Any) -> None:
        self.quantile = getattr(law, "ppf", None) or getattr(law, "icdf", None)
        self.survival = getattr(law, "sf", None) or getattr(law, "ccdf", None)
        if self.quantile is None or self.survival is None or getattr(law, "shapes", None):
            raise ValueError(
                f"{name} must be a SciPy distribution with its parameters, such as scipy.stats.laplace(scale=0.3)"
            )
        quantiles = self.quantile(np.array([[MARGIN_MASS], [0.25], [0.5], [0.75], [1 - MARGIN_MASS]]))
        if np.size(quantiles) != 5:
            raise ValueError(f"{name} must have single numbers as parameters; for one law in each state, give a list")
        lowest, lower, self.median, upper, highest = checks.finite_array(f"{name}'s quantiles", quantiles[:, 0], ndim=1)
        self.cdf, self.is_discrete = law.cdf, hasattr(law, "pmf") and law.pmf(self.median) > 0
        self.span = lowest, highest
        # Heavy tails must not take all the bins.
        reach = MARGIN_SIGMAS * (upper - lower) or math.inf
        self.extent = Extent(
            max(lowest, self.median - reach), min(highest, self.median + reach), (upper - lower) / QUARTILE_SIGMAS
        )
        listed = getattr(getattr(law, "dist", law), "xk", None)  # Values that need not be whole.
        self._listed = None if listed is None else listed - listed[0] + law.support()[0]

    def values(self, low: float, high: float) -> Floats:
        """Those that a discrete law takes from `low` to `high`, and at least one more on each side if it has any."""
        if self._listed is not None:
            return np.asarray(self._listed.astype(np.float64))
        checks.table_size("noise", int(high - low), "give narrower edges")
        return np.asarray(self.median + np.arange(math.floor(low - self.median) - 1, math.ceil(high - self.median) + 2))

    def masses(self, means: Floats, edges: Floats) -> Floats:
        """P(bin) for a column of `means`. Differences are taken within the nearer tail, where they do not cancel."""
        offsets = edges - means
        below, above = self.cdf(offsets), self.survival(offsets)  # type: ignore[misc]
        if self.is_discrete and len(edges):  # A reading on an edge falls above it, just as when it is encoded.
            values = self.values(offsets.min(), offsets.max())
            counts = np.array([(mean + values).searchsorted(edges) for mean in means[:, 0]])
            below, above = np.append(0, self.cdf(values))[counts], np.append(1, self.survival(values))[counts]  # type: ignore[misc]
        in_upper_tail = np.column_stack([np.zeros(len(means), dtype=bool), offsets > self.median])
        masses = np.where(in_upper_tail, -np.diff(above, prepend=1, append=0), np.diff(below, prepend=0, append=1))
        return np.asarray(np.maximum(masses, 0))
