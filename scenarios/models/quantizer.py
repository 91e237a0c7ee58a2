"""A mapping p(z|y) from the bins of a reading to the indices that a device sends."""

from __future__ import annotations

import functools
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.kernels.tables import pool_columns
from ibnumba.scenarios.core import checks
from ibnumba.scenarios.core.records import Record
from ibnumba.scenarios.models.bins import checked_edges, checked_readings
from ibnumba.scenarios.models.encoders import Encoders


class Quantizer(Record):
    """A random or deterministic quantizer.

    Args:
        pmf: p(z|y), shape (bins, levels).
        edges: the boundaries between bins, as in `Channel`. Without them, a reading is a bin index.

    Example:
        >>> ib.Quantizer([[1, 0], [0.5, 0.5], [0, 1]], edges=[-1, 1])
        Quantizer(3 bins to 2 levels, random)
    """

    mapping: NDArray[Any]  # The labels if deterministic, which spares a large table its zeros; else the pmf.
    levels: int
    edges: Floats | None

    def __init__(self, pmf: ArrayLike, *, edges: ArrayLike | None = None) -> None:
        table = checks.pmf("pmf", pmf, ndim=2, conditional=True)
        mapping = checks.read_only(table.argmax(axis=1)) if np.count_nonzero(table) == len(table) else table
        self._set(mapping=mapping, levels=table.shape[1], edges=checked_edges(edges, len(table)))

    @classmethod
    def from_labels(cls, labels: ArrayLike, *, levels: int | None = None, edges: ArrayLike | None = None) -> Self:
        """A lookup table.

        Args:
            labels: the index to send for each bin.
            levels: the number of indices; by default one more than the largest label.
            edges: the boundaries between bins.

        Returns:
            The quantizer.

        Example:
            >>> ib.Quantizer.from_labels([0, 0, 1, 0], edges=[-1, 0, 1]).thresholds
            array([0., 1.])
        """
        mapping = checks.indices("labels", labels)
        used = int(mapping.max()) + 1
        levels = used if levels is None else checks.count("levels", levels, low=used)
        return cls._of(mapping, levels, checked_edges(edges, len(mapping)))

    @classmethod
    def from_thresholds(
        cls, thresholds: ArrayLike, *, cell_labels: ArrayLike | None = None, levels: int | None = None
    ) -> Self:
        """Comparators on a real reading.

        Args:
            thresholds: rising. A reading equal to one counts as above it.
            cell_labels: the index of each interval; 0, 1, ... by default.
            levels: the number of indices; by default one more than the largest label.

        Returns:
            The quantizer.

        Example:
            >>> ib.Quantizer.from_thresholds([-1, 1], cell_labels=[0, 1, 0]).encode([-2, 0, 1])
            array([0, 1, 0])
        """
        edges = checks.rising("thresholds", thresholds)
        labels = np.arange(len(edges) + 1) if cell_labels is None else checks.indices("cell_labels", cell_labels)
        if len(labels) != len(edges) + 1:
            raise ValueError(f"cell_labels must have {len(edges) + 1} entries, one more than thresholds")
        return cls.from_labels(labels, levels=levels, edges=edges)

    @classmethod
    def _of(cls, mapping: NDArray[Any], levels: int, edges: Floats | None) -> Self:
        """Wrap a solver's own labels or pmf, unchecked."""
        quantizer = cls.__new__(cls)
        quantizer._set(mapping=checks.read_only(mapping), levels=levels, edges=edges)
        return quantizer

    @classmethod
    def _from_fields(cls, fields: dict[str, Any]) -> Self:
        if fields["mapping"].ndim == 2:
            return cls(fields["mapping"], edges=fields["edges"])
        return cls.from_labels(fields["mapping"], levels=fields["levels"], edges=fields["edges"])

    def __repr__(self) -> str:
        kind = "deterministic" if self.deterministic else "random"
        return f"Quantizer({self.bins} bins to {self.levels} levels, {kind})"

    @property
    def bins(self) -> int:
        return len(self.mapping)

    @property
    def deterministic(self) -> bool:
        return self.mapping.ndim == 1

    @functools.cached_property
    def pmf(self) -> Floats:
        """p(z|y), shape (bins, levels)."""
        if not self.deterministic:
            return self.mapping
        checks.table_size("pmf", self.bins * self.levels, "use labels")
        table = np.zeros((self.bins, self.levels))
        table[np.arange(self.bins), self.mapping] = 1
        return checks.read_only(table)

    @property
    def labels(self) -> Ints:
        """The index sent for each bin."""
        if not self.deterministic:
            raise ValueError("this quantizer is random and has no labels; use pmf, or design with deterministic=True")
        return self.mapping

    @property
    def thresholds(self) -> Floats:
        """The readings at which the label changes; one equal to a threshold belongs to the cell above."""
        changes = self._changes()
        return changes.astype(np.float64) if self.edges is None else self.edges[changes - 1]

    @property
    def cell_labels(self) -> Ints:
        """The label of each interval between thresholds. Labels may repeat."""
        return self.labels.take(np.insert(self._changes(), 0, 0))

    def _changes(self) -> Ints:
        if self.edges is not None and self.edges.ndim == 2:
            raise ValueError("a quantizer of complex readings has no thresholds; use labels and edges")
        return np.flatnonzero(np.diff(self.labels)) + 1

    @property
    def _lookup(self) -> tuple[Floats | int, NDArray[Any]]:
        """The fewest bins that encode alike, and their mapping."""
        if self.edges is not None and self.deterministic and self.edges.ndim == 1:
            return self.thresholds, self.cell_labels
        return self.bins if self.edges is None else self.edges, self.mapping

    def encode(self, readings: ArrayLike, *, rng: checks.Seed = None) -> Ints:
        """What the device sends.

        Args:
            readings: of any shape.
            rng: a seed or generator for a random quantizer. By default the readings seed the draws.

        Returns:
            The indices, in the shape of `readings`; -1 for NaN.

        Example:
            >>> ib.Quantizer.from_thresholds([0]).encode([-0.5, 0.0, np.nan])
            array([ 0,  1, -1])
        """
        values = checked_readings(readings)
        return Encoders([self._lookup]).encode(values.reshape(-1, 1), rng).reshape(values.shape)

    def push(self, table: Floats) -> Floats:
        """Carry a table over bins to the same table over levels.

        Args:
            table: such as p(y|x) or p(x, y), shape (rows, bins).

        Returns:
            Shape (rows, levels).

        Example:
            >>> ib.Quantizer.from_labels([0, 1, 1]).push(np.array([[0.5, 0.25, 0.25]]))
            array([[0.5, 0.5]])
        """
        if self.deterministic:
            return pool_columns(np.ascontiguousarray(table, dtype=np.float64), self.mapping, self.levels)
        return table @ self.pmf
