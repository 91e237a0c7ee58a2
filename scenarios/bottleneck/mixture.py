"""The convex core of rate-distortion theory: the best shares p(z) of levels whose scores[z, y] are given.

The quantizer is p(z|y) ~ p(z) exp(g scores[z, y]), and its merit, the mean score less rate / g, is concave in the
shares. Blahut and Arimoto's iteration multiplies each share by its level's demand. That takes about 1 / g^2 steps at
a low rate, and thousands among similar levels, so the shares take Newton steps of an interior-point method instead.
No quantizer's merit is higher by more than ln(the largest demand) / g (Blahut, "Computation of channel capacity and
rate-distortion functions"). Information is in nats here.
"""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.kernels.bottleneck.single_steps import respond
from ibnumba.kernels.bottleneck.step import MAX_G, MIN_G
from ibnumba.scenarios.bottleneck.demand import softmax
from ibnumba.scenarios.core.blas import one_blas_thread
from ibnumba.scenarios.core.information import floored_log
from ibnumba.scenarios.core.racing import Settings

FIRST_LEVELS = 48
NEGLIGIBLE = 1e-100  # Squares of less would be subnormal, and slow.
LEAST_SCALE = 1e-4  # Of the merit that `tol` is a share of.
MAX_EXCHANGES = 60
MAX_NEWTON_STEPS = 100  # Between exchanges.
MAX_HALVINGS = 30


class Blend(NamedTuple):
    """Some `levels` at their `shares`, and the quantizer that follows from those."""

    levels: Ints
    shares: Floats
    mapping: Floats  # p(z|y) as [level, y]
    g: float
    merit: float

    def enough(self, tol: float) -> float:
        """The gap to the bound that meets `tol`, or that rounding leaves."""
        return tol * min(max(-self.merit, LEAST_SCALE), 1.0) + 2e-15 / self.g

    def log_totals(self, scores: Floats) -> Floats:
        """ln sum_z p(z) exp(g scores[z, y]), from each bin's likeliest level."""
        likeliest, bins = self.mapping.argmax(axis=0), np.arange(self.mapping.shape[1])
        odds = self.shares[likeliest] / self.mapping[likeliest, bins]
        return np.asarray(self.g * scores[self.levels[likeliest], bins] + np.log(odds))


class Optimum(NamedTuple):
    blend: Blend
    ceiling: float  # On the merit of any quantizer.
    converged: bool
    merits: list[float]  # The best so far, step by step.


@dataclass(frozen=True)
class Mixture:
    """Within a `capacity`, or, if that is infinite, at a fixed g."""

    mass: Floats  # p(y)
    scores: Floats
    capacity: float

    @one_blas_thread()
    def solve(self, g: float, settings: Settings, levels: Ints | None = None) -> Optimum:
        """Only a few levels are in play at a time, at first `levels`. Dead ones leave, and those in demand join."""
        levels = self._first_levels() if levels is None else levels
        blend, merits, rough = self.blend(levels, np.full(len(levels), 1 / len(levels)), g), [-math.inf], 1e-3
        for _ in range(MAX_EXCHANGES):
            rough *= len(blend.levels) < len(self.scores)
            ascent = self._ascent(blend, max(settings.tol / 2, rough))
            for blend in itertools.islice(ascent, settings.max_iterations + 1 - len(merits)):
                merits.append(max(blend.merit, merits[-1]))
            log_ratios = blend.g * self.scores - blend.log_totals(self.scores)
            log_demands = softmax(log_ratios + floored_log(self.mass))[1]
            gap = max(float(log_demands.max()), 0.0) / blend.g
            ceiling = blend.merit + gap + 1e-14 / blend.g  # The last term is for rounding.
            optimum = Optimum(blend, ceiling, gap <= 2 * blend.enough(settings.tol / 2), merits[1:])
            if optimum.converged or len(merits) > settings.max_iterations:
                break
            blend, rough = self._exchanged(blend, log_ratios, log_demands), min(rough / 3, gap / 10)
        return optimum

    def blend(self, levels: Ints, shares: Floats, g: float) -> Blend:
        mapping, g, rate, mean = respond(self.mass, np.log(shares), self.scores[levels], g, self.capacity, 0.0)
        return Blend(levels, shares, mapping, g, mean - (rate - (self.capacity < math.inf and self.capacity)) / g)

    def _first_levels(self) -> Ints:
        """The best level for all bins together, and the favourites of some of them."""
        if len(self.scores) <= 2 * FIRST_LEVELS:
            return np.arange(len(self.scores))
        favourites = np.unique(self.scores.argmax(axis=0))
        return np.union1d(_thinned(favourites, FIRST_LEVELS), (self.scores @ self.mass).argmax())

    def _exchanged(self, blend: Blend, log_ratios: Floats, log_demands: Floats) -> Blend:
        """Without the dead levels, and with the one that each bin would gain most by."""
        is_alive = blend.mapping.max(axis=1) > 1e-3 * -log_demands[blend.levels].clip(-1)
        alive, wanted = blend.levels[is_alive], np.setdiff1d(np.flatnonzero(log_demands > 0), blend.levels)
        if len(wanted) > (room := max(len(alive), FIRST_LEVELS)):
            favourites = (log_ratios[wanted] + np.log(log_demands[wanted, None])).argmax(axis=0)
            wanted = wanted[np.union1d(_thinned(np.unique(favourites), room), log_demands[wanted].argmax())]
        shares = np.append(blend.shares[is_alive], np.zeros(len(wanted))) + 0.01 / (len(alive) + len(wanted))
        return self.blend(np.append(alive, wanted), shares / shares.sum(), blend.g)

    def _ascent(self, blend: Blend, tol: float) -> Iterator[Blend]:
        """The iterates of a primal-dual method on the blend's levels, until those can gain no more than `tol`."""
        pressures, barrier, shrink = np.empty(0), 0.0, 0.1  # A pressure is a share times its constraint's multiplier.
        for _ in range(MAX_NEWTON_STEPS):
            yield blend
            shares, enough = blend.shares, blend.enough(tol)
            surplus = blend.mapping @ self.mass - shares
            if (gap := math.log1p((surplus / shares).max()) / blend.g) <= enough:
                return
            pressures = pressures if len(pressures) else np.full(len(shares), gap / len(shares))
            barrier = max(shrink * pressures.mean(), enough / len(shares) / 10)
            slope = surplus / blend.g + barrier * (1 - len(shares) * shares)
            curvature = self._curvature(blend, surplus) / blend.g + np.diag(pressures)
            free, normal = np.linalg.solve(curvature, np.transpose([slope, shares])).T
            change = free - normal * (shares @ free) / (shares @ normal)  # Of each share, relative to itself.
            length, floor = _within_bounds(change), blend.merit - 1e-15 * (1 + 1 / blend.g)
            for _ in range(MAX_HALVINGS):
                moved = shares * (1 + length * change)
                trial = self.blend(blend.levels, moved / moved.sum(), blend.g)
                if trial.merit + barrier * np.log1p(length * change).sum() >= floor:
                    break
                length /= 2
            else:
                return
            dual_change = barrier / pressures - 1 - change
            dual_length = _within_bounds(dual_change)
            pressures = pressures * (1 + dual_length * dual_change) * (1 + length * change)
            blend, shrink = trial, max((1 - min(length, dual_length)) ** 2, 0.05)

    def _curvature(self, blend: Blend, surplus: Floats) -> Floats:
        """-g times the merit's second derivatives by the relative changes of the shares."""
        centred = (blend.mapping - blend.shares[:, None]) * np.sqrt(self.mass)
        centred[np.abs(centred) < NEGLIGIBLE] = 0.0
        curvature = centred @ centred.T
        if self.capacity < math.inf and MIN_G < blend.g < MAX_G:  # Then g moves with the shares.
            scores = self.scores[blend.levels]
            scores -= np.einsum("zy,zy->y", blend.mapping, scores)
            moments = blend.mapping * scores
            pull, variance = moments @ self.mass - surplus / blend.g, np.einsum("zy,zy->y", moments, scores) @ self.mass
            curvature += np.outer(pull, pull) / max(variance, NEGLIGIBLE)
        return np.asarray(curvature)


def _within_bounds(change: Floats) -> float:
    """The share of a relative change that leaves every value positive."""
    return 0.995 / max(-float(change.min()), 0.995)


def _thinned(values: Ints, count: int) -> Ints:
    return values[:: -(-len(values) // count)]
