"""Measured rows, checked: their states, readings and weights."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.scenarios.core import checks
from ibnumba.scenarios.measured.splits import last_blocks
from ibnumba.scenarios.measured.states import source_of
from ibnumba.scenarios.models.binning import distinct_values
from ibnumba.scenarios.models.source import Source
from ibnumba.scenarios.receivers.columns import Categories, coded, column_names, listed, repeats
from ibnumba.scenarios.receivers.truths import paired

MAX_SENSORS = 10_000
MAX_BINS = 1024
EDGE_ROWS = 50_000  # About as many rows place the edges; all rows are counted.


class Rows(NamedTuple):
    """Rows to measure a design on."""

    states: NDArray[Any]
    readings: Floats
    weights: Floats


@dataclass(frozen=True)
class Samples:
    """`states` as given, `truths` as their indices in `source`, and `readings` [row, sensor].

    A row counts as often as its weight says.
    """

    source: Source
    states: NDArray[Any]
    truths: Ints
    readings: Floats
    weights: Floats
    names: Sequence[str | None]
    categories: Sequence[Categories]

    @classmethod
    def checked(
        cls, states: ArrayLike, readings: ArrayLike, names: Sequence[str] | None = None, state_bins: int | None = None,
        *, weights: ArrayLike | None = None, words: bool = False, estimated: bool = False,
    ) -> Self:  # fmt: skip
        """With `words`, readings may be text. If the states are to be `estimated`, see `source_of`."""
        readings, categories = coded(readings) if words else (readings, [])
        given, values = paired(states, readings)
        values = values[:, None] if values.ndim == 1 else values
        if values.ndim != 2 or not 0 < values.shape[1] <= MAX_SENSORS:
            raise ValueError(f"readings must have shape (rows, 1 to {MAX_SENSORS:,} sensors), not {values.shape}")
        if np.iscomplexobj(values):
            raise ValueError("readings must be real; give the real and imaginary parts as two columns")
        own = _checked_names(column_names(readings) if names is None else names, values.shape[1])
        for m, each in enumerate(categories):
            if each and len(each) > MAX_BINS:
                raise checks.TooLarge(
                    f"column {own[m] or m!r} of readings has {len(each):,} different texts, over the limit of "
                    f"{MAX_BINS:,}; convert it to numbers or leave it out"
                )
        counts = _checked_weights(weights, len(given))
        if not counts.all():
            given, values, counts = given[counts > 0], values[counts > 0], counts[counts > 0]
        source, truths = source_of(given, state_bins, counts, estimated)
        return cls(source, given, truths, values, counts, own, categories or [None] * len(own))

    def subset(self, chosen: NDArray[np.bool_] | Ints) -> Self:
        """These rows alone, which must include every state, with their own frequencies."""
        rows = {name: getattr(self, name)[chosen] for name in ("states", "truths", "readings", "weights")}
        masses = np.bincount(rows["truths"], rows["weights"])
        source = self.source._from_fields(self.source._fields() | {"pmf": masses / masses.sum()})
        return replace(self, source=source, **rows)

    def split(self, share: float) -> tuple[Self, Rows]:
        """The rows to learn from, and the last `share` of each state's rows."""
        held = last_blocks(self.truths, share)
        return self.subset(~held) if held.any() else self, Rows(
            self.states[held], self.readings[held], self.weights[held]
        )

    def distributions(self) -> Iterator[tuple[Floats, Floats]]:
        """Each sensor's distinct readings, and the share of attention that each deserves."""
        # Half of the attention follows the rows and half goes to the states alike, so that a rare one gets bins too.
        weights = self.weights * (1 + 1 / (self.source.states * self.source.pmf))[self.truths] / (2 * len(self.truths))
        sample = _thinned(np.arange(len(weights)), weights)
        for column in self.readings.T:
            rows, masses = sample
            if len(rows) < len(column) and 2 * np.isfinite(column[rows]).sum() < len(rows):  # Mostly missing.
                present = np.flatnonzero(np.isfinite(column))
                rows, masses = _thinned(present, weights[present])
            yield distinct_values(column[rows], masses)


def _checked_names(names: Sequence[str] | None, sensors: int) -> list[str | None]:
    if names is None:
        return [None] * sensors
    if np.ndim(np.array(names, dtype=object)) != 1 or len(names) != sensors:
        raise ValueError(f"names must be a list of {sensors} names, one for each column of readings")
    if twice := repeats(list(map(str, names))):
        raise ValueError(f"two sensors have the name {listed(twice)}; give each its own")
    return [str(name) for name in names]


def _checked_weights(weights: ArrayLike | None, rows: int) -> Floats:
    """Whole numbers count repeats. Of any others only the ratios matter, so they are scaled to a mean of 1."""
    if weights is None:
        return np.ones(rows)
    values = checks.finite_array("weights", weights, ndim=1)
    if len(values) != rows or values.min() < 0 or not values.any():
        raise ValueError(f"weights must be {rows:,} numbers from 0 up, one for each row, and not all zero")
    if values.max() < 2**53 and (values == np.floor(values)).all():
        return values / int(np.gcd.reduce(values.astype(np.int64)))
    values /= values.max()
    return values / float(values[values > 0].mean())


def _thinned(rows: Ints, weights: Floats) -> tuple[Ints, Floats]:
    """About EDGE_ROWS of the rows, drawn by their weights, and weights with which they stand for all."""
    if len(rows) <= EDGE_ROWS:
        return rows, weights
    chances = np.minimum(weights * (EDGE_ROWS / weights.sum()), 1)
    kept = np.random.default_rng(0).random(len(rows)) < chances
    return rows[kept], weights[kept] / chances[kept]


def per_sensor(name: str, value: Any, sensors: int) -> list[Any]:
    values = [value] * sensors if np.ndim(np.array(value, dtype=object)) == 0 else list(value)
    if len(values) != sensors:
        raise ValueError(f"{name} has {len(values)} entries; give one value, or one for each of the {sensors} sensors")
    return values
