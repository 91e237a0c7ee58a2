"""The columns of a table as readings, states or text. What is left out is recorded, and what is unclear is refused."""

import difflib
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ibnumba.kernels.arrays import Floats
from ibnumba.scenarios.measured.columns import listed
from ibnumba.tables.layout import MISSING_MARKS, NUMBER, Options, opened, survey

SAMPLED_FIELDS = 1000
MIN_COUNTER_ROWS = 20
MAX_MIXED_STATES = 32


class Table:
    """A text file's columns, which the methods refer to by their place.

    Args:
        text: the columns to keep exactly as they are written.
    """

    def __init__(self, path: Path, options: Options, text: Sequence[str] = ()) -> None:
        self.options, self.layout = options, survey(path, options)
        self.names, self.lines = self.layout.names, np.asarray(self.layout.lines)
        kept = {self.place(name) for name in text}
        places = range(len(self.names))
        marks: Any = {place: [*MISSING_MARKS, *options.missing] for place in places if place not in kept}
        with opened(path, options) as file:
            self._frame = pd.read_csv(
                file,
                sep=self.layout.separator,
                decimal=options.decimal,
                header=None,
                usecols=places,
                skiprows=self.layout.ignored,
                dtype=dict.fromkeys(kept, object),
                na_values=marks,
                keep_default_na=False,
                skipinitialspace=True,
                skip_blank_lines=False,
                low_memory=False,
            )
        if len(self._frame) != len(self.lines):
            raise ValueError("the rows cannot be told apart; look for stray quotation marks")

    @property
    def notes(self) -> list[str]:
        """How the file was understood, where that is not plain."""
        empty, named = len(self.layout.ignored) - self.layout.has_header, [name for name in self.names if name]
        notes = {
            f"no header, so the columns are named {named[0]} to {named[-1]}": not self.layout.has_header,
            "the first field of each row has no name, and is taken as its label": not self.names[0],
            f"passed over {empty:,} empty row(s)": empty,
        }
        return [note for note, applies in notes.items() if applies]

    def matches(self, name: str) -> list[int]:
        """The columns of this very name, or else those that differ only in case and spaces."""
        exact = [place for place, own in enumerate(self.names) if own == name]
        return exact or [place for place, own in enumerate(self.names) if _folded(own) == _folded(name)]

    def place(self, name: str, *, numbered: bool = True) -> int:
        """The column of this name or, if `numbered`, of this number from 1."""
        found, named = self.matches(name), [place for place, own in enumerate(self.names) if own]
        if len(found) > 1:
            raise ValueError(f"{len(found)} columns are named {name!r}; rename them in the header")
        if found:
            return found[0]
        if numbered and name.isdecimal() and 1 <= int(name) <= len(named):
            return named[int(name) - 1]
        names = [self.names[place] for place in named]
        if not self.layout.has_header:
            raise ValueError(
                f"there is no column {name!r}, as the file has no header; use the names {names[0]} to {names[-1]}, "
                "or give --header if its first row holds names"
            )
        nearest = difflib.get_close_matches(name, names, n=1)
        hint = f"did you mean {nearest[0]!r}?" if nearest else "give --skip-rows if those are no column names"
        raise ValueError(f"there is no column {name!r} among {listed(names)}; {hint}")

    def places(self, lists: Sequence[str]) -> list[int]:
        """The columns that options name, each of which is one name or several with commas between."""
        names = [name.strip() for each in lists for name in ([each] if self.matches(each) else each.split(","))]
        return [self.place(name) for name in names if name]

    def text(self, place: int) -> list[str]:
        """A column that was kept as text."""
        return list(self._frame[place])

    def why_not_sensor(self, place: int) -> str | None:
        """The reason to pass over a column unless it is asked for."""
        column = self._frame[place].dropna()
        if column.empty:
            return "empty"
        if column.dtype.kind in "iuf":
            return "a counter or clock" if _is_clock(self.names[place], column.to_numpy(np.float64)) else None
        fields = self._present(column.iloc[:: -(-len(column) // SAMPLED_FIELDS)])
        return None if _mostly_numbers(fields) else f"not numeric, such as {fields.iloc[0]!r}"

    def readings(self, places: Sequence[int | None]) -> Floats:
        """Shape (rows, columns), with NaN for a missing reading and for a place of None."""
        values = np.full((len(self.lines), len(places)), np.nan)
        for m, place in enumerate(places):
            if place is not None and self._frame[place].dtype.kind in "iuf":
                values[:, m] = self._frame[place]
            elif place is not None:
                fields = self._present(self._frame[place])
                values[fields.index, m] = self._numbers(place, fields)
        return values

    def states(self, place: int, case: str | None, as_text: bool = False) -> tuple[NDArray[Any], NDArray[np.bool_]]:
        """The states in a column that was kept as text, and which rows have one.

        Among numbers, a mark such as NA means that the state is missing. Among text, it names a state.
        """
        codes, written = pd.factorize(self._frame[place])
        firsts = np.unique(codes, return_index=True)[1]
        distinct = pd.Series(written, index=firsts, dtype=object).str.strip().str.normalize("NFC")
        fields = self._present(distinct)
        is_mixed = len(fields) <= MAX_MIXED_STATES and not fields.str.fullmatch(NUMBER).all()
        if as_text or is_mixed or not _mostly_numbers(fields) or fields.str.fullmatch(r"0\d+").any():
            fields = distinct[~distinct.isin(["", *self.options.missing])]
            values = self._in_one_case(place, fields, case).to_numpy(object)
        else:
            values = self._numbers(place, fields)
            values = values.astype(np.int64) if _are_whole(values) else values
        is_known = distinct.index.isin(fields.index)
        known = is_known[codes]
        if not known.any():
            raise ValueError(f"column {self.names[place]!r} is empty; give another --target")
        return values[(is_known.cumsum() - 1)[codes[known]]], known

    def _in_one_case(self, place: int, fields: "pd.Series[str]", case: str | None) -> "pd.Series[str]":
        if case is not None:
            return fields.str.lower() if case == "lower" else fields
        spellings = fields.drop_duplicates()
        clashes = spellings[spellings.str.lower().duplicated()]
        if not clashes.empty:
            cure = "give --state-case lower to merge them, or --state-case keep"
            raise self._refusal(place, clashes, f"differs from another state only in case; {cure}")
        return fields

    def _present(self, column: "pd.Series[Any]") -> "pd.Series[str]":
        fields = column.dropna().astype(str).str.strip()
        return fields[~fields.str.casefold().isin(self.options.marks)]

    def _numbers(self, place: int, fields: "pd.Series[str]") -> NDArray[Any]:
        decimal = self.options.decimal
        swaps = {"\N{MINUS SIGN}": "-"} | ({",": ".", ".": ","} if decimal == "," else {})
        pointed = fields.str.translate(str.maketrans(swaps))
        numbers = pd.to_numeric(pointed, errors="coerce")
        strays = fields[numbers.isna()]
        if strays.empty:
            return np.asarray(numbers if numbers.dtype.kind in "iu" else pointed.astype(np.float64))
        other = "." if decimal == "," else ","
        if NUMBER.fullmatch(strays.iloc[0]):
            has_other_mark = decimal not in strays.iloc[0] and strays.iloc[0].count(other) == 1
            cure = f"give --decimal {other} if that is the decimal mark, or else " * has_other_mark
            cure += "save the numbers in plain digits, without thousands separators"
        else:
            cure = f"correct or delete that line, or give --missing {strays.iloc[0]!r} if it marks a missing value"
        raise self._refusal(place, strays, f"is not a number; {cure}")

    def _refusal(self, place: int, fields: "pd.Series[str]", fault: str) -> ValueError:
        line = self.lines[fields.index[0]]
        return ValueError(f"line {line}, column {self.names[place]!r}: {fields.iloc[0]!r} {fault}")


def _is_clock(name: str, values: Floats) -> bool:
    """In a log, such a column would seem to tell the state."""
    if len(values) < MIN_COUNTER_ROWS or (values[1:] < values[:-1]).any():
        return False
    is_counter = _are_whole(values) and bool((values[1:] > values[:-1]).all())
    return is_counter or bool(re.search("date|time", name, re.IGNORECASE))


def _are_whole(values: Floats) -> bool:
    return bool((values == np.floor(values.clip(-(2**53), 2**53))).all())


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", "".join(name.split())).casefold()


def _mostly_numbers(fields: "pd.Series[str]") -> bool:
    return 2 * int(fields.str.fullmatch(NUMBER).sum()) >= len(fields)
