"""A table's columns by name, as text or as numbers. A field that is neither a number nor missing is refused."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.scenarios.receivers.columns import listed
from ibnumba.tables.grid import HEAD_ROWS, NUMBER, Fields, Options, mostly_numbers, read_grid

TRUTH_VALUES = {"false": 0.0, "true": 1.0}
SUMMARY = re.compile(
    r"(?i)((grand |sub)?totals?|sum|summe|gesamt|mean|average|avg|min(imum)?|max(imum)?|std ?(dev)?)\W*"
)
MAX_SUMMARY_ROWS = 6
MANY_ROWS = 10


class Table:
    """A file's columns, which the methods refer to by their place. Rows of totals at the end are no part of it."""

    def __init__(self, content: bytes | str | pa.Table, options: Options, keep_empty: bool = False) -> None:
        self.options = options if isinstance(content, bytes) else options._replace(decimal=".")
        self._grid = read_grid(content, options, keep_empty)
        self.names, self.has_header, self.empty_rows = self._grid.names, self._grid.has_header, self._grid.empty_rows
        self.named = [place for place, name in enumerate(self.names) if name]
        self.summary_lines: list[int] = []
        while len(self.summary_lines) < MAX_SUMMARY_ROWS and len(self.lines) > 2 and self._ends_in_summary():
            self.summary_lines.insert(0, int(self.lines[-1]))
            self._grid = self._grid.rows(self.lines < self.lines[-1])
        self._refuse_units()

    @property
    def lines(self) -> Ints:
        return self._grid.lines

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

    def text(self, place: int, rows: slice | Ints = slice(None)) -> Any:
        """The fields as they are written, as an Arrow array."""
        column = self._grid.columns[place]
        column = column[rows] if isinstance(rows, slice) else column.take(rows)
        try:
            return pc.fill_null(column.cast(pa.string()), "")
        except pa.ArrowException:  # Such as a Parquet file's lists.
            return pa.chunked_array([["" if value is None else str(value) for value in column.to_pylist()]])

    def fields(self, place: int, rows: slice | Ints) -> Fields:
        return np.array([field.strip() for field in self.text(place, rows).to_pylist()], object)

    def distinct(self, place: int) -> tuple[Fields, Ints]:
        """The different fields without their padding, and the place of each row's among them."""
        coded = pc.utf8_trim_whitespace(self.text(place)).dictionary_encode().combine_chunks()
        codes, fields = pd.factorize(
            np.array([unicodedata.normalize("NFC", each) for each in coded.dictionary.to_pylist()], object)
        )
        return np.asarray(fields, object), codes[np.asarray(coded.indices)]

    def numbers(self, place: int) -> Floats:
        """With NaN for a missing one. A column of True and False reads as 1 and 0."""
        values, is_stray = self.parsed_column(place)
        if is_stray.any():
            field, other = (
                self.fields(place, np.flatnonzero(is_stray)[:1])[0],
                "." if self.options.decimal == "," else ",",
            )
            cure = f"correct or delete that line, or give --missing {field!r} if it marks a missing value"
            if NUMBER.fullmatch(field):
                cure = f"give --decimal {other} if that is the decimal mark, or else save without thousands separators"
            if not is_stray[:-1].any():
                cure += ", or --skip-footer 1 if this last line was cut off or is a footer"
            raise self.refusal(place, is_stray, f"is not a number; {cure}")
        return values

    def parsed_column(self, place: int) -> tuple[Floats, NDArray[np.bool_]]:
        """The numbers, with NaN for all else, and which fields are neither a number nor missing."""
        values, is_stray = self._plain_numbers(place), np.zeros(len(self.lines), bool)
        if values is None:
            fields, codes = self.distinct(place)
            own, is_present = self.parsed(fields), self.options.present(fields)
            if are_truth_values(fields[is_present]):
                own[is_present] = [TRUTH_VALUES[field.lower()] for field in fields[is_present]]
            values, is_stray = own[codes], (np.isnan(own) & is_present)[codes]
        if self.options.missing:
            values = np.where(np.isin(values, self.parsed(self.options.missing)), np.nan, values)
        return values, is_stray

    def parsed(self, fields: Iterable[str]) -> Floats:
        """With NaN for whatever is not a number."""
        if self.options.decimal == ",":
            fields = (field.replace(".", "_").replace(",", ".") for field in fields)
        return np.fromiter(map(_number, fields), np.float64)

    def words(self, place: int) -> pd.Categorical:
        """Among text, only an empty field and the user's own marks are missing."""
        fields, codes = self.distinct(place)
        return pd.Categorical([None if each in ("", *self.options.missing) else each for each in fields])[codes]

    def readings(self, places: Sequence[int | None], textual: Collection[int] = ()) -> pd.DataFrame:
        """A column for each place, of words if it is `textual`, and all NaN if it is None."""
        absent = np.full(len(self.lines), np.nan)
        columns = (
            absent if each is None else (self.words if each in textual else self.numbers)(each) for each in places
        )
        return pd.DataFrame(dict(enumerate(columns)), copy=False)

    def refusal(self, place: int, faulty: NDArray[np.bool_], fault: str) -> ValueError:
        row = np.array([faulty.argmax()])
        return ValueError(
            f"line {self.lines[row[0]]}, column {self.names[place]!r}: {self.fields(place, row)[0]!r} {fault}"
        )

    def _plain_numbers(self, place: int) -> Floats | None:
        """What Arrow converts at once, which is nearly every column of numbers."""
        column = self._grid.columns[place]
        if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
            return np.asarray(column.cast(pa.float64(), safe=False))
        text = self.text(place)
        with suppress(pa.ArrowInvalid):
            if self.options.decimal == ".":
                return np.asarray(text.cast(pa.float64()))
        text = pc.utf8_trim_whitespace(text)
        text = pc.if_else(pc.is_in(pc.ascii_lower(text), pa.array(self.options.marks)), None, text)
        if self.options.decimal == ",":
            text = pc.replace_substring(pc.replace_substring(text, ".", "_"), ",", ".")
        with suppress(pa.ArrowInvalid):
            return np.asarray(text.cast(pa.float64()))
        return None

    def _ends_in_summary(self) -> bool:
        """Whether the last row is labelled as a total or a mean, or holds sums of the columns above it."""
        sums, rows = 0, len(self.lines)
        for place in range(len(self.names)):
            last = self.fields(place, slice(rows - 1, rows))[0]
            if (
                SUMMARY.fullmatch(last)
                and pc.index(pc.utf8_trim_whitespace(self.text(place)), last).as_py() == rows - 1
            ):
                return True
            if not NUMBER.fullmatch(last):
                continue
            total, head = self.parsed([last])[0], self.parsed(self.fields(place, slice(min(rows - 1, HEAD_ROWS))))
            if abs(total) > 2 * np.abs(np.nan_to_num(head)).max():
                above = np.nan_to_num(self.parsed_column(place)[0][:-1], posinf=0, neginf=0)
                sums += bool(np.count_nonzero(above) > 2 and abs(total - above.sum()) < 1e-3 * abs(total))
        return sums > (rows < MANY_ROWS)

    def _refuse_units(self) -> None:
        heads = [self.fields(place, slice(HEAD_ROWS)) for place in self.named]
        numeric = [head for head in heads if len(head) > 2 and mostly_numbers(head[1:][self.options.present(head[1:])])]
        tops = [head[0] for head in numeric if self.options.present(head[:1])[0]]
        if self.has_header and tops and np.isnan(self.parsed(tops)).all() and not any(map(NUMBER.fullmatch, tops)):
            raise ValueError(
                f"line {self.lines[0]} has {listed(tops)} above numbers; give --units-row if it holds the units, or "
                f"--missing {tops[0]!r} if that marks a missing value"
            )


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
