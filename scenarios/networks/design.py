"""The quantizers of a network, with their figures."""

import functools
import math
from typing import TYPE_CHECKING, Any, Self

from numpy.typing import ArrayLike

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.scenarios import checks
from ibnumba.scenarios.drawing import draw_quantizers
from ibnumba.scenarios.measured.deployment import Deployment
from ibnumba.scenarios.measured.score import Score
from ibnumba.scenarios.models.quantizer import Quantizer
from ibnumba.scenarios.progress import Progress
from ibnumba.scenarios.records import Result, text_table

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ibnumba.scenarios.networks.network import Network

MAX_DRAWN_SENSORS = 12


class NetworkDesign(Result):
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
    network: "Network"
    quantizers: tuple[Quantizer, ...]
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

    def encode(self, readings: ArrayLike, *, rng: checks.Seed = None) -> Ints:
        """The index that each sensor sends for `readings`, shape (rows, sensors); -1 for NaN.

        A data frame's columns are matched by name if the sensors have names. Random quantizers draw from `rng`.
        """
        return self._deployment.encode(readings, rng)

    def fuse(self, indices: ArrayLike) -> Floats:
        """p(x | indices), shape (rows, states), for `indices` as received, shape (rows, sensors); -1 for none."""
        return self._deployment.fuse(indices)

    def simulate(self, rows: int = 100_000, *, rng: checks.Seed = None, progress: Progress = True) -> Score:
        """The receiver's figures on rows drawn from the network's model, noisy links included."""
        return self._deployment.simulate(rows, rng, progress)

    def score(self, states: ArrayLike, readings: ArrayLike, *, rng: checks.Seed = None) -> Score:
        """The receiver's figures on measured rows. `states` holds the source's names, or indices if it has none."""
        return self._deployment.score(states, readings, rng)

    @functools.cached_property
    def _deployment(self) -> Deployment:
        return Deployment(self.network, self.quantizers)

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

    def _draw(self, ax: "Axes") -> None:
        shown = self.order[:: -(-len(self.order) // MAX_DRAWN_SENSORS)][::-1]
        draw_quantizers(ax, [self.quantizers[m] for m in shown], [self.network.names[m] for m in shown])
