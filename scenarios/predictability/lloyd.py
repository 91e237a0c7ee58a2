"""The Lloyd-Max quantizer: the codebook with the least mean squared error for weighted points.

On a line the cells are intervals, and dynamic programming finds the global optimum. For vectors the problem is k-means,
which is the PCQ search at weight 0.
"""

from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.kernels.measured.lookup import MISSING
from ibnumba.kernels.predictability.alternation import Columns, Response, encode
from ibnumba.scenarios.core import checks
from ibnumba.scenarios.core.curves import Series
from ibnumba.scenarios.core.progress import Progress, track
from ibnumba.scenarios.core.results import Result, text_table
from ibnumba.scenarios.models.bins import midpoints
from ibnumba.scenarios.models.quantizer import Quantizer
from ibnumba.scenarios.models.source import Source
from ibnumba.scenarios.predictability.design import point_text
from ibnumba.scenarios.predictability.distortion import SquaredError, as_vectors, shaped_like
from ibnumba.scenarios.predictability.intervals import Cells, cells_of, least_squares_cells
from ibnumba.scenarios.predictability.labelling import Labelling, Table, compact
from ibnumba.scenarios.predictability.model import Request

if TYPE_CHECKING:
    from matplotlib.axes import Axes

KICK_EFFORT = 0.05  # The local optima of k-means differ far less than those of PCQ.


class LloydMaxDesign(Result):
    """A codebook, in rising order and without unused codewords.

    Attributes:
        codebook: points of the same kind as the source's.
        probabilities: of each codeword.
        distortion: the mean squared error, summed over the dimensions.
        history: the distortion along the descent that won; on a line, the optimum alone.
    """

    codebook: NDArray[Any]
    probabilities: Floats
    distortion: float
    history: Floats
    converged: bool

    @property
    def levels(self) -> int:
        return len(self.codebook)

    @property
    def thresholds(self) -> Floats:
        """Midway between real codewords. A value equal to a threshold belongs to the cell above it."""
        if not self._is_real:
            raise ValueError("a codebook of vectors or complex points has no thresholds; use encode")
        return midpoints(self.codebook)

    @property
    def encoder(self) -> Quantizer:
        return Quantizer.from_thresholds(self.thresholds)

    @property
    def _is_real(self) -> bool:
        return self.codebook.ndim == 1 and self.codebook.dtype.kind != "c"

    def encode(self, points: ArrayLike) -> Ints:
        """The index of the nearest codeword; -1 for NaN. Vectors lie along the last axis."""
        if self._is_real:
            return self.encoder.encode(points)
        codewords = as_vectors("codebook", self.codebook)
        try:
            values = np.asarray(points).astype(self.codebook.dtype, casting="same_kind")
        except (TypeError, ValueError):
            raise ValueError("points must be numbers of the codebook's kind, with NaN for a missing one") from None
        values = np.stack((values.real, values.imag), axis=-1) if self.codebook.ndim == 1 else values
        if values.shape[-1:] != codewords.shape[1:]:
            raise ValueError(f"points must have {codewords.shape[1]} coordinates along their last axis")
        indices = _nearest(values.reshape(-1, codewords.shape[1]), codewords).reshape(values.shape[:-1])
        return np.where(np.isfinite(values).all(axis=-1), indices, MISSING)

    def _describe(self) -> str:
        title = f"Lloyd-Max codebook of {self.levels}, mean squared error {self.distortion:.6g}"
        columns: dict[str, Any] = {"index": range(self.levels), "codeword": map(point_text, self.codebook)}
        if self._is_real:
            columns = {"from": map(point_text, [-np.inf, *self.thresholds])} | columns
        table = text_table([*columns, "P(index)"], zip(*columns.values(), self.probabilities, strict=True))
        return f"{title}{'' if self.converged else ', not converged'}\n{table}"

    def _draw(self, ax: Axes) -> None:
        codewords = as_vectors("codebook", self.codebook)
        if codewords.shape[1] > 1:
            ax.scatter(codewords[:, 0], codewords[:, 1], s=40 * self.levels * self.probabilities)
            ax.set(xlabel="first coordinate", ylabel="second coordinate")
            return
        ax.stem(codewords[:, 0], self.probabilities, basefmt=" ")
        ax.vlines((codewords[1:, 0] + codewords[:-1, 0]) / 2, 0, self.probabilities.max(), "gray", "dotted")
        ax.set(xlabel="codeword", ylabel="probability")


class LloydMaxCurve(Series):
    """Distortion against the size of the codebook. `designs` has one design for each of 1, 2, ... levels."""

    designs: tuple[LloydMaxDesign, ...]

    def _describe(self) -> str:
        table = text_table(["codewords", "distortion"], [(design.levels, design.distortion) for design in self.designs])
        return f"Lloyd-Max codebooks{'' if self.converged else ', not all converged'}\n{table}"

    def _draw(self, ax: Axes) -> None:
        ax.plot([design.levels for design in self.designs], self.distortions, marker=".")
        ax.set(xlabel="codewords", ylabel="mean squared error")


class LloydMax:
    """The least-squares quantizer of a source with points: real, complex or vectors.

    Args:
        source: the points and their probabilities.
        levels: the most codewords.
        init: a codebook to descend from, in place of the search.
        tol, max_iterations, rng, progress: as for `PCQ`. The optimum on a line needs none of the first three.
    """

    def __init__(
        self,
        source: Source,
        levels: int,
        *,
        init: ArrayLike | None = None,
        tol: float = 1e-9,
        max_iterations: int = 1000,
        rng: checks.Seed = None,
        progress: Progress = True,
    ) -> None:
        checks.instance("source", source, Source)
        if source.points is None:
            raise ValueError("source has no points; give them as Source(pmf, points=...)")
        self.source, self._progress = source, progress
        self.levels = checks.count("levels", levels)
        self._request = Request(tol, max_iterations, levels=self.levels).overridden(tol, max_iterations, rng)
        self._points, self._masses = as_vectors("points", source.points), source.pmf
        if not (seen := source.pmf > 1e-290).all():
            self._points, self._masses = self._points[seen], self._masses[seen]
        self._measure = SquaredError(self._points, self._masses, source.points)
        self._init = None if init is None else self._measure.codewords(init, "init")
        if self._init is not None and len(self._init) > self.levels:
            raise ValueError(f"init has {len(self._init)} codewords, but levels is {self.levels}; raise levels")

    def run(self) -> LloydMaxDesign:
        """The best codebook with at most `levels` codewords."""
        if self._init is None:
            return self._solve(self.levels)
        return self._searched(self._table().descend(_nearest(self._points, self._init), 0.0, self._request))

    def curve(self) -> LloydMaxCurve:
        """The best codebook of every size up to `levels`, or up to the number of points."""
        sizes = range(1, min(self.levels, len(self._points)) + 1)
        return LloydMaxCurve(designs=tuple(map(self._solve, track(sizes, len(sizes), "design", self._progress))))

    def _solve(self, levels: int) -> LloydMaxDesign:
        if self._points.shape[1] == 1:
            return self._design(least_squares_cells(self._points[:, 0], self._masses, levels))
        distinct, labels = np.unique(self._points, axis=0, return_inverse=True)
        if len(distinct) <= levels:
            return self._design(cells_of(self._points, self._masses, labels.ravel(), len(distinct)))
        request = dataclasses.replace(self._request, levels=levels)
        return self._searched(self._table().solve(0.0, request, effort=KICK_EFFORT))

    def _table(self) -> Table:
        measure, masses = self._measure, self._masses[:, None].copy()
        features, constant = masses * measure.features(self._points), measure.constant(self._points, self._masses)
        return Table(features, masses, measure.groups, constant)

    def _searched(self, found: Labelling) -> LloydMaxDesign:
        labels = compact(found.point)
        cells = cells_of(self._points, self._masses, labels, labels.max() + 1)
        return self._design(cells, found.history, found.converged)

    def _design(self, cells: Cells, history: Floats | None = None, converged: bool = True) -> LloydMaxDesign:
        order = np.lexsort(cells.centroids.T[::-1])
        return LloydMaxDesign(
            codebook=shaped_like(cells.centroids[order], self._measure.example),
            probabilities=cells.masses[order],
            distortion=cells.error,
            history=np.array([cells.error]) if history is None else history,
            converged=converged,
        )


def _nearest(points: Floats, codewords: Floats) -> Ints:
    centre = codewords.mean(axis=0)
    features = np.ascontiguousarray(np.vstack((np.ones(len(points)), (points - centre).T)))
    coefficients = np.column_stack((np.sum((codewords - centre) ** 2, axis=1), 2 * (centre - codewords)))
    response = Response(coefficients := np.ascontiguousarray(coefficients), coefficients, np.empty(0, np.int64))
    return encode(Columns(features, np.zeros((1, len(points)))), response, 0.0)
