"""From a table to a learnt design and the report on it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ibnumba.kernels.arrays import Floats
from ibnumba.scenarios.measured.learned import LearnedIB
from ibnumba.scenarios.measured.rows import Rows, Samples
from ibnumba.scenarios.measured.validation import figures_of
from ibnumba.scenarios.models.source import Source, state_names
from ibnumba.scenarios.receivers.columns import coded, listed, values_of
from ibnumba.scenarios.receivers.truths import indices_in
from ibnumba.tables.grid import Options
from ibnumba.tables.reading import Note, read, remembered
from ibnumba.tables.report import Report, with_reasons
from ibnumba.tables.roles import is_text, respellings, states_in, why_not_sensor
from ibnumba.tables.table import Table, matching

Columns = tuple[NDArray[Any], pd.DataFrame, Floats | None]  # States, readings and weights.


@dataclass
class Study:
    """The tables of one fit. The first chooses the columns, and a table to test on has the same ones by name."""

    target: str
    options: Options
    note: Note
    columns: Sequence[str]
    exclude: Sequence[str]
    categorical: Sequence[str]
    weights: str | None
    state_case: str | None
    skipped: dict[str, str] = field(default_factory=dict)  # The reason for each column that was passed over.
    width: int = 0  # Of the first table.

    def run(
        self,
        path: Path,
        held_out: Path | float,
        loss: str | None,
        cost: Sequence[tuple[str, str, float]],
        **settings: Any,
    ) -> Report:
        """Learn from the table, and measure on `held_out`: another table, or a share of this one's rows."""
        states, readings, weights = read(
            path, self.options, partial(self._training, state_bins=settings["state_bins"]), self.note
        )
        driver = LearnedIB(states, readings, cost="log" if cost else loss, weights=weights, **settings)
        del readings
        training, test = driver._samples.split(0 if isinstance(held_out, Path) else held_out)
        if isinstance(held_out, Path):
            test = read(held_out, self.options, partial(self._test, training=training), self.note)
        costs = _cost_table(cost, training.source) if cost else None
        design = replace(driver._learned(training, costs), read_with=remembered(self.options))
        figures = figures_of(
            design, test if len(test.states) else Rows(training.states, training.readings, training.weights)
        )
        return Report(self.target, self.skipped, design, np.bincount(training.truths), len(test.states), figures)

    def _training(self, table: Table, note: Note, state_bins: int | None) -> Columns:
        target, chosen, codes = table.place(self.target), table.places(self.columns), table.places(self.categorical)
        if target in chosen:
            raise ValueError(f"the target {table.names[target]!r} cannot also be a sensor; take it from --columns")
        self.target, self.width, unwanted = table.names[target], len(table.named), {target, *table.places(self.exclude)}
        if self.weights:
            unwanted.add(place := table.place(self.weights))
            self.weights = table.names[place]
        if not self.columns:
            others = [place for place in table.named if place not in unwanted]
            reasons = {place: None if place in codes else why_not_sensor(table, place) for place in others}
            self.skipped = {table.names[place]: reason for place, reason in reasons.items() if reason}
            chosen = [place for place in others if not reasons[place]]
        chosen = [place for place in chosen if place not in unwanted]
        if not chosen:
            reason = f" (skipped: {with_reasons(self.skipped)})" if self.skipped else ""
            raise ValueError(f"no column of readings is left{reason}; check --columns and --separator")
        textual = [place for place in chosen if place in codes or is_text(table, place)]
        for place in textual:
            if 2 * len(table.distinct(place)[0]) > len(table.lines) + 2:
                raise table.refusal(
                    place, table.lines > 0, "is text that seldom repeats, so no receiver can learn from it"
                )
        names, as_text = [table.names[place] for place in chosen], state_bins is None and respellings(table, target)[1]
        return self._columns(table, note, names, [place in textual for place in chosen], as_text)

    def _test(self, table: Table, note: Note, training: Samples) -> Rows:
        if not table.has_header and len(table.named) != self.width:
            raise ValueError(
                f"there is no header, and {len(table.named)} columns where the first table has {self.width}; "
                "give both the same columns, or headers"
            )
        names, textual = [str(name) for name in training.names], [each is not None for each in training.categories]
        states, readings, weights = self._columns(table, note, names, textual, training.states.dtype.kind == "O")
        indices_in(training.source, states)  # Refuses unknown states before the work is done.
        numbers = values_of(coded(readings, known=training.categories)[0])
        return Rows(states, numbers, np.ones(len(states)) if weights is None else weights)

    def _columns(self, table: Table, note: Note, names: list[str], textual: list[bool], as_text: bool) -> Columns:
        places, target = [table.place(name, numbered=False) for name in names], table.place(self.target)
        readings = table.readings(places, [place for place, is_words in zip(places, textual, strict=True) if is_words])
        readings.columns, (states, known) = names, states_in(table, target, self.state_case, as_text)
        weights = table.numbers(place := table.place(self.weights, numbered=False)) if self.weights else None
        if weights is not None and (
            (is_bad := known & ~(np.isfinite(weights) & (weights >= 0))).any() or not weights[known].any()
        ):
            raise table.refusal(place, is_bad, "is no weight; give each row a number from 0 up, and some more than 0")
        if shared := respellings(table, target)[0]:
            fate = "different states" if states.dtype.kind == "O" else "one state where their values are equal"
            note(f"the spellings {listed(shared)} of {self.target!r} are taken as {fate}")
        if known.all():
            return states, readings, weights
        lines = table.lines[~known].tolist()
        note(f"left out {len(lines):,} row(s) with no {self.target!r}, on line {listed(lines)}")
        return states, readings[known], None if weights is None else weights[known]


def _cost_table(entries: Sequence[tuple[str, str, float]], source: Source) -> Floats:
    names, costs = [str(name) for name in state_names(source)], 1 - np.eye(source.states)
    for *pair, cost in entries:
        if unknown := [name for name in pair if len(matching(str(name), names)) != 1]:
            raise ValueError(f"--cost names {listed(unknown)}, but the states are {listed(names)}")
        costs[tuple(matching(str(name), names)[0] for name in pair)] = cost
    return costs
