"""Quantizers of vectors, whose cells lie around sites."""

from __future__ import annotations

from typing import Any, Self, TypeGuard

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.kernels.measured.lookup import MISSING
from ibnumba.scenarios.core import checks
from ibnumba.scenarios.core.records import Record
from ibnumba.scenarios.models.bins import checked_readings
from ibnumba.scenarios.models.quantizer import Quantizer
from ibnumba.scenarios.predictability.cells import nearest
from ibnumba.scenarios.predictability.distortion import checked_points, coordinates


class VectorQuantizer(Record):
    """A reading y gets the label of the site with the least |(y - site) @ axes|^2 + offset, the first of equals.

    Each site's cell is a convex polytope. A complex number counts as two coordinates, the real part first.

    Args:
        sites: readings, real or complex, of shape (count,) or (count, dimensions).
        labels: the index that each site sends. By default 0, 1, 2, ...
        levels: the number of indices. By default one more than the highest label.
        offsets: one for each site. By default 0.
        axes: a square matrix with a row for each coordinate. By default distances are Euclidean.

    Example:
        >>> ib.VectorQuantizer([[0, 0], [2, 0], [0, 2]], labels=[0, 1, 1]).encode([[0.4, 0.2], [0.1, 1.5]])
        array([0, 1])
    """

    sites: NDArray[Any]
    labels: Ints
    levels: int
    offsets: Floats
    axes: Floats | None

    def __init__(
        self,
        sites: ArrayLike,
        labels: ArrayLike | None = None,
        *,
        levels: int | None = None,
        offsets: ArrayLike | None = None,
        axes: ArrayLike | None = None,
    ) -> None:
        self._set(sites=checked_points("sites", sites))
        count, dimensions = coordinates(self.sites).shape
        self._set(
            labels=np.arange(count) if labels is None else checks.indices("labels", labels),
            offsets=np.zeros(count) if offsets is None else checks.finite_array("offsets", offsets, ndim=1),
            axes=None if axes is None else checks.finite_array("axes", axes, ndim=2),
        )
        if not len(self.labels) == len(self.offsets) == count:
            raise ValueError(f"labels and offsets must each have one entry for each of the {count} sites")
        if self.axes is not None and self.axes.shape != (dimensions, dimensions):
            raise ValueError(f"axes must have shape {dimensions, dimensions}, as a site has {dimensions} coordinates")
        used = int(self.labels.max()) + 1
        self._set(levels=used if levels is None else checks.count("levels", levels, low=used))
        self.__post_init__()

    def __repr__(self) -> str:
        return f"VectorQuantizer({len(self.sites)} sites to {self.levels} levels)"

    def encode(self, readings: ArrayLike) -> Ints:
        """Quantize.

        Args:
            readings: of the sites' kind. The coordinates of a vector lie along the last axis.

        Returns:
            The index for each reading; -1 if a coordinate is NaN or infinite.

        Example:
            >>> ib.VectorQuantizer([1, 1j, -1, -1j]).encode([0.2 + 0.9j, -3, np.nan])
            array([ 1,  2, -1])
        """
        values, each = checked_readings(readings), self.sites.shape[1:]
        if np.iscomplexobj(values) and not np.iscomplexobj(self.sites):
            raise ValueError("readings are complex, but their quantizer takes real ones")
        if each and values.shape[-1:] != each:
            raise ValueError(
                f"readings must have {each[0]} coordinates along their last axis, not shape {values.shape}"
            )
        points = coordinates(values.astype(self.sites.dtype, copy=False).reshape(-1, *each))
        with np.errstate(invalid="ignore", over="ignore"):
            found = nearest(self._turned(points), self._turned(coordinates(self.sites)), self.offsets)
        return np.where(found.errors < np.inf, self.labels[found.labels], MISSING).reshape(
            values.shape[: values.ndim - len(each)]
        )

    def _turned(self, points: Floats) -> Floats:
        return points if self.axes is None else points @ self.axes

    def _with(self, **changes: Any) -> Self:
        return type(self)(**(self._fields() | changes))

    def _kept(self, sites: NDArray[np.bool_], labels: Ints, levels: int) -> Self:
        """Only the chosen sites, with new labels."""
        return self._with(sites=self.sites[sites], labels=labels[sites], levels=levels, offsets=self.offsets[sites])


Rule = Quantizer | VectorQuantizer


def has_thresholds(rule: Rule) -> TypeGuard[Quantizer]:
    """Whether it acts on one real number, or on the number of a bin."""
    return isinstance(rule, Quantizer) and (rule.edges is None or rule.edges.ndim == 1)


def takes_real_readings(rule: Rule) -> TypeGuard[Quantizer]:
    return has_thresholds(rule) and rule.edges is not None


def relabelled(rule: Rule, labels: Ints, levels: int) -> Rule:
    """The same bins or sites with other labels."""
    if isinstance(rule, Quantizer):
        return Quantizer._of(labels, levels, rule.edges)
    return rule._with(labels=labels, levels=levels)


def bins_between(edges: Floats | None, count: int) -> Quantizer:
    """The rule that sends the number of each bin."""
    return Quantizer._of(np.arange(count), count, edges)
