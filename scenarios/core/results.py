"""The base of all results, which print, plot and save."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from ibnumba.scenarios.core import storage
from ibnumba.scenarios.core.records import Record

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_PRINTED_ROWS = 14


class Result(Record):
    """What a driver returns. Subclasses give `_describe` and `_draw`."""

    def __repr__(self) -> str:
        return self._describe()

    def plot(self, ax: Axes | None = None, *, label: str | None = None, **style: Any) -> Axes:
        """Draw the result.

        Args:
            ax: where to draw; by default on a new figure.
            label: its name in the legend, or the title of a picture that has no line.
            style: options of Matplotlib's lines, such as `color`, `linestyle` and `marker`.

        Returns:
            The axes.

        Example:
            >>> curve = ib.ScalarIB([[0.4, 0.1], [0.1, 0.4]], levels=2).curve([0, 0.5, 1])
            >>> curve.plot(label="two levels", color="black").lines[0].get_label()
            'two levels'
        """
        ax = given_or_new(ax)
        with styled(ax, label, style):
            self._draw(ax)
        return ax

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a JSON file that `ibnumba.load` reads back exactly.

        Args:
            path: the file. It is replaced in one step, so a failure leaves an older one whole.

        Example:
            >>> ib.ScalarIB([[0.4, 0.1], [0.1, 0.4]], levels=2).run().save("design.json")
        """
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


@contextmanager
def styled(ax: Axes, label: str | None, style: dict[str, Any]) -> Iterator[None]:
    """Give the lines drawn within the block this style, and the first of them the label."""
    before = len(ax.lines)
    yield
    lines = [line for line in ax.lines[before:] if len(line.get_xydata())]  # type: ignore[arg-type]
    for line in lines:
        try:
            line.set(**style)
        except AttributeError as error:
            raise ValueError(f"plot takes label and the options of a Matplotlib line; {error}") from None
    if label is not None and lines:
        lines[0].set_label(label)
        ax.legend()
    elif label is not None:
        ax.set_title(label)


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
