"""Distortion measures d(x, z), as features that add up over a cell and tell its centroid (Lemma 1).

States are real vectors, shape (count, dimensions), or for a cost matrix row numbers, shape (count, 1). Codewords have
the same form.
"""

import math
from abc import ABC, abstractmethod
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.scenarios.core import checks

LARGEST_POINT = 1e100


def checked_points(name: str, points: ArrayLike) -> NDArray[Any]:
    """Real or complex numbers, or vectors of either in rows."""
    with suppress(ValueError):  # Ragged lists get their message below.
        points = np.asarray(points)
    if isinstance(points, np.ndarray) and points.dtype.kind == "c":
        return np.asarray(checks.points(name, points.real) + 1j * checks.points(name, points.imag))
    return checks.points(name, points)


def coordinates(points: NDArray[Any]) -> Floats:
    """Points as rows of real numbers, each complex one as its two parts."""
    return (
        np.ascontiguousarray(points)
        .view(np.float64)
        .reshape(len(points), math.prod(points.shape[1:]) * points.itemsize // 8)
    )


def as_vectors(name: str, points: ArrayLike) -> Floats:
    """A user's points as `coordinates`, checked."""
    vectors = coordinates(checked_points(name, points))
    if np.abs(vectors).max() > LARGEST_POINT:
        raise ValueError(f"{name} holds values beyond {LARGEST_POINT:g}, whose squares overflow; rescale them")
    return vectors


def shaped_like(vectors: Floats, points: NDArray[Any]) -> NDArray[Any]:
    """The inverse of `as_vectors`."""
    return (
        np.array(vectors, order="C").view(complex if points.dtype.kind == "c" else float).reshape(-1, *points.shape[1:])
    )


def check_codebook_size(size: int, levels: int) -> None:
    if size != levels:
        raise ValueError(f"codebook has {size} codewords; give one for each of the encoder's {levels} levels")


class Distortion(ABC):
    groups: Ints  # Bounds the candidates for each coordinate; empty for squared error.
    example: NDArray[Any]  # Points in the user's form.

    @property
    def width(self) -> int:
        return int(self.groups[-1])

    @abstractmethod
    def features(self, states: NDArray[Any]) -> Floats:
        """Shape (count, width)."""

    @abstractmethod
    def centroids(self, sums: Floats, masses: Floats) -> NDArray[Any]:
        """The best codeword for each row of summed features."""

    @abstractmethod
    def losses(self, states: NDArray[Any], codewords: NDArray[Any]) -> Floats:
        """d(x, z), broadcast over all axes but the last."""

    def mean_loss(self, states: NDArray[Any], codewords: NDArray[Any], indices: Ints) -> float:
        return float(self.losses(states, codewords.take(indices, axis=0)).mean())

    def best_codewords(self, sums: Floats, masses: Floats, codebook: ArrayLike | None = None) -> NDArray[Any]:
        """The user's codebook if given, else centroids; an index that never occurs gets that of all the states."""
        if codebook is None:
            occurs = masses > 0
            return self.centroids(
                np.where(occurs[:, None], sums, sums.sum(axis=0)), np.where(occurs, masses, masses.sum())
            )
        check_codebook_size(len(codewords := self.codewords(codebook)), len(sums))
        return codewords

    def ranks(self, sums: Floats, masses: Floats) -> Ints:
        """Cells numbered by their codewords. Those that share one merge, which can only help the guess."""
        return np.unique(self.centroids(sums, masses), axis=0, return_inverse=True)[1].ravel()

    def codebook(self, codewords: NDArray[Any]) -> NDArray[Any]:
        return shaped_like(codewords, self.example)

    def codewords(self, codebook: ArrayLike, name: str = "codebook") -> NDArray[Any]:
        vectors = as_vectors(name, checked_points(name, codebook) + 0j if self.example.dtype.kind == "c" else codebook)
        if vectors.shape[1] != (dimensions := as_vectors("points", self.example).shape[1]):
            raise ValueError(f"{name} must hold points of {dimensions} dimension(s), as the states are")
        return vectors


class SquaredError(Distortion):
    def __init__(self, states: Floats, example: NDArray[Any]) -> None:
        self.groups, self.example = np.empty(0, np.int64), example[:1]
        # Moments about it keep their digits, however far from zero the points lie or from them a few others.
        self.centre = np.median(states[:: len(states) // 1000 + 1], axis=0)

    @property
    def width(self) -> int:
        return len(self.centre)

    def features(self, states: Floats) -> Floats:
        return np.asarray(states - self.centre)

    def centroids(self, sums: Floats, masses: Floats) -> Floats:
        return np.asarray(self.centre + sums / masses[:, None])

    def losses(self, states: Floats, codewords: Floats) -> Floats:
        return np.asarray(np.einsum("...i,...i", differences := states - codewords, differences))


class AbsoluteError(Distortion):
    """Summed over the coordinates. A median is one of the states' own values, so those are the candidates."""

    def __init__(self, states: Floats, example: NDArray[Any], most: int | None) -> None:
        self.candidates = [np.unique(values) for values in states.T]
        if most is not None:
            ranks = (np.linspace(0, len(values) - 1, most).round().astype(np.int64) for values in self.candidates)
            self.candidates = [np.unique(values[at]) for values, at in zip(self.candidates, ranks, strict=True)]
        self.groups, self.example = np.cumsum([0, *map(len, self.candidates)]), example[:1]

    def features(self, states: Floats) -> Floats:
        return np.hstack([np.abs(states[:, [axis]] - values) for axis, values in enumerate(self.candidates)])

    def centroids(self, sums: Floats, masses: Floats) -> Floats:
        parts = zip(self.candidates, np.split(sums, self.groups[1:-1], axis=1), strict=True)
        return np.column_stack([values[costs.argmin(axis=1)] for values, costs in parts])

    def losses(self, states: Floats, codewords: Floats) -> Floats:
        return np.asarray(np.abs(states - codewords).sum(axis=-1))


class CostMatrix(Distortion):
    def __init__(self, costs: ArrayLike) -> None:
        self.costs = checks.finite_array("distortion", costs, ndim=2)
        if not 0 <= self.costs.min() <= self.costs.max() <= LARGEST_POINT:
            raise ValueError(f"distortion must hold costs from 0 to {LARGEST_POINT:g}; shift or rescale them")
        self.groups = np.array([0, self.costs.shape[1]])

    def features(self, states: Ints) -> Floats:
        return self.costs[states[:, 0]]

    def centroids(self, sums: Floats, masses: Floats) -> Ints:
        return np.asarray(sums.argmin(axis=1)[:, None])

    def losses(self, states: Ints, codewords: Ints) -> Floats:
        return self.costs[states[..., 0], codewords[..., 0]]

    def codebook(self, codewords: Ints) -> Ints:
        return codewords[:, 0].copy()

    def codewords(self, codebook: ArrayLike, name: str = "codebook") -> Ints:
        return self._numbers(name, codebook, "column", self.width)

    def states(self, name: str, values: ArrayLike) -> Ints:
        return self._numbers(name, values, "row", len(self.costs))

    @staticmethod
    def _numbers(name: str, values: ArrayLike, line: str, count: int) -> Ints:
        numbers = checks.indices(name, values)
        if numbers.max() >= count:
            raise ValueError(f"{name} must hold {line} numbers of the cost matrix, from 0 to {count - 1}")
        return numbers[:, None]


def measure_for(
    distortion: str | ArrayLike, name: str, points: ArrayLike, count: int, most_candidates: int | None = None
) -> tuple[Distortion, NDArray[Any]]:
    """The measure that the user named or tabulated, and the `points` as its states."""
    if not isinstance(distortion, str):
        matrix = CostMatrix(distortion)
        return matrix, matrix.states(name, points)
    kind, states = checks.choice("distortion", distortion, ("squared", "absolute")), as_vectors(name, points)
    if len(states) != count:
        raise ValueError(f"{name} has {len(states)} entries; give one for each of the {count} states")
    if kind == "squared":
        return SquaredError(states, np.asarray(points)), states
    return AbsoluteError(states, np.asarray(points), most_candidates), states
