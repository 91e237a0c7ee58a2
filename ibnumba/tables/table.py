"""A table's columns by name, as text or as numbers. A field that is neither a number nor missing is refused."""

import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ibnumba.kernels.arrays import Floats
from ibnumba.scenarios.receivers.columns import listed
from ibnumba.tables.grid import NUMBER, Fields, Options, read_grid, split, with_empty_rows

TRUTH_VALUES = {"false": 0.0, "true": 1.0}


class Table:
    """A text file's columns, which the methods refer to by their place.

    With `keep_empty`, a row of empty fields counts as a row. A blank line does so only within a table of one column.
    """

    def __init__(self, path: Path, options: Options, keep_empty: bool = False) -> None:
        self.options, self._grid = options, read_grid(path, options)
        self.names, self.has_header, self._rows = split(self._grid, options)
        self.named = [place for place, name in enumerate(self.names) if name]
        if keep_empty:
            self._rows = with_empty_rows(self._grid, self._rows, self.has_header)
        self.lines = self._rows + options.skip_rows + 1
        self.empty_rows = len(self._grid) - len(self._rows) - self.has_header

    def matches(self, name: str) -> list[int]:
        return [place for place in matching(name, self.names) if self.names[place]]

    def place(self, name: str, *, numbered: bool = True) -> int:
        """The column of this name or, if `numbered`, of this number from 1."""
        found = self.matches(name) or [place for n, place in enumerate(self.named, 1) if numbered and name == str(n)]
        if len(found) > 1:
            raise ValueError(f"{len(found)} columns are named {name!r}; rename them in the header")
        if not found:
            names = listed([self.names[place] for place in self.named])
            cure = "if those are no names, give" if self.has_header else "no header was found, else give --header,"
            raise ValueError(f"there is no column {name!r} among {names}; {cure} --skip-rows or --separator")
        return found[0]

    def places(self, lists: Sequence[str]) -> list[int]:
        """The columns that options name, each of which is one name or several with commas between."""
        names = [name.strip() for each in lists for name in ([each] if self.matches(each) else each.split(","))]
        return [self.place(name) for name in names if name]

    def text(self, place: int) -> Fields:
        fields = self._grid[:, place].take(self._rows)
        return np.where(fields.astype(bool), fields, "")

    def numbers(self, place: int) -> Floats:
        """With NaN for a missing one. A column of True and False reads as 1 and 0."""
        values = self.parsed(fields := self.text(place))
        strays = np.isnan(values)
        strays[strays] = self.options.present(fields[strays])
        if strays.any() and are_truth_values(fields[self.options.present(fields)]):
            values[strays] = [TRUTH_VALUES[field.strip().lower()] for field in fields[strays]]
        elif strays.any():
            field, other = fields[strays.argmax()].strip(), "." if self.options.decimal == "," else ","
            cure = f"correct or delete that line, or give --missing {field!r} if it marks a missing value"
            if NUMBER.fullmatch(field):
                cure = f"give --decimal {other} if that is the decimal mark, or else save without thousands separators"
            raise self.refusal(place, strays, f"is not a number; {cure}")
        return np.where(np.isin(values, self.parsed(self.options.missing)), np.nan, values)

    def parsed(self, fields: Iterable[str]) -> Floats:
        """With NaN for whatever is not a number."""
        if self.options.decimal == ",":
            fields = (field.replace(".", "_").replace(",", ".") for field in fields)
        return np.fromiter(map(_number, fields), np.float64)

    def readings(self, places: Sequence[int | None]) -> Floats:
        """Shape (rows, columns), with NaN for a missing reading and for a place of None."""
        absent = np.full(len(self.lines), np.nan)
        return np.column_stack([absent if place is None else self.numbers(place) for place in places])

    def refusal(self, place: int, faulty: NDArray[np.bool_], fault: str) -> ValueError:
        row = faulty.argmax()
        return ValueError(f"line {self.lines[row]}, column {self.names[place]!r}: {self.text(place)[row]!r} {fault}")


def matching(name: str, names: Sequence[str]) -> list[int]:
    """The places of this very name, or else of those that differ only in case and spaces."""
    exact = [place for place, each in enumerate(names) if each == name]
    return exact or [place for place, each in enumerate(names) if _folded(each) == _folded(name)]


def are_truth_values(fields: Fields) -> bool:
    return all(field.strip().lower() in TRUTH_VALUES for field in fields)


def _number(field: str) -> float:
    try:
        return np.nan if "_" in field else float(field.replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return np.nan


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", "".join(name.split())).casefold()
