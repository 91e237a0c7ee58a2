"""Fitting a user's quantizer to a channel's bins."""

import numpy as np

from ibnumba.kernels.arrays import Floats
from ibnumba.scenarios import checks
from ibnumba.scenarios.models.quantizer import Quantizer


def on_bins(name: str, quantizer: Quantizer, bins: int, edges: Floats | None, levels: int) -> Quantizer:
    """The quantizer as a table from these bins to these levels. Each threshold moves to the nearest edge."""
    checks.instance(name, quantizer, Quantizer)
    if quantizer.levels > levels:
        raise ValueError(f"{name} has {quantizer.levels} levels, but only {levels} can be sent; raise levels")
    mapping, own = quantizer.mapping, quantizer.edges
    if own is not None and own.ndim == 1 and bins > 1 and (edges is None or edges.ndim == 1):
        grid = np.arange(1.0, bins) if edges is None else edges
        if not (edges is None and quantizer.bins == bins):
            centres = np.concatenate([[-np.inf], grid[:-1] / 2 + grid[1:] / 2, [np.inf]])
            mapping = mapping[own.searchsorted(centres, "right")]
    elif quantizer.bins != bins:
        raise ValueError(f"{name} maps {quantizer.bins} bins, but its channel has {bins}; give a row for each bin")
    if mapping.ndim == 2:
        mapping = np.pad(mapping, ((0, 0), (0, levels - quantizer.levels)))
    return Quantizer._of(mapping, levels, edges)
