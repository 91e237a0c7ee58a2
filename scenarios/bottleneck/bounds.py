"""A proof of how much any quantizer of one table can keep, whatever its levels. Information is in nats here.

By Blahut's dual of the problem in `demand`, for any g > 0 and any positive c(y),

    I(X;Z) - I(Y;Z) / g <= H(X) + (sum_y p(y) ln c(y) + ln(the largest demand of any posterior)) / g.

A design with many levels gives g and c, and branch and bound over the posteriors gives a ceiling on the demand. Neither
has to be optimal for the bound to hold.
"""

import math

import numpy as np

from ibnumba.kernels.arrays import Floats
from ibnumba.kernels.bounds.boxes import (
    AXIS,
    BOUND,
    BOX_ROWS,
    CUT,
    HIGH,
    LOW,
    MEAN,
    REACHED,
    SLOPES,
    bound_boxes,
    box_work,
)
from ibnumba.kernels.clustering.split import split_cells
from ibnumba.kernels.elementary import LN2
from ibnumba.scenarios.bottleneck.demand import Demand, fits, own_fits
from ibnumba.scenarios.bottleneck.mixture import Mixture
from ibnumba.scenarios.bottleneck.observation import Observation
from ibnumba.scenarios.bottleneck.problem import Goal
from ibnumba.scenarios.bottleneck.sparse import SparseObservation
from ibnumba.scenarios.bottleneck.wide import WideAscent, softened
from ibnumba.scenarios.core.batches import per_call
from ibnumba.scenarios.core.blas import one_blas_thread
from ibnumba.scenarios.core.information import entropy, factorise, floored_log, pooled
from ibnumba.scenarios.core.racing import Settings

MARGIN = 1e-9  # Bits, for rounding: sums of a million terms of a few hundred nats each err by less.
DESIGN_GAP, SEARCH_GAP = 1.5e-5, 3e-5  # Nats. Together they are below 1e-4 bit.
WORK = 2e10  # About a second.
BOXES_IF_FEW_STATES, FEW_STATES = 50_000, 4  # With many bins, these get up to ten times the work.
MAX_G = 1e5
MAX_STATES, GROUPS = 20, 16
DESIGNED_BINS = 8192
FEWEST_LEVELS, MOST_LEVELS = 64, 256
MAX_ROUNDS, MAX_SEARCHES = 20, 10
SEEDS, CLIMBS = 128, 6


@one_blas_thread()
def upper_bound(seen: Observation, goal: Goal, effort: float) -> float:
    """In bits, on the goal's merit."""
    whole = entropy(seen.prior) + float(seen.mass @ own_fits(seen)) / LN2
    plain = min(whole * (1 - (goal.beta or 0.0)), math.inf if goal.capacity is None else goal.capacity)
    is_free = not goal.beta and (goal.capacity is None or goal.capacity >= entropy(seen.mass))
    if is_free or plain * LN2 < SEARCH_GAP or isinstance(seen, SparseObservation):
        return max(plain, 0.0) + MARGIN
    joint, hidden = seen.joint[seen.prior > 0].compress(seen.mass > 1e-290, axis=1), 0.0
    if len(joint) > MAX_STATES:  # For groups W of states, I(X;Z) <= I(W;Z) + I(X;Y|W).
        by_bin = np.ascontiguousarray(joint.T)
        joint = np.ascontiguousarray(pooled(by_bin, split_cells(by_bin, GROUPS, GROUPS, 0.0)).T)
        hidden = whole - (entropy(joint.sum(axis=0)) + entropy(joint.sum(axis=1)) - entropy(joint))
    work = max(WORK, min(BOXES_IF_FEW_STATES * box_work(joint), 10 * WORK) * (len(joint) <= FEW_STATES))
    lowered = _lowered((plain - hidden) * LN2, Observation(*factorise(joint)), goal, effort * work)
    return float(lowered / LN2 + hidden + MARGIN)


def _lowered(bound: float, seen: Observation, goal: Goal, work: float) -> float:
    capacity = None if goal.capacity is None else goal.capacity * LN2
    fewer = seen
    if seen.bins > DESIGNED_BINS:
        fewer = Observation(
            seen.prior, pooled(seen.channel, split_cells(seen.joint, DESIGNED_BINS, DESIGNED_BINS, 0.0))
        )
    posteriors, g = _designed(seen.sketch, goal)
    for _ in range(MAX_SEARCHES):
        posteriors, shares, g = _balanced(fewer, posteriors, capacity, g)
        demand = Demand.under(seen, shares[:, None] * posteriors, g)
        reached = entropy(seen.prior) * LN2 + (float(seen.mass @ demand.log_totals) + (capacity or 0.0)) / g
        if bound <= reached + SEARCH_GAP:
            break
        ceiling, missed, work = largest_demand(demand, work)
        bound = min(bound, reached + ceiling / g)
        if missed is None:
            break
        posteriors = np.vstack([posteriors, demand.climbed(missed[None], CLIMBS)[0]])
    return bound


def _designed(seen: Observation, goal: Goal) -> tuple[Floats, float]:
    """The posteriors [z, x] and the g of a good design with levels to spare."""
    levels = min(max(FEWEST_LEVELS, int(4 * 2 ** min(goal.capacity or 0, 20))), MOST_LEVELS, seen.bins)
    table = pooled(seen.channel, split_cells(seen.joint, levels, levels, 0.0)).T
    found = WideAscent(seen, goal, Settings(1e-7, 100)).settled(softened(table, seen.prior), 2.0, 1e-7)
    cells = found.table * seen.prior
    return cells / cells.sum(axis=1, keepdims=True), min(found.g, MAX_G)


def _balanced(seen: Observation, posteriors: Floats, capacity: float | None, g: float) -> tuple[Floats, Floats, float]:
    """Give the posteriors their best shares and add the peaks of demand, until no high one is in sight."""
    own = own_fits(seen)
    for left in reversed(range(MAX_ROUNDS)):
        scores = fits(seen, posteriors) - own
        blend = (
            Mixture(seen.mass, scores, math.inf if capacity is None else capacity).solve(g, Settings(1e-5, 60)).blend
        )
        g, posteriors = min(max(blend.g, 1.0), MAX_G), posteriors[blend.levels]
        demand = Demand.under(seen, blend.shares[:, None] * posteriors, g)
        seeds = np.vstack([posteriors, seen.posterior.T[:: -(-seen.bins // SEEDS)]])
        peaks = demand.peaks(seeds, CLIMBS, g * DESIGN_GAP, apart=DESIGN_GAP)
        if not (left and len(peaks)):
            break
        posteriors = np.vstack([posteriors[blend.mapping.max(axis=1) > 1e-3], peaks])
    return posteriors, blend.shares, g


def largest_demand(demand: Demand, work: float) -> tuple[float, Floats | None, float]:
    """A ceiling on the log demand; a posterior whose demand is too high, if one cut the search short; the work left.

    The boxes with the highest bounds are cut first, so the ceiling is as low as it gets when the work runs out.
    """
    posterior, g = demand.seen.posterior, demand.g
    offsets, cost = floored_log(demand.seen.mass) - demand.log_totals, box_work(posterior)
    fresh = np.empty((1, BOX_ROWS, len(posterior)))
    fresh[0, LOW], fresh[0, HIGH] = posterior.min(axis=1), posterior.max(axis=1)
    fresh[0, SLOPES] = floored_log(fresh[0, HIGH])
    boxes, known, enough = fresh[:0], np.empty((0, 4)), g * SEARCH_GAP
    while True:
        found, work = bound_boxes(posterior, offsets, g, enough, fresh), work - cost * len(fresh)
        best = found[:, REACHED].argmax()
        enough = max(enough, found[best, REACHED] + g * SEARCH_GAP)
        boxes, known = np.concatenate([boxes, fresh]), np.concatenate([known, found])
        ceiling = max(known[:, BOUND].max(), enough)
        if ceiling == enough or work <= 0:
            return ceiling, None, work
        if found[best, REACHED] > 2 * g * DESIGN_GAP:
            return ceiling, fresh[best, MEAN], work
        is_open = known[:, BOUND] > enough
        count = min(max(len(known) // 4, 256), per_call(cost / 16), len(known))
        is_cut = is_open & (known[:, BOUND] >= np.partition(known[:, BOUND], -count)[-count])
        fresh = _halves(boxes[is_cut], known[is_cut], g)
        boxes, known = boxes[is_open & ~is_cut], known[is_open & ~is_cut]


def _halves(boxes: Floats, known: Floats, g: float) -> Floats:
    """Their slopes are nudged so that the mean falls within them, which on a clean reading no Newton step does."""
    halves, rows, axes = np.array([boxes, boxes]), np.arange(len(boxes)), known[:, AXIS].astype(np.int64)
    halves[0, rows, HIGH, axes] = halves[1, rows, LOW, axes] = known[:, CUT]
    halves = halves.reshape(-1, *boxes.shape[1:])
    mean = halves[:, MEAN]
    halves[:, SLOPES] += (floored_log(mean.clip(halves[:, LOW], halves[:, HIGH])) - floored_log(mean)).clip(-1, 1) / g
    return halves
