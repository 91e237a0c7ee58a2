"""The augmented Lagrangian of a joint design, and its gradient.

Every stationary point of the CEO paper's problem (13) has p(z|y) ~ exp(sum_x p(x|y) T_m(x, z)). The parameters are
those tables, in a basis of the posteriors. All that a design is judged by is linear in the *features*: H(Z_T) for
some subsets T, then H(Z_m|X) for each sensor, then H(Z_m|Y_m) for each. Information is in nats.
"""

from typing import NamedTuple

from ibnumba.kernels.arrays import Cube, Floats, IntVector, Matrix, OutCube, OutVector, Vector
from ibnumba.kernels.elementary import exp, log
from ibnumba.kernels.jit import helper
from ibnumba.kernels.joint.subsets import subset_entropy
from ibnumba.kernels.rows import dot_rows, mix_rows

LOWEST_LOGIT = -40.0  # Keeps products of probabilities from underflowing.


class Family(NamedTuple):
    """The sensors, padded to one shape."""

    prior: Vector
    channels: Cube  # [sensor, x, y]
    masses: Matrix  # [sensor, y]
    bases: Cube  # [sensor, component, y]
    links: Cube  # [sensor, level, symbol]
    levels: IntVector
    symbols: IntVector  # Also of the fixed outputs that follow the sensors'.


class Forms(NamedTuple):
    """Minimise the first of `matrix @ features - bounds`, with the others at most 0."""

    masks: IntVector
    matrix: Matrix
    bounds: Vector
    multipliers: Vector
    stiffness: float


class Point(NamedTuple):
    """Parameters as [sensor, z, component], flat, and all that `evaluate` writes for them."""

    parameters: OutVector
    gradient: OutVector
    features: OutVector
    mappings: OutCube  # [sensor, z, y]
    outputs: OutCube  # [sensor, x, symbol], followed by the fixed ones


class Scratch(NamedTuple):
    logs: Floats  # Of the mappings.
    slopes: Floats  # [mask, sensor, (x, symbol)]
    room: Floats
    by_logit: Floats  # [z, y]
    rows: Floats  # [2, y]
    by_output: Floats  # [symbol, x]
    shares: Floats  # [x]
    weights: Floats  # [feature]


@helper
def fill_sensor(family: Family, m: int, point: Point, scratch: Scratch) -> tuple[float, float]:
    """Its mapping and output. Returns H(Z|X) and H(Z|Y)."""
    levels, (_, components, bins) = family.levels[m], family.bases.shape
    top, total, mapping, logs, output = (
        scratch.rows[0],
        scratch.rows[1],
        point.mappings[m],
        scratch.logs[m],
        point.outputs[m],
    )
    for z in range(levels):
        mix_rows(point.parameters[(m * len(mapping) + z) * components :], family.bases[m], 0, logs[z])
        for y in range(bins):
            top[y], total[y] = logs[z, y] if z == 0 or logs[z, y] > top[y] else top[y], 0.0
    for z in range(levels):
        for y in range(bins):
            logs[z, y] = max(logs[z, y] - top[y], LOWEST_LOGIT)
            mapping[z, y] = exp(logs[z, y])
        for y in range(bins):
            total[y] += mapping[z, y]
    for y in range(bins):
        top[y], total[y] = log(total[y]), 1.0 / total[y]
    given_reading = given_state = 0.0
    for z in range(levels):
        for y in range(bins):
            mapping[z, y], logs[z, y] = mapping[z, y] * total[y], logs[z, y] - top[y]
            given_reading -= family.masses[m, y] * mapping[z, y] * logs[z, y]
        dot_rows(family.channels[m], mapping[z], scratch.shares)
        for x in range(len(output)):
            for symbol in range(family.symbols[m]):
                output[x, symbol] = (output[x, symbol] if z else 0.0) + scratch.shares[x] * family.links[m, z, symbol]
    for x in range(len(output)):
        for symbol in range(family.symbols[m]):
            given_state -= family.prior[x] * output[x, symbol] * log(output[x, symbol])
    return given_state, given_reading


@helper
def fill_gradient(family: Family, m: int, point: Point, scratch: Scratch) -> None:
    """That of `scratch.weights @ features`, in sensor m's parameters."""
    (sensors, components, bins), subsets, widest = family.bases.shape, len(scratch.slopes), point.outputs.shape[2]
    of_state, of_reading = scratch.weights[subsets + m], scratch.weights[subsets + sensors + m]
    mapping, by_logit, mean = point.mappings[m], scratch.by_logit, scratch.rows[0]
    for symbol in range(family.symbols[m]):
        for x in range(len(family.prior)):
            slope = -of_state * family.prior[x] * log(point.outputs[m, x, symbol])
            for i in range(subsets):
                slope += scratch.weights[i] * scratch.slopes[i, m, x * widest + symbol]
            scratch.by_output[symbol, x] = slope
    for z in range(family.levels[m]):
        mix_rows(family.links[m, z], scratch.by_output[: family.symbols[m]], 0, scratch.shares)
        mix_rows(scratch.shares, family.channels[m], 0, by_logit[z])
        for y in range(bins):
            by_logit[z, y] = mapping[z, y] * (by_logit[z, y] - of_reading * family.masses[m, y] * scratch.logs[m, z, y])
        for y in range(bins):
            mean[y] = (mean[y] if z else 0.0) + by_logit[z, y]
    for z in range(family.levels[m]):
        for y in range(bins):
            by_logit[z, y] -= mapping[z, y] * mean[y]
        dot_rows(family.bases[m], by_logit[z], point.gradient[(m * len(mapping) + z) * components :])


@helper
def evaluate(family: Family, forms: Forms, point: Point, scratch: Scratch) -> float:
    """The Lagrangian at the point's parameters. The first form counts by its multiplier."""
    sensors, subsets, features = len(family.levels), len(forms.masks), point.features
    for m in range(sensors):
        features[subsets + m], features[subsets + sensors + m] = fill_sensor(family, m, point, scratch)
    for i in range(subsets):
        mask, slopes = forms.masks[i], scratch.slopes[i]
        features[i] = subset_entropy(family.prior, point.outputs, family.symbols, mask, slopes, scratch.room)
    value, weights = 0.0, scratch.weights
    for row in range(len(forms.matrix)):
        excess, multiplier = -forms.bounds[row], forms.multipliers[row]
        for i in range(len(features)):
            excess += forms.matrix[row, i] * features[i]
        force = max(multiplier + forms.stiffness * excess, 0.0) if row else multiplier
        value += force * force / (2 * forms.stiffness) if row else force * excess
        for i in range(len(features)):
            weights[i] = (weights[i] if row else 0.0) + force * forms.matrix[row, i]
    for m in range(sensors):
        fill_gradient(family, m, point, scratch)
    return value
