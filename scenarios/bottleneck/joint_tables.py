"""The table p(x, y) as users have it: probabilities or counts, dense or sparse."""

from typing import Any

import numpy as np

from ibnumba.scenarios.core import checks

MAX_SMALL_ENTRIES = 2**20


def checked_joint(p_xy: Any, ndim: int | tuple[int, ...] = 2) -> Any:
    """A table that sums to 1. A sparse one stays so, by columns, unless it is small or dense would take less room."""
    if not hasattr(p_xy, "tocsc"):
        return _normalised(checks.finite_array("p_xy", p_xy, ndim=ndim))
    from scipy import sparse

    if p_xy.ndim != 2 or p_xy.shape[0] * p_xy.shape[1] <= max(MAX_SMALL_ENTRIES, 2 * p_xy.nnz):
        return checked_joint(p_xy.toarray(), ndim)
    checks.table_size("p_xy", max(p_xy.shape))
    table = sparse.csc_array(p_xy)
    values = checks.finite_array("p_xy", table.data, ndim=1)
    table = sparse.csc_array((_normalised(values).copy(), table.indices.copy(), table.indptr.copy()), table.shape)
    table.sum_duplicates()
    table.eliminate_zeros()
    return table


def _normalised(values: Any) -> Any:
    """Only whole numbers count as counts, so that a conditional table given by mistake is still refused."""
    with np.errstate(over="ignore"):
        total = values.sum()
    if 1.5 < total < np.inf and values.min() >= 0 and (values == np.floor(values)).all():
        values /= total
    return checks.pmf("p_xy", values, ndim=values.ndim)
