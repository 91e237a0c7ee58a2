"""The relevant variable X."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.scenarios.core import checks
from ibnumba.scenarios.core.records import Record
from ibnumba.scenarios.models.bins import checked_edges

StateName = str | int | float | bool

MAX_ORDER = 2**20
GAUSSIAN_STATES = 384
MAX_PLAIN_VALUES = 32  # More distinct numbers than this are classes only if they are whole and well repeated.


class Source(Record):
    """A discrete random state.

    Args:
        pmf: p(x), shape (states,).
        points: each state's value: real or complex, shape (states,), or real vectors, shape (states, dimensions).
        names: each state's name, as `Network.from_samples` finds them in the data.
        bits: each state's bit label, shape (states, bits), for bit LLRs and the bit error rate.

    Example:
        >>> ib.Source([0.9, 0.1], points=[0, 1], names=("idle", "busy")).variance
        0.09...
    """

    pmf: Floats
    points: NDArray[Any] | None
    names: tuple[StateName, ...] | None
    bits: Ints | None

    def __init__(
        self, pmf: ArrayLike, *, points: ArrayLike | None = None, names: tuple[StateName, ...] | None = None,
        bits: ArrayLike | None = None,
    ) -> None:  # fmt: skip
        self._set(pmf=checks.pmf("pmf", pmf, ndim=1))
        self._set(points=None if points is None else checks.read_only(checks.points("points", points)))
        self._set(names=None if names is None else _names(names), bits=None if bits is None else _bits(bits))
        for name, values in (("points", self.points), ("names", self.names), ("bits", self.bits)):
            if values is not None and len(values) != self.states:
                raise ValueError(f"{name} has {len(values)} entries but pmf has {self.states}; give one for each state")

    def __repr__(self) -> str:
        return f"Source({self.states} states)"

    @property
    def states(self) -> int:
        """Their number."""
        return len(self.pmf)

    @functools.cached_property
    def variance(self) -> float:
        """E|X - E X|^2, summed over the dimensions."""
        if self.points is None:
            raise ValueError("source has no points; give them as Source(pmf, points=...)")
        return float(np.sum(self.pmf @ np.abs(self.points - self.pmf @ self.points) ** 2))

    @classmethod
    def ask(cls, order: int) -> Self:
        """Amplitude-shift keying.

        Args:
            order: the number of points.

        Returns:
            Equally likely, equally spaced real points of unit power, rising. A power of two has Gray's bits.

        Example:
            >>> ib.Source.ask(4).bits.tolist()
            [[0, 0], [0, 1], [1, 1], [1, 0]]
        """
        order = checks.count("order", order, low=2, high=MAX_ORDER)
        return cls._of_unit_power(np.ones(order), np.arange(1.0 - order, order, 2), _gray(order))

    @classmethod
    def psk(cls, order: int) -> Self:
        """Phase-shift keying.

        Args:
            order: the number of points. Order 2 is real: -1 and 1.

        Returns:
            Equally likely phases on the unit circle, from pi / order on. A power of two has Gray's bits.

        Example:
            >>> np.angle(ib.Source.psk(4).points, deg=True).round()
            array([  45.,  135., -135.,  -45.])
        """
        order = checks.count("order", order, low=2, high=MAX_ORDER)
        if order == 2:
            return cls.ask(2)
        phases = np.pi * (2 * np.arange(order) + 1) / order
        return cls._of_unit_power(np.ones(order), np.exp(1j * phases), _gray(order))

    @classmethod
    def qam(cls, order: int) -> Self:
        """Square quadrature amplitude modulation.

        Args:
            order: the number of points, a square.

        Returns:
            An equally likely grid of unit power, in which the imaginary part runs fastest. A power of four has Gray's
            bits: those of the real part, then those of the imaginary part.

        Example:
            >>> ib.Source.qam(16).bits[6]
            array([0, 1, 1, 1])
        """
        side = math.isqrt(checks.count("order", order, low=4, high=MAX_ORDER))
        if side**2 != order:
            raise ValueError(
                f"order must be a square such as 4, 16 or 64, not {order}; or give Source(pmf, points=...)"
            )
        axis, gray = np.arange(1.0 - side, side, 2), _gray(side)
        bits = None if gray is None else np.hstack([gray.repeat(side, axis=0), np.tile(gray, (side, 1))])
        return cls._of_unit_power(np.ones(order), np.add.outer(axis, 1j * axis).ravel(), bits)

    @classmethod
    def gaussian(cls, states: int = GAUSSIAN_STATES) -> Self:
        """The standard normal distribution.

        Args:
            states: of its even grid, which widens with them up to 4.5 standard deviations. A design takes the grid at
                its word, so the step must not exceed the noise's standard deviation. The default serves up to 30 dB.

        Returns:
            The source, of unit power.

        Example:
            >>> round(ib.Source.gaussian().variance, 9)
            1.0
        """
        states = checks.count("states", states, low=2, high=MAX_ORDER)
        reach = min(4.5, math.sqrt(states - 1))
        points = np.linspace(-reach, reach, states)
        return cls._of_unit_power(np.exp(-(points**2) / 2), points)

    @classmethod
    def _of_unit_power(cls, weights: Floats, points: NDArray[Any], bits: Ints | None = None) -> Self:
        pmf = weights / weights.sum()
        return cls(pmf, points=points / math.sqrt(pmf @ np.abs(points) ** 2), bits=bits)

    def _with_states(self, pmf: Floats, states: Ints) -> Source:
        """A source whose states are copies of these."""
        points, bits = (None if values is None else values[states] for values in (self.points, self.bits))
        return Source(pmf, points=points, names=self.names and tuple(self.names[state] for state in states), bits=bits)


def _gray(order: int) -> Ints | None:
    if order & (order - 1):
        return None
    numbers = np.arange(order)
    return np.asarray((numbers ^ numbers >> 1)[:, None] >> np.arange(order.bit_length() - 1)[::-1] & 1)


def _bits(bits: ArrayLike) -> Ints:
    table = checks.finite_array("bits", bits, ndim=2)
    if (table * (1 - table)).any():
        raise ValueError("bits must hold only 0 and 1, in a row for each state")
    return checks.read_only(table.astype(np.int64))


def real_coordinates(points: NDArray[Any]) -> Floats:
    """Real, complex or vector points as rows of real numbers."""
    parts = np.stack((points.real, points.imag), axis=-1) if points.dtype.kind == "c" else points
    return parts.reshape(len(points), -1).astype(np.float64, copy=False)


def _names(names: Iterable[object]) -> tuple[StateName, ...]:
    """Plain values, which a saved file can hold; anything else, such as a date, by its text."""
    if not isinstance(names, Iterable):
        raise ValueError(f"names must be a list with one entry for each state, not {names!r}")
    values = (name.item() if isinstance(name, np.number | np.bool_ | np.str_) else name for name in names)
    return tuple(value if isinstance(value, StateName) else str(value) for value in values)


class BinnedSource(Source):
    """A continuous state, cut into intervals.

    Args:
        pmf: the probability of each interval.
        points: their means.
        edges: the boundaries between them.
        names, bits: as for `Source`. The names are the intervals by default.

    Example:
        >>> ib.BinnedSource([0.5, 0.5], points=[-0.8, 0.8], edges=[0]).names
        ('[-inf, 0)', '[0, inf)')
    """

    edges: Floats

    def __init__(
        self,
        pmf: ArrayLike,
        *,
        points: ArrayLike,
        edges: ArrayLike,
        names: tuple[StateName, ...] | None = None,
        bits: ArrayLike | None = None,
    ) -> None:
        inner = checks.rising("edges", edges)
        super().__init__(pmf, points=points, names=names or _interval_names(inner), bits=bits)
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
