"""A design as a header for C99 and C++ that includes nothing. Users' names stand only in escaped string literals."""

import textwrap
from collections.abc import Iterable
from string import Template, ascii_letters, digits

import numpy as np
from numpy.typing import ArrayLike

from ibnumba.exporting.rules import Encoder, Receiver, Rules
from ibnumba.scenarios.models.bins import starts_of

PLAIN_BYTES = frozenset(f"{ascii_letters}{digits} _-+.,:()[]".encode())
WIDTH = 116

CELL = """\
/* The number of thresholds[first] to thresholds[end - 1] that are at most the value. */
static inline long ${name}_cell(long first, long end, double value)
{
    long low = first;
    while (low < end) {
        long middle = low + (end - low) / 2;
        if (${name}_thresholds[middle] <= value) low = middle + 1;
        else end = middle;
    }
    return low - first;
}
"""

ENCODE = """\
/* The index that a sensor sends; -1 for NaN or an unknown sensor. A reading on a threshold counts as above it. */
static inline int ${name}_encode(int sensor, double reading)
{
    if (sensor < 0 || sensor >= ${NAME}_SENSORS || reading != reading) return -1;
    long cell = ${name}_cell(${name}_threshold_starts[sensor], ${name}_threshold_starts[sensor + 1], reading);
    return ${name}_labels[${name}_label_starts[sensor] + cell];
}
"""

ENCODE_COMPLEX = """\
/* The index that a sensor sends; -1 for NaN or an unknown sensor. A part on a threshold counts as above it. */
static inline int ${name}_encode(int sensor, double real, double imag)
{
    if (sensor < 0 || sensor >= ${NAME}_SENSORS || real != real || imag != imag) return -1;
    const long *starts = ${name}_threshold_starts + 2 * sensor;
    long row = ${name}_cell(starts[0], starts[1], real), column = ${name}_cell(starts[1], starts[2], imag);
    return ${name}_labels[${name}_label_starts[sensor] + row * (starts[2] - starts[1] + 1) + column];
}
"""

FUSE = """\
/* 2 to a power of at most 0, without the maths library. */
static inline double ${name}_exp2(double power)
{
    if (power < -1000) return 0;
    int halvings = (int)-power;
    double rest = (power + halvings) * 0.6931471805599453, value = 1, factor = 0.5;
    for (int term = 17; term > 0; term--) value = 1 + value * rest / term;
    for (; halvings; halvings /= 2, factor *= factor)
        if (halvings % 2) value *= factor;
    return value;
}

/* Fills in p(state | indices) and returns the most probable state.
 * An index of -1, or any other that its sensor cannot deliver, counts as missing. */
static inline int ${name}_fuse(const int indices[${NAME}_SENSORS], double posterior[${NAME}_STATES])
{
    int best = 0;
    for (int state = 0; state < ${NAME}_STATES; state++) {
        posterior[state] = ${name}_log2_prior[state];
        for (int sensor = 0; sensor < ${NAME}_SENSORS; sensor++) {
            long first = ${name}_index_starts[sensor], count = ${name}_index_starts[sensor + 1] - first;
            if (indices[sensor] >= 0 && indices[sensor] < count)
                posterior[state] += ${name}_log2_likelihoods[(first + indices[sensor]) * ${NAME}_STATES + state];
        }
        if (posterior[state] > posterior[best]) best = state;
    }
    double highest = posterior[best], total = 0;
    for (int state = 0; state < ${NAME}_STATES; state++) {
        posterior[state] = ${name}_exp2(posterior[state] - highest);
        total += posterior[state];
    }
    for (int state = 0; state < ${NAME}_STATES; state++) posterior[state] /= total;
    return best;
}
"""


def header_text(rules: Rules, name: str) -> str:
    """The header, in which every identifier starts with `name`."""
    about = textwrap.fill(f"Quantizers designed with ibnumba. {rules.cost}", WIDTH, subsequent_indent=" * ")
    parts = [
        f"/* {about} */\n#ifndef ${{NAME}}_IBNUMBA_H\n#define ${{NAME}}_IBNUMBA_H\n",
        f"#define ${{NAME}}_SENSORS {len(rules.encoders)}\n#define ${{NAME}}_TOTAL_BITS {rules.total_bits}\n",
        *_encoder_tables(rules.encoders, rules.is_complex),
        CELL,
        ENCODE_COMPLEX if rules.is_complex else ENCODE,
    ]
    if rules.receiver is not None:
        parts += [*_receiver_tables(rules.receiver), FUSE]
    if rules.points is not None:
        table, owner = ("points", "state") if rules.receiver else ("codebook", "index")
        parts.append(f"#define ${{NAME}}_DIMENSIONS {rules.points.shape[1]}\n")
        parts.append(_numbers("double", table, rules.points, f"The value of each {owner}, as [{owner}][dimension]."))
    return Template("\n".join([*parts, "#endif\n"])).substitute(name=name, NAME=name.upper())


def _encoder_tables(encoders: list[Encoder], is_complex: bool) -> list[str]:
    cuts = [part for each in encoders for part in (each.real, each.imaginary)[: 1 + is_complex]]
    labels = [each.labels for each in encoders]
    return [
        _strings("sensor_names", [each.name for each in encoders]),
        _numbers("int", "bits", [each.bits for each in encoders], "The bits that each sensor sends for a reading."),
        # C has no empty arrays.
        _numbers("double", "thresholds", np.concatenate([*cuts, [0.0]]), "Sensor after sensor, then one spare entry."),
        _numbers("long", "threshold_starts", starts_of(map(len, cuts))),
        _numbers("int", "labels", np.concatenate(labels), "The index of each cell between thresholds."),
        _numbers("long", "label_starts", starts_of(map(len, labels))),
    ]


def _receiver_tables(receiver: Receiver) -> list[str]:
    tables = receiver.log_likelihoods
    return [
        f"#define ${{NAME}}_STATES {len(receiver.states)}\n",
        _strings("state_names", receiver.states),
        _numbers("double", "log2_prior", receiver.log_prior),
        _numbers("double", "log2_likelihoods", np.concatenate(tables), "Sensor after sensor, as [index][state]."),
        _numbers("long", "index_starts", starts_of(map(len, tables))),
    ]


def _numbers(kind: str, table: str, values: ArrayLike, comment: str = "") -> str:
    body = textwrap.fill(", ".join(map(repr, np.ravel(values).tolist())), WIDTH, break_on_hyphens=False)
    return f"/* {comment} */\n" * bool(comment) + _array(f"const {kind}", table, body)


def _strings(table: str, names: Iterable[object]) -> str:
    return _array("const char *const", table, ",\n".join(_literal(str(name)) for name in names))


def _array(kind: str, table: str, body: str) -> str:
    return f"static {kind} ${{name}}_{table}[] = {{\n{textwrap.indent(body, '    ')}\n}};\n"


def _literal(text: str) -> str:
    """UTF-8, with octal escapes for all that could end a string, a comment or a line, or form a trigraph."""
    characters = (chr(byte) if byte in PLAIN_BYTES else f"\\{byte:03o}" for byte in text.encode(errors="replace"))
    return f'"{"".join(characters)}"'
