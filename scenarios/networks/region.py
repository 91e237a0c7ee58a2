"""The CEO rate region of given quantizers under log loss, eqs. (9) to (12) of the CEO paper.

Every subset S of the sensors needs I(Y_S; Z_S | Z_rest) = sum_{m in S} I(Y_m; Z_m | X) + I(X; Z) - I(X; Z_rest) bits.
At the distortion D = H(X|Z) the outer bound (11) asks for the same, and at a larger D for that much less.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.kernels.bottleneck.subsets import subset_entropies
from ibnumba.kernels.elementary import LN2
from ibnumba.scenarios.core import checks
from ibnumba.scenarios.core.batches import batches
from ibnumba.scenarios.core.information import conditional_entropy, entropy, settled
from ibnumba.scenarios.core.results import Result, text_table
from ibnumba.scenarios.models.network import Network
from ibnumba.scenarios.models.quantizer import Quantizer
from ibnumba.scenarios.networks.chain import MAX_SCORED_OUTCOMES, has_at_most
from ibnumba.scenarios.networks.scoring import checked_quantizers, observations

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
    """

    subsets: tuple[tuple[int, ...], ...]
    rates: Floats
    capacities: Floats
    distortion: float

    @property
    def slacks(self) -> Floats:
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
        """The left side of the outer bound (11) at a log loss of `distortion` bits."""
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


def stacked(tables: Sequence[Floats]) -> Floats:
    """Tables of unequal shapes in one array, padded with zeros."""
    stack = np.zeros((len(tables), *np.max([table.shape for table in tables], axis=0)))
    for padded, table in zip(stack, tables, strict=True):
        padded[tuple(map(slice, table.shape))] = table
    return stack


def all_entropies(prior: Floats, outputs: Floats, levels: Ints) -> Floats:
    """H(Z_T) in bits for every subset T, indexed by its bit mask. `outputs` is p(z|x) as [sensor, x, z]."""
    masks = np.arange(2 ** len(levels))
    parts = (masks[batch] for batch in batches(len(masks), levels.prod() * len(prior) / 2))
    return np.concatenate([subset_entropies(prior, outputs, levels, part, np.empty((0, 0, 0))) for part in parts]) / LN2


def subset_capacities(network: Network) -> Floats:
    """The capacity of every subset, indexed by its bit mask."""
    members = memberships(np.arange(2 ** len(network.sensors)), len(network.sensors))
    summed = np.where(members, network.capacities, 0).sum(axis=1)
    return np.asarray(np.minimum(summed, np.inf if network.total_capacity is None else network.total_capacity))


def check_subsets(name: str, network: Network, most_sensors: int, most_outcomes: int, cure: str) -> None:
    symbols = [sensor.symbols for sensor in network.sensors]
    if len(symbols) > most_sensors or not has_at_most(most_outcomes, symbols):
        raise checks.TooLarge(
            f"{name} lists every subset of these {len(symbols)} sensors and their 10^{np.log10(symbols).sum():.1f} "
            f"outcomes, but its limit is {most_sensors} sensors and {most_outcomes:,} outcomes; {cure}"
        )


def rate_region(network: Network, quantizers: Sequence[Quantizer]) -> RateRegion:
    check_subsets("region", network, MAX_SENSORS, MAX_SCORED_OUTCOMES, "use evaluate, which scores one decoding order")
    sensors, prior, quantizers = (
        network.sensors,
        network.source.pmf,
        checked_quantizers("quantizers", network, quantizers),
    )
    seen = zip(observations(network), quantizers, sensors, strict=True)
    outputs = [observation.output(quantizer, sensor.link) for observation, quantizer, sensor in seen]
    members = memberships(np.arange(2 ** len(sensors)), len(sensors))
    symbols, tables = np.array([sensor.symbols for sensor in sensors]), [output.table for output in outputs]
    scatters = [conditional_entropy(prior, table) for table in tables]
    relevances = all_entropies(prior, stacked(tables), symbols) - members @ scatters
    rates = members @ [output.noise_rate for output in outputs] + relevances[-1] - relevances[::-1]
    return RateRegion(
        subsets=tuple(tuple(np.flatnonzero(row).tolist()) for row in members[1:]),
        rates=np.maximum(rates[1:], 0),
        capacities=subset_capacities(network)[1:],
        distortion=settled(entropy(prior) - float(relevances[-1])),
    )
