"""Upper bounds on f(q) = ln sum_y exp(offsets[y] + g E[ln q(X) | y]), for g >= 1, over boxes of posteriors.

The largest f is the largest E_r[offsets] + H(r) + g sum_x m_x ln m_x over distributions r(y) with mean posterior m.
Only the last term is not concave, and within a box each m ln m lies below its chord, s m + b. For any `slopes` t, let
r(y) ~ exp(offsets[y] + g t . p(x|y)), with the normaliser e^L and the mean m. Then the box holds no more than

    L + w sum_x b_x + the box's largest tilt . m,

both for w = g and tilt = g (s - t), and for w = g - 1 and tilt = w s + ln m - g t. The second holds because
H(r) + sum m ln m is still concave, and is far tighter where g is near 1.
"""

import math

import numpy as np

from ibnumba.kernels.arrays import Floats, Matrix, OutCube, Vector
from ibnumba.kernels.elementary import exp, log, xlogx
from ibnumba.kernels.jit import helper, kernel, prange
from ibnumba.kernels.rows import dot_rows, mix_rows

# The rows of a box [row, x]. MEAN and TILTS are those at its SLOPES.
LOW, HIGH, SLOPES, MEAN, TILTS, CHORDS = range(6)
BOX_ROWS = 6
# What is known of a box: its bound, a value that f reaches, and where to cut it.
BOUND, REACHED, AXIS, CUT = range(4)
MAX_STEPS, SWEEPS = 8, 4
LEAST_EXPONENT, LEAST_MEAN = -200.0, 1e-70  # The second covers all that the first leaves out.


@helper
def fill_shares(posterior: Floats, offsets: Floats, g: float, slopes: Floats, r: Floats) -> float:
    """Returns L."""
    mix_rows(slopes, posterior, 0, r)
    top, total = -np.inf, 0.0
    for y in range(len(r)):
        r[y] = offsets[y] + g * r[y]
        top = r[y] if r[y] > top else top
    for y in range(len(r)):
        r[y] = exp(r[y] - top) if r[y] - top > LEAST_EXPONENT else 0.0
        total += r[y]
    share = 1 / total
    for y in range(len(r)):
        r[y] *= share
    return top + log(total)


@helper
def chord(low: float, high: float) -> tuple[float, float]:
    """s and b."""
    at_low, at_high = xlogx(low), xlogx(high)
    slope = (at_high - at_low) / (high - low) if high > low * (1 + 1e-6) else log(high) + 1
    return slope, max(at_low - slope * low, at_high - slope * high)


@helper
def largest_product(box: Floats, tilts: Floats) -> float:
    """The most tilts . m for a distribution m in the box. Takes the multiplier of sum m = 1 off the tilts."""
    least, multiplier, lows, highs = np.inf, 0.0, 0.0, 0.0
    for pivot in range(len(tilts)):
        total, lows, highs = tilts[pivot], lows + box[LOW, pivot], highs + box[HIGH, pivot]
        for x in range(len(tilts)):
            tilt = tilts[x] - tilts[pivot]
            total += max(tilt * box[LOW, x], tilt * box[HIGH, x])
        if total < least:
            least, multiplier = total, tilts[pivot]
    for x in range(len(tilts)):
        tilts[x] -= multiplier
    return least if lows < 1 + 1e-12 and highs > 1 - 1e-12 else -np.inf


@helper
def least_excess(g: float, box: Floats, intercepts: float, slopes: Floats, mean: Floats, tilts: Floats) -> float:
    """What the better of the two bounds adds to L. Leaves its tilts in tilts[0]."""
    for x in range(len(mean)):
        tilts[0, x] = g * (box[CHORDS, x] - slopes[x])
        tilts[1, x] = tilts[0, x] + log(mean[x] + LEAST_MEAN) - box[CHORDS, x]
    whole = g * intercepts + largest_product(box, tilts[0])
    reduced = (g - 1) * intercepts + largest_product(box, tilts[1])
    for x in range(len(mean) if reduced < whole else 0):
        tilts[0, x] = tilts[1, x]
    return min(whole, reduced)


@helper
def newton_step(g: float, box: Floats, covariance: Floats, damping: float, change: Floats) -> None:
    """The change of slopes that minimises a quadratic model of the bound. That has a kink where a tilt is 0."""
    for x in range(len(change)):
        change[x] = 0.0
    for _ in range(SWEEPS):
        for x in range(len(change)):
            change[x], mean, low, high = 0.0, box[MEAN, x], box[LOW, x], box[HIGH, x]
            for other in range(len(change)):
                mean += g * covariance[x, other] * change[other]
            ease = 1 / (g * max(covariance[x, x], 0.0) + damping * max(box[MEAN, x], high) + LEAST_MEAN)
            change[x] = min(max(box[TILTS, x] / g, (low - mean) * ease), (high - mean) * ease)


@helper
def trim_and_cut(box: Floats, spare: float, found: Floats) -> None:
    """Trim off where the tilts take more than `spare` from the bound, and choose the loosest chord to cut."""
    loosest = -1.0
    for x in range(box.shape[1]):
        low, high, tilt = box[LOW, x], box[HIGH, x], box[TILTS, x]
        if tilt > 1e-6:
            low = box[LOW, x] = max(low, high - spare / tilt)
        elif tilt < -1e-6:
            high = box[HIGH, x] = min(high, low - spare / tilt)
        (slope, intercept), mean = chord(low, high), min(max(box[MEAN, x], low), high)
        root_low, root_high = math.sqrt(low), math.sqrt(high)
        looseness = slope * mean + intercept - xlogx(mean) + (root_high - root_low) ** 2 / 8
        if looseness > loosest:
            loosest, found[AXIS], found[CUT] = looseness, x, ((root_low + root_high + math.sqrt(mean)) / 3) ** 2


def box_work(posterior: Floats) -> int:
    """Roughly, for one box."""
    states, bins = posterior.shape
    return int(4 * (bins * (states * (states + 4) + 30) + 40 * states * (states + 8)))


@kernel(work=lambda posterior, offsets, g, enough, boxes: len(boxes) * box_work(posterior) / 16)
def bound_boxes(posterior: Matrix, offsets: Vector, g: float, enough: float, boxes: OutCube) -> Matrix:
    """What is known of each box, after lowering its bound until that is `enough` or hardly falls any more."""
    states, bins = posterior.shape
    found = np.empty((len(boxes), 4))
    for i in prange(len(boxes)):
        r, scratch, trial, mean = np.empty(bins), np.empty(bins), np.empty(states), np.empty(states)
        box, tilts, covariance = boxes[i], np.empty((2, states)), np.empty((states, states))
        bound, damping, intercepts = np.inf, 1.0, 0.0
        for x in range(states):
            box[CHORDS, x], intercept = chord(box[LOW, x], box[HIGH, x])
            trial[x], intercepts = box[SLOPES, x], intercepts + intercept
        for step in range(MAX_STEPS):
            reached = fill_shares(posterior, offsets, g, trial, r)
            dot_rows(posterior, r, mean)
            lowered = reached + least_excess(g, box, intercepts, trial, mean, tilts)
            if lowered < bound:
                for x in range(states):
                    box[SLOPES, x], box[MEAN, x], box[TILTS, x] = trial[x], mean[x], tilts[0, x]
                    reached += g * (xlogx(mean[x]) - trial[x] * mean[x])
                fall, bound, damping, found[i, REACHED] = bound - lowered, lowered, damping / 4, reached
                if bound <= enough or (step > 1 and fall < (bound - enough) / 16):
                    break
                for x in range(states):
                    for y in range(bins):
                        scratch[y] = r[y] * (posterior[x, y] - mean[x])
                    dot_rows(posterior, scratch, covariance[x])
            else:
                damping *= 8
            newton_step(g, box, covariance, damping, trial)
            for x in range(states):
                trial[x] += box[SLOPES, x]
        found[i, BOUND] = bound
        trim_and_cut(box, max(bound - enough, 0.0), found[i])
    return found
