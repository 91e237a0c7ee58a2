"""The commands that lead from measured data to devices: `fit`, `apply` and `export`."""

import functools
import json
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ibnumba.cli.output import Destination, json_option, protect

if TYPE_CHECKING:
    from ibnumba.tables.grid import Options
    from ibnumba.tables.table import Table

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
TABLE = click.Path(exists=True, dir_okay=False, allow_dash=True, path_type=Path)
HOLDOUT = 0.25
SEPARATOR_NAMES = {"tab": "\t", r"\t": "\t", "space": " "}

note = functools.partial(click.echo, err=True)


def _separator(value: str) -> str:
    separator = SEPARATOR_NAMES.get(value, value)
    if len(separator) != 1 or not separator.isascii() or separator in '"\r\n':
        raise click.BadParameter("give one character, or 'tab' or 'space'.")
    return separator


def _encoding(value: str) -> str:
    try:
        return "utf-8-sig" if "é".encode(value, "replace") == "é".encode() else value
    except LookupError:
        raise click.BadParameter(f"{value!r} is unknown; try utf-8, cp1252 or utf-16.") from None


def _listing(kind: type) -> Callable[[str], Any]:
    def convert(value: str) -> Any:
        try:
            values = [kind(each) for each in value.split(",")]
        except ValueError:
            raise click.BadParameter("give one number, or one for each sensor with commas between.") from None
        return values if len(values) > 1 else values[0]

    return convert


def _files(*paths: Path | None) -> list[Path | None]:
    return [path for path in paths if str(path) != "-"]


def reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the options of the table reader, and hands them over as `options`."""

    @click.option("--separator", type=_separator, metavar="CHAR", help="Between fields.  [default: from line 1]")
    @click.option("--decimal", type=click.Choice([".", ","]), default=".", help="The decimal mark.  [default: .]")
    @click.option("--skip-rows", type=click.IntRange(0, 10**9), default=0, metavar="N", help="Lines above the table.")
    @click.option("--skip-footer", type=click.IntRange(0, 10**9), default=0, metavar="N", help="Lines below it.")
    @click.option("--header/--no-header", default=None, help="Whether the first row holds names.")
    @click.option("--units-row", is_flag=True, help="The row under the names holds units.")
    @click.option("--row-labels/--no-row-labels", default=None, help="Whether a row's first field labels it.")
    @click.option("--encoding", type=_encoding, default="utf-8", metavar="NAME", help="[default: utf-8]")
    @click.option("--sheet", metavar="NAME", help="Of a workbook.  [default: the first]")
    @click.option("--missing", multiple=True, metavar="MARK", help="A further mark of a missing value; may repeat.")
    @functools.wraps(command)
    def with_options(**arguments: Any) -> None:
        from ibnumba.tables.grid import Options

        options = Options(*map(arguments.pop, Options._fields))
        command(options=options, **arguments)

    return with_options


@click.command()
@click.argument("data", type=TABLE)
@click.option("--target", required=True, metavar="COLUMN", help="The true state: a name, or a number from 1.")
@click.option("--columns", multiple=True, metavar="A,B", help="The sensors.  [default: all that hold readings]")
@click.option("--exclude", multiple=True, metavar="A,B", help="Columns that are no sensors.")
@click.option("--categorical", multiple=True, metavar="A,B", help="Sensors whose numbers are only codes.")
@click.option("--weights", metavar="COLUMN", help="How much each row counts.")
@click.option("--levels", type=_listing(int), metavar="N", help="Indices a sensor.  [default: 2]")
@click.option("--total-bits", type=int, metavar="N", help="A payload to share out among the sensors.")
@click.option("--capacity", type=_listing(float), metavar="BITS", help="A limit on each sensor's entropy.")
@click.option("--receiver", type=click.Choice(["auto", "additive", "neural"]), default="auto", help="[default: auto]")
@click.option("--loss", type=click.Choice(["log", "squared", "error"]), help="[default: log; squared if continuous]")
@click.option(
    "--cost", type=(str, str, float), multiple=True, metavar="STATE DECISION COST", help="Else errors cost 1."
)
@click.option("--contiguous/--free-cells", default=None, help="One interval an index, or any.  [default: by trial]")
@click.option("--effort", type=float, default=1.0, metavar="X", help="More search for more time.  [default: 1]")
@click.option("--test", type=TABLE, help="A table to measure the design on, in place of held-out rows.")
@click.option("--holdout", type=float, metavar="SHARE", help=f"Of each state's last rows.  [default: {HOLDOUT}]")
@click.option("--state-bins", type=int, metavar="N", help="Intervals to cut a numeric target into.")
@click.option("--state-case", type=click.Choice(["lower", "keep"]), help="For states that differ only in case.")
@click.option("--save", type=Destination(".json"), help="Save the design, for apply and export.")
@json_option
@reading_options
def fit(data: Path, target: str, options: "Options", test: Path | None, holdout: float | None, **given: Any) -> None:
    """Learn thresholds and a receiver from a table of readings with the true state.

    DATA is text, a workbook or Parquet, or - for standard input. The design is scored on rows that it has not seen,
    beside always guessing. --levels and --capacity take one number, or one for each sensor.
    """
    if holdout is not None and (test or not 0 <= holdout < 1):
        raise click.UsageError("Give either --test, or a --holdout from 0 to below 1.")
    if given["cost"] and given["loss"]:
        raise click.UsageError("Give either --loss or --cost.")
    save, as_json = given.pop("save"), given.pop("as_json")
    protect(save, *_files(data, test))
    from ibnumba.tables.fitting import Study

    study = Study(
        target, options, note, *map(given.pop, ("columns", "exclude", "categorical", "weights", "state_case"))
    )
    report = study.run(data, test or (HOLDOUT if holdout is None else holdout), **given)
    try:
        if save:
            report.design.save(save)
    finally:
        click.echo(json.dumps(report.to_json()) if as_json else report.to_text())


@click.command()
@click.argument("design", type=FILE)
@click.argument("data", type=TABLE)
@click.option("--output", "-o", type=Destination(".csv"), help="The file to write.  [default: standard output]")
@click.option("--keep", multiple=True, metavar="A,B", help="Columns to copy, such as a time.")
@click.option("--columns", multiple=True, metavar="A,B", help="The sensors' columns in order, if names differ.")
@click.option("--exclude", multiple=True, metavar="A,B", help="Sensors to treat as missing.")
@reading_options
def apply(design: Path, data: Path, options: "Options", output: Path | None, keep: list[str], **chosen: Any) -> None:
    """Run a saved design on new rows, matching columns by name.

    Writes CSV with a row for each row of DATA: the sensors' indices, the decision and the states' probabilities.
    """
    protect(output, *_files(data, design))
    from ibnumba.loading import load
    from ibnumba.scenarios.core.storage import write_text
    from ibnumba.tables.applying import check_applicable, encoded, outcome_csv
    from ibnumba.tables.reading import read

    loaded = load(design)
    check_applicable(loaded)

    def take(table: "Table", note: Callable[[str], object]) -> tuple[Any, dict[str, Any]]:
        kept = {table.names[place]: table.text(place) for place in table.places(keep)}
        return encoded(loaded, table, note=note, **chosen), kept

    pieces = outcome_csv(loaded, *read(data, options, take, note, getattr(loaded, "read_with", ()), keep_empty=True))
    if output:
        write_text(output, pieces)
        return
    for piece in pieces:
        click.echo(piece.encode(), nl=False)


@click.command()
@click.argument("design", type=FILE)
@click.option("--output", "-o", type=click.Path(file_okay=False), default=".", help="The folder.  [default: .]")
@click.option("--name", help="Of the files, and the prefix in C.  [default: from DESIGN]")
def export(design: Path, output: str, name: str | None) -> None:
    """Write a saved design as a C header and CSV tables."""
    from ibnumba.exporting import files
    from ibnumba.exporting.rules import Rules
    from ibnumba.loading import load

    loaded = load(design)
    for path in files.export(loaded, output, name=files.name_from(design.stem) if name is None else name):
        click.echo(f"Wrote {path}")
    rules = Rules.of(loaded)
    click.echo("\n".join(filter(None, [rules.cost, rules.advice])))
