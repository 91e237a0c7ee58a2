"""The figures of a design whose model is known, so that its outcomes can be listed or drawn."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.scenarios.core import checks
from ibnumba.scenarios.core.information import floored_log
from ibnumba.scenarios.core.progress import Progress, track
from ibnumba.scenarios.models.source import state_names
from ibnumba.scenarios.receivers import risk
from ibnumba.scenarios.receivers.deployment import Deployable
from ibnumba.scenarios.receivers.risk import Estimate, Figure
from ibnumba.scenarios.receivers.score import Score, score_of

MAX_SIMULATED_ROWS = 10**10
RISK_ROWS = 200_000


class Modelled(Deployable):
    """Subclasses give `_drawn` and `_joints`."""

    def simulate(self, rows: int = 100_000, *, rng: checks.Seed = None, progress: Progress = True) -> Score:
        """The receiver's figures on rows drawn from the model, noisy links included.

        Args:
            rows: how many.
            rng: a seed or generator. The default is a fixed seed.
            progress: whether a long run shows a bar, or a function to call with (done, total).

        Returns:
            The information, the log loss and the error rate, with their standard errors.

        Example:
            >>> source = ib.Source.ask(2)
            >>> design = ib.GreedyIB(ib.Network(source, [ib.Sensor(ib.Channel.awgn(source, 0), 2)])).run()
            >>> round(design.simulate().error_rate, 2)
            0.16
        """
        batches, target = (self._batch(*each) for each in self._draws(rows, rng, progress)), self._receiver.target
        return score_of(batches, target.pmf, state_names(target))

    def risk(self, loss: str | ArrayLike = "error", *, rows: int = RISK_ROWS, rng: checks.Seed = None) -> Estimate:
        """The least expected loss of any receiver.

        Args:
            loss: "error" for the error probability, "squared" for the mean squared error, or cost[target, decision].
            rows, rng: for a simulation, which is needed only where the relevance is not exact either.

        Returns:
            A float with a `standard_error`, which is 0 if it is exact.

        Example:
            >>> source = ib.Source.ask(2)
            >>> design = ib.GreedyIB(ib.Network(source, [ib.Sensor(ib.Channel.awgn(source, 0), 2)])).run()
            >>> round(design.risk("error"), 4)
            0.1587
        """
        return self._expected([risk.risk_figure(loss, self._receiver.target)], rows, rng)[0]

    def bit_error_rate(self, *, rows: int = RISK_ROWS, rng: checks.Seed = None) -> Estimate:
        """How often the sign of a bit's LLR is wrong.

        Args:
            rows, rng: as for `risk`.

        Returns:
            The mean over the target's bits, with a `standard_error`.

        Example:
            >>> source = ib.Source.ask(2)
            >>> design = ib.GreedyIB(ib.Network(source, [ib.Sensor(ib.Channel.awgn(source, 0), 2)])).run()
            >>> round(design.bit_error_rate(), 4)
            0.1587
        """
        return self._expected([risk.bit_error_figure(self._receiver.target)], rows, rng)[0]

    def bit_information(self, *, rows: int = RISK_ROWS, rng: checks.Seed = None) -> Estimate:
        """The rate that a decoder of bit LLRs can reach.

        Args:
            rows, rng: as for `risk`.

        Returns:
            The sum over the target's bits of I(bit; all that the receiver has), in bits, with a `standard_error`.

        Example:
            >>> source = ib.Source.ask(2)
            >>> design = ib.GreedyIB(ib.Network(source, [ib.Sensor(ib.Channel.awgn(source, 0), 2)])).run()
            >>> round(design.bit_information(), 3)
            0.369
        """
        return self._bit_figures(rows, rng)[2]

    def llrs(self, indices: ArrayLike) -> Floats:
        """The soft bits for a channel decoder.

        Args:
            indices: as for `fuse`.

        Returns:
            ln p(bit = 0 | indices) - ln p(bit = 1 | indices), shape (rows, bits).

        Example:
            >>> source = ib.Source.ask(2)
            >>> design = ib.GreedyIB(ib.Network(source, [ib.Sensor(ib.Channel.awgn(source, 0), 2)])).run()
            >>> design.llrs([[0], [1], [-1]]).ravel().round(2)
            array([ 1.67, -1.67,  0.  ])
        """
        bits, posteriors = risk.bits_of(self._receiver.target), self.fuse(indices)
        return floored_log(posteriors @ (1 - bits)) - floored_log(posteriors @ bits)

    def _bit_figures(self, rows: int = RISK_ROWS, rng: checks.Seed = None) -> list[Estimate]:
        """The error rate, the bit error rate and the bit-wise information, in one pass."""
        target = self._receiver.target
        figures = risk.risk_figure("error", target), risk.bit_error_figure(target), risk.bit_equivocation_figure(target)
        *rates, doubt = self._expected(figures, rows, rng)
        return [*rates, Estimate(max(figures[2](target.pmf[:, None])[0] - doubt, 0.0), doubt.standard_error)]

    def _expected(self, figures: Sequence[Figure], rows: int, rng: checks.Seed) -> list[Estimate]:
        if (joints := self._joints()) is not None:
            return risk.enumerated(figures, joints)
        return risk.simulated(figures, self._sampled_joints(checks.count("rows", rows, low=2), rng))

    def _sampled_joints(self, rows: int, rng: checks.Seed) -> Iterator[Floats]:
        return (self._receiver.fuse(received) for _, received in self._draws(rows, rng, True))

    def _draws(self, rows: int, rng: checks.Seed, progress: Progress) -> Iterator[tuple[Ints, Ints]]:
        rows, generator = (
            checks.count("rows", rows, low=2, high=MAX_SIMULATED_ROWS),
            np.random.default_rng(checks.seed(rng)),
        )
        firsts = range(0, rows, self._batch_rows)
        return (
            self._drawn(min(self._batch_rows, rows - first), generator)
            for first in track(firsts, len(firsts), "batch", progress)
        )

    def _drawn(self, rows: int, generator: np.random.Generator) -> tuple[Ints, Ints]:
        """The targets of so many rows of the model, and the symbols received."""
        raise NotImplementedError

    def _joints(self) -> Iterable[Floats] | None:
        """Batches of p(target, outcome) over all outcomes; None if they are too many."""
        raise NotImplementedError
