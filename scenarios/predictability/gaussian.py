"""The paper's example (section 4): X ~ N(0, 1), seen by each agent in its own Gaussian noise, under squared error.

In standard units u = y1 / std(y1) and v = y2 / std(y2), E[X | u] = gain u with gain = 1 / std(y1), so

    D = floor + gain^2 E (u - z / gain)^2,   floor = 1 - gain^2,

and the guess depends only on the correlation rho = 1 / (std(y1) std(y2)).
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
from ibnumba.scenarios.predictability.design import PCQDesign
from ibnumba.scenarios.predictability.labelling import Labelling, Table, compact
from ibnumba.scenarios.predictability.model import Found, Model, Request, check_codebook_size
from ibnumba.scenarios.predictability.thresholds import Descent, ThresholdSearch, edges_around

GRID = np.linspace(-6, 6, 1025)[1:-1]  # The edges on which the paper's solver works.
LEAST_SEARCHED_SIGMA = 1e-7  # Below it the Hessian, a difference of terms in 1 / sigma, is mostly rounding.
MAX_CELLS = 4096


class GaussianModel(Model):
    def __init__(self, snr1_db: float, snr2_db: float) -> None:
        self.description = f"Gaussian, {snr1_db:g} dB and {snr2_db:g} dB"
        noise1, noise2 = 10 ** (-snr1_db / 10), 10 ** (-snr2_db / 10)
        self.std1, self.std2, self._floor = math.sqrt(1 + noise1), math.sqrt(1 + noise2), noise1 / (1 + noise1)
        self.rho = 1 / (self.std1 * self.std2)
        self.sigma = self.rho * math.sqrt(noise1 + noise2 + noise1 * noise2)  # sqrt(1 - rho^2), with all its digits
        self.pair = correlated(self.rho, self.sigma)

    @property
    def floor(self) -> float:
        return self._floor

    def evaluate(
        self, encoder: Quantizer, estimator: Quantizer | None = None, codebook: ArrayLike | None = None
    ) -> PCQDesign:
        edges, labels = _cells("encoder", encoder, self.std1)
        estimator = estimator or self._estimator(edges, labels, encoder.levels)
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

    def solve(self, weight: float, request: Request, hints: Sequence[Quantizer] = ()) -> Found[Quantizer]:
        if request.restarts is not None:
            return self._from_grid(self._table.solve(weight, request))
        return self._from_edges(self._search(weight, request).best([self._edges(hint, request) for hint in hints]))

    def descend(self, start: Quantizer, weight: float, request: Request) -> Found[Quantizer]:
        edges = self._edges(start, request)
        if request.restarts is not None:
            labels = start.encode(np.append(GRID - (GRID[1] - GRID[0]) / 2, FAR) * self.std1)
            return self._from_grid(self._table.descend(labels, weight, request))
        return self._from_edges(self._search(weight, request).descend(edges))

    def _search(self, weight: float, request: Request) -> ThresholdSearch:
        sigma = max(self.sigma, LEAST_SEARCHED_SIGMA)
        # So small a noise causes errors in proportion to it, which keeps the Lagrangian as it was.
        return ThresholdSearch(correlated(self.rho, sigma), weight * self.std1**2 * self.sigma / sigma, request)

    def _edges(self, start: Quantizer, request: Request) -> Floats:
        edges, labels = _cells("init", start, self.std1)
        if len(labels) > request.levels and request.restarts is None:
            raise ValueError(f"init has {len(labels)} cells, but levels is {request.levels}; raise levels")
        return edges

    def _from_edges(self, found: Descent) -> Found[Quantizer]:
        cells = len(found.point) - 1
        encoder = Quantizer._of(np.arange(cells), cells, checks.read_only(found.point[1:-1] * self.std1))
        return Found(encoder, self.floor + found.history / self.std1**2, found.converged)

    def _from_grid(self, found: Labelling) -> Found[Quantizer]:
        labels = compact(found.point)
        masses, moments = (np.bincount(labels, column) for column in self._table.features.T)
        labels = (moments / masses).argsort().argsort()[labels]
        changes = np.flatnonzero(np.diff(labels))
        encoder = Quantizer.from_thresholds(GRID[changes] * self.std1, cell_labels=labels[np.append(changes, -1)])
        return Found(encoder, found.history, found.converged)

    @functools.cached_property
    def _table(self) -> Table:
        edges, bins = edges_around(GRID), np.arange(len(GRID) + 1)
        masses, moments, _ = score_cells(edges, bins, edges[:1], bins[:0], self.pair.rule)
        joint = masses[:, None] * bin_masses(self.rho * moments / masses, self.sigma, GRID)
        return Table(np.column_stack((masses, moments / self.std1)), joint, bins[:0], 1.0)

    def _estimator(self, edges: Floats, labels: Ints, levels: int) -> Quantizer:
        if len(set(labels.tolist())) == len(labels):
            guess_edges, cells = likeliest_cells(edges, self.rho, self.sigma)
            thresholds, guesses = guess_edges[1:-1], labels[cells]
        else:
            thresholds, guesses = self._guesses_of_unions(edges[1:-1], labels)
        return Quantizer._of(guesses, levels, checks.read_only(thresholds * self.std2))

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


def _cells(name: str, quantizer: Quantizer, std: float) -> tuple[Floats, Ints]:
    """The edges in standard units and the labels of the cells that can occur."""
    if quantizer.edges is None:
        raise ValueError(f"{name} must act on real readings; build it with Quantizer.from_thresholds")
    thresholds = quantizer.thresholds / std
    if len(thresholds) >= MAX_CELLS:
        raise ValueError(f"{name} has {len(thresholds) + 1:,} cells, over the limit of {MAX_CELLS:,}; use fewer")
    first, last = thresholds.searchsorted((1 - FAR, FAR - 1))
    return edges_around(thresholds[first:last]), quantizer.cell_labels[first : last + 1]
