"""A saved design run on the rows of a table, with the outcome as CSV."""

import re
from collections import UserString
from collections.abc import Iterator, Sequence

import numpy as np

from ibnumba.kernels.arrays import Ints
from ibnumba.scenarios.models.source import is_quantity, state_names
from ibnumba.scenarios.networks.design import NetworkDesign
from ibnumba.scenarios.receivers.columns import listed
from ibnumba.spreadsheets import csv_text
from ibnumba.tables.grid import NUMBER, Fields
from ibnumba.tables.roles import CLOCK, why_not_sensor
from ibnumba.tables.table import Table, matching

BATCH_CELLS = 2**20


def check_applicable(design: object) -> None:
    if not isinstance(design, NetworkDesign):
        raise ValueError(f"apply needs one design of a network, as 'fit --save' writes, not a {type(design).__name__}")
    for sensor in design.network.sensors:
        edges = sensor.channel.edges
        if sensor.symbols != sensor.levels or (edges is not None and edges.ndim == 2):
            raise ValueError(
                "a table holds neither complex readings nor a link's own symbols; use encode and fuse in Python"
            )


def sensor_places(
    design: NetworkDesign, table: Table, columns: Sequence[str], exclude: Sequence[str]
) -> list[int | None]:
    """Each sensor's column; None if it is excluded."""
    names = design.network.names
    given = [name.strip() for each in exclude for name in ([each] if matching(each, names) else each.split(","))]
    if unknown := [name for name in given if len(matching(name, names)) != 1]:
        raise ValueError(f"--exclude names {listed(unknown)}, but the design's sensors are {listed(names)}")
    absent = {names[matching(name, names)[0]] for name in given}
    wanted = [name for name in names if name not in absent]
    if columns:
        places = table.places(columns)
    elif any(sensor.name is None for sensor in design.network.sensors):
        places = table.named
    elif not table.has_header and all(re.fullmatch(r"column[1-9]\d*", name) for name in names):
        places = _counted_places(table, names, wanted)
    elif lacking := [name for name in wanted if not table.matches(name)]:
        raise ValueError(
            f"there is no column {listed(lacking)} among {listed([name for name in table.names if name])}; give the "
            "sensors' --columns in the design's order, or --exclude a sensor that is missing"
        )
    else:
        places = [table.place(name) for name in wanted]
    if len(places) != len(wanted):
        raise ValueError(f"the design has {len(wanted)} sensor(s), not {len(places)}; give one of --columns for each")
    remaining = iter(places)
    return [None if name in absent else next(remaining) for name in names]


def _counted_places(table: Table, names: Sequence[str], wanted: Sequence[str]) -> list[int]:
    """Where sensors lie that are known only by their columns' numbers, which one more column would shift."""
    numbers, width = {name: int(name.removeprefix("column")) for name in names}, len(table.named)
    cure = "give the sensors' --columns by number in the design's order, or --row-labels if each row starts with one"
    if width == len(names):
        layout = sorted(numbers.values())
    elif width == len(names) + 1 >= max(numbers.values()):  # The sensors and the target.
        layout = list(range(1, width + 1))
    else:
        raise ValueError(f"without a header, it is unclear which {len(names)} of {width} columns are sensors; {cure}")
    places = [table.named[layout.index(numbers[name])] for name in wanted]
    if clocks := [table.names[place] for place in places if why_not_sensor(table, place) == CLOCK]:
        raise ValueError(f"{listed(clocks)} is {CLOCK}, so the columns may have shifted; {cure}")
    return places


def outcome_csv(design: NetworkDesign, indices: Ints, kept: dict[str, Fields]) -> Iterator[str]:
    """In pieces: the `kept` columns, each sensor's index, the most probable state and each state's probability."""
    source, names = design.network.source, state_names(design.network.source)
    points = source.points if is_quantity(source) else None
    header = [*kept, *(f"z({name})" for name in design.network.names), "decision", *["estimate"] * (points is not None)]
    yield csv_text([[*header, *(f"p({name})" for name in names)]])
    step = max(BATCH_CELLS // (len(header) + len(names)), 1)
    for first in range(0, len(indices), step):
        # A batch has few distinct rows of indices, and formatting numbers is the slow part.
        batch = indices[first : first + step]
        keys = batch.view(f"V{batch.strides[0]}").ravel()
        _, examples, kinds = np.unique(keys, return_index=True, return_inverse=True)
        lines = []
        for sent, posterior in zip(batch[examples].tolist(), design.fuse(batch[examples]), strict=True):
            estimate = [] if points is None else [float(posterior @ points)]
            lines.append(csv_text([[*sent, names[posterior.argmax()], *estimate, *posterior.tolist()]]))
        outcomes = map(lines.__getitem__, kinds.tolist())
        if kept:
            cells = zip(*(map(_as_written, column[first : first + step]) for column in kept.values()), strict=True)
            outcomes = map(_joined, cells, outcomes)
        yield "".join(outcomes)


def _as_written(field: str) -> object:
    """A signed number is no formula, so it is not handed over as a `str`, which would get an apostrophe."""
    return UserString(field) if field.startswith(("+", "-")) and NUMBER.fullmatch(field) else field


def _joined(cells: Sequence[object], line: str) -> str:
    return csv_text([[*cells, ""]]).removesuffix("\r\n") + line
