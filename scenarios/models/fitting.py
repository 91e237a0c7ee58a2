"""Fitting a user's quantizer to a channel's bins."""

import numpy as np

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.scenarios.core import checks
from ibnumba.scenarios.models.channel import Channel
from ibnumba.scenarios.models.quantizer import Quantizer


def on_bins(name: str, quantizer: Quantizer, bins: int, edges: Floats | None, levels: int) -> Quantizer:
    """The quantizer as a table from these bins to these levels. Each threshold moves to the nearest edge."""
    checks.instance(name, quantizer, Quantizer)
    if quantizer.levels > levels:
        raise ValueError(f"{name} has {quantizer.levels} levels, but only {levels} can be sent; raise levels")
    mapping = quantizer.mapping[_own_bins(name, quantizer, bins, edges)]
    if mapping.ndim == 2:
        mapping = np.pad(mapping, ((0, 0), (0, levels - quantizer.levels)))
    return Quantizer._of(mapping, levels, edges)


def _own_bins(name: str, quantizer: Quantizer, bins: int, edges: Floats | None) -> Ints:
    """For each of the channel's bins, the quantizer's bin that holds its middle."""
    own = quantizer.edges
    if own is not None and edges is not None:
        if own.ndim != edges.ndim:
            raise ValueError(f"one of {name} and its channel takes real readings and the other complex ones")
        places = [
            axis.searchsorted(bin_middles(grid), "right") for axis, grid in zip(*np.atleast_2d(own, edges), strict=True)
        ]
        return np.asarray(
            places[0] if own.ndim == 1 else np.add.outer(places[0] * (own.shape[1] + 1), places[1])
        ).ravel()
    if quantizer.bins == bins:
        return np.arange(bins)
    if own is None or own.ndim == 2:
        raise ValueError(f"{name} maps {quantizer.bins} bins, but its channel has {bins}; give a row for each bin")
    if not ((own > 0) & (own <= bins - 1)).all():
        raise ValueError(
            f"{name} has thresholds outside the bin numbers 0 to {bins - 1}, which are the readings of a table without "
            "edges; give the table its edges="
        )
    return own.searchsorted(np.arange(bins), "right")


def bin_middles(edges: Floats) -> Floats:
    """A reading in each bin. An unbounded one is taken just beyond its edge, where most of its probability is."""
    if len(edges) == 0:
        return np.zeros(1)
    margin = (edges[-1] - edges[0]) / len(edges) / 2
    return np.concatenate(
        [[np.nextafter(edges[0] - margin, -np.inf)], edges[:-1] / 2 + edges[1:] / 2, edges[-1:] + margin]
    )


def channel_for(quantizer: Quantizer, channel: Channel) -> Channel:
    """The channel with an edge at each of the quantizer's thresholds, as far as its noise law is known."""
    own, edges, law = quantizer.edges, channel.edges, channel._law
    if own is None or edges is None or law is None or own.ndim != edges.ndim:
        return channel
    own = quantizer.thresholds if quantizer.deterministic and own.ndim == 1 else own
    rows = zip(*np.atleast_2d(own, edges), strict=True)
    strays = [
        row[~np.isclose(row[:, None], grid, rtol=1e-12, atol=1e-12 * np.ptp(grid)).any(axis=1)] if len(grid) else row
        for row, grid in rows
    ]
    if not any(map(len, strays)):
        return channel
    return Channel._of(law, channel._grid, np.union1d(edges, strays[0]) if own.ndim == 1 else own)
