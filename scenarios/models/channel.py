"""What a sensor observes: p(y|x) over bins of its reading."""

from __future__ import annotations

import math
from typing import Protocol, Self

import numpy as np
from numpy.typing import ArrayLike

from ibnumba.kernels.arrays import Floats
from ibnumba.kernels.gaussian import bin_masses
from ibnumba.scenarios.core import checks
from ibnumba.scenarios.core.records import Record
from ibnumba.scenarios.models.bins import checked_edges
from ibnumba.scenarios.models.source import Source

MARGIN_SIGMAS = 4
MARGIN_MASS = math.erfc(MARGIN_SIGMAS / math.sqrt(2)) / 2


class NoiseLaw(Protocol):
    """A continuous SciPy distribution of either generation."""

    def cdf(self, x: Floats, /) -> Floats: ...


class Channel(Record):
    """A measurement channel.

    Args:
        pmf: p(y|x), shape (states, bins).
        edges: the bins - 1 rising boundaries between bins, in the reading's units; the end bins are unbounded.
            For complex readings, one row for each part, and the imaginary part runs fastest through the bins.
            Without edges, a reading is a bin index.
    """

    pmf: Floats
    edges: Floats | None

    def __init__(self, pmf: ArrayLike, *, edges: ArrayLike | None = None) -> None:
        self._set(pmf=checks.pmf("pmf", pmf, ndim=2, conditional=True))
        self._set(edges=checked_edges(edges, self.bins))

    def __repr__(self) -> str:
        return f"Channel({len(self.pmf)} states, {self.bins} bins)"

    @property
    def bins(self) -> int:
        return int(self.pmf.shape[1])

    @classmethod
    def awgn(cls, source: Source, snr_db: float, *, bins: int = 64, edges: ArrayLike | None = None) -> Self:
        """Y = X + Gaussian noise, at a ratio `snr_db` of signal variance to noise variance.

        Equal `bins` span the source's range and 4 sigma more on each side, unless `edges` gives others.
        A complex source gets circular noise and `bins` by `bins` cells.
        """
        parts = _coordinates(source)
        snr = 10 ** (checks.number("snr_db", snr_db, low=-300, high=300) / 10)
        sigma = math.sqrt(source.variance / snr / len(parts))
        if not 0 < sigma < math.inf:
            raise ValueError("source has no finite, positive variance, so snr_db sets no noise; use Channel.additive")
        grids = _grids(parts, -MARGIN_SIGMAS * sigma, MARGIN_SIGMAS * sigma, bins, edges)
        return cls._from_parts([bin_masses(part, sigma, grid) for part, grid in zip(parts, grids, strict=True)], grids)

    @classmethod
    def additive(cls, source: Source, noise: NoiseLaw, *, bins: int = 64, edges: ArrayLike | None = None) -> Self:
        """Y = X + noise of a continuous SciPy law, such as `scipy.stats.laplace(scale=0.3)`.

        Equal `bins` span the source's range, widened to the noise's quantiles at a Gaussian's 4 sigma but by at most
        4 interquartile ranges, so that heavy tails do not take all the bins. A complex source gets this noise on each
        part.
        """
        parts = _coordinates(source)
        quantile = getattr(noise, "ppf", None) or getattr(noise, "icdf", None)
        survival = getattr(noise, "sf", None) or getattr(noise, "ccdf", None)
        if quantile is None or survival is None or getattr(noise, "shapes", None):
            raise ValueError(
                "noise must be a SciPy distribution with its parameters, such as scipy.stats.laplace(scale=0.3)"
            )
        quantiles = quantile(np.array([MARGIN_MASS, 0.25, 0.5, 0.75, 1 - MARGIN_MASS]))
        lowest, lower, median, upper, highest = checks.finite_array("noise's quantiles", quantiles, ndim=1)
        reach = MARGIN_SIGMAS * (upper - lower) or math.inf
        grids = _grids(parts, max(lowest, median - reach), min(highest, median + reach), bins, edges)
        tables = []
        for part, grid in zip(parts, grids, strict=True):
            offsets = grid - part[:, None]
            below = np.diff(noise.cdf(offsets), prepend=0, append=1)
            above = -np.diff(survival(offsets), prepend=1, append=0)
            in_upper_tail = np.column_stack([np.zeros(len(part), dtype=bool), offsets > median])
            tables.append(np.maximum(np.where(in_upper_tail, above, below), 0))
        return cls._from_parts(tables, grids)

    @classmethod
    def _from_parts(cls, tables: list[Floats], grids: list[Floats]) -> Self:
        if len(tables) == 1:
            return cls(tables[0], edges=grids[0])
        real, imaginary = tables
        return cls((real[:, :, None] * imaginary[:, None, :]).reshape(len(real), -1), edges=np.stack(grids))


def _coordinates(source: Source) -> list[Floats]:
    checks.instance("source", source, Source)
    points = source.points
    if points is None or points.ndim != 1:
        raise ValueError("source needs real or complex points; give them as Source(pmf, points=...)")
    return [points.real.copy(), points.imag.copy()] if points.dtype.kind == "c" else [points]


def _grids(parts: list[Floats], below: float, above: float, bins: int, edges: ArrayLike | None) -> list[Floats]:
    given = None if edges is None else checks.rising("edges", edges)
    bins = checks.count("bins", bins) if given is None else len(given) + 1
    checks.table_size("bins", len(parts[0]) * bins ** len(parts))
    if given is not None:
        return [given] * len(parts)
    spans = [(part.min() + below, part.max() + above) for part in parts]
    return [(low + high) / 2 + (high - low) / bins * (np.arange(1, bins) - bins / 2) for low, high in spans]
