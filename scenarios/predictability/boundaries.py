"""Cells around sites, fitted to samples of vectors and moved along the gradient of the soft Lagrangian."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.kernels.predictability.bins import CANDIDATES, SQUARED
from ibnumba.kernels.predictability.soft import BATCH, Pool, Schedule, Sites, move_sites
from ibnumba.kernels.tables import pool_columns
from ibnumba.scenarios.core.racing import Settings
from ibnumba.scenarios.models.bins import midpoints, starts_of
from ibnumba.scenarios.models.quantizer import Quantizer
from ibnumba.scenarios.predictability.cells import boxes, cells_of, compact
from ibnumba.scenarios.predictability.distortion import Distortion, coordinates, shaped_like
from ibnumba.scenarios.predictability.kmeans import best_labels
from ibnumba.scenarios.predictability.sites import Rule, VectorQuantizer

OUTLYING = 1e-3  # The share on either side of a coordinate that is clipped where it would swamp a covariance.
LEAST_SPREAD = 1e-6  # Within the cells, along any direction, as a share of the readings' variance.
FLAT = 1e-11  # Less spread than this, as a share of the coordinates' own, is rounding.
LEAST_SHARE = 0.05  # Of the features' variance, credited to the directions whose effect may not be linear.
BINNING = Settings(tol=1e-2, max_iterations=10)
QUANTILE_ROWS = 10_000
SKETCH_ROWS = 4096  # From which the first running sums are taken.


class Readings(NamedTuple):
    """One agent's training readings, and their coordinates, without outliers, along axes that make them white."""

    values: NDArray[Any]
    white: Floats
    centre: Floats
    axes: Floats

    @classmethod
    def of(cls, values: NDArray[Any]) -> "Readings":
        points = coordinates(values)
        usual = points[(points == _clipped(points)).all(axis=1)]
        centre, spreads = usual.mean(axis=0), np.where(np.ptp(usual, axis=0) > 0, usual.std(axis=0), 1.0)
        _, lengths, directions = np.linalg.svd((usual - centre) / spreads / np.sqrt(len(usual)), full_matrices=False)
        axes = directions.T / np.where(lengths > FLAT, lengths, 1.0) / spreads[:, None]
        return cls(values, _clipped((points - centre) @ axes), centre, axes)

    def bins(self, features: Floats, most: int) -> Ints:
        """The bin of each reading. Bins are narrow along the directions that tell most of the `features`."""
        features = _clipped(features)
        features -= features.mean(axis=0)
        slopes = self.white.T @ features / (np.linalg.norm(features) * np.sqrt(len(features)) or 1.0)
        shares, directions = np.linalg.eigh(slopes @ slopes.T)
        points, masses = self.white @ (directions * np.sqrt(shares + LEAST_SHARE / len(shares))), np.ones(len(features))
        return best_labels(points, masses, most, BINNING, boxes(points, masses, most).centroids).point

    def fitted(self, cells: Ints, labels: Ints, levels: int) -> VectorQuantizer:
        """A site at the mean of each cell of the readings, with axes that give the cells unit covariance.

        That is Fisher's discriminant, and it sets the units of softness and of steps.
        """
        points, used = self.white, np.bincount(cells, minlength=len(labels)) > 0
        found = cells_of(points, np.ones(len(points)), compact(cells))
        residuals = points - found.centroids[found.labels]
        variances, directions = np.linalg.eigh(residuals.T @ residuals / len(points))
        sites = shaped_like(self.centre + found.centroids @ np.linalg.inv(self.axes), self.values)
        axes = self.axes @ directions / np.sqrt(variances.clip(0) + LEAST_SPREAD)
        return VectorQuantizer(sites, labels[used], levels=levels, axes=axes)


def _clipped(points: Floats) -> Floats:
    low, high = np.quantile(points[:QUANTILE_ROWS], [OUTLYING, 1 - OUTLYING], axis=0, method="nearest")
    return np.where(low < high, points.clip(low, high), points)


def moved(
    rules: Sequence[VectorQuantizer], readings: Sequence[NDArray[Any]], features: Floats, measure: Distortion,
    weight: float, schedule: Schedule,
) -> list[VectorQuantizer]:  # fmt: skip
    """The rules after a descent on these samples. `features` has them along its last axis."""
    rows, levels = min(schedule.steps * BATCH, features.shape[1]), rules[0].levels
    turned = [rule._turned(coordinates(values[:rows])).T for rule, values in zip(rules, readings, strict=True)]
    first_axes, first_sites = starts_of(map(len, turned)), starts_of(len(rule.sites) for rule in rules)
    places = np.zeros((first_sites[-1], max(map(len, turned)) + 1))
    parts = np.split(places, first_sites[1:-1])
    for rule, own, part in zip(rules, turned, parts, strict=True):
        part[:, : len(own)], part[:, -1] = rule._turned(coordinates(rule.sites)), rule.offsets
    indices = rules[0].encode(readings[0][: min(rows, SKETCH_ROWS)])
    sums = pool_columns(np.vstack((features[:, : len(indices)], np.ones(len(indices)))), indices, levels).T
    kind = CANDIDATES if len(measure.groups) else SQUARED
    pool = Pool(np.ascontiguousarray(np.vstack(turned)), first_axes, features, measure.groups, kind)
    labels = np.concatenate([rule.labels for rule in rules])
    move_sites(
        pool, weight, schedule, Sites(places, labels, first_sites, np.ascontiguousarray(sums * BATCH / len(indices)))
    )
    return [
        _placed(rule, part[:, : len(own)], part[:, -1]) for rule, own, part in zip(rules, turned, parts, strict=True)
    ]


def _placed(rule: VectorQuantizer, turned: Floats, offsets: Floats) -> VectorQuantizer:
    sites = turned if rule.axes is None else turned @ np.linalg.inv(rule.axes)
    return rule._with(sites=shaped_like(sites, rule.sites), offsets=offsets)


def plainest(rule: VectorQuantizer, values: NDArray[Any]) -> Rule:
    """The rule as thresholds between these readings, if each is one real number."""
    if values.ndim > 1 or values.dtype.kind == "c":
        return rule
    labels = rule.encode(distinct := np.unique(values))
    changes = np.flatnonzero(np.diff(labels))
    return Quantizer.from_thresholds(
        midpoints(distinct)[changes], cell_labels=labels[np.append(changes, -1)], levels=rule.levels
    )
