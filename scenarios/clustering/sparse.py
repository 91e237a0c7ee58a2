"""The columns of a scipy.sparse table as items, which are clustered by reassignment alone."""

import functools
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.kernels.clustering.reassign import SparseFeatures
from ibnumba.scenarios.clustering.items import Items


@dataclass(frozen=True)
class SparseItems(Items):
    joint: Any  # Compressed by columns.
    is_sparse: ClassVar[bool] = True

    @functools.cached_property
    def sparse_features(self) -> SparseFeatures:
        ends = self.joint.indptr[1:]
        features = np.insert(self.joint.indices.astype(np.int64), ends, self.states)
        starts = self.joint.indptr.astype(np.int64) + np.arange(self.size + 1)
        return SparseFeatures(starts, features, np.insert(self.joint.data, ends, self.mass))

    def only(self, chosen: NDArray[np.bool_]) -> Self:
        return replace(self, joint=self.joint[:, chosen])

    def cells(self, labels: Ints) -> Floats:
        return pooled_sparse(self.joint, labels, self.levels)


def pooled_sparse(table: Any, labels: Ints, levels: int) -> Floats:
    """The sums of the columns that share a label, as a dense table."""
    places = table.indices.astype(np.int64) * levels + labels.repeat(np.diff(table.indptr))
    return np.asarray(np.bincount(places, table.data, table.shape[0] * levels).reshape(-1, levels), dtype=np.float64)
