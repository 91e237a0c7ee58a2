"""The search for the best thresholds of the Gaussian example, in standard units.

Newton's method finds the nearest minimum. The minima differ in how many cells the second agent ever guesses, and in how
the other levels are shared among the gaps between those. Lattices of several spacings settle the first, and moving
single thresholds from gap to gap settles the second.
"""

import functools
import itertools
import statistics
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from ibnumba.kernels.arrays import Floats
from ibnumba.kernels.predictability.lattice import lattice
from ibnumba.kernels.predictability.newton import refine
from ibnumba.kernels.predictability.normal import FAR, Correlation, likeliest_cells
from ibnumba.scenarios.core.racing import MAX_ITERATIONS, Heat, race
from ibnumba.scenarios.predictability.model import Found, Request, value_of

SPACINGS, NARROWEST, WIDEST = 9, 0.92, 2.278  # How many are tried, times the one that is best when the noise is small.
SCREENING_STEPS = 3
CHALLENGERS, HINTED_STRIDE = 2, 3  # Along a curve: how many lattices descend, chosen from every so many.
FINALISTS = 4
OFFSETS = (0.01, 0.49)  # Off centre, since symmetry would hold a descent on a saddle.
MOST_GAPS = 12  # With more, one threshold hardly matters.
GAPLESS_WEIGHT = 5.0  # Times sigma^2. At the natural spacing, gaps close at about 3.
# Shares of the Lagrangian.
RACING_TOL, SAME_MINIMUM, WORTHWHILE = 1e-5, 1e-6, 1e-4


Descent = Found[Floats]  # Its point is the edges.


def edges_around(thresholds: Floats) -> Floats:
    return np.concatenate(([-FAR], thresholds, [FAR]))


@dataclass(frozen=True)
class ThresholdSearch:
    pair: Correlation
    weight: float
    request: Request

    def descend(self, edges: Floats, tol: float = 0.0, steps: int = MAX_ITERATIONS) -> Descent:
        tol, steps = max(tol, self.request.tol), min(steps, self.request.max_iterations)
        return Descent(*refine(edges, self.pair, self.weight, tol, steps, self._scratch))

    def best(self, hints: list[Floats]) -> Descent:
        if self.weight == 0 or self.request.levels == 1:  # A log-concave density has one minimum.
            return self.descend(_companded(self.request.levels))
        if hints:  # Neighbours on a curve are nearly right, so only the lattices that look best challenge them.
            lattices = sorted((self.descend(start, steps=0) for start in self._lattices(HINTED_STRIDE)), key=value_of)
            found = self._race([*hints, *(each.point for each in lattices[:CHALLENGERS])], self._scaled(1))
        else:
            found = self._companded_rival()
            found += self._race(self._lattices(), self._scaled(FINALISTS))
        return self._resume(self._exchanged(min(found, key=value_of)), 0.0, self.request.max_iterations)

    @functools.cached_property
    def _scratch(self) -> Floats:
        edges = self.request.levels + 2  # An exchange adds a cell before it drops one.
        return np.empty((3, edges, edges))

    def _scaled(self, count: int) -> int:
        return max(round(count * self.request.effort), 1)

    def _race(self, starts: Iterable[Floats], finalists: int) -> list[Descent]:
        """A few steps from every start, and most of the descent from the most promising."""
        heats = Heat(None, SCREENING_STEPS), Heat(finalists, self.request.max_iterations)

        def advance(descents: list[Descent], steps: int) -> list[Descent]:
            return [self._resume(found, RACING_TOL, steps) for found in descents]

        return race(
            (Descent(start, np.zeros(1), False) for start in starts), heats, advance, value_of, same=SAME_MINIMUM
        )

    def _resume(self, found: Descent, tol: float, steps: int) -> Descent:
        rest = self.descend(found.point, tol, min(steps, self.request.max_iterations - len(found.history) + 1))
        return Descent(rest.point, np.concatenate((found.history[:-1], rest.history)), rest.converged)

    def _companded_rival(self) -> list[Descent]:
        return [self.descend(_companded(self.request.levels), RACING_TOL)]

    def _lattices(self, stride: int = 1) -> Iterator[Floats]:
        natural = max((4.8 * self.weight * self.pair.sigma) ** (1 / 3), 3.5 / self.request.levels)
        spacings = min(natural, 4.0) * np.geomspace(NARROWEST, WIDEST, self._scaled(SPACINGS))
        for spacing, offset in list(itertools.product(spacings, OFFSETS))[::stride]:
            yield lattice(spacing, offset, self.request.levels, self.pair, self.weight)

    def _exchanged(self, best: Descent) -> Descent:
        """Add a threshold where it gains most, then take one from where it loses least, while that helps."""
        gaps = self._gaps(best.point)
        if self.weight > GAPLESS_WEIGHT * self.pair.sigma**2 or len(gaps) > MOST_GAPS or not gaps:
            return best
        while True:
            options = self._race(_with_one_more(best.point, self._gaps(best.point)), 2)
            if len(best.point) > self.request.levels:
                starts = (_with_one_less(option.point, gap) for option in options for gap in self._gaps(option.point))
                options = self._race(starts, 2)
            if not options or value_of(options[0]) > (1 - WORTHWHILE) * value_of(best):
                return min([best, *options], key=value_of)
            best = options[0]

    def _gaps(self, edges: Floats) -> list[tuple[int, int]]:
        """The first and last edge of each run of thresholds that no guessed cell interrupts."""
        guessed = likeliest_cells(edges, self.pair.rho, self.pair.sigma)[1].tolist()
        runs = zip([1, *(cell + 1 for cell in guessed)], [*guessed, len(edges) - 2], strict=True)
        return [(first, last) for first, last in runs if first <= last]


def _with_one_more(edges: Floats, gaps: list[tuple[int, int]]) -> Iterator[Floats]:
    for first, last in gaps:
        room = 0.15 * min(edges[first] - edges[first - 1], edges[last + 1] - edges[last], 1.0) / (last - first + 1)
        yield _respread(edges, first, last, room, last - first + 2)
    if gaps:
        yield np.insert(edges, 1, edges[1] - 0.6)
        yield np.insert(edges, -1, edges[-2] + 0.6)


def _with_one_less(edges: Floats, gap: tuple[int, int]) -> Floats:
    first, last = gap
    return _respread(edges, first, last, -(edges[last] - edges[first]) / max(2 * (last - first) ** 2, 1), last - first)


def _respread(edges: Floats, first: int, last: int, margin: float, count: int) -> Floats:
    """Replace a run of thresholds by `count` evenly spaced ones, which reach `margin` further on each side."""
    low, high = edges[first] - margin, edges[last] + margin
    spread = [low + (high - low) * i / max(count - 1, 1) for i in range(count)]
    return np.concatenate((edges[:first], spread, edges[last + 1 :]))


def _companded(levels: int) -> Floats:
    """Cells with density proportional to the cube root of the reading's, which is best for many levels."""
    quantile = statistics.NormalDist(0.001, 3**0.5).inv_cdf
    return edges_around(np.array([quantile((j + 0.25) / (levels + 0.5)) for j in range(1, levels)]))
