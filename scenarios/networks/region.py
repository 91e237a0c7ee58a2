"""The CEO rate region of given quantizers under log loss, eqs. (9) to (12) of the CEO paper.

Every subset S of the sensors needs I(Y_S; Z_S | Z_rest) = sum_{m in S} I(Y_m; Z_m | X) + I(X; Z) - I(X; Z_rest) bits.
At the distortion D = H(X|Z) the outer bound (11) asks for the same, and at a larger D for that much less.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.kernels.elementary import LN2
from ibnumba.kernels.joint.subsets import subset_entropies
from ibnumba.scenarios.bottleneck.observation import Output
from ibnumba.scenarios.bottleneck.side import Side
from ibnumba.scenarios.core import checks
from ibnumba.scenarios.core.batches import batches
from ibnumba.scenarios.core.information import conditional_entropy, one_hot, settled, stacked
from ibnumba.scenarios.core.results import Result, text_table
from ibnumba.scenarios.models.network import Network
from ibnumba.scenarios.models.quantizer import Quantizer
from ibnumba.scenarios.networks.designer import Designer, where_they_are
from ibnumba.scenarios.networks.prefix import MAX_SCORED_OUTCOMES, has_at_most

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_SENSORS = 16
FEASIBLE_WITHIN = 1e-9
SHOWN = 5


class RateRegion(Result):
    """What each nonempty subset of sensors needs and has, in bits.

    Attributes:
        subsets: the sensors of each subset.
        rates: I(Y_S; Z_S | Z_rest), the left side of the inner bound (9).
        capacities: the subset's summed capacity; infinite if a link has no limit.
        distortion: H(X | Z_1..Z_M), the least log loss of (10) and (12).

    Example:
        >>> source = ib.Source.ask(4)
        >>> network = ib.Network(source, [ib.Sensor(ib.Channel.awgn(source, 8), levels=4, capacity=0.5)] * 5)
        >>> network.region(ib.GreedyIB(network).run().quantizers).feasible
        True
    """

    subsets: tuple[tuple[int, ...], ...]
    rates: Floats
    capacities: Floats
    distortion: float

    @property
    def slacks(self) -> Floats:
        """What each subset has to spare."""
        return self.capacities - self.rates

    @property
    def tightest(self) -> tuple[int, ...]:
        """The subset with the least capacity to spare."""
        return self.subsets[int(self.slacks.argmin())]

    @property
    def feasible(self) -> bool:
        """Whether the inner bound holds, so that some time sharing of decoding orders meets the capacities."""
        return bool(self.slacks.min() >= -FEASIBLE_WITHIN)

    @property
    def outer_distortion(self) -> float:
        """The least log loss that the outer bound (11) and (12) allows with these quantizers and capacities."""
        return self.distortion + max(-float(self.slacks.min()), 0.0)

    def outer_rates(self, distortion: float) -> Floats:
        """The left side of the outer bound (11).

        Args:
            distortion: a log loss in bits, no less than the region's own.

        Returns:
            The rate that each subset needs for it.

        Example:
            >>> source = ib.Source.ask(4)
            >>> network = ib.Network(source, [ib.Sensor(ib.Channel.awgn(source, 8), levels=4, capacity=0.5)] * 5)
            >>> float(network.region(ib.GreedyIB(network).run().quantizers).outer_rates(2).max().round(2))
            0.98
        """
        allowed = checks.number("distortion", distortion, low=self.distortion - FEASIBLE_WITHIN)
        return np.maximum(self.rates + self.distortion - allowed, 0)

    def _describe(self) -> str:
        rows = [
            (self.subsets[i], self.rates[i], self.capacities[i]) for i in self.slacks.argsort(kind="stable")[:SHOWN]
        ]
        verdict = "Within" if self.feasible else "Outside"
        title = f"{verdict} the rate region at a log loss of {self.distortion:.4f} bit; tightest subsets first"
        return f"{title}\n{text_table(['subset', 'rate', 'capacity'], rows)}"

    def _draw(self, ax: Axes) -> None:
        ax.plot(self.capacities, self.rates, ".")
        ax.axline((0, 0), slope=1, color="grey")
        ax.set(xlabel="capacity of a subset (bit)", ylabel="rate that it needs (bit)")


def memberships(masks: Ints, sensors: int) -> Floats:
    """1 where a sensor is in a subset, as [subset, sensor]."""
    return np.asarray(masks[:, None] >> np.arange(sensors) & 1, dtype=np.float64)


def padded_outputs(side: Side, tables: Sequence[Floats]) -> tuple[Floats, Ints]:
    """Outputs p(z|x) as [input, x, z] with their sizes: the `tables`, then the receiver's own side, then the target."""
    labels, certain = side.target.labels, np.ones((len(side.inner), 1))
    tables = [*tables, side.table, certain if labels is None else one_hot(labels, len(side.target.pmf)).T]
    return stacked(tables), np.array([table.shape[1] for table in tables])


def all_entropies(prior: Floats, outputs: Floats, sizes: Ints) -> Floats:
    """H(Z_T, S) in nats for every subset T, indexed by its bit mask, and last H(Z, S, target); see `padded_outputs`."""
    sensors = len(sizes) - 2
    masks = np.append(np.arange(2**sensors) + 2**sensors, 2 ** len(sizes) - 1)
    parts = (masks[batch] for batch in batches(len(masks), sizes.prod() * len(prior) / 16))
    return np.concatenate([subset_entropies(prior, outputs, sizes, part) for part in parts])


def subset_rates(designer: Designer, outputs: Sequence[Output]) -> tuple[Floats, float]:
    """What every subset needs, indexed by its bit mask, and the relevance."""
    side, members = designer.own_side, memberships(np.arange(2 ** len(outputs)), len(outputs))
    entropies = all_entropies(side.target.prior, *padded_outputs(side, [each.table for each in outputs])) / LN2
    whole, given_state = (
        entropies[-2],
        np.array([conditional_entropy(side.target.prior, each.table) for each in outputs]),
    )
    rates = whole - entropies[-2::-1] - (members * (given_state - [each.noise_rate for each in outputs])).sum(axis=1)
    relevance = whole - entropies[0] - given_state.sum()
    if side.target.labels is not None:
        relevance = side.target.entropy + whole - entropies[-1] - side.relevance
    return np.maximum(rates, 0), settled(float(relevance))


def subset_capacities(network: Network) -> Floats:
    """The capacity of every subset, indexed by its bit mask."""
    members = memberships(np.arange(2 ** len(network.sensors)), len(network.sensors))
    summed = np.where(members, network.capacities, 0).sum(axis=1)
    return np.asarray(np.minimum(summed, np.inf if network.total_capacity is None else network.total_capacity))


def has_few_subsets(
    network: Network, most_sensors: int = MAX_SENSORS, most_outcomes: int = MAX_SCORED_OUTCOMES
) -> bool:
    return len(network.sensors) <= most_sensors and has_at_most(most_outcomes, network._symbols)


def rate_region(network: Network, quantizers: Sequence[Quantizer]) -> RateRegion:
    if not has_few_subsets(network):
        raise checks.TooLarge(
            f"region lists every subset of these {len(network.sensors)} sensors and their "
            f"10^{np.log10(network._symbols).sum():.1f} outcomes, but its limit is {MAX_SENSORS} sensors and "
            f"{MAX_SCORED_OUTCOMES:,} outcomes; use evaluate, which scores one decoding order"
        )
    network, quantizers = where_they_are(network, quantizers)
    designer = Designer(network)
    rates, relevance = subset_rates(designer, [designer.output(m, each) for m, each in enumerate(quantizers)])
    members, side = memberships(np.arange(1, len(rates)), len(quantizers)), designer.own_side
    return RateRegion(
        subsets=tuple(tuple(np.flatnonzero(row).tolist()) for row in members),
        rates=rates[1:],
        capacities=subset_capacities(network)[1:],
        distortion=settled(side.target.entropy - side.relevance - relevance),
    )
