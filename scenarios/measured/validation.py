"""A learnt design judged on rows that it has not seen, beside the best guess that uses no readings."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ibnumba.kernels.arrays import Floats
from ibnumba.kernels.elementary import TINY
from ibnumba.scenarios.core.batches import batches
from ibnumba.scenarios.measured.design import LearnedDesign
from ibnumba.scenarios.measured.rows import Rows
from ibnumba.scenarios.receivers.truths import indices_in

CLEAR_ERRORS = 2  # Standard errors by which a design must beat guessing.
LOSSES = {"log": "log_loss", "squared": "mean_squared_error", "error": "mean_cost", "table": "mean_cost"}


class Figures(NamedTuple):
    """Weighted means by name, for the design and for `guessing`, and each state's recall, NaN if it has no rows.

    Attributes:
        loss: the figure that the design was made to lower.
        beats_guessing: whether that is lower than chance would make it.
        decides_better: whether the same holds of the accuracy.
    """

    design: dict[str, float]
    guessing: dict[str, float]
    recalls: Floats
    state_rows: NDArray[np.int64]
    loss: float
    beats_guessing: bool
    decides_better: bool


def figures_of(design: LearnedDesign, rows: Rows) -> Figures:
    """For rows whose words are already replaced by their places."""
    source, shares = design.source, rows.weights / rows.weights.sum()
    truths, parts = indices_in(source, rows.states), []
    for part in batches(len(truths), 512 * (source.states + len(design.names))):
        posteriors = design._receiver.fuse(design._encoded(rows.readings[part], None))
        parts.append(_by_row(design, posteriors, truths[part], rows.states[part]))
    own = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    blind, name = _by_row(design, source.pmf[None], truths, rows.states), LOSSES[design.objective]
    masses, hits = (np.bincount(truths, each, source.states) for each in (shares, shares * own["accuracy"]))
    recalls = np.where(masses > 0, hits / np.maximum(masses, TINY), np.nan)
    means, guessed = ({name: float(shares @ values) for name, values in each.items()} for each in (own, blind))
    counts = np.bincount(truths, minlength=source.states)
    return Figures(
        means,
        guessed,
        recalls,
        counts,
        means[name],
        _is_gain(blind[name] - own[name], shares),
        _is_gain(own["accuracy"] - blind["accuracy"], shares),
    )


def _is_gain(gains: Floats, shares: Floats) -> bool:
    return bool(shares @ gains > CLEAR_ERRORS * np.sqrt(shares**2 @ (gains - shares @ gains) ** 2) + 1e-12)


def _by_row(
    design: LearnedDesign, posteriors: Floats, truths: NDArray[np.int64], states: NDArray[Any]
) -> dict[str, Floats]:
    """Each row's figures. One row of `posteriors` may stand for all."""
    decisions = design._decisions(posteriors)
    likelihoods = posteriors[np.arange(len(posteriors)), truths]
    figures = {
        "log_loss": -np.log2(np.maximum(likelihoods, TINY)),
        "accuracy": (decisions == truths).astype(np.float64),
    }
    if design.costs is not None:
        figures["mean_cost"] = design.costs[truths, decisions]
    if design._estimates:
        figures["mean_squared_error"] = (posteriors @ np.asarray(design.source.points) - states) ** 2
    return figures
