"""CSV that a spreadsheet can open safely."""

import csv
import io
import math
from collections.abc import Iterable

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    """Numbers in full and None as an empty cell. What would run as a formula, such as -inf, gets an apostrophe."""
    text = io.StringIO()
    csv.writer(text).writerows(map(_inert, row) for row in rows)
    return text.getvalue()


def _inert(cell: object) -> object:
    is_formula = cell.lstrip(" ").startswith(FORMULA_STARTS) if isinstance(cell, str) else cell == -math.inf
    return f"'{cell}" if is_formula else cell
