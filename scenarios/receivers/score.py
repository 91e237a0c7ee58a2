"""How well a receiver does on rows whose true states are known, be they simulated or measured."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.kernels.elementary import TINY
from ibnumba.scenarios.core.results import Result, text_table
from ibnumba.scenarios.models.source import StateName

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_LABELLED = 32
FIGURES = ("relevance", "log_loss", "error_rate", "mean_squared_error")

# True states, posteriors [row, state], and the errors of the posterior mean if the states have values.
Batch = tuple[Ints, Floats, NDArray[Any] | None]


class Score(Result):
    """Means over `rows` rows. Each `_se` is a standard error, which takes the rows to be independent.

    Attributes:
        relevance: H(X) less the log loss, in bits. It estimates I(X; Z_1..Z_M) if the model is right, and less if not.
        log_loss: -log2 p(true state | indices).
        error_rate: how often the most probable state is wrong.
        mean_squared_error: of the posterior mean; None if the source has no points.
        states: the states' names, with `state_rows` rows each, of which `state_errors` were decided wrongly.
        relevance_se, log_loss_se, error_rate_se, mean_squared_error_se: the standard errors.

    Example:
        >>> source = ib.Source.ask(2)
        >>> design = ib.GreedyIB(ib.Network(source, [ib.Sensor(ib.Channel.awgn(source, 0), 2)])).run()
        >>> round(design.simulate().accuracy, 2)
        0.84
    """

    rows: int
    relevance: float
    relevance_se: float
    log_loss: float
    log_loss_se: float
    error_rate: float
    error_rate_se: float
    mean_squared_error: float | None
    mean_squared_error_se: float | None
    states: tuple[StateName, ...]
    state_rows: Ints
    state_errors: Ints

    @property
    def accuracy(self) -> float:
        return 1 - self.error_rate

    def _describe(self) -> str:
        rows = [(name, getattr(self, name), getattr(self, f"{name}_se")) for name in FIGURES]
        table = text_table(["figure", "mean", "standard error"], [row for row in rows if row[1] is not None])
        return f"Score on {self.rows:,} rows; information in bits\n{table}"

    def _draw(self, ax: Axes) -> None:
        places = np.arange(len(self.states))
        ax.bar(places, self.state_errors / np.maximum(self.state_rows, 1))
        if len(places) <= MAX_LABELLED:
            ax.set_xticks(places, [str(name) for name in self.states], parse_math=False)
        ax.set(xlabel="true state", ylabel="error rate")


def score_of(batches: Iterable[Batch], prior: Floats, names: tuple[StateName, ...]) -> Score:
    """The score of all batches, whose states follow `prior`."""
    sums, squares = np.zeros((2, len(FIGURES)))
    rows, wrongs = np.zeros((2, len(prior)), np.int64)
    surprises, has_values = -np.log2(np.maximum(prior, TINY)), False
    for truths, posteriors, misses in batches:
        losses = -np.log2(np.maximum(posteriors[np.arange(len(truths)), truths], TINY))
        is_wrong, has_values = posteriors.argmax(axis=1) != truths, misses is not None
        figures = [surprises[truths] - losses, losses, is_wrong.astype(np.float64)]
        if misses is not None:
            figures.append((np.abs(misses.reshape(len(truths), -1)) ** 2).sum(axis=1))
        sums[: len(figures)] += [figure.sum() for figure in figures]
        squares[: len(figures)] += [np.square(figure).sum() for figure in figures]
        rows += np.bincount(truths, minlength=len(prior))
        wrongs += np.bincount(truths[is_wrong], minlength=len(prior))
    total = int(rows.sum())
    fields: dict[str, Any] = {"mean_squared_error": None, "mean_squared_error_se": None}
    for name, mean, square in zip(FIGURES if has_values else FIGURES[:-1], sums / total, squares / total, strict=False):
        error = math.sqrt(max(square - mean**2, 0) / (total - 1)) if total > 1 else math.inf
        fields |= {name: float(mean), f"{name}_se": error}
    return Score(rows=total, states=names, state_rows=rows, state_errors=wrongs, **fields)
