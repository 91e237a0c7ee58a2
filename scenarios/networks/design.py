"""The quantizers of a network, with their figures."""

from __future__ import annotations

import functools
import math
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from ibnumba.kernels.arrays import Floats
from ibnumba.scenarios.core import checks
from ibnumba.scenarios.core.progress import Progress, track
from ibnumba.scenarios.core.results import text_table
from ibnumba.scenarios.models.drawing import draw_quantizers
from ibnumba.scenarios.models.encoders import Mappings
from ibnumba.scenarios.models.network import Network
from ibnumba.scenarios.models.quantizer import Quantizer
from ibnumba.scenarios.models.sensor import Sensor
from ibnumba.scenarios.models.source import state_names
from ibnumba.scenarios.receivers.bayes import BayesReceiver
from ibnumba.scenarios.receivers.deployment import Deployable
from ibnumba.scenarios.receivers.score import Batch, Score, score_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_DRAWN_SENSORS = 12
MAX_SIMULATED_ROWS = 10**10


class NetworkDesign(Deployable):
    """A quantizer for each sensor. Figures are in bits, and indexed as the sensors are, whatever `order` is.

    Attributes:
        method: "greedy", "independent", "joint", or "given" for quantizers that were only evaluated.
        order: the order in which the sensors were designed and are decoded.
        relevance: I(X; Z_1..Z_M) if it could be enumerated, else its guaranteed lower bound.
        relevance_bounds: a guaranteed (low, high); equal when exact. Otherwise the rates are upper bounds.
        max_loss: the width that the bounds were to stay within, if any.
        rates: what the capacities limit: I(Y_m; Z_m | earlier outputs), which presumes ideal Wyner-Ziv coding;
            I(Y_m; Z_m) in an independent design; the schedule's average in a joint one.
        entropies: H(Z_m), which a plain entropy-coded link needs.
        betas: each sensor's multiplier of its rate; 0 if the rate does not bind, NaN if there is none.
        side_levels: the size of the side alphabet that each sensor was designed with.
        side_relevances: I(X; Z*) of that side information.
        schedule: pairs of a decoding order and its share of the time.
        history: the relevance after each sensor of `order`, or, in a joint design, after each stage.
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

    def simulate(self, rows: int = 100_000, *, rng: checks.Seed = None, progress: Progress = True) -> Score:
        """The receiver's figures on rows drawn from the network's model, noisy links included."""
        rows, source = checks.count("rows", rows, low=2, high=MAX_SIMULATED_ROWS), self.network.source
        generator, channels = np.random.default_rng(checks.seed(rng)), Mappings(self._receiver.tables)
        prior, target, wanted = Mappings([source.pmf[None]]), self.network.target, self.network.wanted

        def batch(size: int) -> Batch:
            states = prior.replace(np.zeros((size, 1), np.int64), generator)
            received = channels.replace(states.repeat(len(self._names), axis=1), generator)
            return self._batch(states[:, 0] if target is None else target[states[:, 0]], received)

        firsts = range(0, rows, self._batch_rows)
        sizes = (min(self._batch_rows, rows - first) for first in track(firsts, len(firsts), "batch", progress))
        return score_of(map(batch, sizes), wanted.pmf, state_names(wanted))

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
        if self.network.total_capacity is not None:
            lines.append(f"The rates sum to {self.rates.sum():.4f} of a shared {self.network.total_capacity:g} bit.")
        for order, share in self.schedule if len(self.schedule) > 1 else ():
            lines.append(f"For {share:.1%} of the time, decode in the order {', '.join(names[m] for m in order)}.")
        if self.max_loss is not None and high - low > self.max_loss:
            lines.append(f"The bounds could not be kept within max_loss = {self.max_loss:g} bit.")
        if not self.converged:
            lines.append("Not converged: raise max_iterations or tol.")
        return "\n".join(lines)

    def _draw(self, ax: Axes) -> None:
        shown = self.order[:: -(-len(self.order) // MAX_DRAWN_SENSORS)][::-1]
        draw_quantizers(ax, [self.quantizers[m] for m in shown], [self.network.names[m] for m in shown])
