"""One operating point: an encoder, its codebook, and the other agent's estimator."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.scenarios.core.results import Result, text_table
from ibnumba.scenarios.models.quantizer import Quantizer

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class PCQDesign(Result):
    """A quantizer at agent 1, and the estimator with which agent 2 guesses its index.

    Attributes:
        encoder: from y1 to an index. A reading equal to a threshold belongs to the cell above it.
        estimator: from y2 to a guess of that index.
        codebook: the point of each index, or its column of the cost matrix.
        probabilities: of each index.
        distortion: D = E d(X, codeword), including the floor.
        error_probability: Pe, the probability of a wrong guess.
        floor: the distortion that no quantizer of y1 avoids; for squared error, the MMSE.
        weight: the lambda at which the design was found; None if it was not found at one.
        history: the Lagrangian along the descent that won, on the training samples if there are any.
        held_out_samples: how many samples, unseen by the solver, D and Pe were measured on; None for a model.
        training_distortion, training_error_probability: D and Pe on the solver's own samples, which flatter.
    """

    encoder: Quantizer
    estimator: Quantizer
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

    @property
    def levels(self) -> int:
        """The number of codewords."""
        return len(self.codebook)

    @property
    def thresholds(self) -> Floats:
        """The readings y1 at which the index changes."""
        return self.encoder.thresholds

    @property
    def lagrangian(self) -> float:
        """D + weight Pe."""
        return self.distortion + (self.weight or 0.0) * self.error_probability

    def encode(self, y1: ArrayLike) -> Ints:
        """The index for each of agent 1's readings; -1 for NaN."""
        return self.encoder.encode(y1)

    def estimate(self, y2: ArrayLike) -> Ints:
        """Agent 2's guess of the index, for each of its readings; -1 for NaN."""
        return self.estimator.encode(y2)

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
        starts = np.concatenate(([-np.inf if self.encoder.edges is not None else 0], self.thresholds))
        lowest = starts.tolist() if self.encoder.edges is not None else starts.astype(np.int64).tolist()
        cells = zip(lowest, self.encoder.cell_labels, strict=True)
        rows = [(point_text(low), i, point_text(self.codebook[i]), self.probabilities[i]) for low, i in cells]
        return "\n".join([*lines, text_table(["y1 from", "index", "codeword", "P(index)"], rows)])

    def _draw(self, ax: Axes) -> None:
        is_scalar = self.codebook.ndim == 1 and self.codebook.dtype.kind != "c"
        heights = self.codebook if is_scalar else np.arange(self.levels)
        maps = (self.encoder, "agent 1: encoder", "-"), (self.estimator, "agent 2: estimator", "--")
        cuts = np.concatenate((self.thresholds, self.estimator.thresholds))
        low, high = (cuts.min(), cuts.max()) if len(cuts) else (0.0, 0.0)
        margin = (high - low) / self.levels or 1.0
        for quantizer, label, style in maps:
            ends = (low - margin, high + margin) if quantizer.edges is not None else (0, quantizer.bins)
            edges = np.concatenate(([ends[0]], quantizer.thresholds, [ends[1]]))
            ax.stairs(heights[quantizer.cell_labels], edges, baseline=None, label=label, linestyle=style)
        ax.set(xlabel="reading", ylabel="codeword" if is_scalar else "index")
        ax.legend()


def point_text(point: Any) -> str:
    """A number or a vector, with enough digits to tell points far from zero apart."""
    texts = [f"{value:.5g}" if abs(value) < 100 else f"{value:.12g}" for value in np.ravel(point).tolist()]
    if np.ndim(point) == 0:
        return texts[0]
    return f"({', '.join(texts if len(texts) <= 4 else [*texts[:3], '...'])})"
