"""A design at work: the sensors encode, the links carry, and the receiver fuses."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.kernels.measured.lookup import MISSING
from ibnumba.scenarios.core import checks
from ibnumba.scenarios.core.results import Result
from ibnumba.scenarios.models.encoders import Encoders, Mappings
from ibnumba.scenarios.models.quantizer import Quantizer
from ibnumba.scenarios.models.source import BinnedSource, is_quantity, state_names
from ibnumba.scenarios.receivers.columns import as_rows, column_names, listed, values_of
from ibnumba.scenarios.receivers.receiver import Receiver
from ibnumba.scenarios.receivers.score import Batch, Score, score_of
from ibnumba.scenarios.receivers.truths import indices_in, paired

BATCH_ENTRIES = 2**19


class Deployable(Result):
    """A quantizer for each sensor, and a receiver. Subclasses give `_receiver` and `_names`."""

    quantizers: tuple[Quantizer, ...]
    costs: Floats | None = None

    def encode(self, readings: ArrayLike, *, rng: checks.Seed = None) -> Ints:
        """What the sensors send.

        Args:
            readings: shape (rows, sensors). A data frame's columns are matched by name if the sensors have names.
            rng: a seed or generator for random quantizers. By default the readings seed the draws.

        Returns:
            The indices, in the shape of `readings`; -1 for NaN.

        Example:
            >>> source = ib.Source.ask(2)
            >>> design = ib.GreedyIB(ib.Network(source, [ib.Sensor(ib.Channel.awgn(source, 5), 2)])).run()
            >>> design.encode([[-0.8], [1.1], [np.nan]]).ravel()
            array([ 0,  1, -1])
        """
        values = as_rows("readings", values_of(readings, self._names), len(self._names))
        return self._encoded(values.reshape(-1, len(self._names)), rng).reshape(values.shape)

    def fuse(self, indices: ArrayLike) -> Floats:
        """What the receiver believes.

        Args:
            indices: the symbols received, shape (rows, sensors); -1 for none.

        Returns:
            The posterior of the target, shape (rows, states).

        Example:
            >>> source = ib.Source.ask(2)
            >>> design = ib.GreedyIB(ib.Network(source, [ib.Sensor(ib.Channel.awgn(source, 5), 2)])).run()
            >>> design.fuse([[1], [-1]]).round(2)
            array([[0.04, 0.96],
                   [0.5 , 0.5 ]])
        """
        symbols = as_rows("indices", self._symbols(indices), len(self._names))
        posteriors = self._receiver.fuse(symbols.reshape(-1, len(self._names)))
        return posteriors.reshape(*symbols.shape[:-1], self._receiver.target.states)

    def decide(self, indices: ArrayLike) -> Ints:
        """The receiver's decisions: the most probable states, or with `costs` the cheapest.

        Args:
            indices: as for `fuse`.

        Returns:
            For each row, the place of a state of the target, or of a column of `costs`.

        Example:
            >>> design = ib.LearnedIB(["dry", "wet"] * 50, [20, 80] * 50).run()
            >>> design.decide(design.encode([15, 90]))
            array([0, 1])
        """
        return self._decisions(self.fuse(indices))

    def estimate(self, indices: ArrayLike) -> NDArray[Any]:
        """The receiver's estimates of a numeric target.

        Args:
            indices: as for `fuse`.

        Returns:
            For each row, the posterior mean.

        Example:
            >>> level = np.linspace(0, 10, 500)
            >>> design = ib.LearnedIB(level, 3 * level, levels=4).run()
            >>> design.estimate(design.encode([3, 27])).round()
            array([1., 9.])
        """
        if (points := self._receiver.target.points) is None:
            raise ValueError("the states are no numbers, so there is no estimate; use decide or fuse")
        return np.asarray(self.fuse(indices) @ points)

    def score(self, states: ArrayLike, readings: ArrayLike, *, rng: checks.Seed = None) -> Score:
        """The receiver's figures on measured rows.

        Args:
            states: each row's true target: the source's names, or indices if it has none.
            readings: as for `encode`.
            rng: a seed or generator for random quantizers and noisy links.

        Returns:
            The information, the log loss and the error rate, with their standard errors.

        Example:
            >>> source = ib.Source.ask(2)
            >>> design = ib.GreedyIB(ib.Network(source, [ib.Sensor(ib.Channel.awgn(source, 5), 2)])).run()
            >>> design.score([0, 0, 1, 1], [-1.2, 0.3, 0.9, 1.4]).error_rate
            0.25
        """
        (given, values), target = paired(states, readings, self._names), self._receiver.target
        values, truths = as_rows("readings", values, len(self._names)), indices_in(target, given)
        if values.ndim != 2:
            raise ValueError(f"readings must have shape ({len(given)}, {len(self._names)}), not {values.shape}")
        generator, links = np.random.default_rng(checks.seed(rng)), Mappings(self._links)
        is_continuous = isinstance(target, BinnedSource) and given.dtype.kind != "O"

        def batches() -> Iterator[Batch]:
            for first in range(0, len(truths), self._batch_rows):
                part = slice(first, first + self._batch_rows)
                received = links.replace(self._encoded(values[part], generator), generator)
                yield self._batch(truths[part], received, given[part] if is_continuous else None)

        return score_of(batches(), np.bincount(truths, minlength=target.states) / len(truths), state_names(target))

    @property
    def _receiver(self) -> Receiver:
        raise NotImplementedError

    @property
    def _names(self) -> Sequence[str | None]:
        """Of the columns of readings and of indices."""
        raise NotImplementedError

    @property
    def _links(self) -> list[NDArray[Any]]:
        """For each column of indices, p(received | sent), or the symbol received for each index."""
        return [np.arange(size) for size in np.diff(self._receiver.starts)]

    @property
    def _lookups(self) -> tuple[Quantizer, ...]:
        """The quantizer of each column of readings."""
        return self.quantizers

    @functools.cached_property
    def _encoders(self) -> Encoders:
        return Encoders(quantizer._lookup for quantizer in self._lookups)

    @property
    def _estimates(self) -> bool:
        """Whether the target is worth an estimate."""
        return is_quantity(self._receiver.target)

    @property
    def _batch_rows(self) -> int:
        return max(BATCH_ENTRIES // (len(self._names) + self._receiver.target.states), 64)

    def _decisions(self, posteriors: Floats) -> Ints:
        return np.asarray((-posteriors if self.costs is None else posteriors @ self.costs).argmin(axis=-1))

    def _encoded(self, readings: NDArray[Any], rng: checks.Seed) -> Ints:
        return self._encoders.encode(readings, rng)

    def _symbols(self, indices: ArrayLike) -> NDArray[Any]:
        if type(indices) is np.ndarray and np.can_cast(indices.dtype, np.int64):
            return indices
        refusal = ValueError("indices must be whole numbers as encode returns them, with -1 for a missing sensor")
        try:
            values = values_of(indices, self._names)
        except ValueError as error:
            columns = column_names(indices)
            if columns is not None and None not in self._names and not set(self._names) <= set(columns):
                raise ValueError(
                    f"indices must have the columns {listed(self._names)}; name them, or give an array"
                ) from None
            raise refusal from error
        values = np.where(np.isnan(values), MISSING, values)
        if np.iscomplexobj(values) or (values != np.floor(values.clip(-(2**62), 2**62))).any():
            raise refusal
        return values.astype(np.int64)

    def _batch(self, truths: Ints, received: Ints, values: Floats | None = None) -> Batch:
        posteriors, points = self._receiver.fuse(received), self._receiver.target.points
        if points is None:
            return truths, posteriors, None
        return truths, posteriors, posteriors @ points - (points[truths] if values is None else values)
