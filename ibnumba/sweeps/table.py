"""The result of a sweep: a tidy table."""

from __future__ import annotations

import itertools
import math
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from ibnumba.scenarios.core import checks, storage
from ibnumba.scenarios.core.results import Result, given_or_new, styled, text_table
from ibnumba.spreadsheets import csv_text
from ibnumba.styles import COLOURS, DASHES, MARKERS, label_of
from ibnumba.sweeps.rows import Cell, Row, cell_of

if TYPE_CHECKING:
    import pandas
    from matplotlib.axes import Axes

ERROR = "error"
ECHOES = ("beta", "weight")  # A design only repeats these, if they were given.
MAX_LEGEND_LINES = 24
MAX_SHOWN_FAILURES = 10


class Sweep(Result):
    """A row for each point, or for each design of a point's curve. `sweep["relevance"]` is a column.

    Attributes:
        axes: the names of the swept settings, which are the first columns.
        columns: then come the figures, and last "error" if a point failed. A figure named like an axis, such as
            `rate`, ends in "_achieved".
        rows: None marks what a point does not have.

    Example:
        >>> table = ib.sweep(lambda n: {"square": n * n}, {"n": [2, 3]}, workers=1)
        >>> table.columns, table["square"]
        (('n', 'square'), array([4, 9]))
    """

    axes: tuple[str, ...]
    columns: tuple[str, ...]
    rows: tuple[tuple[Cell, ...], ...]

    @classmethod
    def _of(cls, points: Sequence[Mapping[str, Any]], outcomes: Sequence[list[Row] | str]) -> Self:
        axes = tuple(dict.fromkeys(name for point in points for name in point))
        records: list[Row] = []
        for point, outcome in zip(points, outcomes, strict=True):
            settings = {name: cell_of(point.get(name)) for name in axes}
            if isinstance(outcome, str):
                records.append(settings | {ERROR: outcome})
                continue
            for row in outcome:
                figures = {name: cell for name, cell in row.items() if not (name in ECHOES and name in point)}
                records.append(settings | {_column(name, axes): cell for name, cell in figures.items()})
        columns = sorted(dict.fromkeys(name for record in records for name in record), key=ERROR.__eq__)
        return cls(axes=axes, columns=tuple(columns), rows=tuple(tuple(map(each.get, columns)) for each in records))

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, column: str) -> NDArray[Any]:
        cells = self._cells("column", column)
        if _are_numbers(cells):
            return np.array([math.nan if cell is None else cell for cell in cells])
        return np.array(cells, dtype=object if None in cells else None)

    @property
    def failures(self) -> tuple[str, ...]:
        """The settings of each point that failed, with the reason."""
        if self.columns[-1] != ERROR:
            return ()
        return tuple(f"{_named(self.axes, row)}: {row[-1]}" for row in self.rows if row[-1] is not None)

    def to_pandas(self) -> pandas.DataFrame:
        """The table for pandas.

        Returns:
            A data frame with the same rows and columns.

        Example:
            >>> table = ib.sweep(lambda n: {"square": n * n}, {"n": [2, 3]}, workers=1)
            >>> table.to_pandas().set_index("n")["square"].to_dict()
            {2: 4, 3: 9}
        """
        import pandas

        return pandas.DataFrame(list(self.rows), columns=list(self.columns))

    def to_text(self, *, whole: bool = True) -> str:
        """The table as aligned text.

        Args:
            whole: if false, only the ends of a long table, as `print` shows it.

        Returns:
            A title, the table, and a line for each point that failed.

        Example:
            >>> table = ib.sweep(lambda n: {"square": n * n}, {"n": [2, 3]}, workers=1)
            >>> print(table.to_text())
            Sweep of 2 row(s)
            n  square
            2       4
            3       9
        """
        failures = self.failures
        width, listed = len(self.columns) - bool(failures), failures if whole else failures[:MAX_SHOWN_FAILURES]
        table = text_table(self.columns[:width], (row[:width] for row in self.rows), whole=whole)
        title = f"Sweep of {len(self)} row(s)" + (f", {len(failures)} failed" if failures else "")
        return "\n".join([title, table, *(f"Failed at {failure}" for failure in listed)])

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the table to a file.

        Args:
            path: a name that ends in .json gives a file for `ibnumba.load`; any other gives CSV.

        Example:
            >>> table = ib.sweep(lambda n: {"square": n * n}, {"n": [2, 3]}, workers=1)
            >>> table.save("table.json")
            >>> ib.load("table.json").rows
            ((2, 4), (3, 9))
        """
        if Path(path).suffix.lower() == ".json":
            super().save(path)
        else:
            storage.write_text(path, csv_text([self.columns, *self.rows]))

    def plot(
        self,
        ax: Axes | None = None,
        *,
        x: str | None = None,
        y: str | None = None,
        label: str | None = None,
        **style: Any,
    ) -> Axes:
        """Draw one column against another, with a line for each combination of the other axes.

        Args:
            ax: where to draw; by default on a new figure.
            x: a column; by default the one along a curve, or else the longest numeric axis. A row in which it is
                absent or infinite is a horizontal line.
            y: a column; by default the first figure.
            label, style: a name for the legend, and options of Matplotlib's lines.

        Returns:
            The axes.

        Example:
            >>> table = ib.sweep(lambda n: {"square": n * n}, {"n": [2, 3]}, workers=1)
            >>> table.plot(x="n", y="square").get_ylabel()
            'square'
        """
        ax = given_or_new(ax)
        with styled(ax, label, style):
            self._draw(ax, x, y)
        return ax

    def _cells(self, name: str, column: str) -> list[Cell]:
        index = self.columns.index(checks.choice(name, column, self.columns))
        return [row[index] for row in self.rows]

    def _describe(self) -> str:
        return self.to_text(whole=False)

    def _draw(self, ax: Axes, x: str | None = None, y: str | None = None) -> None:
        x = x or self._natural_x()
        y = y or next((name for name in self.columns[len(self.axes) :] if name != x), x)
        xs, ys = self._cells("x", x), self._cells("y", y)
        others = [name for name in self.axes if name != x and len(set(self._cells("axis", name))) > 1]
        places = [self.columns.index(name) for name in others]
        lines: dict[tuple[Cell, ...], list[tuple[Any, Any]]] = {}
        levels: list[tuple[str, Any]] = []  # Rows with no place along x.
        for row, across, up in zip(self.rows, xs, ys, strict=True):
            if up is None:
                continue
            settings = tuple(row[place] for place in places)
            if across is None or across in (math.inf, -math.inf):
                levels.append((_named([x, *others], [across, *settings]), up))
            else:
                lines.setdefault(settings, []).append((across, up))
        is_numeric = _are_numbers(xs)
        looks = itertools.cycle(itertools.product(DASHES, zip(COLOURS, MARKERS, strict=True)))
        for (settings, line), (dashes, (colour, marker)) in zip(lines.items(), looks, strict=False):
            line = sorted(line) if is_numeric else [(_as_text(across), up) for across, up in line]
            look, label = marker + (dashes if is_numeric else ""), _as_text(_named(others, settings) or f"over {x}")
            ax.plot(*zip(*line, strict=True), look, color=colour, markersize=4, label=label)
        for (label, up), (_, (colour, _)) in zip(levels, looks, strict=False):
            ax.axhline(up, color=colour, linestyle=":", label=_as_text(label or f"without {x}"))
        if all(isinstance(across, int | None) for across in xs):
            ax.locator_params("x", integer=True)
        ax.set(xlabel=_as_text(label_of(x)), ylabel=_as_text(label_of(y)))
        if (others or levels) and 0 < len(lines) + len(levels) <= MAX_LEGEND_LINES:
            ax.legend(fontsize="small", loc="upper center", bbox_to_anchor=(0.5, -0.13), ncols=2, frameon=False)

    def _natural_x(self) -> str:
        figures = self.columns[len(self.axes) :]
        if len({row[: len(self.axes)] for row in self.rows}) < len(self.rows):
            for name in ("budget", "error_probability", "codewords", "order"):
                if name in figures:
                    return name
        columns = {name: self._cells("axis", name) for name in self.axes}
        return max(columns, key=lambda name: (_are_numbers(columns[name]), len(set(columns[name]))))


def _column(figure: str, axes: tuple[str, ...]) -> str:
    return f"{figure}_achieved" if figure in (*axes, ERROR) else figure


def _are_numbers(cells: list[Cell]) -> bool:
    return not any(isinstance(cell, str | bool) for cell in cells)


def _named(names: Sequence[str], cells: Sequence[Cell]) -> str:
    return ", ".join(f"{name} = {cell}" for name, cell in zip(names, cells, strict=False) if cell is not None)


def _as_text(cell: Cell) -> str:
    """Matplotlib reads what stands between dollar signs as a formula."""
    return str(cell).replace("$", r"\$")
