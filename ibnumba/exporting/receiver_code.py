"""The receiver's side of the header: the posterior, the decision and the estimate."""

from collections.abc import Iterator

import numpy as np

from ibnumba.exporting.literals import count_type, in_flash
from ibnumba.exporting.rules import Receiver
from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.scenarios.models.bins import starts_of

AVR_ARRAY_BYTES = 2**15
NEGLIGIBLE = 1e-30  # A smaller weight is written as 0, since a float of 32 bits might not hold it.

ROW = """\
/* A sensor's row of the receiver's tables. An index of -1, or any other that it cannot deliver, counts as missing. */
static inline uint32_t ${name}_row(int sensor, int index)
{
%(starts)s
    %(kind)s first, end;
    ${NAME}_READ(first, starts[sensor]);
    ${NAME}_READ(end, starts[sensor + 1]);
    return index >= 0 && (uint32_t)index + 1 < (uint32_t)(end - first) ? first + (uint32_t)index + 1 : first;
}
"""

SUMS = """\
/* %(about)s */
static inline void ${name}_%(function)s(const int indices[${NAME}_SENSORS], %(total)s sums[%(width)d])
{
%(table)s
    %(kind)s entry;
    for (int column = 0; column < %(width)d; column++) sums[column] = 0;
    for (int sensor = -1; sensor < ${NAME}_SENSORS; sensor++) { /* Row 0 counts always. */
        const %(kind)s *row = table + (sensor < 0 ? 0 : ${name}_row(sensor, indices[sensor]) * %(width)d);
        for (int column = 0; column < %(width)d; column++) {
            ${NAME}_READ(entry, row[column]);
            sums[column] += entry;
        }
    }
%(rest)s}
"""

UNITS = """\
%(outputs)s
    for (int unit = 0; unit < %(units)d; unit++)
        for (int state = 0; state < ${NAME}_STATES && sums[${NAME}_STATES + unit] > 0; state++) {
            ${NAME}_READ(entry, outputs[(uint32_t)unit * ${NAME}_STATES + state]);
            sums[state] += entry * sums[${NAME}_STATES + unit];
        }
"""

EXP = """\
/* e to a power of at most 0, without the maths library. */
static inline double ${name}_exp(double power)
{
    if (power < -700) return 0;
    int halvings = (int)(-power * 1.4426950408889634);
    double rest = power + halvings * 0.6931471805599453, value = 1, factor = 0.5;
    for (int term = 17; term > 0; term--) value = 1 + value * rest / term;
    for (; halvings; halvings /= 2, factor *= factor)
        if (halvings % 2) value *= factor;
    return value;
}
"""

FUSE = """\
/* Fills in p(state | indices) and returns the most probable state. */
static inline int ${name}_fuse(const int indices[${NAME}_SENSORS], double posterior[${NAME}_STATES])
{
%(wanted)s    double sums[%(width)d], total = 0;
    ${name}_scores(indices, sums);
    double highest = sums[0];
    int best = 0;
    for (int score = 1; score < %(scores)d; score++)
        if (sums[score] > highest) highest = sums[score];
    for (int state = 0; state < ${NAME}_STATES; state++) posterior[state] = 0;
    for (int score = 0; score < %(scores)d; score++) {
        double odds = ${name}_exp(sums[score] - highest);
        %(state)s
        posterior[state] += odds;
        total += odds;
    }
    for (int state = 0; state < ${NAME}_STATES; state++) {
        posterior[state] /= total;
        if (posterior[state] > posterior[best]) best = state;
    }
    return best;
}
"""

DECIDE = """\
/* The decision: %(about)s. */
static inline int ${name}_decide(const int indices[${NAME}_SENSORS])
{
%(body)s}
"""

HIGHEST = """\
    %(total)s sums[%(width)d];
    int best = 0;
    ${name}_%(function)s(indices, sums);
    for (int state = 1; state < ${NAME}_STATES; state++)
        if (sums[state] > sums[best]) best = state;
    return best;
"""

MOST_PROBABLE = """\
    double posterior[${NAME}_STATES];
    return ${name}_fuse(indices, posterior);
"""

CHEAPEST = """\
%(costs)s
    double posterior[${NAME}_STATES], least = 0, cost;
    int best = 0;
    ${name}_fuse(indices, posterior);
    for (int decision = 0; decision < %(decisions)d; decision++) {
        double risk = 0;
        for (int state = 0; state < ${NAME}_STATES; state++) {
            ${NAME}_READ(cost, costs[(uint32_t)state * %(decisions)d + decision]);
            risk += posterior[state] * cost;
        }
        if (decision == 0 || risk < least) least = risk, best = decision;
    }
    return best;
"""

ESTIMATE = """\
/* The posterior mean of the states' values. */
static inline %(result)s ${name}_estimate(const int indices[${NAME}_SENSORS]%(argument)s)
{
%(points)s
    double posterior[${NAME}_STATES], point%(local)s;
    ${name}_fuse(indices, posterior);
    for (int axis = 0; axis < ${NAME}_DIMENSIONS; axis++) {
        mean[axis] = 0;
        for (int state = 0; state < ${NAME}_STATES; state++) {
            ${NAME}_READ(point, points[(uint32_t)state * ${NAME}_DIMENSIONS + axis]);
            mean[axis] += posterior[state] * point;
        }
    }
%(end)s}
"""


def receiver_parts(receiver: Receiver, points: Floats | None) -> Iterator[str]:
    table = np.vstack([receiver.biases, *receiver.tables])
    starts, is_large = 1 + starts_of(map(len, receiver.tables)), 4 * table.size >= AVR_ARRAY_BYTES
    if is_large:
        yield "#ifndef __AVR__ /* The receiver's table is larger than an AVR's arrays can be. */"
    yield ROW % {"starts": in_flash(kind := count_type(int(starts[-1])), "starts", starts), "kind": kind}
    yield _scores(receiver, table)
    yield EXP
    yield fuse_function(receiver)
    yield from _decide(receiver, table, starts)
    if points is not None:
        yield estimate_function(points)
    if is_large:
        yield "#endif\n"


def _scores(receiver: Receiver, table: Floats) -> str:
    kind, units = "float" if receiver.is_learnt else "double", receiver.outputs.shape[1]
    rest = UNITS % {"outputs": in_flash(kind, "outputs", _flushed(receiver.outputs.T)), "units": units} if units else ""
    about = "The first sums are the logarithms of the posterior, up to a constant."
    fields = {"function": "scores", "kind": kind, "total": "double", "width": table.shape[1], "rest": rest}
    return SUMS % (fields | {"about": about, "table": in_flash(kind, "table", _flushed(table))})


def fuse_function(receiver: Receiver) -> str:
    fields = {
        "width": len(receiver.biases),
        "scores": len(receiver.outputs),
        "wanted": "",
        "state": "int state = score;",
    }
    if receiver.wanted is not None:  # Each score belongs to a hidden state.
        kind = count_type(len(receiver.states))
        fields["wanted"] = in_flash(kind, "wanted", receiver.wanted) + "\n"
        fields["state"] = f"{kind} state;\n        ${{NAME}}_READ(state, wanted[score]);"
    return FUSE % fields


def _decide(receiver: Receiver, table: Floats, starts: Ints) -> Iterator[str]:
    about = "the most probable state" if receiver.costs is None else "the one of the least expected cost"
    leanings, width = receiver.leanings, table.shape[1]
    if leanings is not None and not receiver.outputs.size:
        shifted = np.vstack([table[0] + leanings, table[1:]])
        shifted -= shifted.max(axis=1, keepdims=True)
        reach = -np.minimum.reduceat(shifted.min(axis=1), [0, *starts[:-1]]).sum()
        fields = {"function": "scores_int", "kind": "int32_t", "total": "int32_t", "width": width, "rest": ""}
        whole = in_flash("int32_t", "table", np.round(shifted * (2**30 / max(reach, 1))).astype(np.int64))
        yield SUMS % (fields | {"about": "The same in fixed point, weighted by any costs.", "table": whole})
        about, body = f"{about}, without floating point", HIGHEST % fields
    elif leanings is not None and not np.ptp(leanings):
        body = HIGHEST % {"total": "double", "width": width, "function": "scores"}
    else:
        body = (
            MOST_PROBABLE
            if receiver.costs is None
            else CHEAPEST % {"costs": in_flash("double", "costs", receiver.costs), "decisions": receiver.costs.shape[1]}
        )
    yield DECIDE % {"about": about, "body": body}


def estimate_function(points: Floats) -> str:
    one = {"result": "double", "argument": "", "local": ", mean[1]", "end": "    return mean[0];\n"}
    several = {"result": "void", "argument": ", double mean[${NAME}_DIMENSIONS]", "local": "", "end": ""}
    return ESTIMATE % ((one if points.shape[1] == 1 else several) | {"points": in_flash("double", "points", points)})


def _flushed(weights: Floats) -> Floats:
    return np.where(np.abs(weights) < NEGLIGIBLE, 0.0, weights)
