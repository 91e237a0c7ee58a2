"""The CEO problem's model: sensors that observe one source independently and report to one receiver."""

import functools
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from ibnumba.kernels.arrays import Floats
from ibnumba.scenarios import checks
from ibnumba.scenarios.bottleneck.problem import Solution
from ibnumba.scenarios.models.quantizer import Quantizer
from ibnumba.scenarios.models.sensor import Sensor
from ibnumba.scenarios.models.source import Source
from ibnumba.scenarios.networks import scoring
from ibnumba.scenarios.networks.chain import MAX_LOSS
from ibnumba.scenarios.networks.design import NetworkDesign
from ibnumba.scenarios.networks.readings import chain_of_readings
from ibnumba.scenarios.networks.region import RateRegion, rate_region
from ibnumba.scenarios.records import Record

MAX_SENSORS = 100_000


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

    def __init__(self, source: Source, sensors: Iterable[Sensor], *, total_capacity: float | None = None) -> None:
        checks.instance("source", source, Source)
        members = tuple(sensors) if isinstance(sensors, Iterable) else ()
        if not 0 < len(members) <= MAX_SENSORS:
            raise ValueError(f"sensors must be a list of 1 to {MAX_SENSORS:,} ibnumba.Sensor objects")
        for m, sensor in enumerate(members):
            checks.instance(f"sensors[{m}]", sensor, Sensor)
            if len(sensor.channel.pmf) != source.states:
                raise ValueError(
                    f"sensors[{m}] has a channel of {len(sensor.channel.pmf)} states, but source has {source.states}; "
                    "index its table [state, bin]"
                )
        self._set(source=source, sensors=members, total_capacity=checks.limit("total_capacity", total_capacity))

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
    ) -> "Network":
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
        from ibnumba.scenarios.measured.samples import Samples  # It designs pilot quantizers for a Network.

        samples = Samples.checked(states, readings, names, state_bins)
        return samples.network(levels, capacity, bins=bins, discount=discount)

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

    def evaluate(
        self, quantizers: Sequence[Quantizer], *, order: Sequence[int] | None = None, max_loss: float = MAX_LOSS
    ) -> NetworkDesign:
        """Score any quantizers, decoded in `order`. Capacities are shown, not enforced.

        A threshold between two edges of a channel's bins moves to the nearer one, and the result holds the quantizers
        as scored. To score it where it is, give the channel that edge.
        """
        solutions = [Solution.given(each) for each in scoring.checked_quantizers("quantizers", self, quantizers)]
        order = scoring.checked_order(order, len(self.sensors))
        walk = scoring.walk_through(self, solutions, order, checks.number("max_loss", max_loss, low=0), progress=True)
        return scoring.report("given", self, walk)

    def ceiling(self, *, max_loss: float = MAX_LOSS) -> tuple[float, float]:
        """Bounds (low, high) on I(X; Y_1..Y_M), which no quantizers exceed. Warns if wider than `max_loss`."""
        channels, max_loss = [sensor.channel for sensor in self.sensors], checks.number("max_loss", max_loss, low=0)
        bounds = chain_of_readings(self.source.pmf, channels, max_loss).bounds
        scoring.warn_if_wide(bounds, max_loss)
        return bounds

    def region(self, quantizers: Sequence[Quantizer]) -> RateRegion:
        """The bounds (9) to (12) of the CEO paper for these quantizers, over every subset of sensors."""
        return rate_region(self, scoring.checked_quantizers("quantizers", self, quantizers))
