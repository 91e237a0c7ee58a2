"""The quantizers of ordinary practice, which describe a reading well and ignore what it is wanted for."""

import math
from collections.abc import Callable

import numpy as np

from ibnumba.kernels.arrays import Floats
from ibnumba.scenarios.models.channel import Channel
from ibnumba.scenarios.models.fitting import bin_middles
from ibnumba.scenarios.models.network import Network
from ibnumba.scenarios.models.quantizer import Quantizer
from ibnumba.scenarios.models.source import Source
from ibnumba.scenarios.predictability.lloyd import LloydMax

FINE_BINS = 2048
STEPS = np.geomspace(0.02, 1, 400)  # Tried as shares of the readings' range over the levels.


def uniform_quantizers(network: Network) -> list[Quantizer]:
    return _for_each_sensor(network, _uniform)


def lloyd_max_quantizers(network: Network) -> list[Quantizer]:
    return _for_each_sensor(network, _lloyd_max)


def _uniform(readings: Floats, masses: Floats, levels: int) -> Floats:
    mean, steps = np.average(readings, weights=masses), STEPS[:, None] * 2 * (np.ptp(readings) or 1.0) / levels
    cells = np.floor((readings - mean) / steps + levels / 2).clip(0, levels - 1)
    errors = (masses * (readings - mean - (cells - (levels - 1) / 2) * steps) ** 2).sum(axis=1)
    return np.asarray(mean + steps[errors.argmin()] * (np.arange(1, levels) - levels / 2))


def _lloyd_max(readings: Floats, masses: Floats, levels: int) -> Floats:
    found = LloydMax(Source(masses / masses.sum(), points=readings), levels, progress=False).run().thresholds
    return np.append(found, readings[-1] + np.arange(1, levels - len(found)))  # Spare levels lie beyond all readings.


def _for_each_sensor(network: Network, thresholds: Callable[[Floats, Floats, int], Floats]) -> list[Quantizer]:
    def designed(channel: Channel, levels: int) -> Quantizer:
        parts = _distributions(channel, network.source.pmf)
        size = levels if len(parts) == 1 else math.isqrt(levels)
        rows = [thresholds(*part, size) for part in parts]
        if channel.edges is None:
            return Quantizer.from_labels(rows[0].searchsorted(parts[0][0], "right"), levels=levels)
        edges = rows[0] if len(rows) == 1 else np.stack(rows)
        return Quantizer.from_labels(np.arange(size ** len(rows)), levels=levels, edges=edges)

    keys = [(sensor.channel, sensor.levels) for sensor in network.sensors]
    found = {key: designed(*key) for key in dict.fromkeys(keys)}
    return [found[key] for key in keys]


def _distributions(channel: Channel, prior: Floats) -> list[tuple[Floats, Floats]]:
    """For each part of the reading, its values and their probabilities."""
    law, mass = channel._law, (prior[:, None] * channel.pmf).sum(axis=0)
    if channel.edges is None:
        return [(np.arange(channel.bins, dtype=np.float64), mass)]
    if law is None:
        rows = np.atleast_2d(channel.edges)
        grid = mass.reshape(rows.shape[1] + 1, -1)
        return [(bin_middles(row), grid.sum(axis=1 - part)) for part, row in enumerate(rows)]
    rows = np.array(
        [np.linspace(low, high, min(FINE_BINS, 2**24 // law.means.size + 64)) for low, high, _ in law.extents()]
    )
    weights = prior[:, None] * law.weights
    return [
        (bin_middles(row), np.einsum("xk,xka->a", weights, law.part_masses(part, row))) for part, row in enumerate(rows)
    ]
