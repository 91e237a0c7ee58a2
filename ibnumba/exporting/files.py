"""Exporting a design: the C header, and the same rules as CSV tables."""

from __future__ import annotations

import itertools
import math
import os
import re
from collections.abc import Iterator
from pathlib import Path

from ibnumba.exporting.cooperation import cooperative_texts
from ibnumba.exporting.header import header_text
from ibnumba.exporting.rules import Receiver, Rules, intervals
from ibnumba.exporting.vector_code import site_rows
from ibnumba.scenarios.core.results import Result
from ibnumba.scenarios.core.storage import write_text
from ibnumba.scenarios.networks.cooperation.design import CooperativeDesign
from ibnumba.spreadsheets import csv_text

IDENTIFIER = re.compile("[A-Za-z][A-Za-z0-9_]*")
SIGNATURE = 13  # Characters that all exported files of one kind begin with.


def export(design: Result, folder: str | os.PathLike[str] = ".", *, name: str = "design") -> list[Path]:
    """Write a design as a C header for the devices, and as CSV tables of the same rules.

    Args:
        design: any single design whose quantizers are deterministic.
        folder: is made if need be. An earlier export in it is replaced, but no other file.
        name: of the files, and the prefix of all identifiers in C.

    Returns:
        The paths of the header and of the tables.

    Example:
        >>> design = ib.LearnedIB(["dry", "wet"] * 50, [20, 80] * 50).run()
        >>> [path.name for path in ib.export(design, "firmware", name="soil")]
        ['soil.h', 'soil_thresholds.csv', 'soil_weights.csv']
    """
    if not (isinstance(name, str) and IDENTIFIER.fullmatch(name)):
        raise ValueError(f"name must be a letter followed by letters, digits and underscores, not {name!r}")
    rules = Rules.of(design)
    texts = cooperative_texts(design, rules, name) if isinstance(design, CooperativeDesign) else _texts(rules, name)
    for file, text in texts.items():
        _refuse_foreign(Path(folder, file), text)
    Path(folder).mkdir(parents=True, exist_ok=True)
    for file, text in texts.items():
        write_text(Path(folder, file), text)
    return [Path(folder, file) for file in texts]


def _texts(rules: Rules, name: str) -> dict[str, str]:
    texts = {f"{name}.h": header_text(rules, name), f"{name}_thresholds.csv": csv_text(_cells(rules))}
    if rules.receiver is not None and rules.receiver.is_learnt:
        texts[f"{name}_weights.csv"] = csv_text(_weights(rules, rules.receiver))
    elif rules.receiver is not None:
        texts[f"{name}_log_likelihoods.csv"] = csv_text(_log_likelihoods(rules, rules.receiver))
    elif rules.points is not None:
        header = ["index", *(f"value_{axis}" for axis in range(rules.points.shape[1]))]
        rows = ([index, *point] for index, point in enumerate(rules.points.tolist()))
        texts[f"{name}_codebook.csv"] = csv_text([header, *rows])
    if rules.has_vectors:
        texts[f"{name}_sites.csv"] = csv_text(site_rows(rules.encoders))
    return texts


def name_from(text: str) -> str:
    """The nearest name that `export` takes."""
    name = re.sub("[^A-Za-z0-9]+", "_", text).strip("_")
    return name if IDENTIFIER.fullmatch(name) else f"design_{name}".strip("_")


def _refuse_foreign(path: Path, text: str) -> None:
    """The user did not spell out this path, so only an earlier export may be replaced there."""
    if path.is_file() and not path.read_bytes().startswith(text[:SIGNATURE].encode()):
        raise ValueError(f"{path} exists and is no earlier export; remove it, or choose another name or folder")


def _cells(rules: Rules) -> Iterator[list[object]]:
    is_complex, has_words = rules.is_complex, any(encoder.categories for encoder in rules.encoders)
    yield [
        "sensor",
        "bits",
        "from",
        "below",
        *["imaginary_from", "imaginary_below"] * is_complex,
        "index",
        *["category"] * has_words,
    ]
    for encoder in (each for each in rules.encoders if not each.vectors):
        if encoder.categories:
            labels = encoder.labels[encoder.real.searchsorted(range(len(encoder.categories)), "right")].tolist()
            yield from (
                [encoder.name, encoder.bits, None, None, *each] for each in zip(labels, encoder.categories, strict=True)
            )
            continue
        cells = itertools.product(intervals(encoder.real), intervals(encoder.imaginary))
        for (real, imaginary), label in zip(cells, encoder.labels.tolist(), strict=True):
            yield [encoder.name, encoder.bits, *real, *imaginary * is_complex, label, *[None] * has_words]


def _log_likelihoods(rules: Rules, receiver: Receiver) -> Iterator[list[object]]:
    wanted = None if receiver.wanted is None else receiver.wanted.tolist()
    states = (
        [[name] for name in receiver.states]
        if wanted is None
        else [[receiver.states[x], w] for w, x in enumerate(wanted)]
    )
    yield ["sensor", "index", "state", *["hidden_state"] * (wanted is not None), "log2_probability"]
    for sensor, index, row in _rows(rules, receiver):
        if index != -1:
            yield from ([sensor, index, *state, value / math.log(2)] for state, value in zip(states, row, strict=True))


def _weights(rules: Rules, receiver: Receiver) -> Iterator[list[object]]:
    columns: list[list[object]] = [[None, state] for state in receiver.states]
    columns += [[unit, None] for unit in range(receiver.outputs.shape[1])]
    yield ["sensor", "index", "unit", "state", "weight"]
    for sensor, index, row in _rows(rules, receiver):
        yield from ([sensor, index, *column, value] for column, value in zip(columns, row, strict=True))
    for state, row in zip(receiver.states, receiver.outputs.tolist(), strict=True):
        yield from ([None, None, unit, state, value] for unit, value in enumerate(row))


def _rows(rules: Rules, receiver: Receiver) -> Iterator[tuple[str | None, int | None, list[float]]]:
    yield None, None, receiver.biases.tolist()
    for encoder, table in zip(rules.encoders, receiver.tables, strict=True):
        yield from ((encoder.name, index, row) for index, row in enumerate(table.tolist(), -1))
