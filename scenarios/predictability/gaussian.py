"""The paper's example (section 4): X ~ N(0, 1), seen by each agent in its own Gaussian noise, under squared error.

In standard units u = y1 / std(y1) and v = y2 / std(y2), E[X | u] = gain u with gain = 1 / std(y1), so

    D = floor + gain^2 E (u - z / gain)^2,   floor = 1 - gain^2,

and the guess depends only on the correlation rho = cov(y1, y2) / (std(y1) std(y2)). Where that is negative, v is
mirrored.
"""

import functools
import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.kernels.gaussian import bin_masses
from ibnumba.kernels.predictability.normal import FAR, REACH, correlated, likeliest_cells, score_cells
from ibnumba.scenarios.core import checks
from ibnumba.scenarios.models.quantizer import Quantizer
from ibnumba.scenarios.predictability.cells import compact
from ibnumba.scenarios.predictability.design import PCQDesign
from ibnumba.scenarios.predictability.distortion import check_codebook_size
from ibnumba.scenarios.predictability.labelling import Labelling, Table
from ibnumba.scenarios.predictability.model import Model, Request
from ibnumba.scenarios.predictability.sites import Rule, takes_real_readings
from ibnumba.scenarios.predictability.thresholds import Descent, ThresholdSearch, edges_around

GRID = np.linspace(-6, 6, 1025)[1:-1]  # The edges on which the paper's solver works.
LEAST_SEARCHED_SIGMA = 1e-7  # Below it the Hessian, a difference of terms in 1 / sigma, is mostly rounding.
LEAST_RHO, LEAST_SIGMA = 1e-10, 1e-15  # As at the extreme SNRs.
MAX_CELLS = 4096


class GaussianModel(Model):
    def __init__(self, snr1_db: float, snr2_db: float, correlation: float) -> None:
        self.description = f"Gaussian, {snr1_db:g} dB and {snr2_db:g} dB"
        self.description += f", noises correlated by {correlation:g}" if correlation else ""
        first, second = 10 ** (-snr1_db / 20), 10 ** (-snr2_db / 20)  # The noises' standard deviations.
        self.std1, self.std2, self.floor = math.hypot(1, first), math.hypot(1, second), first**2 / (1 + first**2)
        covariance, product = 1 + correlation * first * second, first * second
        # The determinant of the readings' covariance, as a sum of terms that cannot cancel.
        determinant = (first - second) ** 2 + (1 - correlation) * product * (2 + (1 + correlation) * product)
        self.rho = max(abs(covariance) / (self.std1 * self.std2), LEAST_RHO)
        self.sigma = max(math.sqrt(determinant) / (self.std1 * self.std2), LEAST_SIGMA)
        self.std2 = math.copysign(self.std2, covariance)
        self.pair = correlated(self.rho, self.sigma)

    def evaluate(
        self, encoder: Rule, estimators: Sequence[Rule] | None = None, codebook: ArrayLike | None = None
    ) -> PCQDesign:
        edges, labels = _cells("encoder", encoder, self.std1)
        (estimator,) = estimators or [self._estimator(edges, labels, encoder.levels)]
        sums = score_cells(edges, labels, *_cells("estimator", estimator, self.std2), self.pair.rule)
        masses, moments = (np.bincount(labels, row, encoder.levels).astype(float) for row in sums[:2])
        if codebook is None:
            points = moments / np.maximum(masses, 1e-300)
        else:
            points = checks.finite_array("codebook", codebook, ndim=1) * self.std1
            check_codebook_size(len(points), encoder.levels)
        distortion = self.floor + (1 + float(points @ (masses * points - 2 * moments))) / self.std1**2
        return PCQDesign(
            encoder=encoder,
            estimator=estimator,
            codebook=points / self.std1,
            probabilities=masses,
            distortion=distortion,
            error_probability=min(max(float(sums[2].sum()), 0.0), 1.0),
            floor=self.floor,
            history=np.array([distortion]),
        )

    def solve(self, weight: float, request: Request, hints: Sequence[PCQDesign] = ()) -> PCQDesign:
        if request.restarts is not None:
            return self._from_grid(self._table.solve(weight, request))
        return self._from_edges(
            self._search(weight, request).best([self._edges(hint.encoder, request) for hint in hints])
        )

    def descend(self, start: Rule, weight: float, request: Request) -> PCQDesign:
        edges = self._edges(start, request)
        if request.restarts is not None:
            labels = start.encode(np.append(GRID - (GRID[1] - GRID[0]) / 2, FAR) * self.std1)
            return self._from_grid(self._table.descend(labels, weight, request))
        return self._from_edges(self._search(weight, request).descend(edges))

    def _search(self, weight: float, request: Request) -> ThresholdSearch:
        sigma = max(self.sigma, LEAST_SEARCHED_SIGMA)
        # So small a noise causes errors in proportion to it, which keeps the Lagrangian as it was.
        return ThresholdSearch(correlated(self.rho, sigma), weight * self.std1**2 * self.sigma / sigma, request)

    def _edges(self, start: Rule, request: Request) -> Floats:
        edges, labels = _cells("init", start, self.std1)
        if len(labels) > request.levels and request.restarts is None:
            raise ValueError(f"init has {len(labels)} cells, but levels is {request.levels}; raise levels")
        return edges

    def _from_edges(self, found: Descent) -> PCQDesign:
        cells = len(found.point) - 1
        encoder = Quantizer._of(np.arange(cells), cells, checks.read_only(found.point[1:-1] * self.std1))
        return self._reported(encoder, found._replace(history=self.floor + found.history / self.std1**2))

    def _from_grid(self, found: Labelling) -> PCQDesign:
        labels = compact(found.point)
        masses, moments = (np.bincount(labels, column) for column in (self._table.masses, self._table.features[:, 0]))
        labels = (moments / masses).argsort().argsort()[labels]
        changes = np.flatnonzero(np.diff(labels))
        encoder = Quantizer.from_thresholds(GRID[changes] * self.std1, cell_labels=labels[np.append(changes, -1)])
        return self._reported(encoder, found)

    @functools.cached_property
    def _table(self) -> Table:
        edges, bins = edges_around(GRID), np.arange(len(GRID) + 1)
        masses, moments, _ = score_cells(edges, bins, edges[:1], bins[:0], self.pair.rule)
        joint = masses[:, None] * bin_masses(self.rho * moments / masses, self.sigma, GRID)
        return Table(
            moments[:, None] / self.std1, joint, bins[:0], 1 - float(moments @ (moments / masses)) / self.std1**2
        )

    def _estimator(self, edges: Floats, labels: Ints, levels: int) -> Quantizer:
        if len(set(labels.tolist())) == len(labels):
            guess_edges, cells = likeliest_cells(edges, self.rho, self.sigma)
            thresholds, guesses = guess_edges[1:-1], labels[cells]
        else:
            thresholds, guesses = self._guesses_of_unions(edges[1:-1], labels)
        way = 1 if self.std2 > 0 else -1
        return Quantizer._of(guesses[::way].copy(), levels, checks.read_only(thresholds[::way] * self.std2))

    def _guesses_of_unions(self, thresholds: Floats, labels: Ints) -> tuple[Floats, Ints]:
        """The MAP estimator when an index has several cells: scan the readings, then bisect each change of guess."""
        order = labels.argsort()
        used, firsts = np.unique(labels[order], return_index=True)

        def likeliest(readings: Floats) -> Ints:
            chances = bin_masses(self.rho * readings, self.sigma, thresholds)
            return np.asarray(used[np.add.reduceat(chances[:, order], firsts, axis=1).argmax(axis=1)])

        middles = (thresholds[1:] + thresholds[:-1]) / (2 * self.rho)
        scan = np.union1d(np.linspace(-REACH, REACH, 4097), middles.clip(-REACH, REACH))
        guesses = likeliest(scan)
        changes = np.flatnonzero(np.diff(guesses))
        low, high = scan[changes], scan[changes + 1]
        for _ in range(36):
            middle = (low + high) / 2
            unchanged = likeliest(middle) == guesses[changes]
            low, high = np.where(unchanged, middle, low), np.where(unchanged, high, middle)
        return high, guesses[np.append(changes, -1)]


def _cells(name: str, quantizer: Rule, std: float) -> tuple[Floats, Ints]:
    """The edges in standard units and the labels of the cells that can occur."""
    if not takes_real_readings(quantizer):
        raise ValueError(f"{name} must act on real readings; build it with Quantizer.from_thresholds")
    way = 1 if std > 0 else -1
    thresholds, labels = quantizer.thresholds[::way] / std, quantizer.cell_labels[::way]
    if len(thresholds) >= MAX_CELLS:
        raise ValueError(f"{name} has {len(thresholds) + 1:,} cells, over the limit of {MAX_CELLS:,}; use fewer")
    first, last = thresholds.searchsorted((1 - FAR, FAR - 1))
    return edges_around(thresholds[first:last]), labels[first : last + 1].copy()
