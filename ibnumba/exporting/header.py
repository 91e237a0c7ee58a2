"""A design as a header for C99 and C++ that needs no library, and of which a device links only what it calls."""

import textwrap
from collections.abc import Iterable
from string import Template

from ibnumba.exporting.literals import WIDTH, numbers, strings
from ibnumba.exporting.receiver_code import receiver_parts
from ibnumba.exporting.rules import Rules
from ibnumba.exporting.sensor_code import sensor_parts

OPENING = """\
#ifndef ${NAME}_IBNUMBA_H
#define ${NAME}_IBNUMBA_H

#include <float.h>
#include <stdint.h>

/* Constant tables stay in flash on most processors, but an AVR must be told. */
#ifdef __AVR__
#include <avr/pgmspace.h>
#define ${NAME}_FLASH PROGMEM
#define ${NAME}_READ(value, entry) memcpy_P(&(value), &(entry), sizeof(value))
#else
#define ${NAME}_FLASH
#define ${NAME}_READ(value, entry) ((value) = (entry))
#endif
"""


def header_text(rules: Rules, name: str, sensors: Iterable[str] = (), receiver: Iterable[str] = ()) -> str:
    """The header, in which every identifier starts with `name`. The code of either side may be given."""
    about = textwrap.fill(f"Quantizers designed with ibnumba. {rules.cost}", WIDTH, subsequent_indent=" * ")
    parts = [
        f"/* {about} */\n{OPENING}",
        f"#define ${{NAME}}_SENSORS {len(rules.encoders)}\n#define ${{NAME}}_TOTAL_BITS {rules.total_bits}\n",
        strings("sensor_names", [each.name for each in rules.encoders]),
        numbers("int", "bits", [each.bits for each in rules.encoders], "The bits of each sensor's index."),
        *(sensors or sensor_parts(rules)),
    ]
    if rules.points is not None:
        table, owner = ("points", "state") if rules.receiver else ("codebook", "index")
        parts.append(f"#define ${{NAME}}_DIMENSIONS {rules.points.shape[1]}\n")
        parts.append(numbers("double", table, rules.points, f"The value of each {owner}, as [{owner}][dimension]."))
    if rules.receiver is not None:
        parts += [
            f"#define ${{NAME}}_STATES {len(rules.receiver.states)}\n",
            strings("state_names", rules.receiver.states),
        ]
        parts += receiver or receiver_parts(rules.receiver, rules.points)
    return Template("\n".join([*parts, "#endif\n"])).substitute(name=name, NAME=name.upper())
