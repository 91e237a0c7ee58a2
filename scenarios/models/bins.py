"""From readings to bins. A reading equal to an edge falls in the bin above it."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.kernels.measured.lookup import MISSING, locate
from ibnumba.scenarios.core import checks


def checked_edges(edges: ArrayLike | None, bins: int) -> Floats | None:
    if edges is None:
        return None
    array = checks.rising("edges", edges, ndim=(1, 2))
    if (array.shape[-1] + 1) ** array.ndim != bins or array.shape[:-1] not in ((), (2,)):
        raise ValueError(f"edges of shape {array.shape} do not bound {bins} bins; give only the inner boundaries")
    return array


def checked_readings(readings: ArrayLike) -> NDArray[Any]:
    """Readings as float64 or complex128, with NaN for None and for masked entries."""
    try:
        given = np.asarray(readings)
        if given.dtype.kind not in "biufcO":
            raise TypeError
        values = given.astype(np.complex128 if given.dtype.kind == "c" else np.float64, copy=False)
    except (TypeError, ValueError, OverflowError):
        raise ValueError("readings must be a rectangular array of numbers, with NaN for a missing one") from None
    return np.where(readings.mask, np.nan, values) if isinstance(readings, np.ma.MaskedArray) else values


def midpoints(rising: Floats) -> Floats:
    """An edge between each two neighbours. Adjacent floats have none between them, so the upper one serves."""
    middles = rising[:-1] / 2 + rising[1:] / 2
    return np.where(middles > rising[:-1], middles, rising[1:])


def starts_of(sizes: Iterable[int]) -> Ints:
    """Where tables of these sizes begin when laid end to end, and where the last one ends."""
    return np.cumsum([0, *sizes], dtype=np.int64)


class Grids:
    """The bins of several sensors, each given by its edges, or by its number of bins if its readings are indices."""

    def __init__(self, grids: Sequence[Floats | int]) -> None:
        tables = [np.arange(1.0, grid) if isinstance(grid, int) else grid for grid in grids]
        self._bare = {m: grid for m, grid in enumerate(grids) if isinstance(grid, int)}
        self._is_complex = np.array([table.ndim == 2 for table in tables])
        real = [table[0] if table.ndim == 2 else table for table in tables]
        imaginary = [table[1] if table.ndim == 2 else table[:0] for table in tables]
        self._parts = [(np.concatenate(part), starts_of(map(len, part))) for part in (real, imaginary)]

    def bins(self, readings: NDArray[Any]) -> Ints:
        """The bin of each of the checked readings, shape (rows, sensors); MISSING for NaN."""
        if np.iscomplexobj(readings) and np.nan_to_num(readings.imag[:, ~self._is_complex]).any():
            raise ValueError("readings are complex, but their quantizer takes real ones")
        for m, bins in self._bare.items():
            values = readings[:, m].real
            if ((values < 0) | (values >= bins) | (values > np.floor(values))).any():
                raise ValueError(f"readings must be bin indices from 0 to {bins - 1}, as their quantizer has no edges")
        found = _locate(readings.real, *self._parts[0])
        if not (self._is_complex.any() or np.iscomplexobj(readings)):
            return found
        edges, starts = self._parts[1]
        found = found * (np.diff(starts) + 1) + _locate(readings.imag, edges, starts)
        return np.where(np.isnan(readings), MISSING, found)


def _locate(values: Floats, edges: Floats, starts: Ints) -> Ints:
    found = np.empty(values.shape, np.int64)
    locate(np.ascontiguousarray(values), edges, starts, found)
    return found


def bins_of(readings: ArrayLike, edges: Floats | None, bins: int) -> Ints:
    """Each reading's bin, in the shape of `readings`; MISSING for NaN."""
    values = checked_readings(readings)
    return Grids([bins if edges is None else edges]).bins(values.reshape(-1, 1)).reshape(values.shape)
