"""Agents known from samples (section 3.3).

On continuous readings the empirical estimator degenerates: every y2 occurs once, so it memorises the index and never
errs. Binning the readings prevents that, averaging d(x, z) over each bin of y1 estimates eq. (7), and samples that the
solver never sees give the reported figures.
"""

import math
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.scenarios.core import checks
from ibnumba.scenarios.models.binning import distinct_values, fine_edges
from ibnumba.scenarios.models.quantizer import Quantizer
from ibnumba.scenarios.predictability.design import PCQDesign
from ibnumba.scenarios.predictability.distortion import CostMatrix, as_vectors, measure_for
from ibnumba.scenarios.predictability.finite import FiniteModel, summed_by

MOST_DEFAULT_BINS, MAX_BINS = 256, 4096
FEWEST_IN_BIN = 5
MOST_CANDIDATES = 256  # Codewords on offer for each coordinate, under absolute error.
CHUNK_ENTRIES = 2**20


class Samples(NamedTuple):
    x: NDArray[Any]
    y1: Floats
    y2: Floats

    @classmethod
    def checked(cls, x: ArrayLike, y1: ArrayLike, y2: ArrayLike, prefix: str = "") -> Self:
        sizes = [len(as_vectors(f"{prefix}x", x))]
        readings = [checks.finite_array(prefix + name, y, ndim=1) for name, y in (("y1", y1), ("y2", y2))]
        if len(set(sizes := [*sizes, *map(len, readings)])) > 1:
            raise ValueError(f"{prefix}x, y1 and y2 have {sizes} entries; give one of each for every sample")
        return cls(np.array(x), *readings)

    def take(self, rows: Ints) -> Self:
        return type(self)(self.x[rows], self.y1[rows], self.y2[rows])

    def binned(self, edges: tuple[Floats, Floats]) -> list[Ints]:
        return [edges[0].searchsorted(self.y1, "right"), edges[1].searchsorted(self.y2, "right")]

    def split(self, share: float, seed: int) -> tuple[Self, Self]:
        """Training samples, and a random `share` to hold out."""
        if not 0 < share < 1:
            raise ValueError(f"held_out must be a share between 0 and 1, or samples (x, y1, y2), not {share!r}")
        if len(self.x) < 2:
            raise ValueError("x has one sample; give at least two, so that one can be held out")
        rows = np.random.default_rng(seed).permutation(len(self.x))
        held = min(math.ceil(share * len(rows)), len(rows) - 1)
        return self.take(rows[held:]), self.take(rows[:held])


def bin_edges(readings: Floats, bins: int) -> Floats:
    """The usual edges for samples, less those that leave a bin so empty that the estimator would memorise it."""
    distinct, shares = distinct_values(readings)
    edges, kept, last = fine_edges(distinct, shares, bins), [], 0
    fewest = min(max(len(readings) // (10 * bins), FEWEST_IN_BIN), len(readings) // bins) * (len(distinct) > bins)
    for edge, below in zip(edges, np.sort(readings).searchsorted(edges), strict=True):
        if min(below - last, len(readings) - below) >= fewest:
            kept.append(edge)
            last = below
    return checks.read_only(np.array(kept))


def _middle_readings(readings: Floats, edges: Floats) -> Floats:
    """The median reading of each bin; none is empty."""
    ordered = np.sort(readings)
    bounds = np.concatenate(([0], ordered.searchsorted(edges), [len(ordered)]))
    return np.asarray(ordered[(bounds[1:] + bounds[:-1]) // 2])


class SampleModel(FiniteModel):
    def __init__(self, training: Samples, held_out: Samples, distortion: str | ArrayLike, bins: int | None) -> None:
        size = len(training.x)
        bins = min(max(math.isqrt(size), 2), MOST_DEFAULT_BINS) if bins is None else bins
        masses = np.full(size, 1 / size)
        self.measure, states = measure_for(distortion, "x", training.x, masses, MOST_CANDIDATES)
        self._training, self._held_out = training._replace(x=states), held_out._replace(x=self._states(held_out.x))
        edges = bin_edges(training.y1, bins), bin_edges(training.y2, bins)
        self._bins, self._held_out_bins = training.binned(edges), held_out.binned(edges)
        self._shape = [len(bounds) + 1 for bounds in edges]
        self.description = (
            f"{size:,} samples and {len(held_out.x):,} held out, {self._shape[0]} and {self._shape[1]} bins"
        )
        self._typical = _middle_readings(training.y1, edges[0]), _middle_readings(training.y2, edges[1])
        tables = self._tally(self._bins[0], self._shape[0])
        super().__init__(self.measure, *tables, self.measure.constant(states, masses), edges)

    def evaluate(
        self, encoder: Quantizer, estimator: Quantizer | None = None, codebook: ArrayLike | None = None
    ) -> PCQDesign:
        if encoder.edges is self.edges[0]:
            sums, agreement = (summed_by(encoder.labels, rows, encoder.levels) for rows in (self.features, self.joint))
        else:  # Thresholds of the user's own may cut through the bins.
            sums, agreement = self._tally(encoder.encode(self._training.y1), encoder.levels)
        masses, estimator = agreement.sum(axis=1), estimator or self.best_estimator(agreement)
        codewords = self.best_codewords(sums, masses, codebook)

        def score(samples: Samples, bins: list[Ints]) -> tuple[float, float]:
            indices, guesses = (
                quantizer.labels[own] if quantizer.edges is edges else quantizer.encode(readings)
                for quantizer, edges, own, readings in zip(
                    (encoder, estimator), self.edges, bins, samples[1:], strict=True
                )
            )
            errors = np.mean(indices != guesses)
            return float(self.measure.losses(samples.x, codewords.take(indices, axis=0)).mean()), float(errors)

        distortion, error = score(self._held_out, self._held_out_bins)
        training_distortion, training_error = score(self._training, self._bins)
        return PCQDesign(
            encoder=encoder,
            estimator=estimator,
            codebook=self.measure.codebook(codewords),
            probabilities=masses,
            distortion=distortion,
            error_probability=error,
            floor=self.floor,
            history=np.array([training_distortion]),
            held_out_samples=len(self._held_out.x),
            training_distortion=training_distortion,
            training_error_probability=training_error,
        )

    def labels_of(self, name: str, quantizer: Quantizer, agent: int) -> Ints:
        return quantizer.encode(self._typical[agent])

    def _states(self, x: NDArray[Any]) -> NDArray[Any]:
        if isinstance(self.measure, CostMatrix):
            return self.measure.states("x", x)
        if x.shape[1:] != self.measure.example.shape[1:] or np.iscomplexobj(x) != np.iscomplexobj(self.measure.example):
            raise ValueError("held_out x must hold points of the same kind and dimension as x")
        return as_vectors("x", x)

    def _tally(self, labels: Ints, levels: int) -> tuple[Floats, Floats]:
        """The features of each label, and p(label, bin of y2), over the training samples."""
        states, others, step = self._training.x, self._shape[1], max(CHUNK_ENTRIES // self.measure.width, 1)
        checks.table_size("encoder", levels * others, "use fewer levels")
        chunks = (slice(start, start + step) for start in range(0, len(states), step))
        sums = sum(summed_by(labels[rows], self.measure.features(states[rows]), levels) for rows in chunks)
        counts = np.bincount(labels * others + self._bins[1], minlength=levels * others).reshape(levels, others)
        return np.asarray(sums) / len(states), counts / len(states)
