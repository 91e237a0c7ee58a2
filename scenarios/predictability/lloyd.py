"""The Lloyd-Max quantizer: the codebook with the least mean squared error for weighted points.

On a line the cells are intervals, and the optimum is global. For vectors the problem is k-means.
"""

from __future__ import annotations

import dataclasses
import functools
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.scenarios.core import checks
from ibnumba.scenarios.core.curves import Series
from ibnumba.scenarios.core.progress import Progress, track
from ibnumba.scenarios.core.results import Result, text_table
from ibnumba.scenarios.models.bins import midpoints
from ibnumba.scenarios.models.quantizer import Quantizer
from ibnumba.scenarios.models.source import Source
from ibnumba.scenarios.predictability.cells import cells_of, compact, nearest
from ibnumba.scenarios.predictability.distortion import SquaredError, as_vectors, checked_points, shaped_like
from ibnumba.scenarios.predictability.drawing import draw_plane, point_texts
from ibnumba.scenarios.predictability.kmeans import best_labels
from ibnumba.scenarios.predictability.labelling import Labelling, Table
from ibnumba.scenarios.predictability.line import Line
from ibnumba.scenarios.predictability.model import Found, Request, value_of
from ibnumba.scenarios.predictability.sites import Rule, VectorQuantizer

if TYPE_CHECKING:
    from matplotlib.axes import Axes

FEW_POINTS = 128  # So few stall Lloyd's descent early, and can afford the exact moves and kicks of PCQ.
MAX_VECTOR_LEVELS, MAX_CURVE_LEVELS = 4096, 4096


class LloydMaxDesign(Result):
    """A codebook, in rising order and without unused codewords.

    Attributes:
        codebook: points of the same kind as the source's.
        probabilities: of each codeword.
        distortion: the mean squared error, summed over the dimensions.
        history: the distortion along the descent that won; on a line, the optimum alone.
        converged: whether that descent ended by itself.

    Example:
        >>> design = ib.LloydMax([0.0, 1.0, 10.0, 11.0], levels=2).run()
        >>> design.codebook, design.thresholds, design.distortion
        (array([ 0.5, 10.5]), array([5.5]), 0.25)
    """

    codebook: NDArray[Any]
    probabilities: Floats
    distortion: float
    history: Floats
    converged: bool

    @property
    def levels(self) -> int:
        """The number of codewords."""
        return len(self.codebook)

    @property
    def thresholds(self) -> Floats:
        """Midway between real codewords. A value equal to a threshold belongs to the cell above it."""
        if not self._is_real:
            raise ValueError("a codebook of vectors or complex points has no thresholds; use encode")
        return midpoints(self.codebook)

    @property
    def encoder(self) -> Rule:
        """The rule that `encode` applies."""
        return Quantizer.from_thresholds(self.thresholds) if self._is_real else VectorQuantizer(self.codebook)

    @property
    def _is_real(self) -> bool:
        return self.codebook.ndim == 1 and self.codebook.dtype.kind != "c"

    def encode(self, points: ArrayLike) -> Ints:
        """Quantize.

        Args:
            points: of the codebook's kind. The coordinates of a vector lie along the last axis.

        Returns:
            The index of the nearest codeword to each; -1 for NaN.

        Example:
            >>> ib.LloydMax([[0, 0], [0, 1], [9, 9]], levels=2).run().encode([[1, 1], [7, 8]])
            array([0, 1])
        """
        return self.encoder.encode(points)

    def _describe(self) -> str:
        title = f"Lloyd-Max codebook of {self.levels}, mean squared error {self.distortion:.6g}"
        columns: dict[str, Any] = {"index": range(self.levels), "codeword": point_texts(self.codebook)}
        if self._is_real:
            columns = {"from": point_texts(np.insert(self.thresholds, 0, -np.inf))} | columns
        table = text_table([*columns, "P(index)"], zip(*columns.values(), self.probabilities, strict=True))
        return f"{title}{'' if self.converged else ', not converged'}\n{table}"

    def _draw(self, ax: Axes) -> None:
        codewords = as_vectors("codebook", self.codebook)
        if codewords.shape[1] > 1:
            draw_plane(ax, [self.encoder], self.codebook)
            return
        ax.stem(codewords[:, 0], self.probabilities, basefmt=" ")
        ax.vlines((codewords[1:, 0] + codewords[:-1, 0]) / 2, 0, self.probabilities.max(), "gray", "dotted")
        ax.set(xlabel="codeword", ylabel="probability")


class LloydMaxCurve(Series):
    """Distortion against the size of the codebook.

    Attributes:
        designs: one for each of 1, 2, ... levels.

    Example:
        >>> ib.LloydMax(ib.Source.ask(4), levels=4).curve().distortions.round(3)
        array([1. , 0.2, 0.1, 0. ])
    """

    designs: tuple[LloydMaxDesign, ...]

    def _describe(self) -> str:
        table = text_table(["codewords", "distortion"], [(design.levels, design.distortion) for design in self.designs])
        return f"Lloyd-Max codebooks{'' if self.converged else ', not all converged'}\n{table}"

    def _draw(self, ax: Axes) -> None:
        ax.plot([design.levels for design in self.designs], self.distortions, marker=".")
        ax.set(xlabel="codewords", ylabel="mean squared error")


class LloydMax:
    """The least-squares quantizer of real, complex or vector points.

    Args:
        source: a `Source` with points, or plain samples of shape (count,) or (count, dimensions).
        levels: the most codewords.
        weights: of plain samples, such as counts. By default they are equal.
        init: a codebook to descend from, in place of the search.
        effort: how much search to buy. The optimum on a line needs none, nor the next three.
        tol: stop when a step gains less than this share of the distortion.
        max_iterations: the most steps of one descent.
        rng: a seed or generator for the search. The default is a fixed seed.
        progress: whether a long curve shows a bar, or a function to call with (done, total).

    Example:
        >>> ib.LloydMax([0.0, 1.0, 10.0], levels=2, weights=[3, 1, 1]).run().codebook
        array([ 0.25, 10.  ])
    """

    def __init__(
        self,
        source: Source | ArrayLike,
        levels: int,
        *,
        weights: ArrayLike | None = None,
        init: ArrayLike | None = None,
        effort: float = 1,
        tol: float = 1e-6,
        max_iterations: int = 1000,
        rng: checks.Seed = None,
        progress: Progress = True,
    ) -> None:
        points, self._masses = _weighted_points(source, weights)
        self.source, self._points, self._progress = source, as_vectors("points", points), progress
        self.levels = checks.count("levels", levels)
        self._request = Request(tol, max_iterations, levels=self.levels).overridden(tol, max_iterations, rng, effort)
        if not (seen := self._masses > 1e-290).all():
            self._points, self._masses = self._points[seen], self._masses[seen]
        if self._points.shape[1] > 1 and len(self._points) > MAX_VECTOR_LEVELS:
            checks.count("levels", levels, high=MAX_VECTOR_LEVELS)
        self._measure = SquaredError(self._points, points)
        self._init = None if init is None else self._measure.codewords(init, "init")
        if self._init is not None and len(self._init) > self.levels:
            raise ValueError(f"init has {len(self._init)} codewords, but levels is {self.levels}; raise levels")

    def run(self) -> LloydMaxDesign:
        """One codebook.

        Returns:
            The best with at most `levels` codewords: on a line the optimum, else the best that the search finds.

        Example:
            >>> ib.LloydMax(ib.Source.gaussian(1000), levels=4).run().codebook.round(1)
            array([-1.5, -0.5,  0.5,  1.5])
        """
        if self._init is None:
            return self._solve(self.levels)
        return self._searched(best_labels(self._points, self._masses, self.levels, self._request, self._init))

    def curve(self) -> LloydMaxCurve:
        """Distortion against the size of the codebook.

        Returns:
            The best codebook of every size up to `levels`, or up to the number of points.

        Example:
            >>> [design.levels for design in ib.LloydMax([1.0, 2.0, 4.0], levels=8).curve().designs]
            [1, 2, 3]
        """
        sizes = range(1, checks.count("levels", min(self.levels, len(self._points)), high=MAX_CURVE_LEVELS) + 1)
        return LloydMaxCurve(designs=tuple(map(self._solve, track(sizes, len(sizes), "design", self._progress))))

    @functools.cached_property
    def _line(self) -> Line:
        return Line.of(self._points[:, 0], self._masses)

    def _solve(self, levels: int) -> LloydMaxDesign:
        if self._points.shape[1] == 1:
            cells = self._line.cells(levels)
            return self._design(cells.centroids, cells.masses, Found(None, np.array([cells.error]), True))
        found = best_labels(self._points, self._masses, levels, self._request)
        if len(self._points) <= FEW_POINTS and value_of(found) > 0:
            masses = self._masses[:, None].copy()
            table = Table(masses * self._measure.features(self._points), masses, self._measure.groups, 0.0)
            found = table.solve(0.0, dataclasses.replace(self._request, levels=levels), [found.point])
        return self._searched(found)

    def _searched(self, found: Labelling) -> LloydMaxDesign:
        """A descent may stop before every point is in its nearest cell, so the figures are measured afresh."""
        codewords = cells_of(self._points, self._masses, compact(found.point)).centroids
        codewords = codewords[np.lexsort(codewords.T[::-1])]
        labels, errors, _ = nearest(self._points, codewords)
        masses, history = (
            np.bincount(labels, self._masses, len(codewords)),
            np.append(found.history[:-1], self._masses @ errors),
        )
        return self._design(codewords[masses > 0], masses[masses > 0].astype(float), found._replace(history=history))

    def _design(self, codewords: Floats, masses: Floats, found: Found[Any]) -> LloydMaxDesign:
        return LloydMaxDesign(
            codebook=shaped_like(codewords, self._measure.example),
            probabilities=masses,
            distortion=value_of(found),
            history=found.history,
            converged=found.converged,
        )


def _weighted_points(source: Source | ArrayLike, weights: ArrayLike | None) -> tuple[NDArray[Any], Floats]:
    if isinstance(source, Source):
        if source.points is None:
            raise ValueError("source has no points; give them as Source(pmf, points=...)")
        if weights is not None:
            raise ValueError("weights belong to plain samples, and a Source has its pmf; leave them out")
        return source.points, source.pmf
    points = checked_points("source", source)
    if weights is None:
        return points, np.full(len(points), 1 / len(points))
    masses = checks.finite_array("weights", weights, ndim=1)
    if len(masses) != len(points) or masses.min() < 0 or masses.max() == 0:
        raise ValueError(f"weights must hold a number from 0 up for each of the {len(points)} samples, not all 0")
    masses /= masses.max()
    return points, masses / masses.sum()
