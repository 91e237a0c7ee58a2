"""Remote rate-distortion (section II-A of the CEO paper): minimise E d(X, Z) over p(z|y), with I(Y;Z) at most a rate.

The Blahut-Arimoto step is the bottleneck's, with -d(x, z) in place of ln p(x|z). The problem is convex, so one start
is enough.
"""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from ibnumba.kernels.arrays import Floats
from ibnumba.kernels.elementary import LN2
from ibnumba.scenarios.bottleneck.observation import Observation
from ibnumba.scenarios.bottleneck.options import SOLVERS
from ibnumba.scenarios.bottleneck.problem import Goal, Problem
from ibnumba.scenarios.bottleneck.soft import Ascents
from ibnumba.scenarios.bottleneck.solver import LEAST_CAPACITY, checked_goal, checked_soft_levels
from ibnumba.scenarios.bottleneck.starts import table_of
from ibnumba.scenarios.core import checks
from ibnumba.scenarios.core.curves import Curve, checked_budgets
from ibnumba.scenarios.core.information import factorise
from ibnumba.scenarios.core.progress import Progress, track
from ibnumba.scenarios.core.results import Result, text_table
from ibnumba.scenarios.models.bins import checked_edges
from ibnumba.scenarios.models.drawing import draw_quantizers
from ibnumba.scenarios.models.fitting import on_bins
from ibnumba.scenarios.models.quantizer import Quantizer

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class DistortionDesign(Result):
    """A point of the distortion-rate function.

    Attributes:
        quantizer: p(z|y), where z is a column of the distortion matrix.
        rate: I(Y;Z) in bits.
        entropy: H(Z) in bits.
        beta: the distortion that one more bit saves here; infinite at rate 0.
        history: the distortion step by step, plus beta times the rate if beta was given.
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
    """The least distortion of a source that is seen through noise.

    Args:
        p_xy: p(x, y), shape (states, bins); or p(x) alone, for a source that is seen directly.
        distortion: d(x, z), shape (states, reconstructions).

    The other options are those of `ScalarIB`.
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
        joint = checks.finite_array("p_xy", p_xy, ndim=(1, 2))
        checks.table_size("p_xy", len(joint) * joint.shape[-1])
        prior, channel = factorise(checks.pmf("p_xy", np.diag(joint) if joint.ndim == 1 else joint, ndim=2))
        observation = Observation(prior, channel, checked_edges(edges, channel.shape[1]))
        self._cost = checks.finite_array("distortion", distortion, ndim=2)
        if len(self._cost) != len(joint):
            raise ValueError(f"distortion has {len(self._cost)} rows; give one for each of the {len(joint)} states")
        self._problem = Problem.alone(observation, self._cost.shape[1])
        checked_soft_levels(self._problem, self._problem.levels)
        self._init = (
            None if init is None else on_bins("init", init, observation.bins, observation.edges, self._problem.levels)
        )
        self._settings, self._progress = SOLVERS["default"].overridden(tol, max_iterations, None), progress

    def run(self, *, rate: float | None = None, beta: float | None = None) -> DistortionDesign:
        """The design within `rate` bits, or the one that minimises distortion + beta * rate, or one with no limit."""
        rate, beta, _ = checked_goal(rate, beta, lambda value: checks.number("beta", value, low=0))
        problem, seen = self._problem, self._problem.observation
        nearest = self._design(problem.quantizer((seen.posterior.T @ self._cost).argmin(axis=1)), 0.0)
        if not beta and (rate is None or nearest.rate <= rate):
            return nearest
        constant = problem.quantizer(np.full(seen.bins, (seen.prior @ self._cost).argmin()))
        silent = self._design(constant, np.inf if beta is None else beta)
        scale = silent.distortion - nearest.distortion
        if scale <= 0 or (rate is not None and rate < LEAST_CAPACITY):
            return silent
        # Measured from each state's least cost and in units of the range, so that `tol` suits any matrix.
        reward = np.ascontiguousarray((self._cost.min(axis=1)[:, None] - self._cost).T / scale)
        floor = float(seen.prior @ self._cost.min(axis=1))
        # Mostly silent at a low rate, since a prohibitive cost would put an even start far beyond it.
        blend = 1.0 if rate is None else min(rate, 1.0)
        start = (1 - blend) * constant.push(seen.channel).T + blend / len(reward)
        start = start if self._init is None else table_of(self._init, seen, len(reward))
        goal = Goal(rate, None if beta is None else beta / (scale * LN2))
        ascents = Ascents(problem, [goal], self._settings, start[None, None], reward)
        (found,) = ascents.finish(ascents.race())
        slope, history = beta or found.beta * scale * LN2, floor - scale * found.merits
        design = self._design(problem.quantizer(found.mapping), slope, found.converged, history)
        if rate is not None and design.rate > rate + 1e-9:
            return replace(silent, converged=False)
        return min(design, silent, key=lambda each: each.distortion + (beta or 0.0) * each.rate)

    def curve(self, rates: ArrayLike) -> Curve:
        """The distortion-rate function at the `rates`, in bits."""
        budgets = checked_budgets("rates", rates)
        designs = tuple(self.run(rate=rate) for rate in track(budgets, len(budgets), "rate", self._progress))
        return Curve(budgets=budgets, designs=designs, objective="distortion")

    def _design(
        self, quantizer: Quantizer, beta: float, converged: bool = True, history: Floats | None = None
    ) -> DistortionDesign:
        output = self._problem.observation.output(quantizer)
        distortion = float(self._problem.observation.prior @ (output.table * self._cost).sum(axis=1))
        return DistortionDesign(
            quantizer=quantizer,
            distortion=distortion,
            rate=output.rate,
            entropy=output.entropy,
            beta=beta,
            converged=converged,
            history=np.array([distortion]) if history is None else history,
        )
