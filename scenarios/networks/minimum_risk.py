"""Lookup tables for a receiver that decides or estimates, and so has another loss than the logarithmic one."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from ibnumba.scenarios.bottleneck import losses
from ibnumba.scenarios.bottleneck.options import Options
from ibnumba.scenarios.bottleneck.problem import Solution
from ibnumba.scenarios.bottleneck.solver import labels_of
from ibnumba.scenarios.core import checks
from ibnumba.scenarios.core.progress import Progress
from ibnumba.scenarios.models.network import MAX_LOSS, Network
from ibnumba.scenarios.models.quantizer import Quantizer
from ibnumba.scenarios.networks import orders
from ibnumba.scenarios.networks.design import NetworkDesign
from ibnumba.scenarios.networks.designer import Designer, checked_designer
from ibnumba.scenarios.networks.joint.search import DESCENT, JointSearch, may_bind_anywhere
from ibnumba.scenarios.networks.prefix import Compression
from ibnumba.scenarios.networks.refinement import refined
from ibnumba.scenarios.networks.scoring import report, scored
from ibnumba.scenarios.receivers.risk import centred_points, checked_loss

LOG_LOSS_EFFORT = 0.3


class MinimumRisk:
    """The lookup tables with which the best receiver loses least.

    Args:
        network: with any links, target and side. Only the levels limit what is sent, so no capacity may be lower.
        loss: "error" for the error probability, "squared" for the mean squared error, or cost[target, decision].
        contiguous: one interval of readings for each index.
        init: one quantizer for each sensor to start from, with thresholds moved to the nearest edges. If they are
            then such tables, the result is no worse.
        max_loss, effort, rng, progress: as for `JointIB`.

    Example:
        >>> source = ib.Source.ask(2)
        >>> network = ib.Network(source, [ib.Sensor(ib.Channel.awgn(source, 3), levels=2)] * 2)
        >>> round(ib.MinimumRisk(network, "error").run().risk("error"), 3)
        0.044
    """

    def __init__(
        self,
        network: Network,
        loss: str | ArrayLike = "error",
        *,
        contiguous: bool = False,
        init: Sequence[Quantizer] | None = None,
        max_loss: float = MAX_LOSS,
        effort: float = 1,
        rng: checks.Seed = None,
        progress: Progress = True,
    ) -> None:
        options = Options.checked(True, contiguous, rng=rng, effort=effort)
        self._designer = checked_designer(network, options, Compression.checked("auto", None, max_loss), init)
        self.network, self._loss, self._progress = network, checked_loss(loss, network.wanted), progress
        if may_bind_anywhere(self._designer):
            raise ValueError(
                "MinimumRisk sends plain indices, so a capacity cannot limit it; drop that, or use fewer levels"
            )
        decisions = network.wanted.states if isinstance(self._loss, str) else self._loss.shape[1]
        checks.table_size("loss", 64 * decisions * network.source.states)

    def run(self) -> NetworkDesign:
        """Design the network.

        Returns:
            The design. Its `risk(loss)` is what was minimised.

        Example:
            >>> source = ib.Source.ask(4)
            >>> network = ib.Network(source, [ib.Sensor(ib.Channel.awgn(source, 8), levels=2)] * 3)
            >>> ib.MinimumRisk(network, "squared").run().risk("squared") < ib.JointIB(network).run().risk("squared")
            True
        """
        return orders.whatever_the_listing(self._designer, self._design)

    def _design(self, designer: Designer) -> NetworkDesign:
        """An error rate has wide plateaus, so the designs for log loss are among the starts."""
        options, target, loss = designer.options, designer.own_side.target, self._loss
        if designer.init is not None and all(map(options.allows, designer.init)):
            starts = [designer.init]
        else:
            quick = replace(designer, options=options.with_effort(LOG_LOSS_EFFORT * options.settings.effort))
            starts = [JointSearch(quick, DESCENT, self._progress).most_relevant().quantizers]
        if isinstance(loss, str) and loss == "squared":
            weights = losses.squared_error(target, centred_points(self.network.wanted))
        else:
            weights = losses.decision_costs(target, 1 - np.eye(len(target.pmf)) if isinstance(loss, str) else loss)
        tables = refined(designer, [list(map(labels_of, start)) for start in starts], weights, self._progress)
        found = [designer.problem(m).quantizer(labels) for m, labels in enumerate(tables)]
        designs = [self._reported(designer, each) for each in (starts[0], found)]
        risks = np.minimum.accumulate([design.risk(loss) for design in designs])
        name, costs = (loss, None) if isinstance(loss, str) else ("cost", loss)
        return replace(designs[int(risks[1] < risks[0])], history=risks, loss=name, costs=costs)

    def _reported(self, designer: Designer, quantizers: Sequence[Quantizer]) -> NetworkDesign:
        solutions = [Solution.given(each) for each in quantizers]
        prefix = scored(designer, solutions, range(len(solutions)), designer.compression.max_loss)
        return report("minimum-risk", designer, prefix)
