"""The CEO rate region of given quantizers under log loss, eqs. (9) to (12) of the CEO paper.

Every subset S of the sensors needs I(Y_S; Z_S | Z_rest) = sum_{m in S} I(Y_m; Z_m | X) + I(X; Z) - I(X; Z_rest) bits.
At the distortion D = H(X|Z) the outer bound (11) asks for the same, and at a larger D for that much less.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ibnumba.kernels.arrays import Floats
from ibnumba.scenarios import checks
from ibnumba.scenarios.bottleneck.side import Side
from ibnumba.scenarios.information import entropy
from ibnumba.scenarios.models.quantizer import Quantizer
from ibnumba.scenarios.networks.chain import has_at_most
from ibnumba.scenarios.networks.scoring import observations
from ibnumba.scenarios.records import Result, text_table

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ibnumba.scenarios.networks.network import Network

MAX_SENSORS = 16
MAX_OUTCOMES = 2**30  # Summed over the subsets.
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

    def _draw(self, ax: "Axes") -> None:
        ax.plot(self.capacities, self.rates, ".")
        ax.axline((0, 0), slope=1, color="grey")
        ax.set(xlabel="capacity of a subset (bit)", ylabel="rate that it needs (bit)")


def subset_relevances(side: Side, outputs: Sequence[Floats]) -> Floats:
    """I(X; side, Z_T) for every subset T of the outputs p(z|x), indexed by T's bit mask."""
    if not outputs:
        return np.array([side.relevance])
    return np.concatenate([subset_relevances(each, outputs[:-1]) for each in (side, side.joined(outputs[-1]))])


def rate_region(network: "Network", quantizers: Sequence[Quantizer]) -> RateRegion:
    sensors, prior = network.sensors, network.source.pmf
    if len(sensors) > MAX_SENSORS or not has_at_most(MAX_OUTCOMES, [sensor.symbols + 1 for sensor in sensors]):
        raise checks.TooLarge(
            f"region lists the outcomes of all 2^{len(sensors)} subsets of sensors, over its limit of {MAX_SENSORS} "
            f"sensors and {MAX_OUTCOMES:,} outcomes; use evaluate, which scores one decoding order"
        )
    seen = zip(observations(network), quantizers, sensors, strict=True)
    outputs = [observation.output(quantizer, sensor.link) for observation, quantizer, sensor in seen]
    relevances = subset_relevances(Side.none(prior), [output.table for output in outputs])
    members = (np.arange(1, len(relevances))[:, None] >> np.arange(len(sensors)) & 1).astype(bool)
    limits = [np.inf if sensor.capacity is None else sensor.capacity for sensor in sensors]
    total = np.inf if network.total_capacity is None else network.total_capacity
    return RateRegion(
        subsets=tuple(tuple(np.flatnonzero(row).tolist()) for row in members),
        rates=members @ [output.noise_rate for output in outputs] + relevances[-1] - relevances[-2::-1],
        capacities=np.minimum(np.where(members, limits, 0).sum(axis=1), total),
        distortion=max(entropy(prior) - float(relevances[-1]), 0.0),
    )
