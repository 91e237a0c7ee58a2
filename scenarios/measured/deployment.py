"""A network design at work: the sensors encode, and the receiver fuses by p(x | z) ~ p(x) prod_m p(z_m | x)."""

import functools
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.kernels.measured import fusion
from ibnumba.kernels.measured.lookup import MISSING
from ibnumba.scenarios import checks
from ibnumba.scenarios.information import floored_log
from ibnumba.scenarios.measured.columns import as_rows, column_names, listed, values_of
from ibnumba.scenarios.measured.score import Batch, Score, score_of
from ibnumba.scenarios.measured.states import BinnedSource, indices_in, paired, state_names
from ibnumba.scenarios.models.bins import starts_of
from ibnumba.scenarios.models.encoders import Encoders, Mappings
from ibnumba.scenarios.models.quantizer import Quantizer
from ibnumba.scenarios.progress import Progress, track

if TYPE_CHECKING:
    from ibnumba.scenarios.networks.network import Network

BATCH_ENTRIES = 2**19
MAX_SIMULATED_ROWS = 10**10


class Deployment:
    """The tables behind the methods of `NetworkDesign` that have the same names.

    Attributes:
        tables: for each sensor, p(received symbol | x), shape (states, symbols).
        log_prior, logs: ln p(x), and the logarithms of all tables stacked as [symbol, state]. A probability of 0 counts
            as 1e-300, so symbols that contradict each other leave the states that the fewest of them rule out.
        starts: each sensor's first row in `logs`, and the end.
    """

    def __init__(self, network: "Network", quantizers: Sequence[Quantizer]) -> None:
        self._source, self._sensors, self._quantizers = network.source, network.sensors, quantizers
        checks.table_size("levels", network.source.states * sum(sensor.symbols for sensor in network.sensors))
        self.tables = []
        for sensor, quantizer in zip(network.sensors, quantizers, strict=True):
            sent = quantizer.push(sensor.channel.pmf)
            self.tables.append(sent if sensor.link is None else sent @ sensor.link)
        self.log_prior = floored_log(network.source.pmf)
        self.logs = np.ascontiguousarray(floored_log(np.concatenate(self.tables, axis=1)).T)
        self.starts = starts_of(table.shape[1] for table in self.tables)
        self.batch_rows = max(BATCH_ENTRIES // (len(self.tables) + network.source.states), 64)

    @functools.cached_property
    def _encoders(self) -> Encoders:
        return Encoders(self._quantizers)

    @functools.cached_property
    def _names(self) -> list[str | None]:
        return [sensor.name for sensor in self._sensors]

    def encode(self, readings: ArrayLike, rng: checks.Seed) -> Ints:
        values = as_rows("readings", values_of(readings, self._names), len(self.tables))
        return self._encoders.encode(values.reshape(-1, len(self.tables)), rng).reshape(values.shape)

    def fuse(self, indices: ArrayLike) -> Floats:
        symbols, states = as_rows("indices", self._symbols(indices), len(self.tables)), self._source.states
        rows = symbols.reshape(-1, len(self.tables))
        checks.table_size("indices", len(rows) * states, "fuse fewer rows in one call")
        posteriors = np.empty(len(rows) * states)
        if fusion.fuse(np.ascontiguousarray(rows, np.int64), self.log_prior, self.logs, self.starts, posteriors):
            sizes = np.diff(self.starts)
            row, m = np.argwhere((rows < MISSING) | (rows >= sizes))[0]
            raise ValueError(
                f"indices of sensor {m} must be from 0 to {sizes[m] - 1}, or -1 if missing, not {rows[row, m]}"
            )
        return posteriors.reshape(*symbols.shape[:-1], states)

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

    def simulate(self, rows: int, rng: checks.Seed, progress: Progress) -> Score:
        rows, source = checks.count("rows", rows, low=2, high=MAX_SIMULATED_ROWS), self._source
        generator, channels = np.random.default_rng(checks.seed(rng)), Mappings(self.tables)
        prior = Mappings([source.pmf[None]])

        def batch(size: int) -> Batch:
            truths = prior.replace(np.zeros((size, 1), np.int64), generator)
            return self._batch(truths[:, 0], channels.replace(truths.repeat(len(self.tables), axis=1), generator))

        firsts = range(0, rows, self.batch_rows)
        sizes = (min(self.batch_rows, rows - first) for first in track(firsts, len(firsts), "batch", progress))
        return score_of(map(batch, sizes), source.pmf, state_names(source))

    def score(self, states: ArrayLike, readings: ArrayLike, rng: checks.Seed) -> Score:
        (given, values), source = paired(states, readings, self._names), self._source
        values, truths = as_rows("readings", values, len(self.tables)), indices_in(source, given)
        if values.ndim != 2:
            raise ValueError(f"readings must have shape ({len(given)}, {len(self.tables)}), not {values.shape}")
        generator = np.random.default_rng(checks.seed(rng))
        links = Mappings([np.arange(each.levels) if each.link is None else each.link for each in self._sensors])
        is_continuous = isinstance(source, BinnedSource) and given.dtype.kind != "O"

        def batches() -> Iterator[Batch]:
            for first in range(0, len(truths), self.batch_rows):
                part = slice(first, first + self.batch_rows)
                received = links.replace(self._encoders.encode(values[part], generator), generator)
                yield self._batch(truths[part], received, given[part] if is_continuous else None)

        return score_of(batches(), np.bincount(truths, minlength=source.states) / len(truths), state_names(source))

    def _batch(self, truths: Ints, received: Ints, values: Floats | None = None) -> Batch:
        posteriors, points = self.fuse(received), self._source.points
        if points is None:
            return truths, posteriors, None
        return truths, posteriors, posteriors @ points - (points[truths] if values is None else values)
