"""The receiver of cooperating sensors in C: the forward algorithm of `RelayReceiver`, driven by a table of steps."""

from collections.abc import Iterator

import numpy as np

from ibnumba.exporting.literals import in_flash
from ibnumba.exporting.receiver_code import DECIDE, EXP, MOST_PROBABLE, estimate_function, fuse_function
from ibnumba.exporting.rules import Rules
from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.kernels.cooperation.gates import Wiring
from ibnumba.scenarios.networks.cooperation.plan import BLANK, JOIN, OWN, Step
from ibnumba.scenarios.networks.cooperation.receiver import RelayReceiver, with_missing

SCORES = """\
/* The natural logarithm of a probability above 0, without the maths library. */
static inline double ${name}_log(double value)
{
    int doublings = 0;
    for (; value < 0.7; value *= 2) doublings++;
    double ratio = (value - 1) / (value + 1), sum = 0;
    for (int term = 27; term > 0; term -= 2) sum = sum * ratio * ratio + 1.0 / term;
    return 2 * ratio * sum - doublings * 0.6931471805599453;
}

/* ln p(state, indices). For each state, a belief about the messages that wait for their hearers passes through the
 * gates p(message, symbol | state, heard), whose first symbol stands for a missing one. A step without a gate
 * multiplies the beliefs of two branches. */
static inline void ${name}_scores(const int indices[${NAME}_SENSORS], double sums[%(states)d])
{
    static const struct step {
        int32_t sensor, base, other, result, before, added, after, symbols, gate, stride, wires;
    } steps[] = {
%(steps)s
    };
%(tables)s
    double beliefs[%(slots)d][%(widest)d] = {{1}};
    for (int state = 0; state < %(states)d; state++) {
        sums[state] = priors[state];
        for (const struct step *step = steps; step < steps + sizeof steps / sizeof *steps; step++) {
            const int32_t *wire = wires + step->wires;
            int index = step->sensor < 0 ? -1 : indices[step->sensor];
            const double *gate = step->gate < 0 ? beliefs[step->other] : gates + step->gate + state * step->stride;
            double *result = beliefs[step->result], total = 0;
            if (index >= 0 && index < step->symbols - 1) gate += index + 1;
            for (int32_t list = 0; list < step->after; list++) result[list] = 0;
            for (int32_t list = 0; list < step->before; list++) {
                int32_t heard = *wire++;
                for (int32_t added = 0; added < step->added; added++) {
                    double mass = beliefs[step->base][list] * gate[(heard * step->added + added) * step->symbols];
                    result[*wire++] += mass;
                    total += mass;
                }
            }
            for (int32_t list = 0; list < step->after; list++) result[list] /= total;
            sums[state] += ${name}_log(total);
        }
    }
}
"""


def relay_parts(receiver: RelayReceiver, rules: Rules) -> Iterator[str]:
    assert rules.receiver is not None
    yield "#ifndef __AVR__ /* This receiver keeps its tables in memory, and needs doubles of 64 bits. */"
    yield _scores(receiver, rules.receiver.biases)
    yield EXP
    yield fuse_function(rules.receiver)
    yield DECIDE % {"about": "the most probable state", "body": MOST_PROBABLE}
    if rules.points is not None:
        yield estimate_function(rules.points)
    yield "#endif\n"


def _steps(receiver: RelayReceiver) -> Iterator[tuple[int, int, Step, Floats | None]]:
    """The belief that each leaves, its column of indices or -1, the step itself, and its gate."""
    plan, side = receiver.team.plan, receiver.team.designer.network.side
    through = Wiring(np.zeros(1, np.int64), np.zeros((1, 1), np.int64))
    own = np.ones((len(receiver.team.prior), 1)) if side is None else with_missing(side.pmf)
    yield OWN, -1 if side is None else plan.sensors, Step(0, BLANK, BLANK, through, 1, True), own
    for t, step in enumerate(plan.steps):
        gate = None if step.node == JOIN else receiver.gates[step.node]
        yield t, step.node if 0 <= step.node < plan.sensors else -1, step, gate


def _scores(receiver: RelayReceiver, log_prior: Floats) -> str:
    rows, gates, wires = [], list[Floats](), list[Ints]()
    slots, free, gates_end, wires_end = {BLANK: 0}, list[int](), 0, 0
    for t, column, step, gate in _steps(receiver):
        slots[t] = free.pop() if free else len(slots)
        wires.append(np.column_stack(step.wiring).ravel())
        place = (1, -1, 0) if gate is None else (gate.shape[-1], gates_end, gate[0].size)
        taken = slots[step.base], slots[step.other]
        rows.append((column, *taken, slots[t], *step.wiring.after.shape, step.lists, *place, wires_end))
        free += [slots.pop(each) for each in (step.base, step.other) if each != BLANK]
        gates += [] if gate is None else [gate.ravel()]
        gates_end, wires_end = gates_end + len(log_prior) * place[2], wires_end + len(wires[-1])
    tables = (
        ("double", "priors", log_prior),
        ("double", "gates", np.hstack(gates)),
        ("int32_t", "wires", np.hstack(wires)),
    )
    return SCORES % {
        "states": len(log_prior),
        "slots": len(slots) + len(free),
        "widest": max(step.lists for step in receiver.team.plan.steps),
        "steps": ",\n".join(f"        {{{', '.join(map(str, row))}}}" for row in rows),
        "tables": "\n".join(in_flash(*table) for table in tables),
    }
