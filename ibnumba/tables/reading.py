"""Reading a table for a command, with the options that a design remembers from `fit`."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import pyarrow as pa

from ibnumba.scenarios.core.checks import located
from ibnumba.scenarios.receivers.columns import listed
from ibnumba.tables.files import STANDARD_INPUT, content_of
from ibnumba.tables.grid import Options
from ibnumba.tables.table import Table

T = TypeVar("T")
Note = Callable[[str], object]
Remembered = tuple[tuple[str, Any], ...]
OF_ONE_FILE = ("skip_footer", "sheet")


def remembered(options: Options) -> Remembered:
    """The options that were given, and that later files from the same logger will need too."""
    return tuple(
        each
        for each in options._asdict().items()
        if each[1] != getattr(Options(), each[0]) and each[0] not in OF_ONE_FILE
    )


def read(
    path: Path, options: Options, take: Callable[[Table, Note], T], note: Note, earlier: Sequence[tuple[str, Any]] = (),
    keep_empty: bool = False,
) -> T:  # fmt: skip
    """What `take` makes of the table, with the file's name put before each note on it and each refusal.

    The `earlier` marks of missing values always hold. The earlier layout holds only for a table that needs it, since
    it would misread a clean one.
    """
    name, saved = "standard input" if path == STANDARD_INPUT else path, Options()._replace(**dict(earlier))
    options = options._replace(missing=tuple(dict.fromkeys([*saved.missing, *options.missing])))
    inherited = saved._replace(**dict(remembered(options)), skip_footer=options.skip_footer)
    notes: list[str] = []
    with located(name):
        content = content_of(path, options.sheet, lambda text: note(f"{name}: {text}"))
        try:
            found = take(_table(content, options, keep_empty, notes.append), notes.append)
        except ValueError:
            if inherited == options._replace(sheet=None):
                raise
            notes[:] = ["read with the options that fit was given"]
            found = take(_table(content, inherited, keep_empty, notes.append), notes.append)
    pa.default_memory_pool().release_unused()  # Else Arrow keeps the fields' memory, which NumPy cannot use.
    for text in notes:
        note(f"{name}: {text}")
    return found


def _table(content: Any, options: Options, keep_empty: bool, note: Note) -> Table:
    table = Table(content, options, keep_empty)
    if not table.has_header:
        note(f"no header, so the columns are named column1 to column{len(table.named)}")
    if not table.names[0]:
        note("the first field of each row has no name, and is taken as its label")
    if table.empty_rows:
        note(f"passed over {table.empty_rows:,} empty row(s)")
    if table.summary_lines:
        note(f"left out line {listed(table.summary_lines)}, which sums up the rows above")
    return table
