"""From readings to bins. A reading equal to an edge falls in the bin above it."""

import numpy as np
from numpy.typing import ArrayLike

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.scenarios import checks

MISSING = -1


def checked_edges(edges: ArrayLike | None, bins: int) -> Floats | None:
    if edges is None:
        return None
    array = checks.rising("edges", edges, ndim=(1, 2))
    if (array.shape[-1] + 1) ** array.ndim != bins or array.shape[:-1] not in ((), (2,)):
        raise ValueError(f"edges of shape {array.shape} do not bound {bins} bins; give only the inner boundaries")
    return array


def bins_of(readings: ArrayLike, edges: Floats | None, bins: int) -> Ints:
    """Each reading's bin, in the shape of `readings`; MISSING for NaN."""
    is_grid = edges is not None and edges.ndim == 2
    if np.iscomplexobj(readings) and not is_grid:
        raise ValueError("readings are complex, but this quantizer takes real ones")
    try:
        values = np.asarray(readings, dtype=np.complex128 if is_grid else np.float64)
    except (TypeError, ValueError):
        raise ValueError("readings must be numbers, with NaN for a missing one") from None
    missing = np.isnan(values)
    if edges is None:
        if not (missing | ((values >= 0) & (values < bins) & (values == np.floor(values)))).all():
            raise ValueError(f"readings must be bin indices from 0 to {bins - 1}, since this quantizer has no edges")
        return np.where(missing, MISSING, values).astype(np.int64)
    if is_grid:
        found = edges[0].searchsorted(values.real, "right") * (edges.shape[1] + 1)
        found = found + edges[1].searchsorted(values.imag, "right")
    else:
        found = edges.searchsorted(values, "right")
    return np.where(missing, MISSING, found)
