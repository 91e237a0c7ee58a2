"""The information bottleneck of one table: maximise I(X;Z) over p(z|y), with I(Y;Z) at most a rate."""

from __future__ import annotations

from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike

from ibnumba.kernels.arrays import Floats
from ibnumba.scenarios.bottleneck import sparse
from ibnumba.scenarios.bottleneck.bounds import upper_bound
from ibnumba.scenarios.bottleneck.joint_tables import checked_joint
from ibnumba.scenarios.bottleneck.observation import Observation
from ibnumba.scenarios.bottleneck.options import Options
from ibnumba.scenarios.bottleneck.problem import Problem, Solution
from ibnumba.scenarios.bottleneck.solver import checked_goal
from ibnumba.scenarios.bottleneck.tracing import solve_table, trace
from ibnumba.scenarios.bottleneck.two_states import Mirror, in_order_of_ratio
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


class ScalarDesign(Result):
    """One quantizer and its figures in bits, from `ScalarIB` or `CentralIB`.

    Attributes:
        quantizer: p(z|y).
        relevance: I(X;Z).
        rate: I(Y;Z).
        entropy: H(Z).
        beta: the multiplier of the rate at this point; 0 if the rate does not bind.
        converged: whether the search stopped of itself, before `max_iterations`.
        history: the objective step by step: the relevance, less beta times the rate if beta was given.

    Example:
        >>> design = ib.ScalarIB([[0.3, 0.15, 0.05], [0.05, 0.1, 0.35]], levels=2).run()
        >>> design.quantizer.labels, round(design.relevance, 3)
        (array([0, 0, 1]), 0.296)
    """

    quantizer: Quantizer
    relevance: float
    rate: float
    entropy: float
    beta: float
    converged: bool
    history: Floats

    @classmethod
    def _of(cls, problem: Problem, solution: Solution) -> Self:
        quantizer, beta, converged, history = solution
        output, side = problem.observation.output(quantizer), problem.side
        is_plain = side.size == 1 and side.target.labels is None
        relevance, rate = (output.information, output.rate) if is_plain else problem.score(quantizer)
        return cls(
            relevance=relevance,
            rate=rate,
            entropy=output.entropy,
            quantizer=quantizer,
            beta=beta,
            converged=converged,
            history=history,
        )

    def _describe(self) -> str:
        row = [self.relevance, self.rate, self.entropy, self.beta]
        title = f"{self.quantizer!r}, in bits{'' if self.converged else '; not converged'}"
        return f"{title}\n{text_table(['relevance', 'rate', 'entropy', 'beta'], [row])}"

    def _draw(self, ax: Axes) -> None:
        draw_quantizers(ax, [self.quantizer])


class ScalarIB:
    """The information bottleneck of a joint table: quantize Y so that the index Z keeps most of I(X;Z).

    After Tishby, Pereira and Bialek, "The information bottleneck method".

    Args:
        p_xy: p(x, y), shape (states, bins). Y is quantized; X is what matters. It may hold counts, and may be a
            `scipy.sparse` array. With two states, the indices rise with ln p(x = 1 | z) / p(x = 0 | z).
        levels: the number of indices.
        edges: the boundaries between bins, so that the quantizer has thresholds in the reading's units.
        deterministic: a lookup table even under a limit, which then bounds H(Z).
        contiguous: a lookup table whose cells are intervals of bins, numbered from left to right.
        symmetric: for a symmetric table of two states, give index i and index levels - 1 - i opposite
            log-likelihood ratios, so that the top bit is the sign.
        solver: "default", or "paper" for Algorithm 1 of the CEO paper with bisection on beta.
        clustering: how a design with no limit is found: "auto", "merge" (agglomerative), "reassign" (sequential) or
            "intervals" (dynamic programming along the principal axis; optimal for two states).
        init: a quantizer to start from, in place of the solver's own starts.
        tol: stop when steps gain less than this share of the objective (1e-8), or, with the paper's solver, change
            the mapping by less than this Jensen-Shannon divergence (1e-10).
        max_iterations: the most steps from one start (2000; the paper's solver, 500).
        effort: how much to search, as a multiple of the default. Time grows about in proportion.
        rng: a seed or generator for the starts. The default is a fixed seed.
        progress: whether a long curve shows a bar, or a function to call with (done, total).

    Example:
        >>> channel = ib.Channel.awgn(ib.Source.ask(2), snr_db=3)
        >>> ib.ScalarIB(channel.pmf / 2, levels=4, edges=channel.edges).run().quantizer.thresholds.round(2)
        array([-0.6,  0. ,  0.6])
    """

    def __init__(
        self,
        p_xy: ArrayLike,
        levels: int,
        *,
        edges: ArrayLike | None = None,
        deterministic: bool = False,
        contiguous: bool = False,
        symmetric: bool = False,
        solver: str = "default",
        clustering: str = "auto",
        init: Quantizer | None = None,
        tol: float | None = None,
        max_iterations: int | None = None,
        effort: float = 1,
        rng: checks.Seed = None,
        progress: Progress = True,
    ) -> None:
        joint = checked_joint(p_xy)
        edges, self.levels = checked_edges(edges, joint.shape[1]), checks.count("levels", levels)
        self._options = Options.checked(deterministic, contiguous, solver, tol, max_iterations, rng, effort, clustering)
        self._options.check([edges])
        if isinstance(joint, np.ndarray):
            self._seen = Observation(*factorise(joint), edges)
        else:
            sparse.check_options(self._options, joint.shape[0], self.levels)
            self._seen = sparse.SparseObservation.of(joint, edges)
        self._mirror = Mirror.checked(self._seen, self._options, init) if checks.flag("symmetric", symmetric) else None
        self._init = None if init is None else self._fitted("init", init)
        self._progress = progress

    def run(self, *, rate: float | None = None, beta: float | None = None) -> ScalarDesign:
        """The best quantizer found. With neither argument, it is a lookup table that only `levels` limits.

        Args:
            rate: the most I(Y;Z), in bits.
            beta: the price of the rate, from 0 to 1; I(X;Z) - beta I(Y;Z) is then maximised.

        Returns:
            The design.

        Example:
            >>> design = ib.ScalarIB([[45, 5], [5, 45]], levels=2).run(rate=0.5)
            >>> round(design.relevance, 4), round(design.rate, 4)
            (0.3027, 0.5)
        """
        problem, goal = self._problem(), checked_goal(rate, beta)
        if self._mirror is not None:
            return ScalarDesign._of(problem, self._mirror.solve(problem, goal, self._options))
        return self._design(problem, solve_table(problem, goal, self._options, self._init))

    def bound(self, *, rate: float | None = None, beta: float | None = None) -> float:
        """A proven ceiling for all quantizers of this table, whatever their levels and the options.

        Up to four states it is within 1e-4 bit of the optimum, and mostly up to eight. Beyond that it is the lowest
        that about a second times `effort` can prove. It rests on the dual in Blahut, "Computation of channel capacity
        and rate-distortion functions".

        Args:
            rate: the most I(Y;Z), in bits.
            beta: to bound I(X;Z) - beta I(Y;Z) instead.

        Returns:
            The bits of relevance that no quantizer exceeds.

        Example:
            >>> scalar = ib.ScalarIB(ib.Channel.awgn(ib.Source.ask(4), snr_db=8).pmf / 4, levels=4)
            >>> scalar.bound(rate=1.2) - scalar.run(rate=1.2).relevance < 1e-4  # More levels would not help.
            True
        """
        return upper_bound(self._seen, checked_goal(rate, beta), self._options.settings.effort)

    def curve(self, rates: ArrayLike, *, bound: bool = False) -> Curve:
        """The relevance against the rate. This is quicker than a `run` for each rate.

        Args:
            rates: in bits.
            bound: whether the curve also holds, prints and draws the `bound` at each rate.

        Returns:
            A design for each rate.

        Example:
            >>> ib.ScalarIB([[45, 5], [5, 45]], levels=2).curve([0, 0.5, 1]).relevances.round(3)
            array([0.   , 0.303, 0.531])
        """
        budgets, problem, bounds = checked_budgets("rates", rates), self._problem(), None
        if checks.flag("bound", bound):
            bounds = np.array([self.bound(rate=rate) for rate in track(budgets, len(budgets), "bound", self._progress)])
        if self._mirror is not None:
            designs = [self.run(rate=rate) for rate in track(budgets, len(budgets), "rate", self._progress)]
        else:
            solutions = trace(problem, budgets, self._options, self._init, self._progress)
            designs = [self._design(problem, each) for each in solutions]
        return Curve(budgets=budgets, designs=tuple(designs), bounds=bounds)

    def evaluate(self, quantizer: Quantizer) -> ScalarDesign:
        """Score a quantizer of your own.

        Args:
            quantizer: one of this table's bins, or one with thresholds, which move to the nearest `edges`.

        Returns:
            Its figures, as a design.

        Example:
            >>> scalar = ib.ScalarIB([[45, 5], [5, 45]], levels=2)
            >>> round(scalar.evaluate(ib.Quantizer.from_labels([0, 1])).relevance, 3)
            0.531
        """
        return ScalarDesign._of(self._problem(), Solution.given(self._fitted("quantizer", quantizer)))

    def _design(self, problem: Problem, solution: Solution) -> ScalarDesign:
        if len(self._seen.prior) == 2 and not self._options.contiguous:
            solution = solution._replace(quantizer=in_order_of_ratio(problem, solution.quantizer))
        return ScalarDesign._of(problem, solution)

    def _fitted(self, name: str, quantizer: Quantizer) -> Quantizer:
        return on_bins(name, quantizer, self._seen.bins, self._seen.edges, self.levels)

    def _problem(self) -> Problem:
        return Problem.alone(self._seen, self.levels)
