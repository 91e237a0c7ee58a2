"""Exporting a design: the C header, and the same rules as CSV tables."""

from __future__ import annotations

import itertools
import os
import re
from collections.abc import Iterator
from pathlib import Path

from ibnumba.exporting.header import header_text
from ibnumba.exporting.rules import Receiver, Rules
from ibnumba.kernels.arrays import Floats
from ibnumba.scenarios.core.results import Result
from ibnumba.scenarios.core.storage import write_text
from ibnumba.spreadsheets import csv_text

IDENTIFIER = re.compile("[A-Za-z][A-Za-z0-9_]*")
SIGNATURE = 13  # Characters that all exported files of one kind begin with.


def export(design: Result, folder: str | os.PathLike[str] = ".", *, name: str = "design") -> list[Path]:
    """Write a deterministic design as NAME.h and NAME_*.csv into `folder`, and return the paths."""
    if not (isinstance(name, str) and IDENTIFIER.fullmatch(name)):
        raise ValueError(f"name must be a letter followed by letters, digits and underscores, not {name!r}")
    rules = Rules.of(design)
    texts = {f"{name}.h": header_text(rules, name), f"{name}_thresholds.csv": csv_text(_cells(rules))}
    if rules.receiver is not None:
        texts[f"{name}_log_likelihoods.csv"] = csv_text(_log_likelihoods(rules, rules.receiver))
    elif rules.points is not None:
        header = ["index", *(f"value_{axis}" for axis in range(rules.points.shape[1]))]
        rows = ([index, *point] for index, point in enumerate(rules.points.tolist()))
        texts[f"{name}_codebook.csv"] = csv_text([header, *rows])
    for file, text in texts.items():
        _refuse_foreign(Path(folder, file), text)
    Path(folder).mkdir(parents=True, exist_ok=True)
    for file, text in texts.items():
        write_text(Path(folder, file), text)
    return [Path(folder, file) for file in texts]


def name_from(text: str) -> str:
    """The nearest name that `export` takes."""
    name = re.sub("[^A-Za-z0-9]+", "_", text).strip("_")
    return name if IDENTIFIER.fullmatch(name) else f"design_{name}".strip("_")


def _refuse_foreign(path: Path, text: str) -> None:
    """The user did not spell out this path, so only an earlier export may be replaced there."""
    if path.is_file() and not path.read_bytes().startswith(text[:SIGNATURE].encode()):
        raise ValueError(f"{path} exists and is no earlier export; remove it, or choose another name or folder")


def _cells(rules: Rules) -> Iterator[list[object]]:
    is_complex = rules.is_complex
    yield ["sensor", "bits", "from", "below", *["imaginary_from", "imaginary_below"] * is_complex, "index"]
    for encoder in rules.encoders:
        cells = itertools.product(_intervals(encoder.real), _intervals(encoder.imaginary))
        for (real, imaginary), label in zip(cells, encoder.labels.tolist(), strict=True):
            yield [encoder.name, encoder.bits, *real, *imaginary * is_complex, label]


def _intervals(thresholds: Floats) -> Iterator[tuple[float | None, float | None]]:
    """An open end is None, since a spreadsheet would take -inf for a formula."""
    return itertools.pairwise([None, *thresholds.tolist(), None])


def _log_likelihoods(rules: Rules, receiver: Receiver) -> Iterator[list[object]]:
    yield ["sensor", "index", "state", "log2_probability"]
    for state, value in zip(receiver.states, receiver.log_prior.tolist(), strict=True):
        yield [None, None, state, value]
    for encoder, table in zip(rules.encoders, receiver.log_likelihoods, strict=True):
        for index, row in enumerate(table.tolist()):
            yield from ([encoder.name, index, *entry] for entry in zip(receiver.states, row, strict=True))
