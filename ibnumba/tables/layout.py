"""Where a table's names and rows are. pandas pads short rows and guesses at headers, so that is settled here first."""

import csv
import functools
import itertools
import re
from array import array
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

SEPARATORS = "\t;|,"  # In order of preference: a file with semicolons may also be full of decimal commas.
HEAD_ROWS = 200
MISSING_MARKS = ("", "NA", "N/A", "#N/A", "NaN", "NULL", "None")
# What is meant as a number, with either decimal mark and any separator of thousands.
NUMBER = re.compile(r"[-+\u2212]?(?:(?:\d+|\d{1,3}(?:[.,'\s]\d{3})+)(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]?\d+)?")
Row = tuple[int, list[str]]  # The line that it starts on, and its fields.


@dataclass(frozen=True)
class Options:
    """The reading options of the commands."""

    separator: str | None = None
    decimal: str = "."
    skip_rows: int = 0
    header: bool | None = None
    row_labels: bool | None = None
    encoding: str = "utf-8-sig"
    missing: tuple[str, ...] = ()

    @functools.cached_property
    def marks(self) -> set[str]:
        """All marks of a missing number, in lower case."""
        return {mark.casefold() for mark in (*MISSING_MARKS, *self.missing)}


@dataclass(frozen=True)
class Layout:
    """A table's shape.

    Attributes:
        names: one for each field of a row; empty for row labels.
        lines: the line of each row of data.
        ignored: the header and the empty rows, counted from the first row that is not skipped.
    """

    separator: str
    names: list[str]
    has_header: bool
    lines: Sequence[int]
    ignored: list[int]


@contextmanager
def opened(path: Path, options: Options) -> Iterator[TextIO]:
    """The file's text after the skipped rows."""
    if path.exists() and not path.is_file():
        raise ValueError("this is not a regular file; save the table to one")
    try:
        with path.open(encoding=options.encoding) as file:
            for _ in itertools.islice(file, options.skip_rows):
                pass
            yield file
    except UnicodeError:
        raise ValueError(
            f"this is not {options.encoding.removesuffix('-sig')} text; give its --encoding, such as cp1252 or utf-16, "
            "or save a workbook as CSV"
        ) from None


def survey(path: Path, options: Options) -> Layout:
    """The layout, once every row is known to fit it."""
    with opened(path, options) as file:
        separator = options.separator or _separator(list(itertools.islice(filter(str.strip, file), HEAD_ROWS)))
    with opened(path, options) as file:
        rows = _rows(file, separator, options.skip_rows)
        head = list(itertools.islice((row for row in rows if _filled(row[1])), HEAD_ROWS))
    names, has_header = _names(head, options)
    lines, ignored, width = array("q"), [], len(names)
    with opened(path, options) as file:
        for place, (line, fields) in enumerate(_rows(file, separator, options.skip_rows)):
            if (not (fields and fields[0].strip()) and not _filled(fields)) or (has_header and line == head[0][0]):
                ignored.append(place)
            elif len(fields) == width or (len(fields) > width and _filled(fields) <= width):
                lines.append(line)
            else:
                raise ValueError(
                    f"line {line} has {len(fields)} field(s), but the table has {width}, separated by {separator!r}; "
                    "complete or delete that line, or give the right --separator"
                )
    if not lines:
        raise ValueError("there are no rows under the header")
    return Layout(separator, names, has_header, lines, ignored)


def _rows(file: TextIO, separator: str, skipped: int) -> Iterator[Row]:
    reader, line = csv.reader(file, delimiter=separator, skipinitialspace=True, strict=True), skipped + 1
    try:
        for fields in reader:
            yield line, fields
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        raise ValueError(
            f"line {line} has a stray quotation mark ({error}); correct it, or check --separator and --skip-rows"
        ) from None


def _filled(fields: list[str]) -> int:
    """The number of fields up to the last one that is not empty."""
    return next((place for place in range(len(fields), 0, -1) if fields[place - 1].strip()), 0)


def _separator(lines: list[str]) -> str:
    """The one that splits the most lines alike."""
    if any("\0" in line for line in lines):
        raise ValueError("this is not plain text; give its --encoding, such as utf-16-le, or save a workbook as CSV")
    bare = [re.sub(r'"[^"]*"', "", line) for line in lines]
    alike = {
        each: max(Counter(line.count(each) for line in bare if each in line).values(), default=0) for each in SEPARATORS
    }
    best = max(alike, key=alike.__getitem__)
    has_spaces = 2 * sum(" " in line.strip() for line in bare) > len(bare)
    return " " if has_spaces and 2 * alike[best] < len(bare) else best if alike[best] else ","


def _names(head: list[Row], options: Options) -> tuple[list[str], bool]:
    """The names of the columns, and whether the first row gives them."""
    if not head:
        raise ValueError("there are no rows" + " after --skip-rows" * bool(options.skip_rows))
    usual = Counter(len(fields) for _, fields in reversed(head)).most_common(1)[0][0]
    _refuse_title(head, usual, options)
    (line, first), body = head[0], [fields for _, fields in head[1:] if len(fields) == usual]
    width = max(map(_filled, [first, *body]))
    is_short = len(first) == usual - 1
    labels = int(is_short and width > _filled(first) if options.row_labels is None else options.row_labels)
    names = [""] * (labels and is_short) + [field.strip() for field in first]
    if not (_is_header(line, names, body, options) if options.header is None else options.header):
        labels = int(bool(options.row_labels))
        return [""] * labels + [f"column{place}" for place in range(1, width + 1 - labels)], False
    # R writes a row's number before it, and no name above. Any other spare field could shift all columns.
    is_unclear = is_short and options.row_labels is None and labels != _are_row_numbers([row[0] for row in body])
    if is_unclear or width > len(names):
        raise ValueError(
            f"line {line} has {len(first)} name(s), but the rows have {usual} fields; name every column, or say with "
            f"--row-labels or --no-row-labels if the first field is a label, or give --skip-rows for a title"
        )
    names = [""] * labels + names[labels : max(width, _filled(names))]
    return [name or (f"column{place + 1}" if place else "") for place, name in enumerate(names)], True


def _refuse_title(head: list[Row], usual: int, options: Options) -> None:
    """A title has text, and far fewer fields than the table, or than it fills."""
    counts = [sum(bool(field.strip()) for field in fields) for _, fields in head]
    typical = sorted(counts)[len(counts) // 2]
    for (line, fields), count in zip(head, counts, strict=True):
        is_full = 2 * (count + (not fields[0])) > typical and len(fields) >= min(usual - 1, typical)
        if (
            is_full
            or not any(_is_text(field, options) for field in fields)
            or (options.header and len(fields) == usual)
        ):
            if line == head[0][0]:
                return
            raise ValueError(
                f"line {head[0][0]} looks like a title above the table on line {line}; "
                f"give --skip-rows {line - 1}, or the right --separator"
            )


def _is_text(field: str, options: Options) -> bool:
    bare = field.strip().casefold()
    return not (NUMBER.fullmatch(bare) or bare in options.marks or bare.lstrip("+-") == "inf")


def _are_row_numbers(labels: list[str]) -> bool:
    return all(label.strip().isdecimal() for label in labels) and all(
        int(low) < int(high) for low, high in itertools.pairwise(labels)
    )


def _is_header(line: int, first: list[str], body: list[list[str]], options: Options) -> bool:
    """A header has text above the numbers."""
    numeric = [
        name
        for name, column in zip(first, zip(*body, strict=True), strict=False)
        if sum(bool(NUMBER.fullmatch(field.strip())) for field in column) > sum(_is_text(f, options) for f in column)
    ]
    has_text = any(_is_text(name, options) for name in (numeric or first))
    numbers = [name for name in (numeric or first) if NUMBER.fullmatch(name)]
    counts = len(numbers) > 2 and any(numbers == list(map(str, range(n, n + len(numbers)))) for n in (0, 1))
    if (has_text and numbers) or counts:
        raise ValueError(f"line {line} could hold names or readings; say which with --header or --no-header")
    return has_text
