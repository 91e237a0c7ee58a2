"""The distortion-predictability function D(epsilon): the lower convex envelope of designs, eq. (2).

A design that minimises D + weight Pe touches the envelope where its slope is -weight. So the weight that makes two
vertices tie either finds a vertex between them, or shows that there is none.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ibnumba.kernels.arrays import Floats
from ibnumba.scenarios.core import checks
from ibnumba.scenarios.core.curves import Series
from ibnumba.scenarios.core.results import text_table
from ibnumba.scenarios.predictability.design import PCQDesign

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Point(NamedTuple):
    error: float
    distortion: float

    def lagrangian(self, weight: float) -> float:
        return self.distortion + weight * self.error


def reported(design: PCQDesign) -> Point:
    return Point(design.error_probability, design.distortion)


def fitted(design: PCQDesign) -> Point:
    """The figures that a solver may look at: never the held-out ones."""
    if design.training_distortion is None or design.training_error_probability is None:
        return reported(design)
    return Point(design.training_error_probability, design.training_distortion)


def tying_weight(left: Point, right: Point) -> float:
    return min((left.distortion - right.distortion) / (right.error - left.error), 1e200)


def vertices(designs: Iterable[PCQDesign], point: Callable[[PCQDesign], Point] = fitted) -> list[PCQDesign]:
    """The designs on the envelope, by rising error and falling distortion."""
    hull: list[PCQDesign] = []
    for design in sorted(designs, key=point):
        new = point(design)
        if hull and new.distortion >= point(hull[-1]).distortion * (1 - 1e-12):
            continue
        while len(hull) > 1 and tying_weight(point(hull[-2]), point(hull[-1])) <= tying_weight(point(hull[-1]), new):
            hull.pop()
        hull.append(design)
    return hull


class TimeShare(Series):
    """Two designs used in turn, the first for `share` of the time. All agents must know the schedule.

    Attributes:
        designs: neighbours on the envelope.
        share: of the time, for the first.

    Example:
        >>> mix = ib.PLQ(ib.AgentPair.gaussian(30, 20), levels=2).curve().at(0.01)
        >>> [design.levels for design in mix.designs], round(mix.share, 2)
        ([1, 2], 0.7)
    """

    designs: tuple[PCQDesign, PCQDesign]
    share: float

    @property
    def shares(self) -> tuple[float, float]:
        """Of the time, for each design."""
        return self.share, 1 - self.share

    @property
    def distortion(self) -> float:
        """The mean over time."""
        return float(np.dot(self.shares, self.distortions))

    @property
    def error_probability(self) -> float:
        """The mean over time."""
        return float(np.dot(self.shares, [design.error_probability for design in self.designs]))

    def _describe(self) -> str:
        title = f"Time share with distortion {self.distortion:.6g} at error probability {self.error_probability:.4g}"
        return f"{title}\n{_listing(self.designs, 'share', self.shares)}"

    def _draw(self, ax: Axes) -> None:
        _draw_line(ax, self.designs)
        ax.plot(self.error_probability, self.distortion, "k*")


class PCQCurve(Series):
    """The envelope D(epsilon).

    Attributes:
        designs: its vertices, by rising error probability and falling distortion.

    Example:
        >>> ib.PLQ(ib.AgentPair.gaussian(30, 20), levels=3).curve().distortions.round(2)
        array([1.  , 0.36, 0.19])
    """

    designs: tuple[PCQDesign, ...]

    @property
    def error_probabilities(self) -> Floats:
        """Pe of each design."""
        return np.array([design.error_probability for design in self.designs])

    def at(self, error: float) -> TimeShare:
        """A point on the envelope.

        Args:
            error: the most error probability.

        Returns:
            The two designs, and their shares of time, with the least distortion at that error.

        Example:
            >>> round(ib.PLQ(ib.AgentPair.gaussian(30, 20), levels=8).curve().at(0.05).distortion, 2)
            0.23
        """
        error, errors = checks.number("error", error, low=0, high=1), self.error_probabilities
        index = int(errors.searchsorted(error, "right")) - 1
        if index + 1 == len(errors):
            return TimeShare(designs=(self.designs[index], self.designs[index]), share=1.0)
        share = float((errors[index + 1] - error) / (errors[index + 1] - errors[index]))
        return TimeShare(designs=(self.designs[index], self.designs[index + 1]), share=share)

    def _describe(self) -> str:
        title = f"Envelope of {len(self.designs)} designs{'' if self.converged else ', not all converged'}"
        return f"{title}\n{_listing(self.designs, 'weight', [design.weight for design in self.designs])}"

    def _draw(self, ax: Axes) -> None:
        _draw_line(ax, self.designs)


def _listing(designs: Sequence[PCQDesign], name: str, values: Sequence[float | None]) -> str:
    rows = [(value, d.levels, d.error_probability, d.distortion) for d, value in zip(designs, values, strict=True)]
    return text_table([name, "codewords", "error probability", "distortion"], rows)


def _draw_line(ax: Axes, designs: Sequence[PCQDesign]) -> None:
    ax.plot(*np.transpose([reported(design) for design in designs]), marker=".")
    ax.set(xlabel="error probability", ylabel="distortion")
