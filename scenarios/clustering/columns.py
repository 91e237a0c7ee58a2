"""The shape of the posteriors p(x|y) that the columns of a table p(x, y) hold, and labels for those columns."""

import numpy as np
from numpy.typing import NDArray

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.kernels.clustering.ordering import has_ordered_posteriors as has_ordered_posteriors
from ibnumba.kernels.elementary import TINY
from ibnumba.scenarios.core.information import floored_log

MAX_AXIS_STATES = 128


def principal_order(joint: Floats) -> Ints:
    """The columns of p(x, y) along the first axis of correspondence analysis, which unrolls a curve of posteriors."""
    mass = np.maximum(joint.sum(axis=0), TINY)
    if len(joint) == 2:
        return np.argsort(floored_log(joint[1]) - floored_log(joint[0]), kind="stable")
    if len(joint) > MAX_AXIS_STATES:
        return np.argsort(joint.argmax(axis=0), kind="stable")
    root = np.sqrt(np.maximum(joint.sum(axis=1), TINY))
    scaled = joint / root[:, None]
    whitened = scaled / mass
    axis = np.linalg.eigh(whitened @ scaled.T - root[:, None] * root)[1][:, -1]
    position = axis @ whitened
    return np.argsort(position if position[0] <= position[-1] else -position, kind="stable")


def sampled(joint: Floats, count: int, rng: np.random.Generator) -> Floats:
    """At most `count` columns of p(x, y), drawn by their mass and reweighted."""
    mass = joint.sum(axis=0)
    running = mass.cumsum()
    draws = (np.arange(count) + rng.random(count)) / count * running[-1]
    chosen, times = np.unique(running[:-1].searchsorted(draws, "right"), return_counts=True)
    return np.asarray(joint.take(chosen, axis=1) / mass[chosen] * (times / count))


def in_order_of_use(labels: Ints) -> Ints:
    """The same cells, numbered as they first appear."""
    first = np.full(int(labels.max()) + 1, len(labels))
    np.minimum.at(first, labels, np.arange(len(labels)))
    return first.argsort().argsort()[labels]


def last_members(groups: Ints) -> Ints:
    members = np.zeros(int(groups.max()) + 1, np.int64)
    members[groups] = np.arange(len(groups))
    return members


def nearest_possible(possible: NDArray[np.bool_]) -> Ints:
    """For each item, the rank among the possible items of the nearest one, so that a threshold halves a gap."""
    places = np.flatnonzero(possible)
    return ((places[1:] + places[:-1]) / 2).searchsorted(np.arange(len(possible)))
