"""The CEO problem's model: sensors that observe one source independently and report to one receiver."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.scenarios.core import checks
from ibnumba.scenarios.core.records import Record
from ibnumba.scenarios.models.channel import Channel
from ibnumba.scenarios.models.quantizer import Quantizer
from ibnumba.scenarios.models.sensor import Sensor
from ibnumba.scenarios.models.source import Source

MAX_SENSORS = 100_000
MAX_LOSS = 0.01  # Bits between guaranteed bounds, by default.


class Network(Record):
    """A source and its sensors, whose readings are independent given the source.

    Args:
        source: the state that the receiver wants to learn.
        sensors: any number; they may differ in everything.
        total_capacity: a budget in bits that all links share, for `JointIB` to split.
    """

    source: Source
    sensors: tuple[Sensor, ...]
    total_capacity: float | None
    target: Ints | None
    side: Channel | None

    def __init__(
        self,
        source: Source,
        sensors: Iterable[Sensor],
        *,
        total_capacity: float | None = None,
        target: ArrayLike | None = None,
        side: Channel | None = None,
    ) -> None:
        checks.instance("source", source, Source)
        members = tuple(sensors) if isinstance(sensors, Iterable) else ()
        if not 0 < len(members) <= MAX_SENSORS:
            raise ValueError(f"sensors must be a list of 1 to {MAX_SENSORS:,} ibnumba.Sensor objects")
        for m, sensor in enumerate(members):
            checks.instance(f"sensors[{m}]", sensor, Sensor)
            _check_states(f"sensors[{m}] has", sensor.channel, source.states)
        self._set(source=source, sensors=members, total_capacity=checks.limit("total_capacity", total_capacity))
        self._set(target=None if target is None else _checked_target(target, source.states), side=side)
        if side is not None:
            checks.instance("side", side, Channel)
            _check_states("side is", side, source.states)

    @staticmethod
    def from_samples(
        states: ArrayLike,
        readings: ArrayLike,
        *,
        levels: int | Sequence[int] = 2,
        capacity: float | Sequence[float | None] | None = None,
        names: Sequence[str] | None = None,
        bins: int | None = None,
        state_bins: int | None = None,
        discount: bool = True,
    ) -> Network:
        """The network that measured rows show, with the states in sorted order.

        Args:
            states: each row's true state, text or numbers, shape (rows,). A continuous state is binned.
            readings: an array or data frame, shape (rows, sensors), with NaN for a missing reading.
            levels, capacity: as in `Sensor`; one for all sensors, or one for each.
            names: the sensors' names; by default a data frame's columns.
            bins: the most bins that a sensor's thresholds can lie between; by default 16 a level and at least 64.
            state_bins: the most intervals, about equally full, to cut numeric states into.
            discount: weaken the channels of sensors that repeat each other, so that the receiver does not count their
                evidence twice. If False, each channel is that sensor's own p(y|x).
        """
        from ibnumba.scenarios.measured.samples import network_from_samples

        return network_from_samples(states, readings, levels, capacity, names, bins, state_bins, discount)

    def __repr__(self) -> str:
        return f"Network({self.source.states} states, {len(self.sensors)} sensors)"

    @functools.cached_property
    def names(self) -> tuple[str, ...]:
        """Each sensor's name, or else its index."""
        return tuple(str(m) if sensor.name is None else sensor.name for m, sensor in enumerate(self.sensors))

    @functools.cached_property
    def capacities(self) -> Floats:
        """Each link's own capacity; infinite if it has none."""
        return checks.read_only(np.array([np.inf if each.capacity is None else each.capacity for each in self.sensors]))

    @functools.cached_property
    def wanted(self) -> Source:
        """The target as a source. It has points and names where the states of each target agree on them."""
        source, target = self.source, self.target
        if target is None:
            return source
        first = np.unique(target, return_index=True)[1]
        points, names = (
            None if values is None or (values != values[first][target]).any() else values[first]
            for values in (source.points, None if source.names is None else np.array(source.names, object))
        )
        return Source(np.bincount(target, source.pmf), points=points, names=None if names is None else tuple(names))

    @property
    def _symbols(self) -> list[int]:
        """The size of each input of the receiver: the sensors' symbols, then its own reading if it has one."""
        return [sensor.symbols for sensor in self.sensors] + ([] if self.side is None else [self.side.bins])

    def evaluate(
        self, quantizers: Sequence[Quantizer], *, order: Sequence[int] | None = None, max_loss: float = MAX_LOSS
    ) -> Any:
        """Score any quantizers, decoded in `order`. Capacities are shown, not enforced.

        A threshold between two edges of a channel's bins moves to the nearer one, and the result holds the quantizers
        as scored. To score it where it is, give the channel that edge.
        """
        from ibnumba.scenarios.networks.scoring import evaluate

        return evaluate(self, quantizers, order, max_loss)

    def ceiling(self, *, max_loss: float = MAX_LOSS) -> tuple[float, float]:
        """Bounds (low, high) on I(X; Y_1..Y_M), which no quantizers exceed. Warns if wider than `max_loss`."""
        from ibnumba.scenarios.networks.readings import ceiling

        return ceiling(self, max_loss)

    def region(self, quantizers: Sequence[Quantizer]) -> Any:
        """The bounds (9) to (12) of the CEO paper for these quantizers, over every subset of sensors."""
        from ibnumba.scenarios.networks.region import rate_region

        return rate_region(self, quantizers)


def _check_states(subject: str, channel: Channel, states: int) -> None:
    if len(channel.pmf) != states:
        raise ValueError(
            f"{subject} a channel of {len(channel.pmf)} states, but source has {states}; index its table [state, bin]"
        )


def _checked_target(target: ArrayLike, states: int) -> Ints:
    labels = checks.indices("target", target)
    if len(labels) != states:
        raise ValueError(f"target has {len(labels)} entries; give one for each of the source's {states} states")
    if labels.max() >= states or not np.bincount(labels).all():
        raise ValueError("target must use each number from 0 to its largest; renumber it without gaps")
    return labels
