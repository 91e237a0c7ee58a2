"""The relevant variable X."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ibnumba.kernels.arrays import Floats
from ibnumba.scenarios.core import checks
from ibnumba.scenarios.core.records import Record
from ibnumba.scenarios.models.bins import checked_edges

StateName = str | int | float | bool

MAX_PLAIN_VALUES = 32  # More distinct numbers than this are classes only if they are whole and well repeated.


class Source(Record):
    """A discrete random state.

    Args:
        pmf: p(x), shape (states,).
        points: each state's value: real or complex, shape (states,), or real vectors, shape (states, dimensions).
        names: each state's name, as `Network.from_samples` finds them in the data.
    """

    pmf: Floats
    points: NDArray[Any] | None
    names: tuple[StateName, ...] | None

    def __init__(
        self, pmf: ArrayLike, *, points: ArrayLike | None = None, names: tuple[StateName, ...] | None = None
    ) -> None:
        self._set(pmf=checks.pmf("pmf", pmf, ndim=1))
        self._set(points=None if points is None else checks.read_only(checks.points("points", points)))
        self._set(names=None if names is None else _names(names))
        for name, values in (("points", self.points), ("names", self.names)):
            if values is not None and len(values) != self.states:
                raise ValueError(f"{name} has {len(values)} entries but pmf has {self.states}; give one for each state")

    def __repr__(self) -> str:
        return f"Source({self.states} states)"

    @property
    def states(self) -> int:
        return len(self.pmf)

    @property
    def variance(self) -> float:
        """E|X - E X|^2, summed over the dimensions."""
        if self.points is None:
            raise ValueError("source has no points; give them as Source(pmf, points=...)")
        return float(np.sum(self.pmf @ np.abs(self.points - self.pmf @ self.points) ** 2))

    @classmethod
    def ask(cls, order: int) -> Self:
        """Equally likely, equally spaced real amplitudes of unit power, rising."""
        order = checks.count("order", order, low=2)
        return cls._of_unit_power(np.ones(order), np.arange(1.0 - order, order, 2))

    @classmethod
    def psk(cls, order: int) -> Self:
        """Equally likely phases on the unit circle, from pi / order on. Order 2 is real: -1 and 1."""
        order = checks.count("order", order, low=2)
        if order == 2:
            return cls.ask(2)
        return cls._of_unit_power(np.ones(order), np.exp(1j * np.pi * (2 * np.arange(order) + 1) / order))

    @classmethod
    def qam(cls, order: int) -> Self:
        """An equally likely square grid of unit power; the imaginary part runs fastest."""
        side = math.isqrt(checks.count("order", order, low=4))
        if side**2 != order:
            raise ValueError(
                f"order must be a square such as 4, 16 or 64, not {order}; or give Source(pmf, points=...)"
            )
        axis = np.arange(1.0 - side, side, 2)
        return cls._of_unit_power(np.ones(order), np.add.outer(axis, 1j * axis).ravel())

    @classmethod
    def gaussian(cls, states: int = 32) -> Self:
        """N(0, 1) sampled on an even grid, which widens with `states` up to 4.5 standard deviations."""
        states = checks.count("states", states, low=2)
        reach = min(4.5, math.sqrt(states - 1))
        points = np.linspace(-reach, reach, states)
        return cls._of_unit_power(np.exp(-(points**2) / 2), points)

    @classmethod
    def _of_unit_power(cls, weights: Floats, points: NDArray[Any]) -> Self:
        pmf = weights / weights.sum()
        return cls(pmf, points=points / math.sqrt(pmf @ np.abs(points) ** 2))


def real_coordinates(points: NDArray[Any]) -> Floats:
    """Real, complex or vector points as rows of real numbers."""
    parts = np.column_stack((points.real, points.imag)) if points.dtype.kind == "c" else points
    return parts.reshape(len(points), -1).astype(np.float64, copy=False)


def _names(names: Iterable[object]) -> tuple[StateName, ...]:
    """Plain values, which a saved file can hold; anything else, such as a date, by its text."""
    if not isinstance(names, Iterable):
        raise ValueError(f"names must be a list with one entry for each state, not {names!r}")
    values = (name.item() if isinstance(name, np.number | np.bool_ | np.str_) else name for name in names)
    return tuple(value if isinstance(value, StateName) else str(value) for value in values)


class BinnedSource(Source):
    """A continuous state, cut into intervals at `edges`. Its `points` are the means of the intervals."""

    edges: Floats

    def __init__(
        self, pmf: ArrayLike, *, points: ArrayLike, edges: ArrayLike, names: tuple[StateName, ...] | None = None
    ) -> None:
        inner = checks.rising("edges", edges)
        super().__init__(pmf, points=points, names=names or _interval_names(inner))
        self._set(edges=checked_edges(inner, self.states))


def _interval_names(edges: Floats) -> tuple[str, ...]:
    digits = next(n for n in range(6, 18) if len({f"{edge:.{n}g}" for edge in edges}) == len(edges))
    bounds = [f"{edge:.{digits}g}" for edge in (-math.inf, *edges, math.inf)]
    return tuple(f"[{low}, {high})" for low, high in itertools.pairwise(bounds))


def state_names(source: Source) -> tuple[StateName, ...]:
    """Each state's name, or else its index."""
    return tuple(range(source.states)) if source.names is None else source.names


def is_quantity(source: Source) -> bool:
    """Whether measured states are worth an estimate: intervals, or so many numbers that they may be no classes."""
    is_numbered = source.points is not None and np.array_equal(source.points, np.array(source.names, object))
    return isinstance(source, BinnedSource) or (is_numbered and source.states > MAX_PLAIN_VALUES)
