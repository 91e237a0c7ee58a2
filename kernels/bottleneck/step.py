"""One factorised Blahut-Arimoto step, solved for the rate.

From the table p(z|x), with A = ln p(z|x) and B = sum_s p(s|x) ln p(z|s), the next quantizer is

    p(z|y) ~ exp(u + g v),   u = E[B | y],   v = E[A - B | y],   g = 1 / beta.

E[ln p(z|y) - u] bounds its rate from above and rises with g; E[v] bounds its relevance from below.
Tables here are [z, x] and [z, y], so that the long axis is innermost.
"""

import math

from ibnumba.kernels.arrays import Floats
from ibnumba.kernels.bottleneck.side import expected_log
from ibnumba.kernels.elementary import exp, log
from ibnumba.kernels.jit import helper
from ibnumba.kernels.rows import mix_rows

MIN_GAIN = 1e-9
MAX_GAIN = 1e12  # Stands for beta = 0.
MAX_TRIALS = 100
MAX_LINEAR = 0.02  # A share of g.
SLACK = 1e-13


@helper
def fill_exponents(
    prior: Floats, posterior: Floats, side: Floats, offset: Floats, reward: Floats, output: Floats,
    u: Floats, v: Floats, top: Floats, shares: Floats, scratch: Floats,
) -> None:  # fmt: skip
    """u, and v less its maximum `top` over z, which keeps every later exponential in range.

    B is `offset` plus the sum over `side`. A `reward` table, if not empty, takes the place of A - B.
    """
    levels, states = output.shape
    for z in range(levels):
        for x in range(states):
            shares[x] = prior[x] * output[z, x]
        expected_log(shares, side, scratch, shares)
        for x in range(states):
            shares[x] += offset[z, x]
        mix_rows(shares, posterior, 0, u[z])
        for x in range(states):
            shares[x] = reward[z, x] if len(reward) else log(output[z, x]) - shares[x]
        mix_rows(shares, posterior, 0, v[z])
        for y in range(len(top)):
            top[y] = v[z, y] if z == 0 or v[z, y] > top[y] else top[y]
    for z in range(levels):
        for y in range(len(top)):
            v[z, y] -= top[y]


@helper
def meet_rate(
    mass: Floats, u: Floats, v: Floats, top: Floats, gain: float, capacity: float, allowed: float,
    mapping: Floats, moments: Floats,
) -> tuple[float, float, float]:  # fmt: skip
    """Fill `mapping` at the g whose rate is `capacity`, by bracketed Newton steps from `gain`.

    Once a Newton step's second-order effect on the relevance is below `allowed`, it is taken by linearising the
    mapping, which spares its exponentials. With none allowed, the rate is strictly within the capacity.

    A negative capacity keeps g as given. Returns g and the bounds on rate and relevance. The rate stays too high only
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
                mapping[z, y] = exp(u[z, y] + gain * v[z, y])
            for y in range(len(mass)):
                weight, score = mapping[z, y], v[z, y]
                total[y] += weight
                first[y] += weight * score
                second[y] += weight * score * score
        rate = relevance = spread = 0.0
        for y in range(len(mass)):
            share = 1.0 / total[y]
            mean = first[y] * share
            rate += mass[y] * (gain * mean - log(total[y]))
            relevance += mass[y] * (mean + top[y])
            spread += mass[y] * (second[y] * share - mean * mean)
            total[y], first[y] = share, mean
        if capacity < 0.0 or trial == MAX_TRIALS:
            break
        newton = (capacity - rate) / max(gain * spread, 1e-300)
        curvature = newton * newton * spread / gain
        if curvature < allowed and abs(newton) < MAX_LINEAR * gain:
            shift = newton * (1 - newton / gain / 2)
            gain, rate, relevance = gain + shift, capacity, relevance + (capacity - rate) / gain - curvature / 2
            break
        if rate > capacity:
            high = gain
            if gain <= MIN_GAIN:
                break
        else:
            low = gain
            if rate >= capacity - SLACK or gain >= MAX_GAIN or high <= low * (1 + 1e-14):
                break
        # The rate is nearly linear in g^2 until it saturates.
        squared = gain * gain + 2 * (capacity - SLACK / 2 - rate) / max(spread, 1e-300)
        proposal = math.sqrt(max(squared, 0.0))
        if high == math.inf:
            gain = min(proposal, gain * 4.0 ** (trial + 1), MAX_GAIN)
        elif low == 0.0:
            gain = max(proposal if proposal > 0.0 and trial < 8 else min(gain / 8, math.sqrt(gain)), MIN_GAIN)
        elif trial == MAX_TRIALS - 1 or high <= low * (1 + 1e-14):
            gain = low
        else:
            gain = proposal if low < proposal < high and trial % 8 != 7 else math.sqrt(low * high)
    for z in range(len(u)):
        for y in range(len(mass)):
            mapping[z, y] *= total[y] * max(1.0 + shift * (v[z, y] - first[y]), 0.0)
    return gain, rate, relevance
