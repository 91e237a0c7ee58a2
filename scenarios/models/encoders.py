"""Quantizers at work: from a batch of readings to the indices that the devices send."""

import zlib
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.kernels.measured.lookup import send
from ibnumba.scenarios.core import checks
from ibnumba.scenarios.models.bins import Grids, starts_of


class Mappings:
    """For each sensor either labels, shape (entries,), or a distribution of outcomes, shape (entries, outcomes)."""

    def __init__(self, mappings: Sequence[NDArray[Any]]) -> None:
        tables = [mapping if mapping.ndim == 1 else _cumulative(mapping).ravel() for mapping in mappings]
        self._tables, self._starts = np.concatenate(tables, dtype=np.float64), starts_of(map(len, tables))
        self._widths = np.array([0 if mapping.ndim == 1 else mapping.shape[1] for mapping in mappings], np.int64)
        self.random = bool(self._widths.any())

    def replace(self, entries: Ints, rng: np.random.Generator | None) -> Ints:
        """Overwrite `entries`, shape (rows, sensors), with their outcomes. Only random mappings need `rng`."""
        draws = np.random.default_rng(rng).random(entries.shape) if self.random else np.empty((0, 0))
        send(entries, self._tables, self._starts, self._widths, draws)
        return entries


def _cumulative(pmf: Floats) -> Floats:
    sums: Floats = pmf.cumsum(axis=1)
    sums /= sums[:, -1:]  # Ends at exactly 1, so that an outcome of probability 0 is never drawn.
    return sums


class Encoders:
    """For each column of a batch, a grid of bins and a mapping of those, as `Quantizer._lookup` gives them."""

    def __init__(self, lookups: Iterable[tuple[Floats | int, NDArray[Any]]]) -> None:
        grids, mappings = zip(*lookups, strict=True)
        self._grids, self._mappings = Grids(grids), Mappings(mappings)

    def encode(self, readings: NDArray[Any], rng: checks.Seed) -> Ints:
        """The indices for checked readings of shape (rows, sensors).

        The readings seed the draws by default, so that a call repeats itself but two batches do not share their luck.
        """
        bins, generator = self._grids.bins(readings), None
        if self._mappings.random:
            seed = zlib.crc32(readings.tobytes()) if rng is None else checks.seed(rng)
            generator = np.random.default_rng(seed)
        return self._mappings.replace(bins, generator)
