"""The quantizers of a network, with their figures."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.scenarios.core import checks
from ibnumba.scenarios.core.information import one_hot
from ibnumba.scenarios.core.results import text_table
from ibnumba.scenarios.models.drawing import draw_quantizers
from ibnumba.scenarios.models.network import Network
from ibnumba.scenarios.models.quantizer import Quantizer
from ibnumba.scenarios.models.sensor import Sensor
from ibnumba.scenarios.networks.prefix import MAX_EXACT_OUTCOMES, MAX_SCORED_OUTCOMES, has_at_most
from ibnumba.scenarios.receivers.bayes import BayesReceiver, merged_outcomes
from ibnumba.scenarios.receivers.modelled import Modelled

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_DRAWN_SENSORS = 12
RISKS = {"error": "Error probability", "squared": "Mean squared error", "cost": "Expected cost"}


class NetworkDesign(Modelled):
    """A quantizer for each sensor. Figures are in bits, and indexed as the sensors are, whatever `order` is.

    Attributes:
        method: "greedy", "independent", "joint", "minimum-risk", or "given" for quantizers that were only evaluated.
        network: the one that the figures are for.
        quantizers: one for each sensor.
        order: the order in which the sensors were designed and are decoded.
        relevance: I(target; Z_1..Z_M | side) if it could be enumerated, else its guaranteed lower bound.
        relevance_bounds: a guaranteed (low, high); equal when exact. Otherwise the rates are upper bounds.
        max_loss: the width that the bounds were to stay within, if any.
        rates: what the capacities limit: I(Y_m; Z_m | earlier outputs), which presumes ideal Wyner-Ziv coding;
            I(Y_m; Z_m) in an independent design; the schedule's average in a joint one.
        entropies: H(Z_m), which a plain entropy-coded link needs.
        betas: each sensor's multiplier of its rate; 0 if the rate does not bind, NaN if there is none.
        side_levels: the size of the side alphabet that each sensor was designed with.
        side_relevances: I(X; Z*) of that side information.
        schedule: pairs of a decoding order and its share of the time.
        history: the relevance after each sensor of `order`, or, in a joint design, after each stage; in a design
            for another loss, the risk of its start and its own.
        converged: whether every descent that led here did.
        loss: "error", "squared" or "cost" if the design is for that; else None.
        costs: that "cost" table as [target, decision], which `decide` then follows.

    Example:
        >>> source = ib.Source.ask(4)
        >>> design = ib.GreedyIB(ib.Network(source, [ib.Sensor(ib.Channel.awgn(source, 8), 4, capacity=0.5)] * 5)).run()
        >>> round(design.relevance, 4), design.rates.round(4).tolist()
        (1.5168, [0.5, 0.5, 0.5, 0.5, 0.5])
    """

    method: str
    network: Network
    order: tuple[int, ...]
    relevance: float
    relevance_bounds: tuple[float, float]
    max_loss: float | None
    rates: Floats
    entropies: Floats
    betas: Floats
    side_levels: tuple[int, ...]
    side_relevances: Floats
    schedule: tuple[tuple[tuple[int, ...], float], ...]
    converged: bool
    history: Floats
    loss: str | None = None

    def _drawn(self, rows: int, generator: np.random.Generator) -> tuple[Ints, Ints]:
        return self._receiver.drawn(rows, generator)

    def _sampled_joints(self, rows: int, rng: checks.Seed) -> Iterator[Floats]:
        return self._receiver.sampled_joints(rows, np.random.default_rng(checks.seed(rng)))

    def _joints(self) -> Iterator[Floats] | None:
        """Past the limit of exact scores, outcomes that tell the same are merged, as for equal sensors."""
        bayes, symbols, prior = self._receiver, self.network._symbols, self.network.source.pmf
        if has_at_most(MAX_SCORED_OUTCOMES, symbols):
            return bayes.joints()
        if self.relevance_bounds[0] < self.relevance_bounds[1]:
            return None
        if (merged := merged_outcomes(bayes.tables)) is not None:
            return BayesReceiver(bayes.target, prior, [merged], bayes.wanted).joints()
        return bayes.joints() if has_at_most(MAX_EXACT_OUTCOMES, symbols) else None

    @functools.cached_property
    def _receiver(self) -> BayesReceiver:
        network = self.network
        checks.table_size("levels", network.source.states * sum(network._symbols))
        tables = [
            *map(Sensor._received, network.sensors, self.quantizers),
            *([network.side.pmf] if network.side else []),
        ]
        return BayesReceiver(network.wanted, network.source.pmf, tables, network.target)

    @property
    def _lookups(self) -> tuple[Quantizer, ...]:
        """The receiver's own reading comes last, and its index is its bin."""
        side = self.network.side
        return self.quantizers + (() if side is None else (Quantizer._of(np.arange(side.bins), side.bins, side.edges),))

    @functools.cached_property
    def _names(self) -> list[str | None]:
        return [sensor.name for sensor in self.network.sensors] + ["side"] * (self.network.side is not None)

    @property
    def _links(self) -> list[NDArray[Any]]:
        links = super()._links
        return [
            own if each.link is None else each.link for each, own in zip(self.network.sensors, links, strict=False)
        ] + links[len(self.quantizers) :]

    @classmethod
    def _from_fields(cls, fields: dict[str, Any]) -> Self:
        for sensor, quantizer in zip(fields["network"].sensors, fields["quantizers"], strict=True):
            if (quantizer.bins, quantizer.levels) != (sensor.channel.bins, sensor.levels):
                raise ValueError("a quantizer does not fit its sensor")
        return cls(**fields)

    def _describe(self) -> str:
        low, high = self.relevance_bounds
        relevance = f"{low:.4f} bit"
        if low != high:
            digits = max(4, math.ceil(-math.log10(high - low)))
            relevance = f"between {low:.{digits}f} and {high:.{digits}f} bit; rates are upper bounds"
        sensors, names = self.network.sensors, self.network.names
        lines = [f"{self.method.capitalize()} design of {len(sensors)} sensor(s): relevance {relevance}"]
        rows = (
            (names[m], self.quantizers[m].levels, sensors[m].capacity, self.rates[m], self.entropies[m],
             None if math.isnan(self.betas[m]) else self.betas[m])
            for m in self.order
        )  # fmt: skip
        lines.append(text_table(["sensor", "levels", "capacity", "rate", "entropy", "beta"], rows))
        if self.loss is not None:
            lines.append(f"{RISKS[self.loss]}: {self.history[-1]:.6g}")
        if self.network.total_capacity is not None:
            lines.append(f"The rates sum to {self.rates.sum():.4f} of a shared {self.network.total_capacity:g} bit.")
        for order, share in self.schedule if len(self.schedule) > 1 else ():
            lines.append(
                f"For {100 * share:.3g}% of the time, decode in the order {', '.join(names[m] for m in order)}."
            )
        if self.max_loss is not None and high - low > self.max_loss:
            lines.append(f"The bounds could not be kept within max_loss = {self.max_loss:g} bit.")
        if not self.converged:
            lines.append("Not converged: raise max_iterations or tol.")
        return "\n".join(lines)

    def _draw(self, ax: Axes) -> None:
        shown = self.order[:: -(-len(self.order) // MAX_DRAWN_SENSORS)][::-1]
        points = [_constellation(self.network, m) for m in shown]
        draw_quantizers(ax, [self.quantizers[m] for m in shown], [self.network.names[m] for m in shown], points)


def _constellation(network: Network, m: int) -> NDArray[Any] | None:
    """Where sensor m sees each target on average."""
    law, prior = network.sensors[m].channel._law, network.source.pmf
    if law is None:
        return network.wanted.points
    means = (law.weights * law.means).sum(axis=1)
    if network.target is None:
        return np.asarray(means)
    members = one_hot(network.target, network.wanted.states) * prior
    return np.asarray(members @ means / np.maximum(network.wanted.pmf, 1e-300))
