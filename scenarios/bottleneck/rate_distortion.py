"""Remote rate-distortion (section II-A of the CEO paper): minimise E d(X, Z) over p(z|y), with I(Y;Z) at most a rate.

The problem is convex, so one start is enough, and its dual proves the result.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.kernels.bottleneck.step import MAX_G
from ibnumba.kernels.elementary import LN2, TINY
from ibnumba.scenarios.bottleneck.joint_tables import checked_joint
from ibnumba.scenarios.bottleneck.mixture import Mixture
from ibnumba.scenarios.bottleneck.options import SOLVERS
from ibnumba.scenarios.bottleneck.solver import LEAST_CAPACITY, checked_goal
from ibnumba.scenarios.core import checks
from ibnumba.scenarios.core.curves import Curve, checked_budgets
from ibnumba.scenarios.core.information import conditional_entropy, entropy, settled
from ibnumba.scenarios.core.progress import Progress, track
from ibnumba.scenarios.core.results import Result, text_table
from ibnumba.scenarios.models.bins import checked_edges
from ibnumba.scenarios.models.drawing import draw_quantizers
from ibnumba.scenarios.models.fitting import on_bins
from ibnumba.scenarios.models.quantizer import Quantizer

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MARGIN = 1e-12  # For rounding, as a share of the distortions.


class DistortionDesign(Result):
    """A point of the distortion-rate function, from `RateDistortion`.

    Attributes:
        quantizer: p(z|y), where z is a column of the distortion matrix.
        distortion: E d(X, Z).
        rate: I(Y;Z) in bits.
        entropy: H(Z) in bits.
        beta: the distortion that one more bit saves here; infinite at rate 0.
        converged: whether Blahut's bound proves the design optimal to within `tol`.
        history: the least distortion step by step, plus beta times the rate if beta was given.

    Example:
        >>> design = ib.RateDistortion([0.5, 0.5], 1 - np.eye(2)).run(rate=0.5)
        >>> design.quantizer.pmf.round(2)
        array([[0.89, 0.11],
               [0.11, 0.89]])
    """

    quantizer: Quantizer
    distortion: float
    rate: float
    entropy: float
    beta: float
    converged: bool
    history: Floats

    def _describe(self) -> str:
        row = [self.distortion, self.rate, self.entropy, self.beta]
        title = f"{self.quantizer!r}{'' if self.converged else '; not converged'}"
        return f"{title}\n{text_table(['distortion', 'rate', 'entropy', 'beta'], [row])}"

    def _draw(self, ax: Axes) -> None:
        draw_quantizers(ax, [self.quantizer])


class RateDistortion:
    """The least distortion at a rate, of a source that may be seen through noise.

    After Blahut, "Computation of channel capacity and rate-distortion functions".

    Args:
        p_xy: p(x, y), shape (states, bins); or p(x) alone, for a source that is seen directly. It may hold counts, and
            may be a `scipy.sparse` array.
        distortion: d(x, z), shape (states, reconstructions).
        edges: the boundaries between bins, so that the quantizer takes readings in their own units.
        init: a quantizer whose reconstructions are tried first. The result does not depend on it.
        tol: stop when the bound is within this share of the distortion that the limit on the rate adds (1e-8).
        max_iterations: the most Newton steps (2000).
        progress: whether a long curve shows a bar, or a function to call with (done, total).

    Example:
        >>> fair_bit = ib.RateDistortion([0.5, 0.5], 1 - np.eye(2))
        >>> round(fair_bit.run(rate=0.5).distortion, 4)
        0.11
    """

    def __init__(
        self,
        p_xy: ArrayLike,
        distortion: ArrayLike,
        *,
        edges: ArrayLike | None = None,
        init: Quantizer | None = None,
        tol: float | None = None,
        max_iterations: int | None = None,
        progress: Progress = True,
    ) -> None:
        joint, cost = checked_joint(p_xy, ndim=(1, 2)), checks.finite_array("distortion", distortion, ndim=2)
        states, bins, levels = joint.shape[0], joint.shape[-1], cost.shape[1]
        if len(cost) != states:
            raise ValueError(f"distortion has {len(cost)} rows; give one for each of the {states} states")
        checks.table_size("distortion", 8 * bins * levels, "give it fewer columns, or give p_xy fewer")
        self._mass = joint if joint.ndim == 1 else joint.sum(axis=0)
        # E[d(X, z) | y] as [z, y].
        self._costs = np.ascontiguousarray(cost.T if joint.ndim == 1 else cost.T @ joint / np.maximum(self._mass, TINY))
        self._edges, self._first = checked_edges(edges, bins), None
        if init is not None:
            self._first = np.flatnonzero(on_bins("init", init, bins, self._edges, levels).push(self._mass[None]))
        self._settings, self._progress = SOLVERS["default"].overridden(tol, max_iterations, None), progress

    def run(self, *, rate: float | None = None, beta: float | None = None) -> DistortionDesign:
        """The best quantizer. With neither argument, each bin gets its best reconstruction.

        Args:
            rate: the most I(Y;Z), in bits.
            beta: the distortion that a bit is worth; distortion + beta * rate is then minimised.

        Returns:
            The design.

        Example:
            >>> design = ib.RateDistortion([0.5, 0.5], 1 - np.eye(2)).run(beta=0.5)
            >>> round(design.distortion, 4), round(design.rate, 4)
            (0.2, 0.2781)
        """
        return self._solved(rate, beta)[0]

    def bound(self, *, rate: float | None = None, beta: float | None = None) -> float:
        """Blahut's lower bound, which holds whether or not the design has converged.

        Args:
            rate: the most I(Y;Z), in bits.
            beta: to bound distortion + beta * rate instead.

        Returns:
            A distortion that no quantizer goes below.

        Example:
            >>> round(ib.RateDistortion([0.5, 0.5], 1 - np.eye(2)).bound(rate=0.5), 6)
            0.110028
        """
        return self._solved(rate, beta)[1]

    def curve(self, rates: ArrayLike, *, bound: bool = False) -> Curve:
        """The distortion-rate function.

        Args:
            rates: in bits.
            bound: whether the curve also holds, prints and draws the `bound` at each rate.

        Returns:
            A design for each rate.

        Example:
            >>> ib.RateDistortion([0.5, 0.5], 1 - np.eye(2)).curve([0, 0.5, 1]).distortions.round(2)
            array([0.5 , 0.11, 0.  ])
        """
        budgets, bound = checked_budgets("rates", rates), checks.flag("bound", bound)
        solved = [self._solved(rate, None) for rate in track(budgets, len(budgets), "rate", self._progress)]
        designs, bounds = zip(*solved, strict=True)
        return Curve(
            budgets=budgets, designs=designs, objective="distortion", bounds=np.array(bounds) if bound else None
        )

    def _solved(self, rate: float | None, beta: float | None) -> tuple[DistortionDesign, float]:
        """The design and the bound."""
        rate, beta, _ = checked_goal(rate, beta, lambda value: checks.number("beta", value, low=0))
        nearest = self._design(self._costs.argmin(axis=0), 0.0)
        constant = np.full(len(self._mass), (self._costs @ self._mass).argmin())
        silent = self._design(constant, np.inf if beta is None else beta)
        floor, scale = nearest.distortion, silent.distortion - nearest.distortion
        margin = MARGIN * (abs(floor) + abs(silent.distortion))
        if not beta and (rate is None or nearest.rate <= rate):
            return nearest, floor - margin
        if scale <= 0 or rate == 0:
            return silent, silent.distortion - margin
        # Measured from each bin's least cost and in units of the range, so that `tol` suits any matrix.
        scores = (self._costs.min(axis=0) - self._costs) / scale
        mixture = Mixture(self._mass, scores, math.inf if rate is None else max(rate, LEAST_CAPACITY) * LN2)
        g = min(max(scale * LN2 / beta, 1e-100), MAX_G) if beta else 1.0
        blend, ceiling, converged, merits = mixture.solve(g, self._settings, self._first)
        mapping = np.zeros(scores.shape[::-1])
        mapping[:, blend.levels] = blend.mapping.T
        slope = beta or scale * LN2 / blend.g
        design = self._design(mapping, slope, converged, floor - scale * np.array(merits))
        bound = floor - scale * min(ceiling, 0.0) - margin
        if rate is not None and design.rate > rate + 1e-12:
            return self._design(constant, np.inf, rate < LEAST_CAPACITY), bound
        return min(silent, design, key=lambda each: each.distortion + (beta or 0.0) * each.rate), bound

    def _design(
        self, mapping: Floats | Ints, beta: float, converged: bool = True, history: Floats | None = None
    ) -> DistortionDesign:
        """From labels or from p(z|y)."""
        if mapping.ndim == 2 and np.count_nonzero(mapping) == len(mapping):
            mapping = mapping.argmax(axis=1)
        quantizer = Quantizer._of(mapping, len(self._costs), self._edges)
        sent = entropy(quantizer.push(self._mass[None]))
        distortion = float(np.einsum("y,yz,zy->", self._mass, quantizer.pmf, self._costs))
        return DistortionDesign(
            quantizer=quantizer,
            distortion=distortion,
            rate=settled(sent - conditional_entropy(self._mass, quantizer.pmf)),
            entropy=sent,
            beta=beta,
            converged=converged,
            history=np.array([distortion]) if history is None else history,
        )
