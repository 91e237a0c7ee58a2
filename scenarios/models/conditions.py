"""Hidden conditions that several sensors share: common noise, fading, an unknown SNR, an interferer.

Given the condition, the sensors are independent again. So each state of the source becomes one state for each
condition, and the target stays what it was. Continuous laws are put on grids finer than the noise can resolve.
"""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ibnumba.kernels.arrays import Floats
from ibnumba.scenarios.core import checks
from ibnumba.scenarios.core.information import product
from ibnumba.scenarios.models.bins import midpoints
from ibnumba.scenarios.models.channel import Channel, checked_gain
from ibnumba.scenarios.models.laws import Distribution, GaussianLaw, Noise
from ibnumba.scenarios.models.network import Network
from ibnumba.scenarios.models.source import Source

REACH = 5.0  # Of the common noise, in its standard deviations.
TAIL = 1e-6
FEWEST_NODES, MOST_NODES = 32, 256
DECIBELS_A_NODE = 0.5
MAX_CORRELATION = 0.999


class Change(NamedTuple):
    """What each condition does to one sensor, as [condition, component]: the means become gains * means + shifts."""

    gains: NDArray[Any] | float = 1.0
    shifts: NDArray[Any] | float = 0.0
    noise_scales: Floats | float = 1.0
    weights: Floats | float = 1.0


def common_noise(network: Network, correlation: float) -> Network:
    share, laws = checks.number("correlation", correlation, low=0, high=MAX_CORRELATION), _laws(network)
    if share == 0:
        return network
    if any(np.ptp(law.sigmas) for law in laws):
        raise ValueError("correlation needs one noise level for each sensor; add the common noise first")
    step = min(math.sqrt((1 - share) / share) * min(1.2, 2.4 / math.sqrt(len(laws))), 1.0)
    nodes: NDArray[Any] = step * np.arange(-(REACH // step), REACH // step + 1)
    if any(np.iscomplexobj(law.means) for law in laws):
        nodes = np.add.outer(nodes, 1j * nodes).ravel()
        nodes = nodes[np.abs(nodes) <= REACH]
    chances, changes = np.exp(-(np.abs(nodes) ** 2) / 2), []
    for law in laws:
        own = nodes if np.iscomplexobj(law.means) else nodes.real
        changes.append(
            Change(shifts=law.sigmas[0, 0] * math.sqrt(share) * own[:, None], noise_scales=math.sqrt(1 - share))
        )
    return _conditioned(network, chances / chances.sum(), changes)


def interferer(network: Network, source: Source, gains: ArrayLike) -> Network:
    checks.instance("source", source, Source)
    if source.points is None or source.points.ndim != 1:
        raise ValueError("the interferer's source needs real or complex points; give them as Source(pmf, points=...)")
    values = [gains] * len(network.sensors) if np.ndim(gains) == 0 else np.asarray(gains).tolist()
    if len(values) != len(network.sensors):
        raise ValueError(
            f"gains has {len(values)} entries; give one, or one for each of the {len(network.sensors)} sensors"
        )
    changes = [Change(shifts=checked_gain("gains", gain) * source.points[:, None]) for gain in values]
    return _conditioned(network, source.pmf, changes)


def fading(network: Network, gains: ArrayLike | Distribution, shared: bool, known: bool, classes: int) -> Network:
    step = min(law.sigmas.min() / (np.abs(law.means).max() or 1.0) for law in _laws(network))
    nodes, chances = _nodes("gains", gains, step)
    return _varied(network, nodes, chances, lambda values: Change(gains=values), shared, known, classes)


def unknown_snr(
    network: Network, offsets_db: ArrayLike | Distribution, shared: bool, known: bool, classes: int
) -> Network:
    nodes, chances = _nodes("offsets_db", offsets_db, DECIBELS_A_NODE)
    if np.iscomplexobj(nodes) or np.abs(nodes).max() > 300:
        raise ValueError("offsets_db must be real, from -300 to 300")
    return _varied(
        network, nodes, chances, lambda values: Change(noise_scales=10 ** (-values / 20)), shared, known, classes
    )


def _nodes(name: str, law: Any, step: float) -> tuple[NDArray[Any], Floats]:
    """Values with their probabilities: a list's, equally likely, or those of a law on a grid of about this step."""
    if not hasattr(law, "cdf"):
        values = checks.points(name, law)
        if values.ndim != 1:
            raise ValueError(f"{name} must be a list of equally likely values, or a SciPy distribution")
        values, counts = np.unique(values, return_counts=True)
        return values, counts / counts.sum()
    noise = Noise(name, law)
    low, high = noise.quantile(np.array([TAIL, 1 - TAIL]))  # type: ignore[misc]
    if noise.is_discrete:
        values = noise.values(low, high)
        return values[law.pmf(values) > 0], (chances := law.pmf(values))[chances > 0] / chances.sum()
    # Half of the cells are even in the value, and half in the probability, which follows a narrow peak.
    count = min(max(math.ceil((high - low) / step), FEWEST_NODES // 2), MOST_NODES)
    bounds = np.union1d(law.cdf(np.linspace(low, high, count + 1)[1:-1]), np.linspace(0, 1, FEWEST_NODES // 2 + 1))
    bounds = bounds[np.append(True, np.diff(bounds) > TAIL / 100)]
    inside = bounds[:-1, None] + np.diff(bounds)[:, None] * (np.arange(8) + 0.5) / 8
    return noise.quantile(inside).mean(axis=1), np.diff(bounds) / bounds[-1]  # type: ignore[misc]


def _varied(
    network: Network, nodes: NDArray[Any], chances: Floats, change: Callable[[NDArray[Any]], Change], shared: bool,
    known: bool, classes: int,
) -> Network:  # fmt: skip
    """One draw for all sensors is a condition. Each sensor's own draw is a mixture, within the class that is known."""
    sensors, known = len(network.sensors), checks.flag("known", known)
    if checks.flag("shared", shared):
        edges = None if np.iscomplexobj(nodes) else midpoints(nodes)
        seen = Channel(np.eye(len(nodes)), edges=edges) if known else None
        return _conditioned(network, chances, [change(nodes[:, None])] * sensors, seen)
    count = min(checks.count("classes", classes), len(nodes)) if known else 1
    ranks = np.arange(count) if count == len(nodes) else ((chances.cumsum() - chances / 2) * count).astype(np.int64)
    masses = (np.unique(ranks)[:, None] == ranks) * chances
    if 2 * sensors * math.log2(len(masses)) > math.log2(checks.MAX_TABLE_ENTRIES / network.source.states):
        most = math.isqrt(checks.MAX_TABLE_ENTRIES // network.source.states)
        raise checks.TooLarge(
            f"classes gives {len(masses)}^{sensors} conditions, over the limit of {most:,}; use fewer"
        )
    combinations = np.array(list(itertools.product(range(len(masses)), repeat=sensors)))
    # Each class lists its own nodes first, so that the mixtures stay short.
    places = np.argsort(masses == 0, axis=1, kind="stable")[:, : np.count_nonzero(masses, axis=1).max()]
    weights = np.take_along_axis(masses, places, axis=1) / masses.sum(axis=1, keepdims=True)
    changes = [change(nodes[places[own]])._replace(weights=weights[own]) for own in combinations.T]
    seen = Channel(np.eye(len(combinations))) if known else None
    return _conditioned(network, masses.sum(axis=1)[combinations].prod(axis=1), changes, seen)


def _laws(network: Network) -> list[GaussianLaw]:
    laws = [sensor.channel._law for sensor in network.sensors]
    if not all(isinstance(law, GaussianLaw) for law in laws):
        raise ValueError(
            "a hidden condition needs sensors from Channel.awgn; for other channels, give Network a target"
        )
    return [law for law in laws if isinstance(law, GaussianLaw)]


def _conditioned(network: Network, chances: Floats, changes: Sequence[Change], seen: Channel | None = None) -> Network:
    """The condition runs fastest through the new states. The receiver may have `seen` it."""
    old = np.arange(network.source.states).repeat(len(chances))
    prior, channels = np.outer(network.source.pmf, chances).ravel(), dict[object, Channel]()
    sensors = []
    for sensor, law, change in zip(network.sensors, _laws(network), changes, strict=True):
        key = (sensor.channel, *(np.asarray(each).tobytes() for each in change))
        if key not in channels:
            # Only the conditions' chances narrow the range: a rare symbol must still be told from the others.
            changed, grid = _changed(law, change, len(chances)), sensor.channel._grid
            channels[key] = Channel._of(changed, grid, grid.edges_for(changed, np.resize(chances, len(old))))
        sensors.append(replace(sensor, channel=channels[key]))
    side = network.side and Channel(network.side.pmf[old], edges=network.side.edges)
    if seen is not None:
        table = np.tile(seen.pmf, (network.source.states, 1))
        side = Channel(table, edges=seen.edges) if side is None else Channel(product(side.pmf, table))
    target = old if network.target is None else network.target[old]
    source, is_plain = network.source._with_states(prior, old), len(chances) == 1 and network.target is None
    return Network(
        source, sensors, total_capacity=network.total_capacity, target=None if is_plain else target, side=side
    )


def _changed(law: GaussianLaw, change: Change, conditions: int) -> GaussianLaw:
    """Axes are [state, condition, old component, new component] until the end."""
    gains, shifts, scales, weights = (np.atleast_2d(each)[None, :, None, :] for each in change)
    means, sigmas, old_weights = (each[:, None, :, None] for each in (law.means, law.sigmas, law.weights))
    shape = np.broadcast_shapes(means.shape, gains.shape, shifts.shape, scales.shape, (1, conditions, 1, 1))
    checks.table_size("the hidden conditions", 64 * math.prod(shape), "use fewer states, conditions or classes")
    means = gains * means + shifts
    if np.iscomplexobj(means) and not np.iscomplexobj(law.means):  # The noise's power now spreads over two parts.
        sigmas = sigmas / math.sqrt(2)
    tables = (means, sigmas * scales, old_weights * weights)
    return GaussianLaw(*(np.broadcast_to(each, shape).reshape(shape[0] * conditions, -1).copy() for each in tables))
