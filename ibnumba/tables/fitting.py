"""From a table to a design and the report on it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ibnumba.scenarios.core.checks import located
from ibnumba.scenarios.core.results import text_table
from ibnumba.scenarios.measured.samples import Samples
from ibnumba.scenarios.measured.validation import Rows, Validation
from ibnumba.scenarios.models.source import BinnedSource, is_quantity, state_names
from ibnumba.scenarios.receivers.columns import listed
from ibnumba.scenarios.receivers.truths import indices_in
from ibnumba.tables.grid import Options
from ibnumba.tables.roles import respellings, states_in, why_not_sensor
from ibnumba.tables.table import Table

Note = Callable[[str], object]
MAX_SHOWN_THRESHOLDS = 7
FEW_ROWS = 3
HEADINGS = {"model": "model", "held_out": "held out", "equal_frequency": "held out, equal-frequency thresholds"}


@contextmanager
def reading(path: Path, options: Options, note: Note, keep_empty: bool = False) -> Iterator[Table]:
    """The table, with the file's name put before each note on it and each refusal."""
    with located(path):
        table = Table(path, options, keep_empty)
        if not table.has_header:
            note(f"{path}: no header, so the columns are named column1 to column{len(table.named)}")
        if not table.names[0]:
            note(f"{path}: the first field of each row has no name, and is taken as its label")
        if table.empty_rows:
            note(f"{path}: passed over {table.empty_rows:,} empty row(s)")
        yield table


@dataclass
class Study:
    """The tables of one fit: `training` chooses the columns, and `test` finds the same ones by name."""

    target: str
    options: Options
    state_case: str | None
    note: Note
    width: int = 0  # Of the training table.

    def training(
        self, path: Path, columns: Sequence[str], exclude: Sequence[str], state_bins: int | None
    ) -> tuple[Samples, dict[str, str]]:
        """The samples, and the reason for each column that was passed over."""
        with reading(path, self.options, self.note) as table:
            target, chosen, skipped = table.place(self.target), table.places(columns), {}
            if target in chosen:
                raise ValueError(f"the target {table.names[target]!r} cannot also be a sensor; take it from --columns")
            self.target, unwanted = table.names[target], {target, *table.places(exclude)}
            if not columns:
                others = [place for place in table.named if place not in unwanted]
                reasons = {place: why_not_sensor(table, place) for place in others}
                skipped = {table.names[place]: reason for place, reason in reasons.items() if reason}
                chosen = [place for place in others if not reasons[place]]
            chosen = [place for place in chosen if place not in unwanted]
            if not chosen:
                reason = f" (skipped: {_with_reasons(skipped)})" if skipped else ""
                raise ValueError(f"no column of readings is left{reason}; check --columns and --separator")
            names = [table.names[place] for place in chosen]
            self.width, as_text = len(table.named), state_bins is None and respellings(table, target)[1]
            return Samples.checked(*self._rows(path, table, names, as_text), names, state_bins), skipped

    def test(self, path: Path, training: Samples) -> Rows:
        with reading(path, self.options, self.note) as table:
            if not table.has_header and len(table.named) != self.width:
                raise ValueError(
                    f"there is no header, and {len(table.named)} columns where the first table has {self.width}; "
                    "give both the same columns, or headers"
                )
            rows = self._rows(path, table, [str(name) for name in training.names], training.states.dtype.kind == "O")
            indices_in(training.source, rows[0])  # Refuses unknown states before the work is done.
            return rows

    def _rows(self, path: Path, table: Table, names: list[str], as_text: bool) -> Rows:
        readings = table.readings([table.place(name, numbered=False) for name in names])
        states, known = states_in(table, table.place(self.target), self.state_case, as_text)
        if shared := respellings(table, table.place(self.target))[0]:
            fate = "different states" if states.dtype.kind == "O" else "one state where their values are equal"
            self.note(f"{path}: the spellings {listed(shared)} of {self.target!r} are taken as {fate}")
        if known.all():
            return states, readings
        lines = table.lines[~known].tolist()
        self.note(f"{path}: left out {len(lines):,} row(s) with no {self.target!r}, on line {listed(lines)}")
        return states, readings[known]


@dataclass(frozen=True)
class Report:
    """What `fit` prints."""

    target: str
    skipped: dict[str, str]
    found: Validation
    has_capacity: bool

    def to_json(self) -> dict[str, Any]:
        design = self.found.design
        sensors = [
            {"name": name, "thresholds": each.thresholds.tolist(), "cell_labels": each.cell_labels.tolist()}
            | {"entropy": float(entropy)}
            for name, each, entropy in zip(design.network.names, design.quantizers, design.entropies, strict=True)
        ]
        return {
            "target": self.target,
            "states": state_names(design.network.source),
            "skipped_columns": self.skipped,
            "training_rows": self.found.training_rows,
            "held_out_rows": self.found.held_out_rows,
            "contiguous": self.found.contiguous,
            "sensors": sensors,
            **self.found.figures,
        }

    def to_text(self) -> str:
        design, figures = self.found.design, self.found.figures
        source = design.network.source
        kind = "intervals" if isinstance(source, BinnedSource) else "states"
        lines = [
            f"Target {self.target!r} has {source.states} {kind}: {listed(state_names(source))}",
            f"Designed on {self.found.training_rows:,} rows; {self.found.held_out_rows:,} held out",
            "Cells: " + ("one interval for each index" if self.found.contiguous else "free, so indices may repeat"),
        ]
        if is_quantity(source) and not isinstance(source, BinnedSource):
            lines.append("Each value is a state of its own; if the target is a quantity, try --state-bins 16")
        counts = (source.pmf * self.found.training_rows).round()
        if rare := [name for name, count in zip(state_names(source), counts, strict=True) if count < FEW_ROWS]:
            lines.append(f"States with fewer than {FEW_ROWS} rows, which may be typing errors: {listed(rare)}")
        if self.skipped:
            lines.append(f"Skipped columns: {_with_reasons(self.skipped)}")
        sensors = [
            (name, entropy, _some(each.thresholds, "{:.15g}"), _some(each.cell_labels, "{}", 1))
            for name, each, entropy in zip(design.network.names, design.quantizers, design.entropies, strict=True)
        ]
        lines += ["", text_table(["sensor", "entropy (bit)", "thresholds", "indices"], sensors), ""]
        units = {"information": " (bit)", "log_loss": " (bit)"}
        rows = [
            (name.replace("_", " ") + units.get(name, ""), *(column[name] for column in figures.values()))
            for name in figures["model"]
        ]
        headings = [
            HEADINGS[name] + " (no capacity)" * (self.has_capacity and name == "equal_frequency") for name in figures
        ]
        return "\n".join([*lines, text_table(["", *headings], rows)])


def _with_reasons(skipped: dict[str, str]) -> str:
    return ", ".join(f"{name!r} ({reason})" for name, reason in skipped.items())


def _some(values: Any, form: str, extra: int = 0) -> str:
    shown = [form.format(value) for value in values[: MAX_SHOWN_THRESHOLDS + extra]]
    return " ".join(shown + ["..."] * (len(shown) < len(values))) or "none"
