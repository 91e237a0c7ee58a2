"""One factorised Blahut-Arimoto step, solved for the rate.

From the table p(z|x), with A = ln p(z|x) and B = sum_s p(s|x) ln p(z|s), the next quantizer is

    p(z|y) ~ exp(u + g v),   u = E[B | y],   v = E[A - B | y],   g = 1 / beta.

E[ln p(z|y) - u] bounds its rate from above and rises with g; E[v] bounds its relevance from below.
If only a target t(x) matters, A = sum_s p(s|x) ln p(z|t(x), s).
Tables here are [z, x] and [z, y], so that the long axis is innermost.
"""

import math
from typing import NamedTuple

from ibnumba.kernels.arrays import Cube, Floats, Matrix, Vector
from ibnumba.kernels.bottleneck.side import Groups, expected_log_within
from ibnumba.kernels.elementary import exp, log
from ibnumba.kernels.jit import helper
from ibnumba.kernels.rows import expected_log, mix_rows

MIN_G = 1e-9
MAX_G = 1e12  # Stands for beta = 0.
MAX_TRIALS = 100
MAX_LINEAR = 0.02  # A share of g.
SLACK = 1e-13


# What the step raises.
STATE_RELEVANCE, TARGET_RELEVANCE = range(2)


class Tables(NamedTuple):
    """One sensor's problem. Sums over a side alphabet too large to store come ready in the offsets."""

    objective: int
    prior: Vector
    posterior: Matrix  # p(x|y) as [x, y]
    channel: Matrix  # p(y|x)
    mass: Vector  # p(y)
    side: Matrix  # p(s|x)
    groups: Groups
    offsets: Cube  # [2, z, x]: added to the sums over `side` in B and in A


@helper
def subtract_top(v: Floats, top: Floats) -> None:
    """Move the maximum of v over z into `top`, which keeps every later exponential in range."""
    for z in range(len(v)):
        for y in range(len(top)):
            top[y] = v[z, y] if z == 0 or v[z, y] > top[y] else top[y]
    for z in range(len(v)):
        for y in range(len(top)):
            v[z, y] -= top[y]


@helper
def fill_exponents(
    tables: Tables, output: Floats, u: Floats, v: Floats, top: Floats, shares: Floats, scratch: Floats
) -> None:
    """u, and v less its `top`. `shares` is [2, x]."""
    (levels, states), b, a = output.shape, shares[0], shares[1]
    for z in range(levels):
        for x in range(states):
            a[x] = b[x] = tables.prior[x] * output[z, x]
        expected_log(b, tables.side, scratch, b)
        if tables.objective == TARGET_RELEVANCE:
            expected_log_within(tables.groups, a, tables.side, scratch)
        for x in range(states):
            b[x] += tables.offsets[0, z, x]
            if tables.objective == STATE_RELEVANCE:
                a[x] = log(output[z, x]) - b[x]
            else:
                a[x] = tables.offsets[1, z, x] + a[x] - b[x]
        mix_rows(b, tables.posterior, 0, u[z])
        mix_rows(a, tables.posterior, 0, v[z])
    subtract_top(v, top)


@helper
def meet_rate(
    mass: Floats, u: Floats, v: Floats, top: Floats, g: float, capacity: float, allowed: float,
    mapping: Floats, moments: Floats,
) -> tuple[float, float, float]:  # fmt: skip
    """Fill `mapping` at the g whose rate is `capacity`, by bracketed Newton steps from `g`.

    Once a Newton step's second-order effect on the relevance is below `allowed`, it is taken by linearising the
    mapping, which spares its exponentials. With none allowed, the rate is strictly within the capacity.

    An infinite capacity keeps g as given. Returns g and the bounds on rate and relevance. The rate stays too high only
    if no g meets it.
    """
    total, first, second = moments[0], moments[1], moments[2]
    low, high = 0.0, math.inf
    rate = relevance = shift = 0.0
    for trial in range(MAX_TRIALS + 1):
        for y in range(len(mass)):
            total[y] = first[y] = second[y] = 0.0
        for z in range(len(u)):
            for y in range(len(mass)):
                mapping[z, y] = exp(u[z, y] + g * v[z, y])
            for y in range(len(mass)):
                weight, score = mapping[z, y], v[z, y]
                total[y] += weight
                first[y] += weight * score
                second[y] += weight * score * score
        rate = relevance = variance = 0.0
        for y in range(len(mass)):
            share = 1.0 / total[y]
            mean = first[y] * share
            rate += mass[y] * (g * mean - log(total[y]))
            relevance += mass[y] * (mean + top[y])
            variance += mass[y] * (second[y] * share - mean * mean)
            total[y], first[y] = share, mean
        if capacity == math.inf or trial == MAX_TRIALS:
            break
        newton = (capacity - rate) / max(g * variance, 1e-300)
        curvature = newton * newton * variance / g
        if curvature < allowed and abs(newton) < MAX_LINEAR * g:
            shift = newton * (1 - newton / g / 2)
            g, rate, relevance = g + shift, capacity, relevance + (capacity - rate) / g - curvature / 2
            break
        if rate > capacity:
            high = g
            if g <= MIN_G:
                break
        else:
            low = g
            if rate >= capacity - SLACK or g >= MAX_G or high <= low * (1 + 1e-14):
                break
        # The rate is nearly linear in g^2 until it saturates.
        squared = g * g + 2 * (capacity - SLACK / 2 - rate) / max(variance, 1e-300)
        proposal = math.sqrt(max(squared, 0.0))
        if high == math.inf:
            g = min(proposal, g * 4.0 ** (trial + 1), MAX_G)
        elif low == 0.0:
            g = max(proposal if proposal > 0.0 and trial < 8 else min(g / 8, math.sqrt(g)), MIN_G)
        elif trial == MAX_TRIALS - 1 or high <= low * (1 + 1e-14):
            g = low
        else:
            g = proposal if low < proposal < high and trial % 8 != 7 else math.sqrt(low * high)
    for z in range(len(u)):
        for y in range(len(mass)):
            mapping[z, y] *= total[y] * max(1.0 + shift * (v[z, y] - first[y]), 0.0)
    return g, rate, relevance
