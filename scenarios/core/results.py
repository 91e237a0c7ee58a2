"""The base of all results, which print, plot and save."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from ibnumba.scenarios.core import storage
from ibnumba.scenarios.core.records import Record

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_PRINTED_ROWS = 14


class Result(Record):
    """What a driver returns. Subclasses give `_describe` and `_draw`."""

    def __repr__(self) -> str:
        return self._describe()

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw on `ax`, or on a new figure, and return the axes."""
        ax = given_or_new(ax)
        self._draw(ax)
        return ax

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a JSON file that `ibnumba.load` reads back exactly."""
        storage.write(self, path)

    def _describe(self) -> str:
        raise NotImplementedError

    def _draw(self, ax: Axes) -> None:
        raise NotImplementedError


def given_or_new(ax: Axes | None) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        _, ax = pyplot.subplots(layout="constrained")
    return ax


def text_table(header: Sequence[str], rows: Iterable[Sequence[object]], *, whole: bool = False) -> str:
    """Right-aligned columns, with the middle of a long table left out unless it is to be `whole`."""
    body = list(rows)
    if len(body) > MAX_PRINTED_ROWS and not whole:
        body = [*body[:8], ["..."] * len(header), *body[-3:]]
    cells = [list(header), *([_cell(value) for value in row] for row in body)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.rjust, row, widths)) for row in cells)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.4f}" if value == 0 or 1e-3 <= abs(value) < 1e6 else f"{value:.3g}"
    return "-" if value is None else str(value)
