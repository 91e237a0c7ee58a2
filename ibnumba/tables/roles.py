"""What a column is to `fit`: a sensor, the states, or neither."""

import re
import unicodedata
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ibnumba.kernels.arrays import Floats
from ibnumba.tables.grid import NUMBER, Fields, mostly_numbers
from ibnumba.tables.table import Table

SAMPLED_FIELDS = 1000
MIN_COUNTER_ROWS = 20
MAX_MIXED_STATES = 32


def why_not_sensor(table: Table, place: int) -> str | None:
    """The reason to pass over a column unless it is asked for."""
    column = table.text(place)
    if not table.options.present(_sample(column)).all():
        column = column[table.options.present(column)]
    if not mostly_numbers(sample := _sample(column)):
        return f"not numeric, such as {sample[0]!r}" if len(sample) else "empty"
    if len(sample) < MIN_COUNTER_ROWS or (np.diff(table.parsed(sample)) < 0).any():
        return None
    # In a log, a counter or a clock would seem to tell the state.
    values = table.parsed(column[table.options.present(column)])
    is_counter = _are_whole(values) and (values[1:] > values[:-1]).all()
    is_clock = re.search("(?i)date|time", table.names[place]) and (values[1:] >= values[:-1]).all()
    return "a counter or clock" if is_counter or is_clock else None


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
