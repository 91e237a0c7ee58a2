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

    Args:
        network: a shared `total_capacity` is split equally.
        max_loss: the width in bits of `relevance_bounds`, where the outcomes are too many to enumerate.
        deterministic: lookup tables, even under capacities, which then bound H(Z_m).
        contiguous: lookup tables with one interval of readings for each index.
        solver: "default", or "paper" for Algorithm 1 with bisection on beta.
        init: one quantizer for each sensor to start from.
        tol: stop when a step gains less than this share of the objective (1e-8).
        max_iterations: the most steps from one start (2000).
        effort: how much to search, as a multiple of the default. Time grows about in proportion.
        rng: a seed or generator for the starts. The default is a fixed seed.
        progress: whether a long run shows a bar, or a function to call with (done, total).

    Example:
        >>> source = ib.Source.ask(4)
        >>> network = ib.Network(source, [ib.Sensor(ib.Channel.awgn(source, 8), levels=4, capacity=0.5)] * 5)
        >>> ib.IndependentIB(network).run().rates.round(3)
        array([0.5, 0.5, 0.5, 0.5, 0.5])

    Source: section V-A of Steiner, Kuehn, Stark and Bauch, "Reduced-Complexity Optimization of Distributed
    Quantization Using the Information Bottleneck Principle".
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
        """Design the network.

        Args:
            beta: multipliers of the rates, one for all sensors or one for each. The capacities are then ignored.

        Returns:
            The design within the capacities, or at those multipliers.

        Example:
            >>> source = ib.Source.ask(4)
            >>> network = ib.Network(source, [ib.Sensor(ib.Channel.awgn(source, 8), levels=4, capacity=0.5)] * 5)
            >>> round(ib.IndependentIB(network).run().relevance, 2)
            1.05
        """
        return _each_alone(one_by_one(self._designer, self.network, beta), self._progress)

    def curve(self, totals: ArrayLike) -> Curve:
        """Design at several total capacities.

        Args:
            totals: in bits. They are shared out as the network's own capacities are.

        Returns:
            A design for each total.

        Example:
            >>> source = ib.Source.ask(4)
            >>> network = ib.Network(source, [ib.Sensor(ib.Channel.awgn(source, 8), levels=4, capacity=0.5)] * 5)
            >>> ib.IndependentIB(network).curve([0, 2.5]).relevances.round(2)
            array([0.  , 1.05])
        """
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
