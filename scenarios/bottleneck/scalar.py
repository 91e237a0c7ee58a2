"""The information bottleneck of one table: maximise I(X;Z) over p(z|y), with I(Y;Z) at most a rate."""

from __future__ import annotations

from typing import TYPE_CHECKING, Self

from numpy.typing import ArrayLike

from ibnumba.kernels.arrays import Floats
from ibnumba.scenarios.bottleneck.observation import Observation
from ibnumba.scenarios.bottleneck.options import Options
from ibnumba.scenarios.bottleneck.problem import Problem, Solution
from ibnumba.scenarios.bottleneck.solver import checked_goal, solve
from ibnumba.scenarios.bottleneck.tracing import trace
from ibnumba.scenarios.core import checks
from ibnumba.scenarios.core.curves import Curve, checked_budgets
from ibnumba.scenarios.core.information import factorise
from ibnumba.scenarios.core.progress import Progress
from ibnumba.scenarios.core.results import Result, text_table
from ibnumba.scenarios.models.bins import checked_edges
from ibnumba.scenarios.models.drawing import draw_quantizers
from ibnumba.scenarios.models.fitting import on_bins
from ibnumba.scenarios.models.quantizer import Quantizer

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class ScalarDesign(Result):
    """One quantizer and its figures, in bits.

    Attributes:
        relevance: I(X;Z).
        rate: I(Y;Z).
        entropy: H(Z).
        beta: the multiplier of the rate at this point; 0 if the rate does not bind.
        history: the objective step by step: the relevance, less beta times the rate if beta was given.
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
    """The information bottleneck of a joint table.

    Args:
        p_xy: p(x, y), shape (states, bins). Y is quantized; X is what matters.
        levels: the number of indices.
        edges: the boundaries between bins, so that the quantizer has thresholds in the reading's units.
        deterministic: a lookup table even under a limit, which then bounds H(Z).
        contiguous: a lookup table whose cells are intervals of bins.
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
    """

    def __init__(
        self,
        p_xy: ArrayLike,
        levels: int,
        *,
        edges: ArrayLike | None = None,
        deterministic: bool = False,
        contiguous: bool = False,
        solver: str = "default",
        clustering: str = "auto",
        init: Quantizer | None = None,
        tol: float | None = None,
        max_iterations: int | None = None,
        effort: float = 1,
        rng: checks.Seed = None,
        progress: Progress = True,
    ) -> None:
        self._prior, self._channel = factorise(checks.pmf("p_xy", p_xy, ndim=2))
        self._edges = checked_edges(edges, self._channel.shape[1])
        self.levels = checks.count("levels", levels)
        self._options = Options.checked(deterministic, contiguous, solver, tol, max_iterations, rng, effort, clustering)
        self._options.check([self._edges])
        self._init = None if init is None else self._fitted("init", init)
        self._progress = progress

    def run(self, *, rate: float | None = None, beta: float | None = None) -> ScalarDesign:
        """The design within `rate` bits, or the one that maximises I(X;Z) - beta I(Y;Z), or one with no limit."""
        problem, goal = self._problem(), checked_goal(rate, beta)
        return ScalarDesign._of(problem, solve(problem, goal, self._options, init=self._init))

    def curve(self, rates: ArrayLike) -> Curve:
        """A design for each of the `rates`, in bits."""
        budgets, problem = checked_budgets("rates", rates), self._problem()
        solutions = trace(problem, budgets, self._options, self._init, self._progress)
        return Curve(budgets=budgets, designs=tuple(ScalarDesign._of(problem, each) for each in solutions))

    def evaluate(self, quantizer: Quantizer) -> ScalarDesign:
        """The figures of any quantizer of this table's bins."""
        return ScalarDesign._of(self._problem(), Solution.given(self._fitted("quantizer", quantizer)))

    def _fitted(self, name: str, quantizer: Quantizer) -> Quantizer:
        return on_bins(name, quantizer, self._channel.shape[1], self._edges, self.levels)

    def _problem(self) -> Problem:
        return Problem.alone(Observation(self._prior, self._channel, self._edges), self.levels)
