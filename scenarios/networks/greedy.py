"""The greedy distributed information bottleneck (section IV of the CEO paper).

Sensor m in turn maximises I(X; Z_m | Z_<m) with I(Y_m; Z_m | Z_<m) within its capacity.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ibnumba.scenarios.bottleneck.solver import Solver
from ibnumba.scenarios.core import checks
from ibnumba.scenarios.core.curves import Curve
from ibnumba.scenarios.core.progress import Progress
from ibnumba.scenarios.models.network import MAX_LOSS, Network
from ibnumba.scenarios.models.quantizer import Quantizer
from ibnumba.scenarios.networks import orders
from ibnumba.scenarios.networks.budgets import curve_over_totals, with_own_capacities, without_capacities
from ibnumba.scenarios.networks.chain import Chain, Scheme
from ibnumba.scenarios.networks.design import NetworkDesign
from ibnumba.scenarios.networks.orders import Orders
from ibnumba.scenarios.networks.rivals import best_with_rivals
from ibnumba.scenarios.networks.scoring import Walk, checked_order, evaluate, report
from ibnumba.scenarios.networks.turns import Turns, checked_setup


class GreedyIB:
    """Design the sensors one after another, each with the earlier outputs as side information at the receiver.

    Args:
        network: a shared `total_capacity` is split equally.
        side_info: "exact"; "one-step" or "sequential", the paper's compressions to `side_levels` (12 by default); or
            "auto", which is exact while that is cheap and then keeps as many levels as `max_loss` needs.
        max_loss: the width in bits that "auto" keeps `relevance_bounds` within. It warns if it cannot.
        order: a permutation of the sensors; "heuristic" for a local search; or "best", which tries every order if
            there are at most 720 distinct ones and is "heuristic" otherwise.
        init: one quantizer for each sensor to start from.

    The other options are those of `ScalarIB`. With `deterministic`, a capacity bounds H(Z_m | Z_<m).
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
        rng: checks.Seed = None,
        progress: Progress = True,
    ) -> None:
        self._solver = Solver(deterministic, contiguous, solver, tol, max_iterations, rng)
        self.network, self._init = network, checked_setup("GreedyIB", network, self._solver, init)
        self._scheme = Scheme.checked(side_info, side_levels, max_loss)
        symbols = [sensor.symbols for sensor in network.sensors]
        self._scheme.check_size(network.source.states, symbols, stores_side=solver == "paper")
        self._search = checks.choice("order", order, ("best", "heuristic")) if isinstance(order, str) else None
        self._order = checked_order(None if isinstance(order, str) else order, len(network.sensors))
        self._progress = progress

    def run(self, *, beta: ArrayLike | None = None) -> NetworkDesign:
        """The design within the capacities, or, ignoring those, at multipliers `beta`: one, or one for each sensor."""
        if beta is None:
            return self._design(self.network, self._progress)
        if self._search is not None:
            raise ValueError(f"order={self._search!r} compares designs at equal capacities; drop beta or order")
        turns = Turns(without_capacities(self.network), self._solver, self._init, beta)
        return report("greedy", turns.network, turns.take_all(self._start(), self._order, self._progress))

    def curve(self, totals: ArrayLike) -> Curve:
        """A design for each total capacity in bits, shared out as the network's own capacities are."""
        return curve_over_totals(self.network, totals, lambda each: self._design(each, False), self._progress)

    def orders(self) -> Orders:
        """Every distinct design order with its relevance."""
        turns = Turns(with_own_capacities(self.network), self._solver, self._init)
        designs = (
            report("greedy", turns.network, walk) for walk in orders.every_walk(turns, self._start(), self._progress)
        )
        found, relevances = zip(*((design.order, design.relevance) for design in designs), strict=True)
        return Orders(orders=found, relevances=np.array(relevances))

    def _start(self) -> Walk:
        return Walk(Chain.start(self._scheme, self.network.source.pmf, len(self.network.sensors)))

    def _design(self, network: Network, progress: Progress) -> NetworkDesign:
        def designer(network: Network, solver: Solver) -> NetworkDesign:
            turns, start = Turns(network, solver, self._init), self._start()
            if self._search is None:
                return report("greedy", network, turns.take_all(start, self._order, progress), progress)
            is_exhaustive = self._search == "best" and orders.has_few_orders(turns.kinds)
            walks = (orders.every_walk if is_exhaustive else orders.good_walks)(turns, start, progress)
            return max((report("greedy", network, walk) for walk in walks), key=lambda design: design.relevance)

        def scorer(network: Network, quantizers: Sequence[Quantizer], order: Sequence[int]) -> NetworkDesign:
            return evaluate(network, quantizers, order, self._scheme.max_loss)

        return best_with_rivals(with_own_capacities(network), self._solver, self._init, designer, scorer)
