"""What the commands print and write. Nothing heavy is imported until it is needed."""

import dataclasses
import json
import math
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

PICTURE_FORMATS = (".png", ".pdf", ".svg")

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object in place of the table.")


class Destination(click.Path):
    """A file to write, checked before the work starts so that none is lost."""

    def __init__(self, *suffixes: str) -> None:
        super().__init__(dir_okay=False, writable=True, path_type=Path)
        self.suffixes = suffixes

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        path = Path(os.fsdecode(super().convert(value, param, ctx)))
        if path.suffix.lower() not in self.suffixes:
            self.fail(f"{str(path)!r} must end in {' or '.join(self.suffixes)}.", param, ctx)
        if not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
            self.fail(f"{str(path.parent)!r} is not a folder that can be written to.", param, ctx)
        return path


def protect(output: Path | None, *inputs: Path | None) -> None:
    if output and output.exists() and any(path and output.samefile(path) for path in inputs):
        raise click.UsageError(f"Writing {output} would replace an input; choose another name.")


def show(result: Any, as_json: bool) -> None:
    if as_json:
        click.echo(json.dumps(plain(result), allow_nan=False))
    else:
        click.echo(result.to_text() if hasattr(result, "to_text") else repr(result))


def save_plot(result: Any, path: Path, size: tuple[float, float] | None = None) -> None:
    from matplotlib.figure import Figure

    figure = Figure(size, dpi=150, layout="constrained")
    result.plot(figure.subplots())
    figure.savefig(path)


def plain(value: Any) -> Any:
    """Fields and properties as objects, arrays as lists, complex numbers as pairs, and NaN or infinity as null."""
    if dataclasses.is_dataclass(value):
        return {name: plain(each) for name, each in _attributes(value).items()}
    if hasattr(value, "_asdict"):
        return {name: plain(each) for name, each in value._asdict().items()}
    if hasattr(value, "tolist"):
        return plain(value.tolist())
    if isinstance(value, complex):
        return [value.real, value.imag]
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _attributes(record: Any) -> dict[str, Any]:
    found = {field.name: getattr(record, field.name) for field in dataclasses.fields(record)}
    for name in dir(type(record)):
        if isinstance(getattr(type(record), name, None), property) and not name.startswith("_"):
            with suppress(ValueError, AttributeError):  # A random quantizer's thresholds, say, do not exist.
                found[name] = getattr(record, name)
    if found.pop("mapping", None) is not None and not record.deterministic:
        found["pmf"] = record.pmf
    return found
