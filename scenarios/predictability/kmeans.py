"""Least-squares codebooks for vectors.

Lloyd's descent cannot carry a codeword from one cluster to another. So the codebook breathes, as in Fritzke's breathing
k-means: codewords are added where the error is largest, and as many are taken from where they are missed least. That
search runs on the centroids of small boxes, and only the last descent sees every point.
"""

import dataclasses
import math

import numpy as np

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.kernels.predictability.nearest import ERROR, MASS, OFFSETS, Assignment, assign
from ibnumba.scenarios.core.racing import Settings
from ibnumba.scenarios.predictability.cells import boxes, compact, nearest
from ibnumba.scenarios.predictability.model import Found, value_of

BOXES_PER_LEVEL, FEWEST_BOXES = 64, 2048
BREATH_TOL = 3e-4  # A share of the error, below which neither a step nor a breath counts as a gain.
OVERSHOOT, CREEP = 1.8, 1.2  # The longer step, and the gain over the promised one that calls for it.
PATIENCE = 6  # Breaths that may fail.
SHALLOWEST, DEEPEST_SHARE = 3, 1 / 8  # The first breath, in codewords and as a share of them.

Codebook = Found[Floats]


def best_labels(
    points: Floats, masses: Floats, levels: int, settings: Settings, start: Floats | None = None
) -> Found[Ints]:
    """The cells, numbered without gaps, that a search finds, or the descent from the codewords `start`."""
    if start is None:
        sketch, shares, most = (
            points,
            masses,
            int(max(BOXES_PER_LEVEL * levels, FEWEST_BOXES) * max(settings.effort, 1)),
        )
        if len(points) > 2 * most:
            _, shares, sketch, _ = boxes(points, masses, most)
        start = _breathed(sketch, shares, boxes(sketch, shares, levels).centroids, settings)
    found = descend(points, masses, start, settings)
    return Found(compact(nearest(points, found.point).labels), found.history, found.converged)


def descend(points: Floats, masses: Floats, codewords: Floats, settings: Settings) -> Codebook:
    """Lloyd's algorithm. A codeword without points stays where it is."""
    found = Assignment(np.zeros(len(points), np.int64), np.zeros(len(points)), np.zeros(len(points)))
    offsets, drift, history, promised = np.zeros(len(codewords)), math.inf, [math.inf], math.inf
    for _ in range(settings.max_iterations + 1):
        sums = assign(points, masses, codewords, offsets, drift, found).sum(axis=0)
        history.append(min(sums[:, ERROR].sum(), history[-1]))
        if converged := history[-2] - history[-1] <= settings.tol * history[-1]:
            break
        moves = sums[:, OFFSETS:] / np.maximum(sums[:, MASS, None], 1e-300)
        # While points keep changing cells, the centroids will move on, so step past them.
        stretch = OVERSHOOT if history[-2] - history[-1] > CREEP * promised else 1.0
        promised = stretch * (2 - stretch) * np.vdot(moves, sums[:, OFFSETS:])
        moves *= stretch
        codewords = codewords + moves
        drift = math.sqrt(np.square(moves).sum(axis=1).max())
    return Found(codewords, np.array(history[1:]), bool(converged))


def _breathed(points: Floats, masses: Floats, start: Floats, settings: Settings) -> Floats:
    rng, rough = np.random.default_rng(settings.seed), dataclasses.replace(settings, tol=max(settings.tol, BREATH_TOL))
    best, levels = descend(points, masses, start, rough), len(start)
    depth, patience = min(max(DEEPEST_SHARE * levels, SHALLOWEST), levels - 1), PATIENCE * settings.effort
    while patience > 0 and depth > 0 and value_of(best) > 0:
        full = descend(points, masses, _with_more(points, masses, best.point, math.ceil(depth), rng), rough)
        trial = descend(points, masses, _with_fewer(points, masses, full.point, levels), rough)
        if value_of(trial) >= (1 - BREATH_TOL) * value_of(best):
            depth, patience = depth * 0.6 ** (1 / settings.effort), patience - 1
        best = min(best, trial, key=value_of)
    return best.point


def _with_more(points: Floats, masses: Floats, codewords: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Cells with much error each give a point, drawn in proportion to its own error."""
    labels, errors, _ = nearest(points, codewords)
    errors *= masses
    cells = (np.bincount(labels, errors) * rng.uniform(0.5, 1, labels.max() + 1)).argsort()[-count:]
    tickets = errors / rng.exponential(size=len(errors))
    winning = np.zeros(len(codewords))
    np.maximum.at(winning, labels, tickets)
    return np.vstack((codewords, points[np.isin(labels, cells) & (tickets == winning[labels]) & (tickets > 0)]))


def _with_fewer(points: Floats, masses: Floats, codewords: Floats, levels: int) -> Floats:
    """Drop those that are missed least, but not the neighbour that is to take over from one."""
    labels, errors, runners_up = nearest(points, codewords)
    kept, needed = np.ones(len(codewords), bool), np.zeros(len(codewords), bool)
    losses = np.bincount(labels, masses * (runners_up - errors), len(codewords))
    for _ in range(len(codewords) - levels):
        dropped = np.where(kept & ~needed, losses, np.inf).argmin()
        kept[dropped] = False
        needed[np.where(kept, np.square(codewords - codewords[dropped]).sum(axis=1), np.inf).argmin()] = True
    return codewords[kept]
