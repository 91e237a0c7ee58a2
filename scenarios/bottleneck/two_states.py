"""Tables of two states, whose indices stand for log-likelihood ratios, and whose symmetric designs have a sign bit.

A table is symmetric if each ratio is as likely as its negative. A reading is then a sign and a magnitude, and a
symmetric lookup table sends the sign and what the magnitude says of whether that is right: two states again.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.kernels.bottleneck.equal_levels import EQUAL_LOSS
from ibnumba.scenarios.bottleneck.demand import equal_groups
from ibnumba.scenarios.bottleneck.observation import Observation
from ibnumba.scenarios.bottleneck.options import Options
from ibnumba.scenarios.bottleneck.problem import Goal, Problem, Solution
from ibnumba.scenarios.bottleneck.solver import checked_soft_levels, is_silent, solve
from ibnumba.scenarios.bottleneck.starts import table_of
from ibnumba.scenarios.bottleneck.wide import WideAscent, solution_of
from ibnumba.scenarios.clustering.columns import nearest_possible
from ibnumba.scenarios.core.information import ROUNDING, entropy, factorise, floored_log, pooled
from ibnumba.scenarios.models.quantizer import Quantizer

SAME_RATIO = 1e-9
MAX_IMBALANCE = 0.03  # Enough for the noise in a histogram of some thousand readings.
CENTRES_A_ROUND = 12


def log_ratios(cells: Floats) -> Floats:
    """ln p(x = 1 | cell) / p(x = 0 | cell) for p(x, cell); infinite for a certain cell, and NaN for an empty one."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.asarray(np.log(cells[1]) - np.log(cells[0]))


def in_order_of_ratio(problem: Problem, quantizer: Quantizer) -> Quantizer:
    """The same cells, numbered by rising ratio. Empty ones come last."""
    seen = problem.observation
    order = log_ratios(seen.prior[:, None] * seen.output(quantizer).table).argsort(kind="stable")
    return problem.quantizer(order.argsort()[quantizer.labels] if quantizer.deterministic else quantizer.pmf[:, order])


@dataclass(frozen=True)
class Mirror:
    """A symmetric table, folded."""

    is_positive: NDArray[np.bool_]  # For each bin.
    magnitudes: Ints  # For each bin, the rank of its ratio's magnitude.
    folded: Floats  # p(the sign is wrong or right, magnitude)

    @classmethod
    def checked(cls, seen: Observation, options: Options, init: object) -> Self:
        if len(seen.prior) != 2:
            raise ValueError(f"symmetric=True needs two states, but p_xy has {len(seen.prior)} rows; transpose it?")
        if options.solver == "paper" or init is not None:
            raise ValueError("symmetric=True has its own method and starts; drop solver and init")
        joint = seen.joint if isinstance(seen.joint, np.ndarray) else seen.joint.toarray()
        if np.abs(joint[0] - joint[1, ::-1]).max() < ROUNDING:  # Then rounding must not part a bin from its image.
            joint = (joint + joint[::-1, ::-1]) / 2
        nearest = nearest_possible(possible := joint.sum(axis=0) > 0)
        mirror = cls._of(joint.compress(possible, axis=1))
        mirror = replace(mirror, is_positive=mirror.is_positive[nearest], magnitudes=mirror.magnitudes[nearest])
        if mirror._imbalance(seen.mass) > MAX_IMBALANCE:
            raise ValueError(
                "symmetric=True needs a table in which each log-likelihood ratio is as likely as its negative, which "
                "takes equally likely states and a symmetric channel; drop symmetric"
            )
        if options.contiguous and len(set(np.sign(np.diff(mirror._places))) - {0}) > 1:
            raise ValueError("with symmetric=True, contiguous=True needs bins in the order of their ratios; drop it")
        return mirror

    @classmethod
    def _of(cls, joint: Floats) -> Self:
        ratios, mass = log_ratios(joint).clip(-1000, 1000), joint.sum(axis=0)
        order, magnitudes = np.abs(ratios).argsort(), np.empty(len(ratios), np.int64)
        sizes = np.abs(ratios[order])
        magnitudes[order] = np.append(0, sizes[1:] > sizes[:-1] + SAME_RATIO).cumsum()
        undecided = mass * (is_zero := np.abs(ratios) <= SAME_RATIO)  # The later half of these counts as positive.
        is_positive = np.where(is_zero, 2 * undecided.cumsum() - undecided >= undecided.sum(), ratios > 0)
        return cls(is_positive, magnitudes, pooled(np.where(is_positive, joint, joint[::-1]), magnitudes))

    def _imbalance(self, mass: Floats) -> float:
        """The earth mover's distance between the posterior and its mirror image."""
        surplus = np.bincount(self.magnitudes, np.where(self.is_positive, mass, -mass))[::-1].cumsum()[::-1]
        certainty = np.diff(self.folded, axis=0)[0] / self.folded.sum(axis=0)
        return float(np.abs(surplus) @ np.diff(certainty, prepend=0))

    @property
    def _places(self) -> Ints:
        """Each bin's rank among all signed magnitudes."""
        return np.where(self.is_positive, self.magnitudes, -1 - self.magnitudes) + int(self.folded.shape[1])

    def solve(self, problem: Problem, goal: Goal, options: Options) -> Solution:
        """Index i and index levels - 1 - i have opposite ratios."""
        silent = problem.silent()
        if problem.levels % 2:
            silent = silent._replace(quantizer=problem.quantizer(silent.quantizer.labels + problem.levels // 2))
        if is_silent(problem, goal):
            return silent
        found = self._lookup(problem, goal if options.deterministic else Goal(), options)
        if found is None or (options.deterministic and found.history[-1] <= 0):
            return silent
        is_free = not goal.beta and (goal.capacity is None or problem.score(found.quantizer)[1] <= goal.capacity)
        return found if options.deterministic or is_free else self._random(problem, goal, options, found.quantizer)

    def _lookup(self, problem: Problem, goal: Goal, options: Options) -> Solution | None:
        """Odd levels have a middle one for the weakest magnitudes. How many those are is narrowed down in rounds."""
        high, found = (self.folded.shape[1] - 1) * (problem.levels % 2), dict[int, Solution | None]()
        low = min(int(log_ratios(self.folded[:, 0]) <= SAME_RATIO), high)  # A ratio of 0 always belongs there.
        while True:
            stride = max(-((low - high) // CENTRES_A_ROUND), 1)
            for centre in {*range(low, high, stride), high} - found.keys():
                found[centre] = self._around(centre, problem, goal, options)
            best = max(sorted(found), key=lambda centre: each.history[-1] if (each := found[centre]) else -np.inf)
            if stride == 1:
                return found[best]
            low, high = max(best - stride, low), min(best + stride, high)

    def _around(self, centre: int, problem: Problem, goal: Goal, options: Options) -> Solution | None:
        """The best table whose middle level takes so many magnitudes, if the capacity has room for its signs."""
        outer, half = self.folded[:, centre:], problem.levels // 2
        share = min(float(outer.sum()), 1.0)
        signs = entropy(np.array([share / 2, share / 2, 1 - share]))
        if goal.capacity is not None and goal.capacity < signs - ROUNDING:
            return None
        own_goal = goal._replace(capacity=goal.capacity and max(goal.capacity - signs, 0.0) / share)
        own = Problem.alone(Observation(*factorise(outer / share)), half)
        found = solve(own, own_goal, replace(options, deterministic=True))
        steps = np.append(np.full(centre, -1), in_order_of_ratio(own, found.quantizer).labels)[self.magnitudes]
        quantizer = problem.quantizer(np.where(self.is_positive, problem.levels - half + steps, half - 1 - steps))
        return found._replace(quantizer=quantizer, history=np.array([goal.merit(*problem.score(quantizer))]))

    def _random(self, problem: Problem, goal: Goal, options: Options, start: Quantizer) -> Solution:
        """Designed on the table averaged with its image, on which the rate is no lower."""
        levels, half = checked_soft_levels(problem, problem.levels), problem.levels // 2
        seen = Observation(np.full(2, 0.5), np.hstack([self.folded[::-1, ::-1], self.folded]))
        table, settings = table_of(start, problem.observation, levels), options.settings
        found = WideAscent(seen, goal, settings).ascended(table, 2.0, settings.tol, settings.max_iterations, _evened)
        if found.merits:
            order = np.diff(floored_log(found.table))[:, 0].argsort(kind="stable")
            groups = equal_groups(found.table[order[half:]] / 2, EQUAL_LOSS * abs(found.merit))
            upper = half + np.unique(groups, return_inverse=True)[1]
            joined = np.zeros_like(found.mapping)
            np.add.at(joined, np.append(levels - 1 - upper[::-1][:half], upper), found.mapping[order])
            found = found._replace(mapping=_evened(joined)[:, self._places])
        return solution_of(problem, goal, found)


def _evened(table: Floats) -> Floats:
    return (table + table[::-1, ::-1]) / 2
