"""Joint design: problem (13) of the CEO paper itself, of which greedy design reaches only the corners."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from numpy.typing import ArrayLike

from ibnumba.scenarios.bottleneck.options import Options
from ibnumba.scenarios.core import checks
from ibnumba.scenarios.core.curves import Curve
from ibnumba.scenarios.core.progress import Progress
from ibnumba.scenarios.models.network import MAX_LOSS, Network
from ibnumba.scenarios.models.quantizer import Quantizer
from ibnumba.scenarios.networks.budgets import check_shared_budget, curve_over_totals
from ibnumba.scenarios.networks.design import NetworkDesign
from ibnumba.scenarios.networks.designer import Designer, checked_designer
from ibnumba.scenarios.networks.joint.payload import best_payload
from ibnumba.scenarios.networks.joint.search import DESCENT, JointSearch
from ibnumba.scenarios.networks.orders import whatever_the_listing
from ibnumba.scenarios.networks.prefix import Compression


class JointIB:
    """The best design that can be found: all quantizers together, with every subset of sensors within its capacity.

    The design's `schedule` meets the capacities. With a `total_capacity`, it also chooses each link's rate.

    Args:
        network: of any size, in which each sensor has a capacity, a link or neither.
        total_bits: a fixed payload for all sensors together. Each gets whole bits of it, up to its own `levels`, and
            one that gets none is silent. The design's network holds the levels that were chosen.
        deterministic: lookup tables, even under capacities, which then bound entropies.
        contiguous: lookup tables with one interval of readings for each index.
        max_loss: the width in bits of `relevance_bounds`, where the outcomes are too many to enumerate.
        init: one quantizer for each sensor to start from, with thresholds moved to the nearest edges. If they are
            then feasible, the result is no worse.
        tol: stop when a round of the descent changes the objective by less than this share of it (1e-5).
        max_iterations: the most quasi-Newton steps from one start (2000).
        effort: how much to search, as a multiple of the default. Time grows about in proportion.
        rng: a seed or generator for the starts. The default is a fixed seed.
        progress: whether a long run shows a bar, or a function to call with (done, total).

    Example:
        >>> source = ib.Source.ask(8)
        >>> sensors = [ib.Sensor(ib.Channel.awgn(source, snr_db), levels=8) for snr_db in (20, 10, 0)]
        >>> design = ib.JointIB(ib.Network(source, sensors), total_bits=4).run()
        >>> [sensor.levels for sensor in design.network.sensors]
        [8, 2, 1]

    Source: problem (13) of Steiner, Kuehn, Stark and Bauch, "Reduced-Complexity Optimization of Distributed
    Quantization Using the Information Bottleneck Principle".
    """

    def __init__(
        self,
        network: Network,
        *,
        total_bits: int | None = None,
        deterministic: bool = False,
        contiguous: bool = False,
        max_loss: float = MAX_LOSS,
        init: Sequence[Quantizer] | None = None,
        tol: float | None = None,
        max_iterations: int | None = None,
        effort: float = 1,
        rng: checks.Seed = None,
        progress: Progress = True,
    ) -> None:
        self._settings = DESCENT.overridden(tol, max_iterations, rng, effort)
        options = Options.checked(deterministic, contiguous, effort=effort)
        options = replace(options, settings=replace(options.settings, seed=self._settings.seed))
        self._designer = checked_designer(network, options, Compression.checked("auto", None, max_loss), init)
        check_shared_budget(network)
        self._total_bits = None if total_bits is None else checks.count("total_bits", total_bits, low=0)
        if total_bits is not None and init is not None:
            raise ValueError("total_bits chooses the levels, which init would fix; drop one of the two")
        self.network, self._progress = network, progress

    def run(self, *, relevance: float | None = None) -> NetworkDesign:
        """Design the network.

        Args:
            relevance: in bits. If given, the design is the one of least total rate that reaches it.

        Returns:
            The most relevant design within the capacities, or that cheapest one.

        Example:
            >>> source = ib.Source.ask(4)
            >>> sensor = ib.Sensor(ib.Channel.awgn(source, 8), levels=4, capacity=1.25)
            >>> round(ib.JointIB(ib.Network(source, [sensor] * 2)).run().relevance, 2)
            1.44
        """
        if relevance is None:
            return self._most_relevant(self.network, self._progress)
        wanted = checks.number("relevance", relevance, low=0)
        if self._total_bits is not None or any(sensor.link is not None for sensor in self.network.sensors):
            raise ValueError("relevance asks for the least rate, which total_bits or a link fixes; drop one of the two")
        return whatever_the_listing(self._designer, lambda each: self._search(each, self._progress).least_rate(wanted))

    def curve(self, totals: ArrayLike) -> Curve:
        """Design the network at several total capacities.

        Args:
            totals: in bits. They are shared out as the links' capacities are, or freely if the links have none.

        Returns:
            A design for each total.

        Example:
            >>> source = ib.Source.ask(2)
            >>> network = ib.Network(source, [ib.Sensor(ib.Channel.awgn(source, 0), levels=2)] * 2)
            >>> ib.JointIB(network).curve([0, 1]).relevances.round(1)
            array([0. , 0.4])
        """
        return curve_over_totals(self.network, totals, lambda each: self._most_relevant(each, False), self._progress)

    def _search(self, designer: Designer, progress: Progress) -> JointSearch:
        return JointSearch(designer, replace(self._settings, effort=designer.options.settings.effort), progress)

    def _most_relevant(self, network: Network, progress: Progress) -> NetworkDesign:
        def design(designer: Designer) -> NetworkDesign:
            return self._search(designer, progress).most_relevant()

        bits, designer = self._total_bits, replace(self._designer, network=network)
        return whatever_the_listing(designer, design if bits is None else lambda each: best_payload(each, bits, design))
