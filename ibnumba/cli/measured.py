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

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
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


def reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the options of the table reader, and hands them over as `options`."""

    @click.option("--separator", type=_separator, metavar="CHAR", help="Between fields.  [default: from line 1]")
    @click.option("--decimal", type=click.Choice([".", ","]), default=".", help="The decimal mark.  [default: .]")
    @click.option("--skip-rows", type=click.IntRange(0, 10**9), default=0, metavar="N", help="Lines above the table.")
    @click.option("--header/--no-header", default=None, help="Whether the first row holds names.")
    @click.option("--row-labels/--no-row-labels", default=None, help="Whether a row's first field labels it.")
    @click.option("--encoding", type=_encoding, default="utf-8", metavar="NAME", help="[default: utf-8]")
    @click.option("--missing", multiple=True, metavar="MARK", help="A further mark of a missing value; may repeat.")
    @functools.wraps(command)
    def with_options(**arguments: Any) -> None:
        from ibnumba.tables.grid import Options

        options = Options(*map(arguments.pop, Options._fields))
        command(options=options, **arguments)

    return with_options


@click.command()
@click.argument("data", type=FILE)
@click.option("--target", required=True, metavar="COLUMN", help="The true state: a name, or a number from 1.")
@click.option("--columns", multiple=True, metavar="A,B", help="The sensors.  [default: all numeric columns]")
@click.option("--exclude", multiple=True, metavar="A,B", help="Columns that are no sensors.")
@click.option("--levels", type=_listing(int), default="2", metavar="N", help="Indices a sensor.  [default: 2]")
@click.option("--capacity", type=_listing(float), metavar="BITS", help="A limit on each sensor's rate.")
@click.option("--contiguous/--free-cells", default=None, help="One interval an index, or any.  [default: by trial]")
@click.option("--discount/--no-discount", default=True, help="Weaken sensors that repeat others.  [default: on]")
@click.option("--test", type=FILE, help="A table to measure the design on, in place of held-out rows.")
@click.option("--holdout", type=float, metavar="SHARE", help=f"Of each state's last rows.  [default: {HOLDOUT}]")
@click.option("--state-bins", type=int, metavar="N", help="Intervals to cut a numeric target into.")
@click.option("--state-case", type=click.Choice(["lower", "keep"]), help="For states that differ only in case.")
@click.option("--save", type=Destination(".json"), help="Save the design, for apply and export.")
@json_option
@reading_options
def fit(data: Path, target: str, options: "Options", test: Path | None, holdout: float | None, **given: Any) -> None:
    """Design thresholds from a table of readings with the true state.

    The design is scored on rows that it has not seen, beside the model's prediction and plain equal-frequency
    thresholds. --levels and --capacity take one number, or one for each sensor.
    """
    if holdout is not None and (test or not 0 <= holdout < 1):
        raise click.UsageError("Give either --test, or a --holdout from 0 to below 1.")
    protect(given["save"], data, test)
    from ibnumba.scenarios.measured.validation import validate
    from ibnumba.tables.fitting import Report, Study

    study = Study(target, options, given["state_case"], note)
    samples, skipped = study.training(data, given["columns"], given["exclude"], given["state_bins"])
    held_out = study.test(test, samples) if test else HOLDOUT if holdout is None else holdout
    found = validate(samples, held_out, given["levels"], given["capacity"], given["contiguous"], given["discount"])
    report = Report(study.target, skipped, found, given["capacity"] is not None)
    try:
        if given["save"]:
            found.design.save(given["save"])
    finally:
        click.echo(json.dumps(report.to_json()) if given["as_json"] else report.to_text())


@click.command()
@click.argument("design", type=FILE)
@click.argument("data", type=FILE)
@click.option("--output", "-o", type=Destination(".csv"), help="The file to write.  [default: standard output]")
@click.option("--keep", multiple=True, metavar="A,B", help="Columns to copy, such as a time.")
@click.option("--columns", multiple=True, metavar="A,B", help="The sensors' columns in order, if names differ.")
@click.option("--exclude", multiple=True, metavar="A,B", help="Sensors to treat as missing.")
@reading_options
def apply(design: Path, data: Path, options: "Options", output: Path | None, keep: list[str], **chosen: Any) -> None:
    """Run a saved design on new rows, matching columns by name.

    Writes CSV with a row for each row of DATA: the sensors' indices, the decision and the states' probabilities.
    """
    protect(output, data, design)
    from ibnumba.loading import load
    from ibnumba.scenarios.core.storage import write_text
    from ibnumba.tables.applying import check_applicable, outcome_csv, sensor_places
    from ibnumba.tables.fitting import reading

    loaded = load(design)
    check_applicable(loaded)
    with reading(data, options, note, keep_empty=True) as table:
        indices = loaded.encode(table.readings(sensor_places(loaded, table, **chosen)))
        kept = {table.names[place]: table.text(place) for place in table.places(keep)}
    pieces = outcome_csv(loaded, indices, kept)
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
    click.echo(Rules.of(loaded).cost)
