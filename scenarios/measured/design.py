"""Thresholds and a receiver that were learnt from rows."""

from __future__ import annotations

import functools
import math
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.scenarios.core import checks
from ibnumba.scenarios.core.curves import Series
from ibnumba.scenarios.core.results import text_table
from ibnumba.scenarios.models.drawing import draw_quantizers
from ibnumba.scenarios.models.source import Source
from ibnumba.scenarios.receivers.columns import Categories, coded, column_names
from ibnumba.scenarios.receivers.deployment import Deployable
from ibnumba.scenarios.receivers.learned import LearnedReceiver
from ibnumba.scenarios.receivers.score import Score

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_DRAWN_SENSORS = 12
SETTLED = 0.1
LOSS_NAMES = {"log": "log loss (bit)", "squared": "mean squared error", "error": "error rate", "table": "mean cost"}


class LearnedDesign(Deployable):
    """A quantizer for each sensor, and the receiver that was trained with them.

    Attributes:
        quantizers: one for each sensor.
        source: the target, with its states in sorted order and their frequencies.
        names: the sensors' names, if they have any.
        categories: for a sensor of text, its words, whose places its quantizer takes as readings; else None.
        bits: what each sensor's index takes; 0 for one that is not used.
        rates: the entropy of each sensor's indices on the training rows, in bits.
        absence_tells: for each sensor, whether its readings go missing more in some states than in others.
        objective: "log", "squared", "error" or "table", with `costs` [state, decision] for the last two.
        biases, table, outputs: the receiver's weights, as docs/formats.md describes them.
        validation_loss: the log loss in bits, or the squared error, that chose the receiver; NaN if rows were too few.
        history: the same loss on the training batches, stage by stage, with their noise.
        read_with: how `ibnumba fit` read its table, as pairs of an option and its value.

    Example:
        >>> design = ib.LearnedIB(["dry", "wet"] * 50, [20, 80] * 50).run()
        >>> design.source.names, design.total_bits
        (('dry', 'wet'), 1)
    """

    source: Source
    names: tuple[str | None, ...]
    categories: tuple[Categories, ...]
    bits: Ints
    rates: Floats
    absence_tells: tuple[bool, ...]
    objective: str
    biases: Floats
    table: Floats
    outputs: Floats
    validation_loss: float
    history: Floats
    read_with: tuple[tuple[str, Any], ...] = ()

    @property
    def receiver(self) -> str:
        """Either "additive", a table row for each index, or "neural", which has hidden units as well."""
        return "neural" if self.outputs.size else "additive"

    @property
    def total_bits(self) -> int:
        return int(self.bits.sum())

    @property
    def converged(self) -> bool:
        """Whether the last stage of training lowered the loss by less than a tenth of the first stage's."""
        return bool(self.history[-2] - self.history[-1] <= SETTLED * self.history[0])

    def encode(self, readings: ArrayLike, *, rng: checks.Seed = None) -> Ints:
        return super().encode(self._numbers(readings), rng=rng)

    def score(self, states: ArrayLike, readings: ArrayLike, *, rng: checks.Seed = None) -> Score:
        return super().score(states, self._numbers(readings), rng=rng)

    @property
    def _estimates(self) -> bool:
        return self.objective == "squared" or super()._estimates

    def _numbers(self, readings: Any) -> Any:
        columns = column_names(readings)
        if columns is not None and readings.ndim == 2:  # A sensor that is not used need not be there.
            spare = [
                name
                for name, bits in zip(self.names, self.bits, strict=True)
                if not bits and name not in (None, *columns)
            ]
            readings = readings.reindex(columns=[*readings.columns, *spare]) if spare else readings
        return coded(readings, self.names, self.categories)[0]

    @functools.cached_property
    def _receiver(self) -> LearnedReceiver:
        levels = [quantizer.levels for quantizer in self.quantizers]
        return LearnedReceiver(self.source, levels, self.biases, self.table, self.outputs)

    @property
    def _names(self) -> tuple[str | None, ...]:
        return self.names

    @property
    def _labels(self) -> list[str]:
        """Each sensor's name, or else its index."""
        return [str(m) if name is None else name for m, name in enumerate(self.names)]

    @classmethod
    def _from_fields(cls, fields: dict[str, Any]) -> Self:
        design = cls(**fields)
        checks.instance("source", design.source, Source)
        lists = (design.names, design.categories, design.bits, design.rates, design.absence_tells)
        if {len(each) for each in lists} != {len(design._receiver.starts) - 1}:
            raise ValueError("its lists of sensors differ in length")
        return design

    def _word_indices(self, m: int) -> dict[str, int]:
        """The index that sensor m sends for each of its categories."""
        words = self.categories[m] or ()
        return dict(zip(words, self.quantizers[m].encode(np.arange(len(words))).tolist(), strict=True))

    @property
    def _headline(self) -> str:
        receiver = (
            f"a neural receiver of {self.outputs.shape[1]} units" if self.outputs.size else "an additive receiver"
        )
        return f"{np.count_nonzero(self.bits)} sensor(s) send {self.total_bits} bit to {receiver}"

    def _describe(self) -> str:
        lines = [f"Learnt design: {self._headline}"]
        rows = zip(self._labels, (each.levels for each in self.quantizers), self.bits, self.rates, strict=True)
        lines.append(text_table(["sensor", "levels", "bits", "rate"], [row for row in rows if row[2]], whole=True))
        if not math.isnan(self.validation_loss):
            loss = LOSS_NAMES["squared" if self.objective == "squared" else "log"]
            lines.append(f"On the validation blocks, {loss}: {self.validation_loss:.4g}")
        return "\n".join(lines)

    def _draw(self, ax: Axes) -> None:
        shown = np.sort(np.argsort(-self.rates, kind="stable")[:MAX_DRAWN_SENSORS])[::-1]
        draw_quantizers(ax, [self.quantizers[m] for m in shown], [self._labels[m] for m in shown])


class LearnedCurve(Series):
    """Learnt designs of several payloads.

    Attributes:
        budgets: the payloads asked for, in bits.
        designs: one for each budget, in the same order, learnt without the held-out rows.
        losses: each design's own kind of loss on those rows, with the log loss in bits.

    Example:
        >>> curve = ib.LearnedIB(np.arange(400) % 4, np.arange(400) % 4).curve([1, 2])
        >>> curve.losses.round()
        array([1., 0.])
    """

    budgets: Ints
    losses: Floats

    @property
    def history(self) -> Floats:
        """The losses."""
        return self.losses

    def _describe(self) -> str:
        rows = zip(self.budgets, (np.count_nonzero(each.bits) for each in self.designs), self.losses, strict=True)
        table = text_table(["payload (bit)", "sensors", f"held-out {LOSS_NAMES[self.designs[0].objective]}"], rows)
        return f"Curve of {len(self.designs)} learnt designs\n{table}"

    def _draw(self, ax: Axes) -> None:
        order = self.budgets.argsort()
        ax.plot(self.budgets[order], self.losses[order], marker=".")
        ax.set(xlabel="payload (bit)", ylabel=f"held-out {LOSS_NAMES[self.designs[0].objective]}")
