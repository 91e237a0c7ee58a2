"""Arrays and data frames as batches with one column for each sensor. Only text makes this import pandas."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ibnumba.scenarios.models.bins import checked_readings

MAX_LISTED = 12
Categories = tuple[str, ...] | None  # A sensor's words, whose places serve as its readings; None if it gives numbers.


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


def coded(
    table: Any, names: Sequence[str | None] = (), known: Sequence[Categories] | None = None
) -> tuple[Any, list[Categories]]:
    """The table with each word replaced by its place among its sensor's categories, or by NaN if it has none there.

    Unless they are `known`, the categories are found: the sorted values of a column of text or of categorical type.
    """
    is_frame = hasattr(table, "iloc")
    if known is not None and not any(known):
        return table, list(known)
    if not is_frame:
        try:
            kind = np.asarray(table).dtype.kind
        except ValueError:
            kind = "f"  # Ragged lists get their message where numbers are checked.
        if known is None and kind not in "OUT":
            return table, []
    import pandas as pd

    values: Any = table if is_frame else np.asarray(table, dtype=object)
    if values.ndim == 1 and known is not None and len(known) > 1:  # One row.
        frame, _ = coded(values.to_frame().T if is_frame else values[None], names, known)
        return values_of(frame)[0], list(known)
    frame = pd.DataFrame(values)
    if is_frame and values.ndim == 2 and names and None not in names:
        frame = frame.iloc[:, _positions([str(name) for name in frame.columns], [str(name) for name in names])]
    if known is not None and len(known) != frame.shape[1]:
        raise ValueError(f"readings must have shape (rows, {len(known)}), a column for each sensor, not {frame.shape}")
    found = [_categories(column) for _, column in frame.items()] if known is None else list(known)
    frame = frame.copy(deep=False)
    for m, categories in enumerate(found):
        if categories is not None:
            codes, words = pd.factorize(frame.iloc[:, m])
            places = {word: place for place, word in enumerate(categories)}
            frame.isetitem(m, np.array([*(places.get(_word(word), np.nan) for word in words), np.nan])[codes])
    return frame if column_names(table) else values_of(frame).reshape(values.shape), found


def _categories(column: Any) -> Categories:
    if column.dtype.kind != "O":
        return None
    values = column.dropna().unique()
    is_text = [isinstance(value, str) for value in values]
    if column.dtype.name != "category" and not all(is_text) and any(is_text):
        raise ValueError(
            f"column {column.name!r} of readings mixes numbers with text such as {values[is_text.index(True)]!r}; "
            "put NaN for a missing reading, or make the whole column text"
        )
    return tuple(sorted(set(map(_word, values)))) or None if column.dtype.name == "category" or any(is_text) else None


def _word(value: object) -> str:
    """A whole number stays the same word when a NaN has turned its column into floats."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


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
