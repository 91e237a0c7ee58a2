"""A file as a grid of text fields, from one call to pandas, and the checks that tell its names from its rows."""

import csv
import itertools
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

HEAD_ROWS = 200
MISSING_MARKS = ("", "NA", "N/A", "#N/A", "NaN", "NULL", "None")
# What is meant as a number, with either decimal mark and any separator of thousands.
NUMBER = re.compile(r"[-+\u2212]?(?:(?:\d+|\d{1,3}(?:[.,'\s]\d{3})+)(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]?\d+)?")
CURES = "give --skip-rows N for title lines, or the right --separator"
Fields = NDArray[np.object_]


class Options(NamedTuple):
    separator: str | None = None
    decimal: str = "."
    skip_rows: int = 0
    header: bool | None = None
    row_labels: bool | None = None
    encoding: str = "utf-8-sig"
    missing: tuple[str, ...] = ()

    def present(self, fields: Fields) -> NDArray[np.bool_]:
        """Which fields are no mark of a missing number."""
        marks = {mark.casefold() for mark in (*MISSING_MARKS, *self.missing)}
        return np.array([field.strip().casefold() not in marks for field in fields], bool)


def read_grid(path: Path, options: Options) -> Fields:
    """Shape (lines, fields), with None past the end of a line."""
    if not path.is_file():
        raise ValueError("this is not a regular file; save the table to one")
    try:
        with path.open(encoding=options.encoding) as file:  # Given a path, pandas would also fetch and unpack.
            list(itertools.islice(iter(file.readline, ""), options.skip_rows))
            start, first = file.tell(), file.readline()
            gaps = len(re.findall(re.escape(options.separator) if options.separator else "[,;\t]| +", first))
            if "\0" in first:
                raise UnicodeError
            if not first:
                raise ValueError("there are no rows" + " after --skip-rows" * bool(options.skip_rows))
            if not (gaps or options.separator):  # pandas would split at a letter or a digit.
                raise ValueError(f"line {options.skip_rows + 1} is empty or one field; {CURES} (',' for one column)")
            file.seek(start)
            # Only the Python engine tells a short row from empty fields. The spare name is room for row labels.
            frame = pd.read_csv(
                file,
                sep=options.separator,
                engine="python",
                names=range(gaps + 2),
                dtype=object,
                na_filter=False,
                skipinitialspace=True,
                skip_blank_lines=False,
            )
    except UnicodeError:
        raise ValueError("this is no readable text; give its --encoding, such as cp1252, or save it as CSV") from None
    except (pd.errors.ParserError, csv.Error) as error:
        if long := re.search(r"in line (\d+), saw (\d+)", str(error)):
            line = options.skip_rows + int(long[1])
            raise ValueError(f"line {line} has {long[2]} fields, more than the first; correct it, or {CURES}") from None
        raise ValueError(f"a quotation mark is stray or left open ({error}); correct it, or {CURES}") from None
    if not isinstance(frame.index, pd.RangeIndex):  # pandas has made the surplus fields an index.
        raise ValueError(f"a name has a line break; remove it, or {CURES}")
    return frame.to_numpy()


def split(grid: Fields, options: Options) -> tuple[list[str], bool, NDArray[np.intp]]:
    """The columns' names (empty for row labels), whether a header gave them, and which rows hold data."""
    filled, lengths = grid.astype(bool), (grid != np.array(None)).sum(axis=1)
    rows = np.flatnonzero(filled.any(axis=1))
    if not len(rows):
        raise ValueError("there are no rows")
    lines, lengths = rows + options.skip_rows + 1, lengths[rows]
    first = [field.strip() for field in grid[rows[0], : lengths[0]]]
    length = int(np.bincount(lengths[1:], minlength=1).argmax()) or len(first)
    is_short = len(first) == length - 1
    if not options.separator and re.search("[;\t|]", "".join(first)):
        raise ValueError(f"line {lines[0]} has several kinds of separator; {CURES}")
    if len(ragged := np.flatnonzero(lengths != length)[int(is_short) :]):
        row = ragged[0]
        raise ValueError(f"line {lines[row]} has {lengths[row]} field(s), most have {length}; correct it, or {CURES}")
    head, width = grid[rows[1:HEAD_ROWS], :length], int(np.flatnonzero(filled.any(axis=0))[-1]) + 1
    # R writes a row's number before it, and no name above. Any other spare field could shift all columns.
    counts = [int(field) for field in head[:, 0] if field.isdecimal()]
    is_r = is_short and not filled[rows[0], width - 1] and len(counts) == len(head) and counts == sorted(set(counts))
    labels = int(is_r if options.row_labels is None else options.row_labels)
    names = [""] * (labels and is_short) + first
    has_header = _is_header(names, head, lines[0], options) if options.header is None else options.header
    if is_short and not (has_header and (labels or (options.row_labels is False and width < length))):
        cure = "complete it, or say with --row-labels or --no-row-labels if each row starts with a label"
        raise ValueError(f"line {lines[0]} has {len(first)} fields, the others {length}; {cure}, or {CURES}")
    if not has_header:
        return [""] * labels + [f"column{place + 1}" for place in range(width - labels)], False, rows
    if len(rows) == 1:
        raise ValueError("there are no rows under the header")
    names = [name or f"column{place + 1}" * bool(0 < place < width) for place, name in enumerate(names)]
    return [""] * labels + names[labels:], True, rows[1:]


def with_empty_rows(grid: Fields, rows: NDArray[np.intp], has_header: bool) -> NDArray[np.intp]:
    """The `rows` that hold data, and those of as many empty fields. Of one column, blank lines among them too."""
    lengths = (grid != np.array(None)).sum(axis=1)
    is_row = lengths >= lengths[rows[0]]
    is_row[: rows[-1]] |= lengths[rows[0]] == 1
    if has_header:
        is_row[: grid[: rows[0]].astype(bool).any(axis=1).argmax() + 1] = False
    return np.flatnonzero(is_row)


def mostly_numbers(fields: Fields) -> bool:
    return 2 * sum(bool(NUMBER.fullmatch(field.strip())) for field in fields) >= max(len(fields), 1)


def _is_header(first: list[str], head: Fields, line: int, options: Options) -> bool:
    """A header has text above all columns of numbers but the first, and a row of readings has it above none."""
    numeric = [place for place, own in enumerate(head.T[: len(first)]) if mostly_numbers(own[options.present(own)])]
    above = np.array([first[place] for place in numeric if place or first[0]] or first, object)
    numbers = [name for name in above if NUMBER.fullmatch(name) or name.lstrip("+-").lower() == "inf"]
    texts = int(options.present(above).sum()) - len(numbers)
    counts = len(numbers) > 2 and any(numbers == list(map(str, range(n, n + len(numbers)))) for n in (0, 1))
    if counts or (numeric and texts < len(above) and (texts or not numbers)):
        raise ValueError(f"line {line} could be names, readings or a title; give --header, --no-header or --skip-rows")
    return texts > 0
