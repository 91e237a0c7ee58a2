"""From a column of true states to a source."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.scenarios.core import checks
from ibnumba.scenarios.models.binning import distinct_values, equal_frequency_edges, fine_edges
from ibnumba.scenarios.models.bins import bins_of
from ibnumba.scenarios.models.source import MAX_PLAIN_VALUES, BinnedSource, Source
from ibnumba.scenarios.receivers.truths import distinct_states

MAX_STATES = 1024
MAX_CLASSES = 256
MIN_CLASS_ROWS = 10
ROWS_A_BIN = 50
MAX_DEFAULT_BINS = 16
FINE_BINS = 12


def source_of(values: NDArray[Any], state_bins: int | None, weights: Floats, estimated: bool) -> tuple[Source, Ints]:
    """The source that checked states show, and the index of each in it.

    A continuous state that is to be `estimated` gets intervals in its tails too, since no estimate can lie beyond the
    outer intervals' means.
    """
    names, indices = distinct_states(values)
    is_numeric = values.dtype.kind in "iuf"
    if len(names) < 2:
        raise ValueError(f"states holds only the value {names[0]!r}; give rows of at least two states")
    if state_bins is not None and not is_numeric:
        raise ValueError("state_bins needs numeric states; drop it")
    is_fine = estimated and state_bins is None
    if state_bins is not None:
        state_bins = checks.count("state_bins", state_bins, low=2, high=MAX_STATES)
    elif is_numeric and _is_continuous(values, len(names)):
        state_bins = min(max(len(values) // ROWS_A_BIN, 2), MAX_DEFAULT_BINS)
        state_bins = FINE_BINS if is_fine else state_bins
    if state_bins is not None and state_bins < len(names):
        numbers = values.astype(np.float64)
        edges = (
            fine_edges(*distinct_values(numbers, weights), state_bins)
            if is_fine
            else equal_frequency_edges(numbers, state_bins)
        )
        indices = bins_of(values, edges, len(edges) + 1)
        masses = np.bincount(indices, weights)
        means = np.bincount(indices, weights * values) / masses
        return BinnedSource(masses / masses.sum(), points=means, edges=edges), indices
    if len(names) > MAX_STATES:
        raise checks.TooLarge(f"states has {len(names):,} values, over the limit of {MAX_STATES:,}; merge them")
    pmf = np.bincount(indices, weights) / weights.sum()
    return Source(pmf, points=names if is_numeric else None, names=tuple(names)), indices


def _is_continuous(values: NDArray[Any], distinct: int) -> bool:
    is_repeated = distinct <= min(MAX_CLASSES, len(values) / MIN_CLASS_ROWS)
    if (values == np.floor(values)).all():
        return distinct > MAX_PLAIN_VALUES and not is_repeated
    return distinct > MAX_PLAIN_VALUES or 2 * distinct > len(values)
