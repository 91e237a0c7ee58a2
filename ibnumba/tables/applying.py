"""A saved design run on the rows of a table, with the outcome as CSV."""

import re
from collections import UserString
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ibnumba.scenarios.core.batches import batches
from ibnumba.scenarios.measured.design import LearnedDesign
from ibnumba.scenarios.models.source import state_names
from ibnumba.scenarios.receivers.columns import listed
from ibnumba.scenarios.receivers.deployment import Deployable
from ibnumba.spreadsheets import csv_text
from ibnumba.tables.grid import NUMBER
from ibnumba.tables.roles import CLOCK, why_not_sensor
from ibnumba.tables.table import Table, matching

PLAIN_FIELD = r"^([0-9A-Za-z_][^,\"\r\n]*|-[0-9.]+)?$"  # Needs neither quotes nor an apostrophe.


def check_applicable(design: object) -> None:
    if not isinstance(design, Deployable):
        raise ValueError(f"apply needs one design of a network, as 'fit --save' writes, not a {type(design).__name__}")
    for quantizer, symbols in zip(design._lookups, np.diff(design._receiver.starts), strict=True):
        if symbols != quantizer.levels or (quantizer.edges is not None and quantizer.edges.ndim == 2):
            raise ValueError(
                "a table holds neither complex readings nor a link's own symbols; use encode and fuse in Python"
            )


def encoded(
    design: Deployable, table: Table, columns: Sequence[str], exclude: Sequence[str], note: Callable[[str], object]
) -> NDArray[np.int32]:
    """The indices that the sensors send for the table's rows."""
    places, names = _sensor_places(design, table, columns, exclude), _labels(design)
    categories = design.categories if isinstance(design, LearnedDesign) else [None] * len(names)
    readings = table.readings(
        places, [place for place, own in zip(places, categories, strict=True) if own and place is not None]
    )
    for m, own in enumerate(categories):
        if own and (unknown := sorted(set(readings[m].dropna().unique()) - set(own))):
            note(f"{listed(unknown)} in {names[m]!r} is new to the design, and counts as missing")
        if places[m] is None and isinstance(design, LearnedDesign) and design.absence_tells[m]:
            note(f"the design takes a missing {names[m]!r} as a sign of the state; if it is gone, fit again without it")
    readings.columns = names
    indices = np.empty(readings.shape, np.int32)
    for rows in batches(len(indices), 256 * len(names)):
        indices[rows] = design.encode(readings[rows])
    return indices


def _labels(design: Deployable) -> list[str]:
    return [str(m) if name is None else name for m, name in enumerate(design._names)]


def _sensor_places(
    design: Deployable, table: Table, columns: Sequence[str], exclude: Sequence[str]
) -> list[int | None]:
    """Each sensor's column; None if it is excluded, or if it sends nothing and is not there."""
    names = _labels(design)
    given = [name.strip() for each in exclude for name in ([each] if matching(each, names) else each.split(","))]
    if unknown := [name for name in given if len(matching(name, names)) != 1]:
        raise ValueError(f"--exclude names {listed(unknown)}, but the design's sensors are {listed(names)}")
    absent = {names[matching(name, names)[0]] for name in given}
    if isinstance(design, LearnedDesign) and not columns and table.has_header and None not in design.names:
        absent |= {name for name, bits in zip(names, design.bits, strict=True) if not (bits or table.matches(name))}
    wanted = [name for name in names if name not in absent]
    if columns:
        places = table.places(columns)
    elif None in design._names:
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


def outcome_csv(design: Deployable, indices: NDArray[np.int32], kept: dict[str, Any]) -> Iterator[str]:
    """In pieces: the `kept` columns, each sensor's index, the decision, any estimate, and each state's probability."""
    source = design._receiver.target
    names, estimates = state_names(source), design._estimates
    header = [*kept, *(f"z({name})" for name in _labels(design)), "decision", *["estimate"] * estimates]
    yield csv_text([[*header, *(f"p({name})" for name in names)]])
    choices = len(names) if design.costs is None else design.costs.shape[1]
    written = pa.array([_cell(name) for name in (names if choices == len(names) else range(choices))])
    numerals = pa.array([str(index) for index in range(-1, indices.max() + 1)])
    for rows in batches(len(indices), 256 * (len(header) + len(names))):
        posteriors = design.fuse(indices[rows])
        numbers = [*([posteriors @ np.asarray(source.points)] if estimates else []), *posteriors.T]
        cells = [
            *(_as_written(column[rows]) for column in kept.values()),
            *(numerals.take(own + 1) for own in indices[rows].T),
            written.take(design._decisions(posteriors)),
            *(pa.array(each).cast(pa.string()) for each in numbers),
        ]
        yield "\r\n".join([*pc.binary_join_element_wise(*cells, ",").to_pylist(), ""])


def _as_written(fields: Any) -> Any:
    """A signed number is no formula, so it is not handed over as a `str`, which would get an apostrophe."""
    fields = fields.combine_chunks()
    is_odd = pc.invert(pc.match_substring_regex(fields, PLAIN_FIELD))
    odd = [
        _cell(UserString(field) if NUMBER.fullmatch(field) else field) for field in fields.filter(is_odd).to_pylist()
    ]
    return pc.replace_with_mask(fields, is_odd, pa.array(odd, pa.string()))


def _cell(value: object) -> str:
    return csv_text([[value, ""]]).removesuffix(",\r\n")
