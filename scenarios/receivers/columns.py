"""Arrays and data frames as batches with one column for each sensor. Nothing here imports pandas."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ibnumba.scenarios.models.bins import checked_readings

MAX_LISTED = 12


def listed(names: Sequence[object]) -> str:
    """Names for a message."""
    shown = ", ".join(map(repr, names[:MAX_LISTED]))
    return shown if len(names) <= MAX_LISTED else f"{shown} and {len(names) - MAX_LISTED:,} more"


def repeats(names: Sequence[str]) -> list[str]:
    return [name for name, times in Counter(names).items() if times > 1]


def column_names(table: Any) -> list[str] | None:
    """A data frame's column names, or a named series' one; None for an array."""
    if not hasattr(table, "iloc") or (table.ndim == 1 and table.name is None):
        return None
    return [str(name) for name in (table.columns if table.ndim == 2 else [table.name])]


def values_of(table: Any, names: Sequence[str | None] = ()) -> NDArray[Any]:
    """An array's numbers, or a data frame's: its columns of these names if all sensors have one, else all columns."""
    if not hasattr(table, "iloc"):
        return checked_readings(table)
    if table.ndim == 1 and len(names) <= 1:
        table, names = table.to_frame(), ()
    elif table.ndim == 1:  # One row.
        return values_of(table.to_frame().T, names)[0]  # type: ignore[no-any-return]
    if names and None not in names:
        table = table.iloc[:, _positions([str(name) for name in table.columns], [str(name) for name in names])]
    values = np.empty(table.shape, np.complex128 if any(each.kind == "c" for each in table.dtypes) else np.float64)
    for m, (name, column) in enumerate(table.items()):
        try:
            if column.dtype.kind in "mM":
                raise TypeError
            is_plain = isinstance(column.dtype, np.dtype) and column.dtype.kind != "O"
            values[:, m] = column.to_numpy() if is_plain else column.to_numpy(object, na_value=np.nan)
        except (TypeError, ValueError):
            raise ValueError(f"column {name!r} of readings does not hold numbers; convert it or leave it out") from None
    return values


def _positions(columns: list[str], names: list[str]) -> list[int]:
    if columns == names:
        return list(range(len(names)))
    places = {name: place for place, name in enumerate(columns)}
    if absent := [name for name in names if name not in places]:
        raise ValueError(f"readings has no column {listed(absent)}; add it, filled with NaN if that sensor is missing")
    if unclear := [name for name in repeats(columns) + repeats(names) if name in names]:
        raise ValueError(f"the name {listed(unclear)} occurs twice; rename it, or give readings as an array")
    return [places[name] for name in names]


def as_rows(name: str, values: NDArray[Any], sensors: int) -> NDArray[Any]:
    """`values` with the sensors along the last axis. For a single sensor, a vector is a column."""
    if sensors == 1 and values.ndim < 2:
        return values[..., None]
    if values.shape[-1:] != (sensors,):
        raise ValueError(f"{name} must have shape (rows, {sensors}), a column for each sensor, not {values.shape}")
    return values
