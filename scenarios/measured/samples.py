"""A network estimated from rows of readings with their true states."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.kernels.measured.lookup import tally
from ibnumba.scenarios.core import checks
from ibnumba.scenarios.measured.discount import Pilot, discounted
from ibnumba.scenarios.measured.smoothing import Estimate, positions, smooth
from ibnumba.scenarios.measured.splits import FOLDS, folds_of
from ibnumba.scenarios.measured.states import source_of
from ibnumba.scenarios.models.binning import distinct_values, equal_frequency_edges, fine_edges
from ibnumba.scenarios.models.bins import Grids, starts_of
from ibnumba.scenarios.models.channel import Channel
from ibnumba.scenarios.models.network import Network
from ibnumba.scenarios.models.sensor import Sensor
from ibnumba.scenarios.models.source import Source
from ibnumba.scenarios.networks.greedy import GreedyIB
from ibnumba.scenarios.receivers.columns import column_names, listed, repeats
from ibnumba.scenarios.receivers.truths import paired

MAX_SENSORS = 10_000
MAX_BINS = 1024
BINS_A_LEVEL = 16
MIN_DEFAULT_BINS = 64
EDGE_ROWS = 50_000  # About as many rows place the edges; all rows are counted.
PILOT_SIDE_LEVELS = 256
SMOOTHING_TABLES = 128  # About as many tables [state, bin] are alive while one sensor is smoothed.


@dataclass(frozen=True)
class Samples:
    """Checked rows: `states` as given, `truths` as their indices in `source`, and `readings` [row, sensor]."""

    source: Source
    states: NDArray[Any]
    truths: Ints
    readings: Floats
    names: Sequence[str | None]

    @classmethod
    def checked(
        cls, states: ArrayLike, readings: ArrayLike, names: Sequence[str] | None = None, state_bins: int | None = None
    ) -> Self:
        given, values = paired(states, readings)
        values = values[:, None] if values.ndim == 1 else values
        if values.ndim != 2 or not 0 < values.shape[1] <= MAX_SENSORS:
            raise ValueError(f"readings must have shape (rows, 1 to {MAX_SENSORS:,} sensors), not {values.shape}")
        if np.iscomplexobj(values):
            raise ValueError("readings must be real; give the real and imaginary parts as two columns")
        names = column_names(readings) if names is None else names
        if names is not None and (np.ndim(np.array(names, dtype=object)) != 1 or len(names) != values.shape[1]):
            raise ValueError(f"names must be a list of {values.shape[1]} names, one for each column of readings")
        if names is not None and (twice := repeats(list(map(str, names)))):
            raise ValueError(f"two sensors have the name {listed(twice)}; give each its own")
        source, truths = source_of(given, state_bins)
        return cls(
            source, given, truths, values, [None] * values.shape[1] if names is None else [str(name) for name in names]
        )

    def subset(self, chosen: NDArray[np.bool_]) -> Self:
        """These rows alone, which must include every state, with their own frequencies."""
        truths = self.truths[chosen]
        source = self.source._from_fields(self.source._fields() | {"pmf": np.bincount(truths) / len(truths)})
        return replace(self, source=source, states=self.states[chosen], truths=truths, readings=self.readings[chosen])

    def network(
        self,
        levels: int | Sequence[int],
        capacity: float | Sequence[float | None] | None = None,
        *,
        bins: int | None = None,
        discount: bool = True,
        equal_frequency: bool = False,
    ) -> Network:
        """See `Network.from_samples`. With `equal_frequency`, a sensor has one equally full bin for each level."""
        sensors, prior, discount = len(self.names), self.source.pmf, checks.flag("discount", discount)
        sizes = [checks.count("levels", each, high=MAX_BINS) for each in _per_sensor("levels", levels, sensors)]
        capacities = _per_sensor("capacity", capacity, sensors)
        if bins is None:
            bins = min(max(BINS_A_LEVEL * max(sizes), MIN_DEFAULT_BINS), MAX_BINS)
        bins = checks.count("bins", bins, low=2, high=MAX_BINS)
        tables = max(3 * FOLDS * sensors, SMOOTHING_TABLES)
        checks.table_size("readings", tables * len(prior) * bins, "use fewer sensors, states or bins")
        grids, layouts = self._grids(sizes if equal_frequency else [bins] * sensors, equal_frequency)
        found = Grids(grids).bins(self.readings)
        folds = folds_of(self.truths, self.readings)
        estimates = self._estimates(found, folds, layouts)

        def network_of(weights: Floats, limits: Sequence[float | None]) -> Network:
            parts = zip(estimates, weights, grids, sizes, limits, self.names, strict=True)
            members = (
                Sensor(Channel(discounted(prior, estimate.pmf, weight), edges=edges), size, limit, name=name)
                for estimate, weight, edges, size, limit, name in parts
            )
            return Network(self.source, members)

        plain = network_of(np.ones(sensors), capacities)
        if sensors == 1 or not discount:
            return plain
        unlimited = network_of(np.ones(sensors), [None] * sensors)
        pilot = GreedyIB(unlimited, side_info="sequential", side_levels=PILOT_SIDE_LEVELS).run()
        return network_of(
            Pilot(prior, estimates, pilot.quantizers, found, self.truths, folds).best_weights(), capacities
        )

    def _grids(self, bins: Sequence[int], equal_frequency: bool) -> tuple[list[Floats], list[tuple[Floats, Floats]]]:
        """Each sensor's edges, and where its bins lie for smoothing."""
        # Half of the attention follows the rows and half goes to the states alike, so that a rare one gets bins too.
        weights = (1 + 1 / (self.source.states * self.source.pmf))[self.truths] / (2 * len(self.truths))
        grids, layouts = [], []
        everything = np.arange(len(weights)), weights
        sample = everything if equal_frequency else _thinned(*everything)
        for column, size in zip(self.readings.T, bins, strict=True):
            rows, masses = sample
            if len(rows) < len(column) and 2 * np.isfinite(column[rows]).sum() < len(rows):  # Mostly missing.
                present = np.flatnonzero(np.isfinite(column))
                rows, masses = _thinned(present, weights[present])
            distinct, shares = distinct_values(column[rows], masses)
            edges = equal_frequency_edges(column, size) if equal_frequency else fine_edges(distinct, shares, size)
            grids.append(edges)
            layouts.append(positions(distinct, shares, edges) if len(edges) else (np.zeros(1), edges))
        return grids, layouts

    def _estimates(self, bins: Ints, folds: Ints, layouts: Sequence[tuple[Floats, Floats]]) -> list[Estimate]:
        starts = starts_of(len(centres) for centres, _ in layouts)
        counts = np.zeros((FOLDS, self.source.states, starts[-1]), np.int64)
        tally(bins, folds * self.source.states + self.truths, starts, counts.reshape(-1, starts[-1]))
        tables, ones = np.split(counts, starts[1:-1], axis=2), np.ones((FOLDS, self.source.states, 1))
        return [
            smooth(table.astype(np.float64), *layout) if table.shape[2] > 1 else Estimate(ones[0], ones)
            for table, layout in zip(tables, layouts, strict=True)
        ]


def network_from_samples(
    states: ArrayLike, readings: ArrayLike, levels: int | Sequence[int], capacity: Any,
    names: Sequence[str] | None, bins: int | None, state_bins: int | None, discount: bool,
) -> Network:  # fmt: skip
    return Samples.checked(states, readings, names, state_bins).network(levels, capacity, bins=bins, discount=discount)


def _thinned(rows: Ints, weights: Floats) -> tuple[Ints, Floats]:
    """About EDGE_ROWS of the rows, drawn by their weights, and weights with which they stand for all."""
    if len(rows) <= EDGE_ROWS:
        return rows, weights
    chances = np.minimum(weights * (EDGE_ROWS / weights.sum()), 1)
    kept = np.random.default_rng(0).random(len(rows)) < chances
    return rows[kept], weights[kept] / chances[kept]


def _per_sensor(name: str, value: Any, sensors: int) -> list[Any]:
    values = [value] * sensors if np.ndim(np.array(value, dtype=object)) == 0 else list(value)
    if len(values) != sensors:
        raise ValueError(f"{name} has {len(values)} entries; give one value, or one for each of the {sensors} sensors")
    return values
