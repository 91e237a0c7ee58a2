"""What a point returned, as rows of plain values."""

import numbers
from collections.abc import Mapping
from typing import Any

import numpy as np

import ibnumba as ib
from ibnumba.scenarios.core.results import Result
from ibnumba.scenarios.receivers.modelled import Modelled

Cell = bool | int | float | str | None
Row = dict[str, Cell]

SIMULATED_ROWS = 50_000


def rows_of(outcome: Any) -> list[Row]:
    """One row for a design, a number or a dict; one for each member of a curve, a list of orders, or a list."""
    if isinstance(outcome, list) and outcome:
        return [row for each in outcome for row in rows_of(each)]
    if isinstance(outcome, Mapping):
        return [{str(name): cell_of(value) for name, value in outcome.items()}]
    if isinstance(outcome, numbers.Real):
        return [{"value": cell_of(outcome)}]
    if isinstance(outcome, ib.Orders):
        return [{"order": cell_of(order), "relevance": relevance} for order, relevance in outcome]
    if isinstance(outcome, ib.Curve):
        columns = {"budget": outcome.budgets} | ({} if outcome.bounds is None else {"bound": outcome.bounds})
        return [
            {name: values.item(i) for name, values in columns.items()} | _figures(design)
            for i, design in enumerate(outcome.designs)
        ]
    if isinstance(outcome, ib.LearnedCurve):
        points = zip(outcome.budgets.tolist(), outcome.losses.tolist(), outcome.designs, strict=True)
        return [{"budget": budget, "held_out_loss": loss} | _figures(design) for budget, loss, design in points]
    if isinstance(outcome, Result):
        return [_figures(design) for design in getattr(outcome, "designs", [outcome])]
    raise ValueError(f"a point must return a result, a number, a dict or a list of them, not {outcome!r:.60}")


def cell_of(value: Any) -> Cell:
    """A number or a text as it is; anything else as a label."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list | tuple):
        return f"[{' '.join(str(cell_of(each)) for each in value)}]"
    return str(getattr(value, "__name__", value))


def _figures(design: Result) -> Row:
    fields = {name: cell_of(value) for name, value in design._fields().items() if _is_figure(name, value)}
    if hasattr(design, "codebook"):
        return fields | {"codewords": len(design.codebook)}
    if isinstance(design, ib.LearnedDesign):
        return fields | {"total_bits": design.total_bits, "rate": float(design.rates.sum())}
    if not isinstance(design, ib.NetworkDesign):
        return fields
    sums = {"rate": float(design.rates.sum()), "entropy": float(design.entropies.sum())}
    bounds = {"relevance": float(design.relevance), "relevance_high": float(design.relevance_bounds[1])}
    return (
        ({} if design.loss is None else {"risk": float(design.history[-1])})
        | bounds
        | sums
        | _decisions(design)
        | fields
    )


def _decisions(design: Modelled) -> Row:
    """The figures of a receiver that decides on symbols and bits, if the target has bit labels."""
    if design._receiver.target.bits is None:
        return {}
    names = ("error_rate", "bit_error_rate", "bit_information")
    return dict(zip(names, map(float, design._bit_figures(SIMULATED_ROWS)), strict=True))


def _is_figure(name: str, value: object) -> bool:
    return isinstance(value, numbers.Real | np.bool_) and name != "max_loss"
