"""What a column is to `fit`: a sensor, the states, or neither."""

import re
import unicodedata
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ibnumba.kernels.arrays import Floats
from ibnumba.tables.grid import NUMBER, Fields, mostly_numbers
from ibnumba.tables.table import Table, are_truth_values

SAMPLED_FIELDS = 1000
MIN_COUNTER_ROWS = 20
MAX_MIXED_STATES = 32
CLOCK = "a counter or clock"


def why_not_sensor(table: Table, place: int) -> str | None:
    """The reason to pass over a column unless it is asked for."""
    column = table.text(place)
    if not table.options.present(_sample(column)).all():
        column = column[table.options.present(column)]
    if not len(sample := _sample(column)):
        return "empty"
    if are_truth_values(sample):
        return None
    if not mostly_numbers(sample):
        words = [field for field in sample if not NUMBER.fullmatch(field.strip())]
        cure = f"; give --missing {words[0]!r} if that marks a missing reading" * (len(words) < len(sample))
        return f"not numeric, such as {words[0]!r}{cure}"
    if len(sample) < MIN_COUNTER_ROWS or not _is_monotone(table.parsed(sample), strictly=False):
        return None
    # In a log, a counter or a clock would seem to tell the state. Only one that is named so may stand still.
    values = table.parsed(column[table.options.present(column)])
    return CLOCK if _is_monotone(values, strictly=not re.search("(?i)date|time", table.names[place])) else None


def _is_monotone(values: Floats, strictly: bool) -> bool:
    follows = np.greater if strictly else np.greater_equal
    return bool(follows(values[1:], values[:-1]).all() or follows(values[:-1], values[1:]).all())


def respellings(table: Table, place: int) -> tuple[list[str], bool]:
    """The fields that share their number with another, and whether they look like labels, as 1.1 and 1.10 do.

    Among many values they are measurements, and 1.0 is only a way to write 1.
    """
    fields = pd.unique(np.array([field.strip() for field in pd.unique(table.text(place))], object))
    values = pd.Series(table.parsed(fields), index=fields)[table.options.present(fields)].dropna()
    shared = values[values.duplicated(keep=False)].sort_values(kind="stable")
    return shared.index.tolist(), values.nunique() <= MAX_MIXED_STATES and not _are_whole(np.array(shared, np.float64))


def states_in(table: Table, place: int, case: str | None, as_text: bool) -> tuple[NDArray[Any], NDArray[np.bool_]]:
    """The states, and which rows have one. Among numbers, a mark such as NA is missing. Among text, it is a state."""
    codes, written = pd.factorize(table.text(place))
    distinct = pd.Series([unicodedata.normalize("NFC", field.strip()) for field in written], dtype=object)
    fields = distinct[table.options.present(written)].to_numpy()
    is_mixed = len(fields) <= MAX_MIXED_STATES and not all(map(NUMBER.fullmatch, fields))
    if as_text or is_mixed or not mostly_numbers(fields) or any(map(re.compile(r"0\d+").fullmatch, fields)):
        is_known, lower = ~distinct.isin(["", *table.options.missing]), distinct.str.lower()
        if case is None and (clashes := lower.where(is_known).duplicated() & ~distinct.duplicated() & is_known).any():
            cure = "give --state-case lower to merge them, or --state-case keep"
            raise table.refusal(place, clashes.to_numpy()[codes], f"differs from another state only in case; {cure}")
        known = is_known.to_numpy()[codes]
        states = (lower if case == "lower" else distinct).to_numpy(object)[codes[known]]
    else:
        known = ~np.isnan(values := table.numbers(place))
        if (np.abs(values[np.isfinite(values)]) >= 2**53).any() and all(map(str.isdecimal, fields)):
            return states_in(table, place, case, True)  # Long serial numbers, which rounding would merge.
        states = values[known].astype(np.int64 if _are_whole(values[known]) else np.float64)
    if not known.any():
        raise ValueError(f"column {table.names[place]!r} is empty; give another --target")
    return states, known


def _sample(column: Fields) -> Fields:
    return column[:: len(column) // SAMPLED_FIELDS + 1]


def _are_whole(values: Floats) -> bool:
    return bool((values == np.floor(values.clip(-(2**53), 2**53))).all())
