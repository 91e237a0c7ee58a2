"""Design with no cooperation at all: the lower reference of section V-A of the CEO paper."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from ibnumba.scenarios.bottleneck.problem import Solution
from ibnumba.scenarios.bottleneck.side import Side
from ibnumba.scenarios.bottleneck.solver import Solver
from ibnumba.scenarios.core import checks
from ibnumba.scenarios.core.curves import Curve
from ibnumba.scenarios.core.progress import Progress, track
from ibnumba.scenarios.models.network import MAX_LOSS, Network
from ibnumba.scenarios.models.quantizer import Quantizer
from ibnumba.scenarios.networks.budgets import curve_over_totals, with_own_capacities, without_capacities
from ibnumba.scenarios.networks.design import NetworkDesign
from ibnumba.scenarios.networks.rivals import best_with_rivals
from ibnumba.scenarios.networks.scoring import report, walk_through
from ibnumba.scenarios.networks.turns import Turns, checked_setup


class IndependentIB:
    """Design each sensor as if it were alone, with I(Y_m; Z_m) within its capacity. No link needs Wyner-Ziv coding.

    The options are those of `GreedyIB`. With `deterministic`, a capacity bounds H(Z_m).
    """

    def __init__(
        self,
        network: Network,
        *,
        max_loss: float = MAX_LOSS,
        deterministic: bool = False,
        contiguous: bool = False,
        solver: str = "default",
        init: Sequence[Quantizer] | None = None,
        tol: float | None = None,
        max_iterations: int | None = None,
        rng: checks.Seed = None,
        progress: Progress = True,
    ) -> None:
        self._solver = Solver(deterministic, contiguous, solver, tol, max_iterations, rng)
        self.network, self._init = network, checked_setup("IndependentIB", network, self._solver, init)
        self._max_loss, self._progress = checks.number("max_loss", max_loss, low=0), progress

    def run(self, *, beta: ArrayLike | None = None) -> NetworkDesign:
        """The design within the capacities, or, ignoring those, at multipliers `beta`: one, or one for each sensor."""
        if beta is None:
            return self._design(self.network, self._progress)
        return self._each_alone(Turns(without_capacities(self.network), self._solver, self._init, beta), self._progress)

    def curve(self, totals: ArrayLike) -> Curve:
        """A design for each total capacity in bits, shared out as the network's own capacities are."""
        return curve_over_totals(self.network, totals, lambda each: self._design(each, False), self._progress)

    def _design(self, network: Network, progress: Progress) -> NetworkDesign:
        def designer(network: Network, solver: Solver) -> NetworkDesign:
            return self._each_alone(Turns(network, solver, self._init), progress)

        def scorer(network: Network, quantizers: Sequence[Quantizer], _: Sequence[int]) -> NetworkDesign:
            return self._report(network, [Solution.given(quantizer) for quantizer in quantizers], progress)

        return best_with_rivals(with_own_capacities(network), self._solver, self._init, designer, scorer)

    def _each_alone(self, turns: Turns, progress: Progress) -> NetworkDesign:
        nothing, examples = Side.none(turns.network.source.pmf), {kind: m for m, kind in enumerate(turns.kinds)}
        solved = {
            kind: turns.solve(examples[kind], nothing) for kind in track(examples, len(examples), "sensor", progress)
        }
        return self._report(turns.network, [solved[kind] for kind in turns.kinds], progress)

    def _report(self, network: Network, solutions: list[Solution], progress: Progress) -> NetworkDesign:
        walk = walk_through(network, solutions, range(len(solutions)), self._max_loss, progress)
        return replace(
            report("independent", network, walk),
            rates=np.array([step.output.rate for step in walk.steps]),
            side_levels=(1,) * len(solutions),
            side_relevances=np.zeros(len(solutions)),
        )
