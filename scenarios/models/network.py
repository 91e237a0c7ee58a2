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
from ibnumba.scenarios.models.laws import Distribution
from ibnumba.scenarios.models.quantizer import Quantizer
from ibnumba.scenarios.models.sensor import Sensor
from ibnumba.scenarios.models.source import Source

MAX_SENSORS = 100_000
MAX_LOSS = 0.01  # Bits between guaranteed bounds, by default.


class Network(Record):
    """A source and its sensors, whose readings are independent given the source's state.

    Args:
        source: the state.
        sensors: any number; they may differ in everything.
        total_capacity: a budget in bits that all links share, for `JointIB` to split.
        target: for each state, the number of what the receiver wants to know of it; by default all of the state.
        side: the channel of what the receiver sees for itself. Relevance and rates are then given that reading, and
            it is the last column of a design's readings and indices.

    Example:
        >>> source = ib.Source.ask(4)
        >>> ib.Network(source, [ib.Sensor(ib.Channel.awgn(source, 8), levels=2)] * 3, target=[0, 0, 1, 1])
        Network(4 states, 3 sensors)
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

        Returns:
            A network whose sensors are taken to be independent given the state.

        Example:
            >>> ib.Network.from_samples(["off", "on"] * 20, np.arange(40.0) % 2, names=["current"]).source.names
            ('off', 'on')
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
        """The target as a source. It has points, names and bits where the states of each target agree on them."""
        source, target = self.source, self.target
        if target is None:
            return source
        first = np.unique(target, return_index=True)[1]
        wanted = source._with_states(np.bincount(target, source.pmf).astype(np.float64), first)
        again = wanted._with_states(source.pmf, target)
        agreed = (
            name for name in ("points", "names", "bits") if np.array_equal(getattr(again, name), getattr(source, name))
        )
        return Source(wanted.pmf, **{name: getattr(wanted, name) for name in agreed})

    @property
    def _symbols(self) -> list[int]:
        """The size of each input of the receiver: the sensors' symbols, then its own reading if it has one."""
        return [sensor.symbols for sensor in self.sensors] + ([] if self.side is None else [self.side.bins])

    def evaluate(
        self, quantizers: Sequence[Quantizer], *, order: Sequence[int] | None = None, max_loss: float = MAX_LOSS
    ) -> Any:
        """Score any quantizers. Capacities are shown, not enforced.

        Args:
            quantizers: one for each sensor. Thresholds are scored where they are if the channel has a noise law; the
                result's channels then have those edges too. On a plain table, each moves to the nearest edge.
            order: in which the sensors are decoded.
            max_loss: the width in bits of the bounds, where the outcomes are too many to enumerate.

        Returns:
            A `NetworkDesign`.

        Example:
            >>> source = ib.Source.ask(4)
            >>> network = ib.Network(source, [ib.Sensor(ib.Channel.awgn(source, 8), levels=2)] * 2)
            >>> round(network.evaluate([ib.Quantizer.from_thresholds([0.0])] * 2).relevance, 3)
            0.948
        """
        from ibnumba.scenarios.networks.scoring import evaluate

        return evaluate(self, quantizers, order, max_loss)

    def ceiling(self, *, max_loss: float = MAX_LOSS) -> tuple[float, float]:
        """What the unquantized readings tell, which no quantizers exceed.

        Args:
            max_loss: the width of the bounds in bits. There is a warning if it cannot be kept.

        Returns:
            Bounds (low, high) on I(target; Y_1..Y_M).

        Example:
            >>> source = ib.Source.ask(4)
            >>> network = ib.Network(source, [ib.Sensor(ib.Channel.awgn(source, 8), levels=2)] * 2)
            >>> np.round(network.ceiling(), 2)
            array([1.69, 1.69])
        """
        from ibnumba.scenarios.networks.readings import ceiling

        return ceiling(self, max_loss)

    def region(self, quantizers: Sequence[Quantizer]) -> Any:
        """The bounds (9) to (12) of the CEO paper, over every subset of sensors.

        Args:
            quantizers: as for `evaluate`.

        Returns:
            A `RateRegion`.

        Example:
            >>> source = ib.Source.ask(4)
            >>> network = ib.Network(source, [ib.Sensor(ib.Channel.awgn(source, 8), levels=2)] * 2)
            >>> network.region([ib.Quantizer.from_thresholds([0.0])] * 2).subsets
            ((0,), (1,), (0, 1))
        """
        from ibnumba.scenarios.networks.region import rate_region

        return rate_region(self, quantizers)

    def uniform_quantizers(self) -> list[Quantizer]:
        """A baseline: equal steps around the mean reading, of the size with the least squared error.

        Returns:
            One for each sensor, for `evaluate`. A complex reading gets the root of its levels on each part.

        Example:
            >>> source = ib.Source.ask(4)
            >>> network = ib.Network(source, [ib.Sensor(ib.Channel.awgn(source, 8), levels=2)] * 2)
            >>> network.uniform_quantizers()[0].encode([-0.1, 0.1])
            array([0, 1])
        """
        from ibnumba.scenarios.predictability.baselines import uniform_quantizers

        return uniform_quantizers(self)

    def lloyd_max_quantizers(self) -> list[Quantizer]:
        """A baseline: the thresholds that describe each reading with the least squared error.

        Returns:
            One for each sensor, for `evaluate`. A complex reading gets the root of its levels on each part.

        Example:
            >>> source = ib.Source.ask(4)
            >>> network = ib.Network(source, [ib.Sensor(ib.Channel.awgn(source, 8), levels=2)] * 2)
            >>> round(network.evaluate(network.lloyd_max_quantizers()).relevance, 2)
            0.95
        """
        from ibnumba.scenarios.predictability.baselines import lloyd_max_quantizers

        return lloyd_max_quantizers(self)

    def with_common_noise(self, correlation: float) -> Network:
        """Let a part of the Gaussian noise be the same at all sensors.

        Args:
            correlation: between the noises of any two sensors, from 0 to 0.999. Each SNR stays as it is.

        Returns:
            A network with hidden states, and the same target.

        Example:
            >>> source = ib.Source.ask(4)
            >>> network = ib.Network(source, [ib.Sensor(ib.Channel.awgn(source, 8), levels=2)] * 2)
            >>> round(network.with_common_noise(0.8).ceiling()[1], 1)
            1.4
        """
        from ibnumba.scenarios.models.conditions import common_noise

        return common_noise(self, correlation)

    def with_fading(
        self, gains: ArrayLike | Distribution, *, shared: bool = False, known: bool = False, classes: int = 3
    ) -> Network:
        """Multiply the signal by a random gain, which the sensors do not know.

        Args:
            gains: a list of equally likely gains, real or complex, or a SciPy law of the amplitude.
            shared: whether all sensors have the same gain; else each draws its own.
            known: whether the receiver knows it, as its `side`. A shared real gain is that reading itself.
            classes: if each sensor's own gain is known, it is known to lie in one of so many equally likely classes.
                The side reading is then the number that has the sensors' classes as digits, the first one highest.

        Returns:
            A network with the same target.

        Example:
            >>> source = ib.Source.ask(4)
            >>> network = ib.Network(source, [ib.Sensor(ib.Channel.awgn(source, 8), levels=2)] * 2)
            >>> network.with_fading([0.5, 1, 1.5], shared=True, known=True)
            Network(12 states, 2 sensors)
        """
        from ibnumba.scenarios.models.conditions import fading

        return fading(self, gains, shared, known, classes)

    def with_unknown_snr(
        self, offsets_db: ArrayLike | Distribution, *, shared: bool = False, known: bool = False, classes: int = 3
    ) -> Network:
        """Let the noise's power be random, and unknown to the sensors.

        Args:
            offsets_db: what is added to each sensor's SNR: a list of equally likely values, or a SciPy law.
            shared, known, classes: as for `with_fading`.

        Returns:
            A network with the same target.

        Example:
            >>> source = ib.Source.ask(4)
            >>> network = ib.Network(source, [ib.Sensor(ib.Channel.awgn(source, 8), levels=2)] * 2)
            >>> network.with_unknown_snr([-6, 0], shared=True)
            Network(8 states, 2 sensors)
        """
        from ibnumba.scenarios.models.conditions import unknown_snr

        return unknown_snr(self, offsets_db, shared, known, classes)

    def with_interferer(self, source: Source, gains: ArrayLike) -> Network:
        """Add the signal of a second transmitter, which the receiver does not want.

        Args:
            source: its symbols.
            gains: with which it reaches the sensors, real or complex: one for all, or one for each.

        Returns:
            A network with hidden states, and the same target.

        Example:
            >>> source = ib.Source.ask(4)
            >>> network = ib.Network(source, [ib.Sensor(ib.Channel.awgn(source, 8), levels=2)] * 2)
            >>> network.with_interferer(ib.Source.ask(2), gains=[1, 0.2])
            Network(8 states, 2 sensors)
        """
        from ibnumba.scenarios.models.conditions import interferer

        return interferer(self, source, gains)


def _check_states(subject: str, channel: Channel, states: int) -> None:
    if len(channel.pmf) != states:
        raise ValueError(
            f"{subject} a channel of {len(channel.pmf)} states, but source has {states}; index its table [state, bin]"
        )


def _checked_target(target: ArrayLike, states: int) -> Ints | None:
    labels = checks.indices("target", target)
    if len(labels) != states:
        raise ValueError(f"target has {len(labels)} entries; give one for each of the source's {states} states")
    if labels.max() >= states or not np.bincount(labels).all():
        raise ValueError("target must use each number from 0 to its largest; renumber it without gaps")
    return None if (labels == np.arange(states)).all() else labels
