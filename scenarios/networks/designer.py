"""A network as the solvers see it, and the design of one sensor after another."""

import functools
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike

from ibnumba.scenarios.bottleneck.observation import Observation, Output
from ibnumba.scenarios.bottleneck.options import Options
from ibnumba.scenarios.bottleneck.problem import Goal, Problem, Solution
from ibnumba.scenarios.bottleneck.side import Side, Target
from ibnumba.scenarios.bottleneck.solver import checked_beta, solve
from ibnumba.scenarios.core import checks
from ibnumba.scenarios.core.progress import Progress, track
from ibnumba.scenarios.models.channel import Channel
from ibnumba.scenarios.models.fitting import channel_for, on_bins
from ibnumba.scenarios.models.network import Network
from ibnumba.scenarios.models.quantizer import Quantizer
from ibnumba.scenarios.networks.prefix import Compression, Prefix


@dataclass(frozen=True)
class Designer:
    """With `betas`, the capacities are ignored. Copies by `replace` share what was derived from the channels."""

    network: Network
    options: Options = field(default_factory=Options)
    compression: Compression = field(default_factory=Compression)
    init: Sequence[Quantizer] | None = None
    betas: Sequence[float] | None = None
    _seen: dict[Hashable, Observation] = field(default_factory=dict)

    @functools.cached_property
    def observations(self) -> list[Observation]:
        """Each sensor's view of the source; equal channels share one."""
        shared = {channel: self._observation(channel) for channel in {each.channel for each in self.network.sensors}}
        return [shared[sensor.channel] for sensor in self.network.sensors]

    def _observation(self, channel: Channel) -> Observation:
        content = channel.pmf.tobytes(), None if channel.edges is None else channel.edges.tobytes()
        return self._seen.setdefault(content, Observation(self.network.source.pmf, channel.pmf, channel.edges))

    @functools.cached_property
    def kinds(self) -> list[int]:
        """Sensors of one kind pose the same problem."""
        kinds: dict[Hashable, int] = {}
        traits = (
            (id(seen), each.levels, self.goal(m), None if each.link is None else each.link.tobytes(), self.init and m)
            for m, (each, seen) in enumerate(zip(self.network.sensors, self.observations, strict=True))
        )
        return [kinds.setdefault(each, len(kinds)) for each in traits]

    @functools.cached_property
    def own_side(self) -> Side:
        """What the receiver sees for itself."""
        nothing = Side.none(Target(self.network.source.pmf, self.network.target))
        return nothing if self.network.side is None else nothing.joined(self.network.side.pmf)

    def start(self, compression: Compression | None = None) -> Prefix:
        side = self.own_side
        return Prefix(compression or self.compression, side, len(self.network.sensors), side.relevance)

    def problem(self, m: int, side: Side | None = None) -> Problem:
        sensor = self.network.sensors[m]
        return Problem(self.observations[m], side or self.own_side, sensor.levels, sensor.link)

    def goal(self, m: int) -> Goal:
        sensor, is_shared = self.network.sensors[m], len(self.network.sensors) > 1
        if self.betas is None or sensor.link is not None:
            return Goal(sensor.capacity, None, is_shared)
        return Goal(None, self.betas[m], is_shared)

    def output(self, m: int, quantizer: Quantizer) -> Output:
        return self.observations[m].output(quantizer, self.network.sensors[m].link)

    def solve(self, m: int, side: Side, hint: Quantizer | None = None) -> Solution:
        init = None if self.init is None else self.init[m]
        return solve(self.problem(m, side), self.goal(m), self.options, init=init, hint=hint)

    def extended(self, prefix: Prefix, m: int, solution: Solution | None = None) -> Prefix:
        """The prefix and then sensor m, which is designed for it unless a `solution` is given."""
        if solution is None:
            last = prefix.last
            hint = last.solution.quantizer if last is not None and self.kinds[last.sensor] == self.kinds[m] else None
            solution = self.solve(m, prefix.side, hint)
        return prefix.then(m, solution, self.output(m, solution.quantizer))

    def in_order(self, order: Sequence[int], progress: Progress = False, prefix: Prefix | None = None) -> Prefix:
        prefix = prefix or self.start()
        for m in track(order, len(order), "sensor", progress):
            prefix = self.extended(prefix, m)
        return prefix


def checked_designer(
    network: Network, options: Options, compression: Compression, init: Sequence[Quantizer] | None
) -> Designer:
    checks.instance("network", network, Network)
    links = any(sensor.link is not None for sensor in network.sensors)
    options.check((sensor.channel.edges for sensor in network.sensors), links)
    if options.solver == "paper" and network.target is not None:
        raise ValueError("solver='paper' does not handle a network's target; use the default solver")
    return Designer(network, options, compression, None if init is None else checked_quantizers("init", network, init))


def checked_quantizers(name: str, network: Network, quantizers: Sequence[Quantizer]) -> list[Quantizer]:
    """One quantizer for each sensor, on that sensor's bins."""
    _check_list(name, network, quantizers)
    return [
        on_bins(f"{name}[{m}]", quantizer, sensor.channel.bins, sensor.channel.edges, sensor.levels)
        for m, (sensor, quantizer) in enumerate(zip(network.sensors, quantizers, strict=True))
    ]


def where_they_are(network: Network, quantizers: Sequence[Quantizer]) -> tuple[Network, list[Quantizer]]:
    """A user's quantizers for scoring, with the network on bins that have their thresholds as edges."""
    _check_list("quantizers", network, quantizers)
    pairs = [(quantizer, sensor.channel) for quantizer, sensor in zip(quantizers, network.sensors, strict=True)]
    channels = {pair: channel_for(*pair) for pair in dict.fromkeys(pairs)}
    if any(new is not old for (_, old), new in channels.items()):
        sensors = (replace(sensor, channel=channels[pair]) for sensor, pair in zip(network.sensors, pairs, strict=True))
        network = replace(network, sensors=tuple(sensors))
    return network, checked_quantizers("quantizers", network, quantizers)


def _check_list(name: str, network: Network, quantizers: Sequence[Quantizer]) -> None:
    if not isinstance(quantizers, Sequence) or len(quantizers) != len(network.sensors):
        raise ValueError(f"{name} must be a list of {len(network.sensors)} quantizers, one for each sensor")
    for m, quantizer in enumerate(quantizers):
        checks.instance(f"{name}[{m}]", quantizer, Quantizer)


def checked_order(order: Iterable[int] | None, sensors: int) -> tuple[int, ...]:
    if order is None:
        return tuple(range(sensors))
    permutation = tuple(checks.indices("order", list(order) if isinstance(order, Iterable) else order).tolist())
    if sorted(permutation) != list(range(sensors)):
        raise ValueError(f"order must list each sensor from 0 to {sensors - 1} once, not {list(permutation)}")
    return permutation


def checked_betas(beta: ArrayLike, sensors: int) -> list[float]:
    values = checks.finite_array("beta", beta, ndim=(0, 1))
    if values.ndim and len(values) != sensors:
        raise ValueError(f"beta has {len(values)} entries; give one number, or one for each of the {sensors} sensors")
    return [checked_beta(value) for value in np.broadcast_to(values, sensors).tolist()]
