"""Design with no cooperation at all: the lower reference of section V-A of the CEO paper."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from ibnumba.scenarios.bottleneck.options import Options
from ibnumba.scenarios.bottleneck.side import Side
from ibnumba.scenarios.core import checks
from ibnumba.scenarios.core.curves import Curve
from ibnumba.scenarios.core.progress import Progress, track
from ibnumba.scenarios.models.network import MAX_LOSS, Network
from ibnumba.scenarios.models.quantizer import Quantizer
from ibnumba.scenarios.networks.budgets import curve_over_totals, one_by_one
from ibnumba.scenarios.networks.design import NetworkDesign
from ibnumba.scenarios.networks.designer import Designer, checked_designer
from ibnumba.scenarios.networks.prefix import Compression
from ibnumba.scenarios.networks.scoring import report, scored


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
        effort: float = 1,
        rng: checks.Seed = None,
        progress: Progress = True,
    ) -> None:
        options = Options.checked(deterministic, contiguous, solver, tol, max_iterations, rng, effort)
        self._designer = checked_designer(network, options, Compression.checked("auto", None, max_loss), init)
        self.network, self._progress = network, progress

    def run(self, *, beta: ArrayLike | None = None) -> NetworkDesign:
        """The design within the capacities, or, ignoring those, at multipliers `beta`: one, or one for each sensor."""
        return _each_alone(one_by_one(self._designer, self.network, beta), self._progress)

    def curve(self, totals: ArrayLike) -> Curve:
        """A design for each total capacity in bits, shared out as the network's own capacities are."""
        return curve_over_totals(
            self.network, totals, lambda each: _each_alone(one_by_one(self._designer, each), False), self._progress
        )


def _each_alone(designer: Designer, progress: Progress) -> NetworkDesign:
    """What the receiver sees for itself guides no sensor here, since using it would take Wyner-Ziv coding."""
    nothing, examples = Side.none(designer.own_side.target), {kind: m for m, kind in enumerate(designer.kinds)}
    solved = {
        kind: designer.solve(examples[kind], nothing) for kind in track(examples, len(examples), "sensor", progress)
    }
    solutions = [solved[kind] for kind in designer.kinds]
    prefix = scored(designer, solutions, range(len(solutions)), designer.compression.max_loss, progress)
    return replace(
        report("independent", designer, prefix),
        rates=np.array([entry.output.rate for entry in prefix.entries]),
        side_levels=(1,) * len(solutions),
        side_relevances=np.zeros(len(solutions)),
    )
