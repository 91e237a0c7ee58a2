"""The greedy distributed information bottleneck (section IV of the CEO paper).

Sensor m in turn maximises I(X; Z_m | Z_<m) with I(Y_m; Z_m | Z_<m) within its capacity.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ibnumba.scenarios.bottleneck.options import Options
from ibnumba.scenarios.core import checks
from ibnumba.scenarios.core.curves import Curve
from ibnumba.scenarios.core.progress import Progress
from ibnumba.scenarios.models.network import MAX_LOSS, Network
from ibnumba.scenarios.models.quantizer import Quantizer
from ibnumba.scenarios.networks import orders
from ibnumba.scenarios.networks.budgets import curve_over_totals, one_by_one
from ibnumba.scenarios.networks.design import NetworkDesign
from ibnumba.scenarios.networks.designer import Designer, checked_designer, checked_order
from ibnumba.scenarios.networks.orders import Orders
from ibnumba.scenarios.networks.prefix import Compression
from ibnumba.scenarios.networks.scoring import report
from ibnumba.scenarios.networks.spare_levels import or_with_fewer_levels


class GreedyIB:
    """Design the sensors one after another, each with the earlier outputs as side information at the receiver.

    Args:
        network: a shared `total_capacity` is split equally.
        side_info: "exact"; "one-step" or "sequential", the paper's compressions; or "auto", which is exact while
            that is cheap and then keeps as many levels as `max_loss` needs.
        side_levels: the levels that the paper's compressions keep (12).
        max_loss: the width in bits that "auto" keeps `relevance_bounds` within. It warns if it cannot.
        order: a permutation of the sensors; "heuristic" for a local search; or "best", which tries every order if
            there are at most 720 distinct ones and is "heuristic" otherwise.
        deterministic: lookup tables, even under capacities, which then bound H(Z_m | Z_<m).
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
        >>> ib.GreedyIB(network, order=[4, 3, 2, 1, 0]).run().order
        (4, 3, 2, 1, 0)

    Source: section IV of Steiner, Kuehn, Stark and Bauch, "Reduced-Complexity Optimization of Distributed Quantization
    Using the Information Bottleneck Principle".
    """

    def __init__(
        self,
        network: Network,
        *,
        side_info: str = "auto",
        side_levels: int | None = None,
        max_loss: float = MAX_LOSS,
        order: Sequence[int] | str | None = None,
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
        compression = Compression.checked(side_info, side_levels, max_loss)
        self.network, self._designer = network, checked_designer(network, options, compression, init)
        compression.check_size(network.source.states, network._symbols, stores_side=solver == "paper")
        self._search = checks.choice("order", order, ("best", "heuristic")) if isinstance(order, str) else None
        self._order = checked_order(None if isinstance(order, str) else order, len(network.sensors))
        self._progress = progress

    def run(self, *, beta: ArrayLike | None = None) -> NetworkDesign:
        """Design the network.

        Args:
            beta: multipliers of the rates, one for all sensors or one for each. The capacities are then ignored.

        Returns:
            The design within the capacities, or at those multipliers.

        Example:
            >>> source = ib.Source.ask(4)
            >>> network = ib.Network(source, [ib.Sensor(ib.Channel.awgn(source, 8), levels=4, capacity=0.5)] * 5)
            >>> round(ib.GreedyIB(network).run().relevance, 2)
            1.52
        """
        if beta is not None and self._search is not None:
            raise ValueError(f"order={self._search!r} compares designs at equal capacities; drop beta or order")
        return self._design(one_by_one(self._designer, self.network, beta), self._progress)

    def curve(self, totals: ArrayLike) -> Curve:
        """Design at several total capacities.

        Args:
            totals: in bits. They are shared out as the network's own capacities are.

        Returns:
            A design for each total.

        Example:
            >>> source = ib.Source.ask(4)
            >>> network = ib.Network(source, [ib.Sensor(ib.Channel.awgn(source, 8), levels=4, capacity=0.5)] * 5)
            >>> ib.GreedyIB(network).curve([0, 2.5]).relevances.round(2)
            array([0.  , 1.52])
        """
        return curve_over_totals(
            self.network, totals, lambda each: self._design(one_by_one(self._designer, each), False), self._progress
        )

    def orders(self) -> Orders:
        """Design the network in every order.

        Returns:
            Every distinct order with its relevance.

        Example:
            >>> source = ib.Source.ask(4)
            >>> sensors = [ib.Sensor(ib.Channel.awgn(source, snr_db), levels=4, capacity=1) for snr_db in (8, 2)]
            >>> ib.GreedyIB(ib.Network(source, sensors)).orders().best
            (1, 0)
        """
        designer = one_by_one(self._designer, self.network)
        listed = orders.in_every_order(designer, self._progress)
        designs = (report("greedy", designer, or_with_fewer_levels(designer, [each])) for each in listed)
        found, relevances = zip(*((design.order, design.relevance) for design in designs), strict=True)
        return Orders(orders=found, relevances=np.array(relevances))

    def _design(self, designer: Designer, progress: Progress) -> NetworkDesign:
        if self._search is None:
            best = or_with_fewer_levels(designer, [designer.in_order(self._order, progress)])
        else:
            best = orders.best_order(designer, None, progress, orders.MAX_EXHAUSTIVE if self._search == "best" else 1)
        return report("greedy", designer, best, progress)
