"""A column of true states: checking it, pairing it with readings, and finding its states in a source."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ibnumba.kernels.arrays import Ints
from ibnumba.scenarios.models.bins import bins_of
from ibnumba.scenarios.models.source import BinnedSource, Source, is_quantity, state_names
from ibnumba.scenarios.receivers.columns import listed, values_of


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


def distinct_states(values: NDArray[Any]) -> tuple[list[Any], Ints]:
    """The sorted distinct values, and the place of each value among them."""
    if values.dtype.kind != "O":
        distinct = np.unique(values)
        return distinct.tolist(), distinct.searchsorted(values)
    places = {name: place for place, name in enumerate(sorted(set(values)))}  # Hashing beats sorting every string.
    return [str(name) for name in places], np.fromiter(map(places.__getitem__, values), np.int64, len(values))


def indices_in(source: Source, values: NDArray[Any]) -> Ints:
    """The index in `source` of each of the checked states."""
    if isinstance(source, BinnedSource) and values.dtype.kind != "O":
        return bins_of(values, source.edges, source.states)
    known = {name: index for index, name in enumerate(state_names(source))}
    names, places = distinct_states(values)
    if unknown := [name for name in names if name not in known]:
        raise ValueError(
            f"the state {listed(unknown)} is unknown to the design, which has {listed(list(known))}; "
            "drop those rows, or design with rows of that state"
            + " or with state_bins (--state-bins)"
            * is_quantity(source)
        )
    return np.array([known[name] for name in names])[places]
