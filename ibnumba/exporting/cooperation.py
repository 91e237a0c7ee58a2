"""Cooperating sensors in C and CSV. Their encoders take what they have heard, and leave a message."""

import itertools
import textwrap
from collections.abc import Iterator

import numpy as np

from ibnumba.exporting.header import header_text
from ibnumba.exporting.literals import count_type, in_flash
from ibnumba.exporting.relay_code import relay_parts
from ibnumba.exporting.rules import Rules, intervals
from ibnumba.exporting.sensor_code import CELL, encoder_function, packing
from ibnumba.kernels.arrays import Ints
from ibnumba.scenarios.networks.cooperation.design import CooperativeDesign
from ibnumba.scenarios.networks.cooperation.plan import Plan
from ibnumba.spreadsheets import csv_text

HEAR = """\
#define ${NAME}_MESSAGES %(count)d

/* Notes a sensor's message among those of this reading, which start as zeros. A stray one is ignored. */
static inline void ${name}_hear(int sender, int message, int messages[${NAME}_MESSAGES])
{
%(sizes)s
    uint16_t size;
    if (sender < 0 || sender >= %(senders)d) return;
    ${NAME}_READ(size, sizes[sender]);
    if (message < 0 || message >= (int)size) return;
    messages[sender] = message;
%(summaries)s}
"""

SUMMARY = """\
    if (sender == %(sender)d) {
%(table)s
        ${NAME}_READ(size, summary[%(heard)s]);
        messages[%(node)d] = size;
    }
"""

SEND = """\
static inline int ${name}_send_%(m)d(int cell, int messages[${NAME}_MESSAGES])
{
%(tables)s
    uint32_t heard = %(heard)s;
    %(kind)s index = 0, message;
    if (cell < 0) {
        ${NAME}_READ(message, fallbacks[heard]);
    } else {
        ${NAME}_READ(index, indices[heard * %(cells)d + (uint32_t)cell]);
        ${NAME}_READ(message, said[heard * %(cells)d + (uint32_t)cell]);
    }
    ${name}_hear(%(m)d, (int)message, messages);
    return cell < 0 ? -1 : (int)index;
}
"""

ENCODE = """\
static inline int ${name}_encode%(suffix)s(%(arguments)s, int messages[${NAME}_MESSAGES])
{
%(body)s
}
"""


def cooperative_texts(design: CooperativeDesign, rules: Rules, name: str) -> dict[str, str]:
    """The text of each file. The encoders of the `rules` give each reading's cell."""
    header = header_text(rules, name, _sensor_parts(design, rules), relay_parts(design._receiver, rules))
    texts = {f"{name}.h": header, f"{name}_thresholds.csv": csv_text(_cells(design, rules))}
    return texts | ({f"{name}_summaries.csv": csv_text(_summaries(design))} if design.summaries else {})


def _tables(design: CooperativeDesign, m: int) -> tuple[Ints, Ints, Ints]:
    """The indices and the messages of a column as [heard, cell], and the messages for a missing reading."""
    firsts = np.unique(design._cells[m].labels, return_index=True)[1]
    indices, messages = (table[:, firsts] for table in design._by_heard(m))
    return indices, messages, design._fallback(m) if m < len(design.quantizers) else np.zeros(1, np.int64)


def _sensor_parts(design: CooperativeDesign, rules: Rules) -> Iterator[str]:
    plan, parts = design._team.plan, ["real", "imag"] if rules.is_complex else ["reading"]
    kinds = {"": "double", "_int": "int64_t" if any(each.is_wide for each in rules.encoders) else "int32_t"}
    arguments = {suffix: ", ".join(f"{kind} {part}" for part in parts) for suffix, kind in kinds.items()}
    yield from (CELL % {"function": f"cell{suffix}", "kind": kind} for suffix, kind in kinds.items())
    yield _hear(design)
    yield "/* Sensor N's index is encode_N, or encode_int_N of integers. That leaves its message in messages[N]. */"
    for m, encoder in enumerate(rules.encoders):
        tables = dict(zip(("indices", "said", "fallbacks"), _tables(design, m), strict=True))
        kind = count_type(max(int(table.max()) for table in tables.values()))
        yield SEND % {
            "m": m, "kind": kind, "cells": len(encoder.labels), "heard": _heard(plan, m) if encoder.sends else "0",
            "tables": "\n".join(in_flash(kind, *each) for each in tables.items()),
        }  # fmt: skip
        for suffix, kind in kinds.items():
            yield encoder_function(f"cell{suffix}_{m}", encoder, kind, parts)
            body = f"    return ${{name}}_send_{m}(${{name}}_cell{suffix}_{m}({', '.join(parts)}), messages);"
            yield ENCODE % {"suffix": f"{suffix}_{m}", "arguments": arguments[suffix], "body": body}
    yield "/* The same for any sensor, which links all tables; -1 for an unknown one. */"
    for suffix in kinds:
        call = f"    case %d: return ${{name}}_encode{suffix}_%d({', '.join(parts)}, messages);"
        cases = [call % (m, m) for m in range(len(rules.encoders))]
        body = "\n".join(["    switch (sensor) {", *cases, "    default: return -1;", "    }"])
        yield ENCODE % {"suffix": suffix, "arguments": f"int sensor, {arguments[suffix]}", "body": body}
    yield packing(rules)


def _heard(plan: Plan, node: int) -> str:
    """The number of the combination that a node reads."""
    read = plan.inputs[node]
    terms = (f"(uint32_t)messages[{each}] * {plan.combinations(read[place + 1 :])}" for place, each in enumerate(read))
    return " + ".join(terms).removesuffix(" * 1") or "0"


def _hear(design: CooperativeDesign) -> str:
    plan = design._team.plan
    summaries = (
        SUMMARY % {
            "sender": plan.turns[node], "node": node, "heard": _heard(plan, node),
            "table": textwrap.indent(in_flash("uint16_t", "summary", summary.labels), "    "),
        }
        for node, summary in enumerate(design.summaries, plan.sensors)
    )  # fmt: skip
    sizes = in_flash("uint16_t", "sizes", plan.sizes[: plan.sensors])
    return HEAR % {"count": len(plan.sizes), "senders": plan.sensors, "sizes": sizes, "summaries": "".join(summaries)}


def _cells(design: CooperativeDesign, rules: Rules) -> Iterator[list[object]]:
    imaginary = ["imaginary_from", "imaginary_below"] * rules.is_complex
    yield ["sensor", "bits", "from", "below", *imaginary, "heard", "index", "message"]
    for m, encoder in enumerate(rules.encoders):
        cells = list(itertools.product(intervals(encoder.real), intervals(encoder.imaginary)))
        is_heard = encoder.sends and design.messages[m] is not None
        for heard, pairs in enumerate(np.stack(_tables(design, m)[:2], axis=2).tolist()):
            for (real, other), (index, message) in zip(cells, pairs, strict=True):
                sent = index, message if is_heard else None
                yield [encoder.name, encoder.bits, *real, *other * rules.is_complex, heard, *sent]


def _summaries(design: CooperativeDesign) -> Iterator[list[object]]:
    yield ["summary", "heard", "value"]
    for node, summary in enumerate(design.summaries, len(design.quantizers)):
        yield from ([node, *each] for each in enumerate(summary.labels.tolist()))
