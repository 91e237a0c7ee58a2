"""What a column is to `fit`: a sensor, the states, or neither."""

import re
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ibnumba.kernels.arrays import Floats
from ibnumba.tables.grid import NUMBER, Fields, mostly_numbers
from ibnumba.tables.table import Table, are_truth_values

SAMPLED_FIELDS = 1000
MIN_COUNTER_ROWS = 20
MAX_RESETS = 5
MAX_MIXED_STATES = 32
MAX_CATEGORIES = 32
MIN_STRETCHES = 4
MANY_VALUES = 4096
CLOCK = "a counter or clock"
DATE = re.compile(r"\d+[-/. ](\d+|[^\W\d]{3,})[-/. ]\d+|\d:\d\d|[^\W\d]{3,} \d+, \d{4}")


def is_text(table: Table, place: int) -> bool:
    """Whether a column holds words. One with numbers among them holds numbers, and faults."""
    sample = _sample(table, place)
    if not len(sample) or are_truth_values(sample) or mostly_numbers(sample):
        return False
    return not any(map(NUMBER.fullmatch, sample))


def why_not_sensor(table: Table, place: int) -> str | None:
    """The reason to pass over a column unless it is asked for."""
    if not len(sample := _sample(table, place)):
        return "empty"
    if are_truth_values(sample):
        return None
    if mostly_numbers(sample):
        return CLOCK if _is_clock(table, place) else None
    word = next(field for field in sample if not NUMBER.fullmatch(field))
    if not is_text(table, place):
        return f"not numeric, such as {word!r}; give --missing {word!r} if that marks a missing reading"
    if DATE.search(word):
        return "a date or time"
    if len(set(sample)) > min(MAX_CATEGORIES, len(sample) / 2):
        return f"text that seldom repeats, such as {word!r}"
    if len(table.distinct(place)[0]) == 1:
        return f"always {word!r}"
    stretches = np.count_nonzero(sample[1:] != sample[:-1]) + 1
    return "a label for each stretch of rows" if MIN_STRETCHES <= stretches == len(set(sample)) else None


def _is_clock(table: Table, place: int) -> bool:
    """In a log, a counter or a clock would seem to tell the state.

    It goes one way but for a few resets, or nearly always by the same step. A tool's wear does neither.
    """
    head = table.parsed(table.fields(place, slice(SAMPLED_FIELDS)))
    if min(np.count_nonzero(head[1:] > head[:-1]), np.count_nonzero(head[1:] < head[:-1])) > len(head) / 5:
        return False
    values = table.parsed_column(place)[0]
    steps = np.diff(values[np.isfinite(values)].clip(-1e300, 1e300))
    steps *= 1 if np.count_nonzero(steps > 0) >= np.count_nonzero(steps < 0) else -1
    rises, resets = steps[steps > 0], np.count_nonzero(steps < 0)
    if len(rises) < MIN_COUNTER_ROWS - 1:
        return not resets and len(steps) >= MIN_COUNTER_ROWS and bool(re.search("(?i)date|time", table.names[place]))
    regular = np.count_nonzero(np.abs(rises / np.median(rises) - 1) < 0.15)
    return bool(resets <= min(MAX_RESETS, len(rises) / MIN_COUNTER_ROWS) or regular > 0.8 * len(steps))


def respellings(table: Table, place: int) -> tuple[list[str], bool]:
    """The fields that share their number with another, and whether they look like labels, as 1.1 and 1.10 do.

    Among many values they are measurements, and 1.0 is only a way to write 1.
    """
    if len(fields := table.distinct(place)[0]) > MANY_VALUES:
        return [], False
    values = pd.Series(table.parsed(fields), index=fields)[table.options.present(fields)].dropna()
    shared = values[values.duplicated(keep=False)].sort_values(kind="stable")
    return shared.index.tolist(), values.nunique() <= MAX_MIXED_STATES and not _are_whole(np.array(shared, np.float64))


def states_in(table: Table, place: int, case: str | None, as_text: bool) -> tuple[NDArray[Any], NDArray[np.bool_]]:
    """The states, and which rows have one. Among numbers, a mark such as NA is missing. Among text, it is a state."""
    written, codes = table.distinct(place)
    distinct, fields = (
        pd.Series(written, dtype=object),
        written[:MANY_VALUES][table.options.present(written[:MANY_VALUES])],
    )
    is_mixed = len(fields) <= MAX_MIXED_STATES and not all(map(NUMBER.fullmatch, fields))
    if as_text or is_mixed or not mostly_numbers(fields) or any(map(re.compile(r"0\d+").fullmatch, fields)):
        is_known, lower = ~distinct.isin(["", *table.options.missing]), distinct.str.lower()
        if case is None and (clashes := lower.where(is_known).duplicated() & is_known).any():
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


def _sample(table: Table, place: int) -> Fields:
    """Some of the fields that are no missing marks, from all along the column."""
    rows = np.arange(0, len(table.lines), len(table.lines) // SAMPLED_FIELDS + 1)
    fields = table.fields(place, rows)
    if 2 * table.options.present(fields).sum() < len(rows) < len(table.lines):
        words, codes = table.distinct(place)
        rows = np.flatnonzero(table.options.present(words)[codes])
        fields = table.fields(place, rows[:: len(rows) // SAMPLED_FIELDS + 1])
    return fields[table.options.present(fields)]


def _are_whole(values: Floats) -> bool:
    return bool((values == np.floor(values.clip(-(2**53), 2**53))).all())
