"""One operating point: an encoder, its codebook, and the other agents' estimators."""

from __future__ import annotations

from dataclasses import field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.scenarios.core import checks
from ibnumba.scenarios.core.results import Result, text_table
from ibnumba.scenarios.predictability.drawing import draw_plane, draw_steps, point_texts
from ibnumba.scenarios.predictability.sites import Rule, has_thresholds

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_LISTED = 8


class PCQDesign(Result):
    """A quantizer at agent 1, and the estimators with which the other agents guess its index.

    Attributes:
        encoder: from y1 to an index. A reading equal to a threshold belongs to the cell above it.
        estimator: from y2 to a guess of that index.
        further_estimators: those of agents 3, 4, ... in a team. `estimators` lists them all.
        codebook: the point of each index, or its column of the cost matrix.
        probabilities: of each index.
        distortion: D = E d(X, codeword), including the floor.
        error_probability: Pe, the probability of a wrong guess; for a team, the mean over the predictors.
        predictor_errors: that of each predictor.
        any_error_probability: the probability that at least one predictor errs.
        floor: the distortion that no quantizer of y1 avoids; for squared error, the MMSE.
        weight: the lambda at which the design was found; None if it was not found at one.
        history: the Lagrangian along the descent that won, on the training samples if there are any.
        converged: whether that descent ended by itself.
        held_out_samples: how many samples, unseen by the solver, D and Pe were measured on; None for a model.
        training_distortion, training_error_probability: D and Pe on the solver's own samples, which flatter.

    Example:
        >>> design = ib.PCQ(ib.AgentPair.gaussian(snr1_db=30, snr2_db=20), levels=2).run(weight=1.0)
        >>> design.codebook.round(1), round(design.error_probability, 3)
        (array([-0.8,  0.8]), 0.033)
    """

    encoder: Rule
    estimator: Rule
    codebook: NDArray[Any]
    probabilities: Floats
    distortion: float
    error_probability: float
    floor: float
    history: Floats
    weight: float | None = None
    converged: bool = True
    held_out_samples: int | None = None
    training_distortion: float | None = None
    training_error_probability: float | None = None
    further_estimators: tuple[Rule, ...] = ()
    predictor_errors: Floats = field(default_factory=lambda: np.empty(0))
    any_error_probability: float = 0.0

    def __post_init__(self) -> None:
        if not self.further_estimators:
            self._set(predictor_errors=np.array([self.error_probability]), any_error_probability=self.error_probability)
        super().__post_init__()

    @property
    def estimators(self) -> tuple[Rule, ...]:
        """One for each predictor."""
        return self.estimator, *self.further_estimators

    @property
    def levels(self) -> int:
        """The number of codewords."""
        return len(self.codebook)

    @property
    def thresholds(self) -> Floats:
        """The readings y1 at which the index changes."""
        if not has_thresholds(self.encoder):
            raise ValueError("an encoder of complex or vector readings has no thresholds; use encode")
        return self.encoder.thresholds

    @property
    def lagrangian(self) -> float:
        """D + weight Pe."""
        return self.distortion + (self.weight or 0.0) * self.error_probability

    def encode(self, y1: ArrayLike) -> Ints:
        """What agent 1 sends.

        Args:
            y1: its readings. The coordinates of a vector lie along the last axis.

        Returns:
            The index for each reading; -1 for NaN.

        Example:
            >>> ib.PCQ(ib.AgentPair.gaussian(30, 20), levels=2).run(weight=1.0).encode([-0.4, 1.2, np.nan])
            array([ 0,  1, -1])
        """
        return self.encoder.encode(y1)

    def estimate(self, y2: ArrayLike, predictor: int | None = None) -> Ints:
        """What a predictor takes the index to be.

        Args:
            y2: its readings.
            predictor: its place in `estimators`, from 0. A pair needs none.

        Returns:
            The guess for each reading; -1 for NaN.

        Example:
            >>> ib.PCQ(ib.AgentPair.gaussian(30, 20), levels=2).run(weight=1.0).estimate([-0.3, 1.1])
            array([0, 1])
        """
        place = 0 if predictor is None and not self.further_estimators else predictor
        return self.estimators[checks.count("predictor", place, low=0, high=len(self.further_estimators))].encode(y2)

    def _describe(self) -> str:
        title = f"Design with {self.levels} codeword{'s' * (self.levels > 1)}"
        title += "" if self.weight is None else f" at weight {self.weight:.4g}"
        lines = [title + ("" if self.converged else ", not converged")]
        lines.append(f"distortion {self.distortion:.6g}, error probability {self.error_probability:.4g}")
        if self.held_out_samples is None:
            lines[-1] += f", distortion floor {self.floor:.4g}"
        else:
            lines[-1] += f" on {self.held_out_samples:,} held-out samples"
            lines.append(f"({self.training_distortion:.6g} and {self.training_error_probability:.4g} in training)")
        if self.further_estimators:
            each = ", ".join(point_texts(self.predictor_errors[:MOST_LISTED], 4)) + ", ..." * (
                len(self.estimators) > MOST_LISTED
            )
            lines.append(f"the predictors err with {each}; at least one with {self.any_error_probability:.4g}")
        indices = self.encoder.cell_labels if has_thresholds(self.encoder) else np.arange(self.levels)
        columns = {
            "index": indices,
            "codeword": np.take(point_texts(self.codebook), indices),
            "P(index)": self.probabilities[indices],
        }
        if has_thresholds(self.encoder):
            lowest = 0 if self.encoder.edges is None else -np.inf
            columns = {"y1 from": np.array(point_texts(np.insert(self.thresholds, 0, lowest)))} | columns
        return "\n".join([*lines, text_table(list(columns), zip(*columns.values(), strict=True))])

    def _draw(self, ax: Axes) -> None:
        if has_thresholds(self.encoder):
            draw_steps(ax, [self.encoder, *self.estimators], self.codebook)
        else:
            draw_plane(ax, [self.encoder, *self.estimators], self.codebook)
