"""What `fit` prints."""

import math
from dataclasses import dataclass
from typing import Any

from ibnumba.kernels.arrays import Ints
from ibnumba.scenarios.core.results import text_table
from ibnumba.scenarios.measured.design import LearnedDesign
from ibnumba.scenarios.measured.validation import LOSSES, Figures
from ibnumba.scenarios.models.source import BinnedSource, is_quantity, state_names
from ibnumba.scenarios.receivers.columns import listed

MAX_SHOWN_THRESHOLDS = 7
FEW_ROWS = 3
UNITS = {"information": " (bit)", "log_loss": " (bit)"}


@dataclass(frozen=True)
class Report:
    """The `figures` are of the held-out rows, or if there are none, of the training rows."""

    target: str
    skipped: dict[str, str]
    design: LearnedDesign
    state_rows: Ints  # In training.
    held_out_rows: int
    figures: Figures

    def to_json(self) -> dict[str, Any]:
        design, figures = self.design, self.figures
        sensors: list[dict[str, Any]] = [
            {"name": design.names[m], "bits": int(design.bits[m]), "entropy": float(design.rates[m])}
            | {"absence_tells": design.absence_tells[m]}
            | (
                {"thresholds": each.thresholds.tolist(), "cell_labels": each.cell_labels.tolist()}
                if design.categories[m] is None
                else {"categories": design._word_indices(m)}
            )
            for m, each in enumerate(design.quantizers)
        ]
        return {
            "target": self.target,
            "states": state_names(design.source),
            "better_than_guessing": figures.beats_guessing,
            "skipped_columns": self.skipped,
            "training_rows": int(self.state_rows.sum()),
            "held_out_rows": self.held_out_rows,
            "receiver": design.receiver,
            "total_bits": design.total_bits,
            "contiguous": all(
                len(each.get("thresholds", ())) < own.levels
                for each, own in zip(sensors, design.quantizers, strict=True)
            ),
            "sensors": sensors,
            "held_out" if self.held_out_rows else "training": self._means(figures.design),
            "guessing": self._means(figures.guessing),
            "recalls": [None if math.isnan(recall) else recall for recall in figures.recalls.tolist()],
        }

    def to_text(self) -> str:
        design, figures, names = self.design, self.figures, state_names(self.design.source)
        kind = "intervals" if isinstance(design.source, BinnedSource) else "states"
        lines = [
            *self._verdict(),
            f"Target {self.target!r} has {len(names)} {kind}: {listed(names)}",
            f"Designed on {self.state_rows.sum():,} rows; {self.held_out_rows:,} held out",
            design._headline,
        ]
        if is_quantity(design.source) and design.objective != "squared" and kind == "states":
            lines.append("Each value is a state of its own; if the target is a quantity, try --state-bins 16")
        if kind == "states" and (
            rare := [name for name, rows in zip(names, self.state_rows, strict=True) if rows < FEW_ROWS]
        ):
            lines.append(f"States with fewer than {FEW_ROWS} rows, which may be typing errors: {listed(rare)}")
        if telling := [name for name, tells in zip(design.names, design.absence_tells, strict=True) if tells]:
            lines.append(f"A missing reading is a sign of the state for {listed(telling)}")
        if self.skipped:
            lines.append(f"Skipped columns: {with_reasons(self.skipped)}")
        sensors = [(name, design.bits[m], design.rates[m], *self._cells(m)) for m, name in enumerate(design.names)]
        means, guessed = self._means(figures.design), self._means(figures.guessing)
        rows = [(name.replace("_", " ") + UNITS.get(name, ""), means[name], guessed[name]) for name in means]
        recalls = (None if math.isnan(recall) else recall for recall in figures.recalls)
        tables = [
            text_table(["sensor", "bits", "entropy (bit)", "thresholds", "indices"], sensors, whole=True),
            text_table(["", "held out" if self.held_out_rows else "training rows", "always guessing"], rows),
            text_table(["state", "rows", "recall"], zip(names, figures.state_rows, recalls, strict=True), whole=True),
        ]
        return "\n\n".join(["\n".join(lines), *tables])

    def _verdict(self) -> list[str]:
        figures, design = self.figures, self.design
        if not figures.beats_guessing:
            name = LOSSES[design.objective]
            return [
                f"No better than guessing: the {name.replace('_', ' ')} is {figures.loss:.4g} against "
                f"{figures.guessing[name]:.4g} without any sensor, which chance could explain."
            ]
        if design.objective == "log" and not design._estimates and not figures.decides_better:
            guess = state_names(design.source)[design.source.pmf.argmax()]
            return [
                f"Its decisions are no better than guessing {guess!r} every time, though its probabilities are. "
                "To catch a rare state, say with --cost what missing it costs."
            ]
        return []

    def _means(self, figures: dict[str, float]) -> dict[str, float]:
        return {"information": self.figures.guessing["log_loss"] - figures["log_loss"], **figures}

    def _cells(self, m: int) -> tuple[str, str]:
        quantizer = self.design.quantizers[m]
        if not self.design.bits[m]:
            return "not used", "-"
        if self.design.categories[m] is None:
            return _some(quantizer.thresholds, "{:.15g}"), _some(quantizer.cell_labels, "{}", 1)
        indices = self.design._word_indices(m)
        return _some(list(indices), "{!r}", 1), _some(list(indices.values()), "{}", 1)


def with_reasons(skipped: dict[str, str]) -> str:
    return ", ".join(f"{name!r} ({reason})" for name, reason in skipped.items())


def _some(values: Any, form: str, extra: int = 0) -> str:
    shown = [form.format(value) for value in values[: MAX_SHOWN_THRESHOLDS + extra]]
    return " ".join(shown + ["..."] * (len(shown) < len(values))) or "none"
