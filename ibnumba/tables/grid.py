"""Text as columns of fields, from one call to Arrow's reader, and the checks that tell names from rows."""

import csv
import io
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray

from ibnumba.kernels.arrays import Ints

HEAD_ROWS = 200
BLOCK_BYTES = 2**22
MISSING_MARKS = ("", "NA", "N/A", "#N/A", "NaN", "NULL", "None")
# What is meant as a number, with either decimal mark and any separator of thousands.
NUMBER = re.compile(r"[-+\u2212]?(?:(?:\d+|\d{1,3}(?:[.,'\s]\d{3})+)(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]?\d+)?")
QUOTED = rb'"[^"]*"'
CURES = "give --skip-rows N for title lines, or the right --separator"
STRAY_QUOTE = f"a quotation mark is stray or left open; correct it, or {CURES}"
Fields = NDArray[np.object_]


class Options(NamedTuple):
    separator: str | None = None
    decimal: str = "."
    skip_rows: int = 0
    skip_footer: int = 0
    header: bool | None = None
    units_row: bool = False
    row_labels: bool | None = None
    encoding: str = "utf-8-sig"
    sheet: str | None = None
    missing: tuple[str, ...] = ()

    @property
    def marks(self) -> set[str]:
        return {mark.strip().lower() for mark in (*MISSING_MARKS, *self.missing)}

    def present(self, fields: Iterable[str]) -> NDArray[np.bool_]:
        """Which fields are no mark of a missing number."""
        marks = self.marks
        return np.array([field.strip().lower() not in marks for field in fields], bool)


class Grid(NamedTuple):
    """Arrow columns with their `names`, which are empty for row labels, and each row's line in the file."""

    names: list[str]
    has_header: bool
    columns: list[Any]
    lines: Ints
    empty_rows: int = 0

    def rows(self, kept: NDArray[np.bool_]) -> "Grid":
        first, end = int(kept.argmax()), len(kept) - int(kept[::-1].argmax())
        is_stretch = kept[first:end].all()  # Which needs no copy.
        columns = [column[first:end] if is_stretch else column.filter(kept) for column in self.columns]
        return self._replace(columns=columns, lines=self.lines[kept])


def read_grid(content: bytes | str | pa.Table, options: Options, keep_empty: bool) -> Grid:
    """With `keep_empty`, a row of empty fields counts as a row. A blank line does so only in a table of one column."""
    if isinstance(content, pa.Table):
        if not (rows := max(content.num_rows - options.skip_footer, 0)):
            raise ValueError("there are no rows")
        names = ["" if name.startswith("__index_level_") else name for name in content.column_names]
        return Grid(names, True, content[:rows].columns, np.arange(1, rows + 1))
    data, skipped = _lines(content, options)
    separator = "," if isinstance(content, str) else options.separator or _separator(data, skipped + 1, options)
    data = _unpadded(data, separator)
    head = itertools.islice(_records(data, separator), HEAD_ROWS)
    filled = [(line, row) for line, row in enumerate(head, skipped + 1) if "".join(row).strip()]
    if not filled:
        raise ValueError("there are no rows")
    (line, first), body = filled[0], [row for _, row in filled[1:]]
    width = int(np.bincount([len(row) for row in body], minlength=1).argmax()) or len(first)
    if len(first) not in (width - 1, width):
        raise ValueError(f"line {line} has {len(first)} field(s), most have {width}; correct it, or {CURES}")
    grid = _parsed(data, separator, width, skipped, line)
    is_empty = _empty(grid.columns)
    names, has_header = _names(first, [row for row in body if len(row) == width], width, line, options)
    top = filled[1][0] if options.units_row and body else line if has_header else 0
    is_kept = ~is_empty | keep_empty
    if keep_empty and width > 1 and b"\n\n" in data:  # Arrow takes a blank line for a row of empty fields.
        is_kept &= ~np.isin(grid.lines, [n for n, row in enumerate(_records(data, separator), skipped + 1) if not row])
    is_row = (grid.lines > top) & is_kept
    if not (is_row & ~is_empty).any():
        raise ValueError("there are no rows under the header")
    grid = grid._replace(empty_rows=grid.empty_rows + int(np.count_nonzero(~is_kept))).rows(is_row)
    return grid._replace(names=_completed(names, has_header, grid.columns), has_header=has_header)


def mostly_numbers(fields: Sequence[str] | Fields) -> bool:
    return 2 * sum(bool(NUMBER.fullmatch(field.strip())) for field in fields) >= max(len(fields), 1)


def _lines(content: bytes | str, options: Options) -> tuple[bytes, int]:
    """The table's own lines in UTF-8, and how many stand above them."""
    try:
        is_plain = isinstance(content, bytes) and options.encoding == "utf-8-sig" and content.isascii()
        data = (
            content
            if is_plain
            else (content if isinstance(content, str) else content.decode(options.encoding)).encode()
        )
        assert isinstance(data, bytes)
        if b"\0" in data[:100].rstrip(b"\0"):
            raise UnicodeError
    except UnicodeError:
        raise ValueError("this is no readable text; give its --encoding, such as cp1252, or save it as CSV") from None
    data, start = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data, 0
    for _ in range(min(options.skip_rows, len(data))):
        start = data.find(b"\n", start) + 1 or len(data)
    start, end = start + len(re.match(rb"( *\n)*", data[start : start + BLOCK_BYTES])[0]), len(data)  # type: ignore[index]
    for footer in range(min(options.skip_footer, len(data)) + 1):
        end = data.rfind(b"\n", start, end) + 1 if footer else end
        while end > start and data[end - 1] in b"\n ":
            end -= 1
    if end <= start:
        raise ValueError("there are no rows" + " after --skip-rows" * bool(options.skip_rows))
    return data[start : end + 1], data.count(b"\n", 0, start)


def _separator(data: bytes, line: int, options: Options) -> str:
    """The one that the first line has outside quotes."""
    first = re.sub(QUOTED, b"x", data[:BLOCK_BYTES], count=10_000).partition(b"\n")[0].decode(errors="ignore")
    found = [each for each in ",;\t|" if each in first]
    found = [each for each in found if each != options.decimal] or found or [" "] * (" " in first.strip())
    if not found:
        raise ValueError(f"line {line} is one field; {CURES} (',' for one column)")
    if len(found) > 1:
        raise ValueError(f"line {line} has several kinds of separator; {CURES}" + ", or --decimal ," * ("," in found))
    return found[0]


def _unpadded(data: bytes, separator: str) -> bytes:
    """Without spaces that would count as fields, or hide an opening quote."""
    if separator == " ":
        return re.sub(b"(" + QUOTED + rb")|(?<![^\n]) +| +(?=\n|\Z)| +(?= )", rb"\1", data)
    if b'"' in data and f'{separator} "'.encode() in data:
        return re.sub(b"(" + QUOTED + b")|(?<=" + re.escape(separator.encode()) + b") +", rb"\1", data)
    return data


def _records(data: bytes, separator: str, strict: bool = False) -> Iterator[list[str]]:
    """The rows one by one, for the few questions that Arrow's columns do not answer."""
    try:
        yield from csv.reader(
            io.TextIOWrapper(io.BytesIO(data), "utf-8", newline=""), delimiter=separator, strict=strict
        )
    except csv.Error:
        raise ValueError(STRAY_QUOTE) from None


def _parsed(data: bytes, separator: str, width: int, skipped: int, first_line: int) -> Grid:
    """All rows of `width` fields. Only blank ones and the first may have another number."""
    passed, ragged = [], []

    def on_other_width(row: Any) -> str:
        if row.number + skipped == first_line or not row.text.replace(separator, "").strip():
            passed.append(row.number)
            return "skip"
        ragged.append(row)
        return "error"

    names, is_quoted = list(map(str, range(width))), b'"' in data
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(data if data.endswith(b"\n") else data + b"\n"),
            pyarrow.csv.ReadOptions(use_threads=False, block_size=BLOCK_BYTES, column_names=names),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=is_quoted,
                ignore_empty_lines=False,
                invalid_row_handler=on_other_width,
            ),
            pyarrow.csv.ConvertOptions(check_utf8=False, column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid:
        if not ragged or "\n" in ragged[0].text.strip():
            raise ValueError(STRAY_QUOTE) from None
        fault = f"line {ragged[0].number + skipped} has {ragged[0].actual_columns} field(s), most have {width}"
        if data.rstrip(b"\n ").endswith(b"\n" + ragged[0].text.rstrip("\n ").encode()):
            raise ValueError(f"{fault}; if this last line was cut off or is a footer, give --skip-footer 1") from None
        raise ValueError(f"{fault}; correct it, or {CURES}") from None
    records = table.num_rows + len(passed)
    if is_quoted and records < data.count(b"\n") + (not data.endswith(b"\n")):
        for _ in _records(data, separator, strict=True):  # Arrow lets a stray quote swallow all up to the next.
            pass
    lines = np.delete(np.arange(1, records + 1), np.array(passed, np.int64) - 1) + skipped
    return Grid([], False, table.columns, lines, sum(number + skipped != first_line for number in passed))


def _empty(columns: list[Any]) -> NDArray[np.bool_]:
    is_empty = np.ones(len(columns[0]), bool)
    for column in columns:
        if is_empty.any():
            is_empty &= _is_blank(column)
    return is_empty


def _is_blank(column: Any) -> NDArray[np.bool_]:
    return np.asarray(pc.or_(pc.equal(column, ""), pc.utf8_is_space(column)))


def _names(
    first: list[str], body: list[list[str]], width: int, line: int, options: Options
) -> tuple[list[str | None], bool]:
    """The header's names, with None above row labels, and whether there is a header."""
    first, head = [field.strip() for field in first], np.array(body, object).reshape(-1, width)[options.units_row :]
    is_short, counts = len(first) < width, [int(field) for field in head[:, 0] if field.isdecimal()]
    spare = sum(1 for _ in itertools.takewhile(lambda column: not "".join(column).strip(), head.T[::-1]))
    # R writes a row's number before it, and no name above. Any other spare field could shift all columns.
    is_r = (
        is_short
        and not "".join(first[width - spare - 1 :])
        and len(counts) == len(head)
        and counts == sorted(set(counts))
    )
    labels = int(is_r if options.row_labels is None else options.row_labels)
    names = [""] * (labels and is_short) + first
    has_header = (
        (options.units_row or _is_header(names, head, line, options)) if options.header is None else options.header
    )
    if is_short and not (has_header and (labels or (options.row_labels is False and spare))):
        cure = "complete it, or say with --row-labels or --no-row-labels if each row starts with a label"
        raise ValueError(f"line {line} has {len(first)} fields, the others {width}; {cure}, or {CURES}")
    labels = labels or (has_header and not names[0])
    names = names + [""] * (width - len(names)) if has_header else [""] * width
    return [*[None] * labels, *names[labels:]], has_header


def _completed(names: list[str | None], has_header: bool, columns: list[Any]) -> list[str]:
    """A column without a name is named by its number, unless it and all after it are empty."""
    used = next(
        end for end in range(len(names), -1, -1) if not end or names[end - 1] or not _is_blank(columns[end - 1]).all()
    )
    first = int(has_header or names[0] is not None)
    return [name or f"column{place + first}" * (name is not None and place < used) for place, name in enumerate(names)]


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
