"""From a column of true states to a source."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ibnumba.kernels.arrays import Ints
from ibnumba.scenarios.core import checks
from ibnumba.scenarios.models.binning import equal_frequency_edges
from ibnumba.scenarios.models.bins import bins_of
from ibnumba.scenarios.models.source import MAX_PLAIN_VALUES, BinnedSource, Source
from ibnumba.scenarios.receivers.truths import distinct_states

MAX_STATES = 1024
MAX_CLASSES = 256
MIN_CLASS_ROWS = 10
ROWS_A_BIN = 50
MAX_DEFAULT_BINS = 16


def source_of(values: NDArray[Any], state_bins: int | None) -> tuple[Source, Ints]:
    """The source that checked states show, and the index of each in it."""
    names, indices = distinct_states(values)
    is_numeric = values.dtype.kind in "iuf"
    if len(names) < 2:
        raise ValueError(f"states holds only the value {names[0]!r}; give rows of at least two states")
    if state_bins is not None and not is_numeric:
        raise ValueError("state_bins needs numeric states; drop it")
    if state_bins is not None:
        state_bins = checks.count("state_bins", state_bins, low=2, high=MAX_STATES)
    elif is_numeric and _is_continuous(values, len(names)):
        state_bins = min(max(len(values) // ROWS_A_BIN, 2), MAX_DEFAULT_BINS)
    if state_bins is not None and state_bins < len(names):
        edges = equal_frequency_edges(values.astype(np.float64), state_bins)
        indices = bins_of(values, edges, len(edges) + 1)
        counts = np.bincount(indices)
        return BinnedSource(counts / len(values), points=np.bincount(indices, values) / counts, edges=edges), indices
    if len(names) > MAX_STATES:
        raise checks.TooLarge(f"states has {len(names):,} values, over the limit of {MAX_STATES:,}; merge them")
    return Source(np.bincount(indices) / len(values), points=names if is_numeric else None, names=tuple(names)), indices


def _is_continuous(values: NDArray[Any], distinct: int) -> bool:
    is_repeated = distinct <= min(MAX_CLASSES, len(values) / MIN_CLASS_ROWS)
    if (values == np.floor(values)).all():
        return distinct > MAX_PLAIN_VALUES and not is_repeated
    return distinct > MAX_PLAIN_VALUES or 2 * distinct > len(values)
