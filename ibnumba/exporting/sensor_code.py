"""The sensors' side of the header: a function for each encoder, and the packing of all indices into bytes."""

from collections.abc import Iterator

import numpy as np

from ibnumba.exporting.literals import count_type, in_flash, literal
from ibnumba.exporting.rules import Encoder, Rules
from ibnumba.exporting.vector_code import vector_encoder
from ibnumba.kernels.arrays import Floats

CELL = """\
/* How many of the rising thresholds are at most the value. */
static inline uint32_t ${name}_%(function)s(const %(kind)s *thresholds, uint32_t count, %(kind)s value)
{
    uint32_t low = 0;
    while (low < count) {
        uint32_t middle = low + (count - low) / 2;
        %(kind)s threshold;
        ${NAME}_READ(threshold, thresholds[middle]);
        if (threshold <= value) low = middle + 1;
        else count = middle;
    }
    return low;
}
"""

WORD = """\
/* The place of a word among words that each end in a zero byte, or -1. */
static inline int ${name}_word(const char *words, int count, const char *word)
{
    for (int place = 0; place < count; place++) {
        const char *rest = word;
        char letter;
        do {
            ${NAME}_READ(letter, *words);
            words++;
            rest = rest && *rest == letter ? rest + 1 : 0;
        } while (letter);
        if (rest) return place;
    }
    return -1;
}
"""

BY_TYPE = """\
#if DBL_MANT_DIG < 53
/* A double of 32 bits would round these readings, so an integer goes to the integer encoder. */
#define ${NAME}_IS_INTEGER(reading) ((1 ? 1 : (reading)) / 2 == 0)
%s
#endif
"""

PACKING = """\
#define ${NAME}_PAYLOAD_BYTES %(payload)d
#define ${NAME}_MAX_BYTES %(most)d

/* The bits that a sensor sends, or -1 if its index is no part of the payload; and how many indices it has. */
static inline int ${name}_field(int sensor, %(kind)s *levels)
{
%(tables)s
    int8_t own;
    ${NAME}_READ(own, bits[sensor]);
    ${NAME}_READ(*levels, sizes[sensor]);
    return own;
}

/* Packs the indices, lowest bit first, and returns the number of bytes to send. That is PAYLOAD_BYTES, unless a sensor
 * is missing that has no spare code to say so. Then a flag for each sensor follows, up to MAX_BYTES. */
static inline int ${name}_pack(const int indices[${NAME}_SENSORS], uint8_t bytes[${NAME}_MAX_BYTES])
{
    int length = ${NAME}_PAYLOAD_BYTES;
    uint32_t place = 0;
    for (int byte = 0; byte < ${NAME}_MAX_BYTES; byte++) bytes[byte] = 0;
    for (int sensor = 0; sensor < ${NAME}_SENSORS; sensor++) {
        %(kind)s levels;
        int bits = ${name}_field(sensor, &levels);
        int is_missing = bits > 0 && (indices[sensor] < 0 || (uint32_t)indices[sensor] >= levels);
        for (int bit = 0; bit < bits; bit++, place++)
            if (is_missing || (indices[sensor] >> bit & 1)) bytes[place / 8] |= (uint8_t)(1 << place %% 8);
        if (is_missing && (uint32_t)levels >> bits) {
            bytes[${NAME}_PAYLOAD_BYTES + sensor / 8] |= (uint8_t)(1 << sensor %% 8);
            length = ${NAME}_MAX_BYTES;
        }
    }
    return length;
}

/* The indices that were packed into so many bytes, with -1 for a missing sensor. Too few bytes leave all missing. */
static inline void ${name}_unpack(const uint8_t *bytes, int length, int indices[${NAME}_SENSORS])
{
    uint32_t place = 0;
    for (int sensor = 0; sensor < ${NAME}_SENSORS; sensor++) {
        %(kind)s levels;
        uint32_t index = 0;
        int bits = ${name}_field(sensor, &levels), is_missing = length < ${NAME}_PAYLOAD_BYTES;
        for (int bit = 0; bit < bits && !is_missing; bit++, place++)
            index |= (uint32_t)(bytes[place / 8] >> place %% 8 & 1) << bit;
        if (length >= ${NAME}_MAX_BYTES) is_missing = bytes[${NAME}_PAYLOAD_BYTES + sensor / 8] >> sensor %% 8 & 1;
        if (bits >= 0) indices[sensor] = is_missing || index >= levels ? -1 : (int)index;
    }
}
"""


def sensor_parts(rules: Rules) -> Iterator[str]:
    encoders, is_wide = rules.encoders, any(each.is_wide for each in rules.encoders)
    integer, parts = "int64_t" if is_wide else "int32_t", ["real", "imag"] if rules.is_complex else ["reading"]
    yield CELL % {"function": "cell", "kind": "double"}
    yield CELL % {"function": "cell_int", "kind": integer}
    if any(each.categories for each in encoders):
        yield WORD
    yield "/* The index that sensor N sends is encode_N, or encode_int_N of integers. A tie counts as above. */"
    for m, encoder in enumerate(encoders):
        if encoder.vectors:
            yield vector_encoder(m, encoder.vectors)
            continue
        yield encoder_function(f"encode_{m}", encoder, "double", parts)
        yield encoder_function(f"encode_int_{m}", encoder, integer, parts)
        if encoder.categories:
            yield _text_encoder(m, encoder.categories)
    if rules.has_vectors:  # Their encoders take arguments of another kind, so no one function serves all sensors.
        yield packing(rules)
        return
    yield "/* The same for any sensor, which links all thresholds; -1 for an unknown one. */"
    yield _switch("encode", len(encoders), "double", parts)
    yield _switch("encode_int", len(encoders), integer, parts)
    if is_wide and not rules.is_complex:
        macros = [_by_type("", "sensor, "), *(_by_type(f"_{m}", "") for m, each in enumerate(encoders) if each.is_wide)]
        yield BY_TYPE % "\n".join(macros)
    yield packing(rules)


def encoder_function(function: str, encoder: Encoder, kind: str, parts: list[str]) -> str:
    lines, cell, search = [], "0", "${name}_cell" if kind == "double" else "${name}_cell_int"
    for part, thresholds in zip(parts, (encoder.real, encoder.imaginary), strict=False):
        if len(thresholds):
            lines.append(_thresholds(kind, f"{part}_thresholds", thresholds))
            above = "" if cell == "0" else f"{cell} * {len(thresholds) + 1} + "
            cell = f"{above}{search}({part}_thresholds, {len(thresholds)}, {part})"
        elif kind != "double":
            lines.append(f"    (void){part};")
    strays = [f"{part} != {part}" for part in parts if kind == "double"]
    if encoder.categories:
        strays.append(f"{parts[0]} < 0 || {parts[0]} >= {len(encoder.categories)}")
    if strays:
        lines.append(f"    if ({' || '.join(strays)}) return -1;")
    if np.array_equal(encoder.labels, np.arange(len(encoder.labels))):
        lines.append(f"    return (int)({cell});")
    else:
        label = count_type(encoder.levels - 1)
        lines += [in_flash(label, "labels", encoder.labels), f"    {label} label;"]
        lines += [f"    ${{NAME}}_READ(label, labels[{cell}]);", "    return (int)label;"]
    return _function(function, ", ".join(f"{kind} {part}" for part in parts), lines)


def _thresholds(kind: str, table: str, thresholds: Floats) -> str:
    """Each is rounded up to the type, which then compares every reading of that type as Python does."""
    if kind != "double":
        return in_flash(kind, table, np.ceil(thresholds).clip(-(2.0**63) + 1024, 2.0**63 - 1024).astype(np.int64))
    limits = np.finfo(np.float32)
    narrow = thresholds.clip(limits.min, limits.max / 2).astype(np.float32)
    narrow = np.where(narrow < thresholds, np.nextafter(narrow, limits.max), narrow).astype(np.float64)
    if (narrow == thresholds).all():
        return in_flash(kind, table, thresholds)
    return f"#if DBL_MANT_DIG < 53\n{in_flash(kind, table, narrow)}\n#else\n{in_flash(kind, table, thresholds)}\n#endif"


def _text_encoder(m: int, categories: tuple[str, ...]) -> str:
    words = literal("\0".join(categories))
    lines = [f"    static const char words[] ${{NAME}}_FLASH = {words};"]
    lines.append(f"    return ${{name}}_encode_int_{m}(${{name}}_word(words, {len(categories)}, word));")
    return _function(f"encode_text_{m}", "const char *word", lines)


def _switch(function: str, sensors: int, kind: str, parts: list[str]) -> str:
    cases = [f"    case {m}: return ${{name}}_{function}_{m}({', '.join(parts)});" for m in range(sensors)]
    arguments = ", ".join(["int sensor", *(f"{kind} {part}" for part in parts)])
    return _function(function, arguments, ["    switch (sensor) {", *cases, "    default: return -1;", "    }"])


def _by_type(suffix: str, first: str) -> str:
    whole, real = (
        f"${{name}}_encode_int{suffix}({first}(int64_t)(reading))",
        f"(${{name}}_encode{suffix})({first}reading)",
    )
    return (
        f"#define ${{name}}_encode{suffix}({first}reading) \\\n    (${{NAME}}_IS_INTEGER(reading) ? {whole} : {real})"
    )


def _function(function: str, arguments: str, lines: list[str]) -> str:
    return "\n".join([f"static inline int ${{name}}_{function}({arguments})", "{", *lines, "}\n"])


def packing(rules: Rules) -> str:
    bits, levels = (
        [each.bits if each.sends else -1 for each in rules.encoders],
        [each.levels for each in rules.encoders],
    )
    payload, kind = -(-rules.total_bits // 8), count_type(max(levels))
    tables = f"{in_flash('int8_t', 'bits', bits)}\n{in_flash(kind, 'sizes', levels)}"
    return PACKING % {"payload": payload, "most": payload - (-len(bits) // 8), "kind": kind, "tables": tables}
