"""A file's content by its ending, from one call to a reader of that format. Text is parsed later, as options say."""

import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from zipfile import BadZipFile

import pandas as pd
import pyarrow as pa

STANDARD_INPUT = Path("-")
COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}
WORKBOOKS = (".xlsx", ".xlsm")
PARQUET = (".parquet", ".pq")
UNREAD = (".xls", ".xlsb", ".ods", ".zip", ".xz")


def content_of(path: Path, sheet: str | None, note: Callable[[str], object]) -> bytes | str | pa.Table:
    """The bytes of a text file, a workbook's sheet as comma-separated text, or a Parquet file's table."""
    ending = path.suffix.lower()
    if path == STANDARD_INPUT:
        return sys.stdin.buffer.read()
    if ending in UNREAD:
        raise ValueError(f"files that end in {ending} are not read; save the table as CSV or .xlsx")
    with path.open("rb") as file:  # Given a path, the readers would also take it for an address.
        try:
            if ending in WORKBOOKS:
                with warnings.catch_warnings(action="ignore"), pd.ExcelFile(file, engine="openpyxl") as book:
                    return _sheet_text(book, sheet, note)
            if ending in PARQUET:
                from pyarrow.parquet import ParquetFile

                return ParquetFile(file).read()
            return bytes(pa.input_stream(file, COMPRESSIONS[ending]).read()) if ending in COMPRESSIONS else file.read()
        except (BadZipFile, KeyError, OSError, SyntaxError, pa.ArrowException) as error:
            raise ValueError(
                f"this is no whole {ending} file ({error}); save it again, or correct its ending"
            ) from None


def _sheet_text(book: pd.ExcelFile, sheet: str | None, note: Callable[[str], object]) -> str:
    names = [str(name) for name in book.sheet_names]
    if sheet is not None and sheet not in names:
        raise ValueError(f"there is no sheet {sheet!r}; give --sheet with one of {', '.join(map(repr, names))}")
    if sheet is None and len(names) > 1:
        note(f"reading {names[0]!r}, the first of {len(names)} sheets; --sheet chooses another")
    cells = pd.read_excel(book, sheet or names[0], header=None, dtype=object, na_filter=False)
    return cells.to_csv(header=False, index=False, lineterminator="\n")
