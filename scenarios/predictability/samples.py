"""Agents known from samples (section 3.3).

On continuous readings the empirical estimator degenerates: every y2 occurs once, so it memorises the index and never
errs. Binning the readings prevents that, averaging d(x, z) over each bin of y1 estimates eq. (7), and samples that the
solver never sees give the reported figures.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.scenarios.core import checks
from ibnumba.scenarios.models.binning import distinct_values, fine_edges
from ibnumba.scenarios.predictability.design import PCQDesign
from ibnumba.scenarios.predictability.distortion import CostMatrix, Distortion, as_vectors, checked_points, measure_for
from ibnumba.scenarios.predictability.finite import FiniteModel, side_by_side, summed_by
from ibnumba.scenarios.predictability.labelling import Table
from ibnumba.scenarios.predictability.sites import Rule, bins_between, takes_real_readings

MOST_DEFAULT_BINS, MAX_BINS = 256, 4096
MOST_CANDIDATES = 256  # Codewords on offer for each coordinate, under absolute error.
CHUNK_ENTRIES = 2**20


class Samples(NamedTuple):
    x: NDArray[Any]
    readings: tuple[NDArray[Any], ...]

    @classmethod
    def checked(cls, x: ArrayLike, readings: Sequence[ArrayLike], prefix: str = "") -> Self:
        named = {"x": x} | {f"y{agent}": values for agent, values in enumerate(readings, 1)}
        states, *arrays = (checked_points(prefix + name, values) for name, values in named.items())
        if any(len(array) != len(states) for array in arrays):
            shapes = ", ".join(str(array.shape) for array in (states, *arrays))
            raise ValueError(f"{prefix}{', '.join(named)} have shapes {shapes}; give each a row for every sample")
        return cls(states, tuple(arrays))

    def take(self, rows: Ints | slice) -> Self:
        return type(self)(self.x[rows], tuple(values[rows] for values in self.readings))

    def split(self, share: float, seed: int) -> tuple[Self, Self]:
        """Training samples, and a random `share` to hold out."""
        if not 0 < share < 1:
            raise ValueError(f"held_out must be a share between 0 and 1, or samples (x, y1, y2), not {share!r}")
        if len(self.x) < 2:
            raise ValueError("x has one sample; give at least two, so that one can be held out")
        rows = np.random.default_rng(seed).permutation(len(self.x))
        held = min(math.ceil(share * len(rows)), len(rows) - 1)
        return self.take(rows[held:]), self.take(rows[:held])


class Measurements:
    """Training and held-out samples, with their states as the `measure` takes them."""

    def __init__(self, training: Samples, held_out: Samples, distortion: str | ArrayLike, candidates: int) -> None:
        for agent, (own, other) in enumerate(
            zip((training.x, *training.readings), (held_out.x, *held_out.readings), strict=True)
        ):
            if (own.shape[1:], own.dtype) != (other.shape[1:], other.dtype):
                name = f"y{agent}" if agent else "x"
                raise ValueError(f"held_out {name} must hold points of the same kind and dimension as {name}")
        self.measure, states = measure_for(distortion, "x", training.x, len(training.x), candidates)
        others = (
            self.measure.states("x", held_out.x)
            if isinstance(self.measure, CostMatrix)
            else as_vectors("x", held_out.x)
        )
        self.training, self.held_out = training._replace(x=states), held_out._replace(x=others)
        self.description = f"{len(states):,} samples and {len(others):,} held out"

    def indices(self, name: str, rule: Rule, agent: int) -> Ints:
        """What a rule, which may be the user's, says on the training samples."""
        readings = self.training.readings[agent]
        with checks.located(f"{name} does not fit y{agent + 1}"):
            if (indices := rule.encode(readings)).shape != (len(readings),):
                raise ValueError(f"it must give one index for each reading of shape {readings.shape[1:]}")
        return indices

    def design(self, rules: Sequence[Rule], codewords: NDArray[Any], masses: Floats, floor: float) -> PCQDesign:
        """With the encoder first among the `rules`."""
        (indices, wrong), (sent, training_wrong) = agreed(self.held_out, rules), agreed(self.training, rules)
        training_distortion = self.measure.mean_loss(self.training.x, codewords, sent)
        return PCQDesign(
            encoder=rules[0],
            estimator=rules[1],
            further_estimators=tuple(rules[2:]),
            codebook=self.measure.codebook(codewords),
            probabilities=masses,
            distortion=self.measure.mean_loss(self.held_out.x, codewords, indices),
            error_probability=float(wrong.mean()),
            predictor_errors=wrong.mean(axis=1),
            any_error_probability=float(wrong.any(axis=0).mean()),
            floor=floor,
            history=np.array([training_distortion]),
            held_out_samples=len(self.held_out.x),
            training_distortion=training_distortion,
            training_error_probability=float(training_wrong.mean()),
        )


def agreed(samples: Samples, rules: Sequence[Rule]) -> tuple[Ints, NDArray[np.bool_]]:
    """The index that the first rule sends on each sample, and whether each of the others guesses it wrong."""
    indices, *guesses = (rule.encode(values) for rule, values in zip(rules, samples.readings, strict=True))
    return indices, indices != np.array(guesses)


def tally(measure: Distortion, states: NDArray[Any], labels: Ints, levels: int) -> tuple[Floats, Floats]:
    """The features and the mass of each label."""
    step = max(CHUNK_ENTRIES // measure.width, 1)
    chunks = (slice(start, start + step) for start in range(0, len(states), step))
    sums = sum(summed_by(labels[rows], measure.features(states[rows]), levels) for rows in chunks)
    return np.asarray(sums) / len(states), np.bincount(labels, minlength=levels) / len(states)


def agreement_of(labels: Ints, levels: int, bins: Ints, count: int) -> Floats:
    """p(label, bin)."""
    checks.table_size("encoder", levels * count, "use fewer levels")
    return np.bincount(labels * count + bins, minlength=levels * count).reshape(levels, count) / len(bins)


def table_of(measure: Distortion, states: NDArray[Any], bins: Sequence[Ints], counts: Sequence[int]) -> Table:
    """From the bin of each sample, for each agent. No bin of the first is empty."""
    checks.table_size("bins", counts[0] * sum(counts[1:]), "use fewer bins or agents")
    sums, masses = tally(measure, states, bins[0], counts[0])
    floor = measure.mean_loss(states, measure.centroids(sums, masses), bins[0])
    joints = [agreement_of(bins[0], counts[0], *own) for own in zip(bins[1:], counts[1:], strict=True)]
    return Table(sums, side_by_side(joints), measure.groups, floor)


def default_bins(samples: int) -> int:
    return min(max(math.isqrt(samples), 2), MOST_DEFAULT_BINS)


def _middle_readings(readings: Floats, edges: Floats) -> Floats:
    """The median reading of each bin; none is empty."""
    ordered = np.sort(readings)
    bounds = np.concatenate(([0], ordered.searchsorted(edges), [len(ordered)]))
    return np.asarray(ordered[(bounds[1:] + bounds[:-1]) // 2])


class SampleModel(FiniteModel):
    """Every reading is one real number."""

    def __init__(self, training: Samples, held_out: Samples, distortion: str | ArrayLike, bins: int | None) -> None:
        self._data, readings = Measurements(training, held_out, distortion, MOST_CANDIDATES), training.readings
        edges = [
            checks.read_only(fine_edges(*distinct_values(values), bins or default_bins(len(values))))
            for values in readings
        ]
        counts = [len(own) + 1 for own in edges]
        self._bins = [own.searchsorted(values, "right") for own, values in zip(edges, readings, strict=True)]
        self._typical = list(map(_middle_readings, readings, edges))
        self.table = table_of(self._data.measure, self._data.training.x, self._bins, counts)
        self.description, self.floor = f"{self._data.description}, bins {', '.join(map(str, counts))}", self.table.floor
        super().__init__(
            self._data.measure, self.table.features, self.table.masses, list(map(bins_between, edges, counts))
        )

    def evaluate(
        self, encoder: Rule, estimators: Sequence[Rule] | None = None, codebook: ArrayLike | None = None
    ) -> PCQDesign:
        levels, counts = encoder.levels, [grid.levels for grid in self.grids[1:]]
        for agent, estimator in enumerate(estimators or (), 1):
            self._data.indices("estimator", estimator, agent)
        if takes_real_readings(encoder) and encoder.edges is getattr(self.grids[0], "edges", None):
            sums, joint = (summed_by(encoder.labels, rows, levels) for rows in (self.features, self.table.joint))
            masses, agreements = joint.sum(axis=1), np.split(joint, np.cumsum(counts[:-1], dtype=np.int64), axis=1)
        else:  # Thresholds of the user's own may cut through the bins.
            labels = self._data.indices("encoder", encoder, 0)
            sums, masses = tally(self.measure, self._data.training.x, labels, levels)
            agreements = [agreement_of(labels, levels, *own) for own in zip(self._bins[1:], counts, strict=True)]
        rules = [encoder, *(estimators or self.best_estimators(agreements))]
        return self._data.design(rules, self.measure.best_codewords(sums, masses, codebook), masses, self.floor)

    def labels_of(self, name: str, rule: Rule, agent: int) -> Ints:
        with checks.located(f"{name} does not fit y{agent + 1}"):
            return rule.encode(self._typical[agent])
