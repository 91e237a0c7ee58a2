"""From a column of true states to a source, and from states to their indices in it."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.scenarios import checks
from ibnumba.scenarios.measured.binning import equal_frequency_edges
from ibnumba.scenarios.measured.columns import listed, values_of
from ibnumba.scenarios.models.bins import bins_of, checked_edges
from ibnumba.scenarios.models.source import Source, StateName

MAX_STATES = 1024
MAX_PLAIN_VALUES = 32  # More distinct numbers than this are classes only if they are whole and well repeated.
MAX_CLASSES = 256
MIN_CLASS_ROWS = 10
ROWS_A_BIN = 50
MAX_DEFAULT_BINS = 16


class BinnedSource(Source):
    """A continuous state, cut into intervals at `edges`. Its `points` are the means of the intervals."""

    edges: Floats

    def __init__(
        self, pmf: ArrayLike, *, points: ArrayLike, edges: ArrayLike, names: tuple[StateName, ...] | None = None
    ) -> None:
        inner = checks.rising("edges", edges)
        super().__init__(pmf, points=points, names=names or _interval_names(inner))
        self._set(edges=checked_edges(inner, self.states))


def _interval_names(edges: Floats) -> tuple[str, ...]:
    digits = next(n for n in range(6, 18) if len({f"{edge:.{n}g}" for edge in edges}) == len(edges))
    bounds = [f"{edge:.{digits}g}" for edge in (-math.inf, *edges, math.inf)]
    return tuple(f"[{low}, {high})" for low, high in itertools.pairwise(bounds))


def state_names(source: Source) -> tuple[StateName, ...]:
    """Each state's name, or else its index."""
    return tuple(range(source.states)) if source.names is None else source.names


def is_quantity(source: Source) -> bool:
    """Whether measured states are worth an estimate: intervals, or so many numbers that they may be no classes."""
    is_numbered = source.points is not None and np.array_equal(source.points, np.array(source.names, object))
    return isinstance(source, BinnedSource) or (is_numbered and source.states > MAX_PLAIN_VALUES)


def checked_states(states: ArrayLike) -> NDArray[Any]:
    """A vector of finite numbers, of truth values, or of Python strings."""
    try:
        values = np.asarray(states)
    except ValueError:
        raise ValueError("states must have shape (rows,), one state for each row of readings") from None
    if values.dtype.kind in "UT":  # Taken again, since NumPy turns a NaN among strings into "nan".
        values = np.asarray(states, dtype=object)
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.ndim != 1 or len(values) == 0:
        raise ValueError(f"states must have shape (rows,), one state for each row of readings, not {values.shape}")
    if values.dtype.kind == "O":
        if all(issubclass(kind, str) for kind in set(map(type, values))):
            return values
        values = np.array([value if np.isscalar(value) and not isinstance(value, str) else None for value in values])
    if values.dtype.kind not in "biuf" or not np.isfinite(values).all() or np.ma.is_masked(states):
        raise ValueError("states must be all text or all finite numbers; drop the rows whose state is missing")
    return values


def paired(states: Any, readings: Any, names: Sequence[str | None] = ()) -> tuple[NDArray[Any], NDArray[Any]]:
    """The checked states, and as many rows of readings from the sensors of these `names`."""
    given, values = checked_states(states), values_of(readings, names)
    if values.shape[:1] != given.shape:
        raise ValueError(f"readings must have a row for each of the {len(given):,} states, not shape {values.shape}")
    if hasattr(states, "iloc") and hasattr(readings, "iloc") and _is_reordered(states.index, readings.index):
        raise ValueError("states and readings have their rows in different orders; use states.loc[readings.index]")
    return given, values


def _is_reordered(first: Any, second: Any) -> bool:
    return not first.equals(second) and bool(first.isin(second).all())


def _distinct(values: NDArray[Any]) -> tuple[list[Any], Ints]:
    """The sorted distinct values, and the place of each value among them."""
    if values.dtype.kind != "O":
        distinct = np.unique(values)
        return distinct.tolist(), distinct.searchsorted(values)
    places = {name: place for place, name in enumerate(sorted(set(values)))}  # Hashing beats sorting every string.
    return [str(name) for name in places], np.fromiter(map(places.__getitem__, values), np.int64, len(values))


def source_of(values: NDArray[Any], state_bins: int | None) -> tuple[Source, Ints]:
    """The source that checked states show, and the index of each in it."""
    names, indices = _distinct(values)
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


def indices_in(source: Source, values: NDArray[Any]) -> Ints:
    """The index in `source` of each of the checked states."""
    if isinstance(source, BinnedSource) and values.dtype.kind != "O":
        return bins_of(values, source.edges, source.states)
    known = {name: index for index, name in enumerate(state_names(source))}
    names, places = _distinct(values)
    if unknown := [name for name in names if name not in known]:
        raise ValueError(
            f"the state {listed(unknown)} is unknown to the design, which has {listed(list(known))}; "
            "drop those rows, or design with rows of that state"
            + " or with state_bins (--state-bins)"
            * is_quantity(source)
        )
    return np.array([known[name] for name in names])[places]
