"""Sensors that hear each other before they report."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ibnumba.scenarios.bottleneck.options import Options
from ibnumba.scenarios.core import checks
from ibnumba.scenarios.core.curves import Curve
from ibnumba.scenarios.core.progress import Progress
from ibnumba.scenarios.models.network import MAX_LOSS, Network
from ibnumba.scenarios.models.quantizer import Quantizer
from ibnumba.scenarios.networks.budgets import curve_over_totals, one_by_one
from ibnumba.scenarios.networks.cooperation import search
from ibnumba.scenarios.networks.cooperation.design import CooperativeDesign
from ibnumba.scenarios.networks.cooperation.hearing import Hears, checked_hears
from ibnumba.scenarios.networks.cooperation.report import reported
from ibnumba.scenarios.networks.cooperation.scoring import scored
from ibnumba.scenarios.networks.designer import checked_designer
from ibnumba.scenarios.networks.greedy import GreedyIB
from ibnumba.scenarios.networks.independent import IndependentIB
from ibnumba.scenarios.networks.prefix import Compression
from ibnumba.scenarios.networks.scoring import warn_if_wide

MESSAGE_LEVELS = 4


class CooperativeIB:
    """Design sensors that hear messages from earlier ones, and from those and a reading form a message and an index.

    The result is never below that of `GreedyIB` with the same options, and never falls with more `message_levels`.

    Args:
        network: a sensor of one level only relays. A shared `total_capacity` is split equally.
        hears: "chain", "broadcast", or a list of earlier senders for each sensor. By default a chain, or with
            `overhear` a broadcast.
        message_levels: the most levels of a message, 4 by default. Links between sensors are free of errors.
        overhear: spend no extra links: the sensors hear the indices of their senders. They get lookup tables, and a
            capacity bounds H(Z_m | what sensor m hears), which needs no Wyner-Ziv coder. The result is then never
            below that of `IndependentIB` with `deterministic`.
        deterministic: make the indices lookup tables, as the messages always are. A capacity bounds H(Z_m | Z_<m).
        max_loss: the width in bits to keep `relevance_bounds` within. There is a warning if that cannot be done.
        init: one quantizer for each sensor, from a design without cooperation, to build on.
        effort: more buys more starts, sweeps and redraws.
        rng: a seed or generator for the starts.
        progress: True for a bar on a long run, or a function of (done, total).

    Example:
        >>> source = ib.Source.ask(4)
        >>> network = ib.Network(source, [ib.Sensor(ib.Channel.awgn(source, 8), 4, capacity=0.5)] * 5)
        >>> [round(ib.CooperativeIB(network, message_levels=size).run().relevance, 1) for size in (1, 2, 8)]
        [1.5, 1.7, 1.9]
    """

    def __init__(
        self,
        network: Network,
        *,
        hears: str | Iterable[Iterable[int]] | None = None,
        message_levels: int | None = None,
        overhear: bool = False,
        deterministic: bool = False,
        max_loss: float = MAX_LOSS,
        init: Sequence[Quantizer] | None = None,
        effort: float = 1,
        rng: checks.Seed = None,
        progress: Progress = True,
    ) -> None:
        overhear = checks.flag("overhear", overhear)
        if overhear and message_levels is not None:
            raise ValueError("with overhear=True the indices are the messages; drop message_levels")
        rng = checks.seed(rng) if isinstance(rng, np.random.Generator) else rng  # So that each run draws alike.
        options = Options.checked(checks.flag("deterministic", deterministic) or overhear, rng=rng, effort=effort)
        self._designer = checked_designer(network, options, Compression.checked("auto", None, max_loss), init)
        self.network, self._progress = network, progress
        self._options: dict[str, Any] = {
            "deterministic": options.deterministic, "max_loss": max_loss, "init": init, "effort": effort,
            "rng": rng,
        }  # fmt: skip
        pattern = "broadcast" if overhear else "chain"
        self._hears = checked_hears(pattern if hears is None else hears, len(network.sensors))
        levels = MESSAGE_LEVELS if message_levels is None else message_levels
        self._levels = None if overhear else checks.count("message_levels", levels, high=search.RUNGS[-1])
        if overhear:
            _check_overheard_links(network, self._hears)
        search.team_of(self._designer, self._hears, self._levels and max(search.rungs(self._levels), default=1))

    def run(self, *, beta: ArrayLike | None = None) -> CooperativeDesign:
        """Design the messages and the indices.

        Args:
            beta: in place of the capacities, a price of the rate to the receiver: one, or one for each sensor.

        Returns:
            The best design found.

        Example:
            >>> source = ib.Source.ask(2)
            >>> relay, last = (ib.Sensor(ib.Channel.awgn(source, 0), levels) for levels in (1, 2))
            >>> round(ib.CooperativeIB(ib.Network(source, [relay, relay, last])).run().relevance, 1)
            0.7
        """
        return self._design(self.network, beta, self._progress)

    def curve(self, totals: ArrayLike) -> Curve:
        """Trade the rate to the receiver against the relevance.

        Args:
            totals: total capacities in bits, each shared out as the network's own capacities are.

        Returns:
            A design for each total.

        Example:
            >>> source = ib.Source.ask(4)
            >>> network = ib.Network(source, [ib.Sensor(ib.Channel.awgn(source, 8), 4)] * 2)
            >>> ib.CooperativeIB(network).curve([0, 0.5]).relevances.round(1)
            array([0. , 0.4])
        """
        return curve_over_totals(self.network, totals, lambda each: self._design(each, None, False), self._progress)

    def _design(self, network: Network, beta: ArrayLike | None, progress: Progress) -> CooperativeDesign:
        designer, max_loss = one_by_one(self._designer, network, beta), self._designer.compression.max_loss
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "the relevance is known only")  # Only the result's own bounds matter.
            drivers = (GreedyIB, IndependentIB) if self._levels is None else (GreedyIB,)
            alone = [driver(network, progress=False, **self._options).run(beta=beta) for driver in drivers]
        if self._levels is None:
            finals = [
                max(scored(search.overhearing(designer, self._hears, alone), max_loss), key=lambda each: each.merit)
            ]
        else:
            finals = scored(search.up_the_ladder(designer, self._hears, self._levels, alone[0], progress), max_loss)
        design = reported(alone[0], finals, self._hears, designer.betas, self._levels is None)
        warn_if_wide(design.relevance_bounds, max_loss)
        return design


def _check_overheard_links(network: Network, hears: Hears) -> None:
    noisy = {m for m, sensor in enumerate(network.sensors) if sensor.link is not None}
    for m, sensor in enumerate(network.sensors if noisy else ()):
        if sensor.capacity is not None and (senders := noisy.intersection(hears[m])):
            raise ValueError(
                f"with overhear=True, sensor {m} cannot code given the index of sensor {min(senders)}, which the "
                "receiver gets through a noisy link; drop that sender from hears, or drop the capacity"
            )
