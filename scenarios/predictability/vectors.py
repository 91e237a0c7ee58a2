"""Agents known from samples, of whom some read vectors or complex numbers.

No grid is fine enough in several dimensions. So the search of tables runs on coarse bins, and gives only the starts;
the gradient then moves the cells' boundaries. A start has one site for each index, which makes its cells convex, or
keeps a site for each bin.
"""

import dataclasses
import functools
import math
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike

from ibnumba.kernels.arrays import Ints
from ibnumba.scenarios.predictability.boundaries import Readings, plainest
from ibnumba.scenarios.predictability.cells import compact
from ibnumba.scenarios.predictability.descents import Descents, Rules
from ibnumba.scenarios.predictability.design import PCQDesign
from ibnumba.scenarios.predictability.distortion import coordinates
from ibnumba.scenarios.predictability.envelope import fitted
from ibnumba.scenarios.predictability.finite import HEAVIEST, best_guesses
from ibnumba.scenarios.predictability.labelling import Labelling
from ibnumba.scenarios.predictability.model import Model, Request
from ibnumba.scenarios.predictability.samples import (
    Measurements,
    Samples,
    agreement_of,
    default_bins,
    table_of,
    tally,
)
from ibnumba.scenarios.predictability.sites import Rule, VectorQuantizer

MAX_DIMENSIONS = 64
SAMPLES_PER_ENTRY = 10  # Of a reading's covariance matrix.
MOST_CANDIDATES = 64  # Codewords on offer for each coordinate, under absolute error.
MOST_BINNED_ROWS, MOST_FEATURES = 50_000, 2**24
# In the searches of the table, whose coarse bins overstate the errors: by half, at a first guess.
WEIGHT_SHARES, HINTED_WEIGHT_SHARES, TABLE_ERRORS = (1.0, 0.4, 0.0), (0.5,), 1.5
PENALTY = 16  # Times the slope: the charge for errors past a limit.
HINTED_EFFORT = 0.25
APART = 1e3  # Sites so many units from each other feel no gradient.


class VectorModel(Model):
    finest_resolution = 3e-3  # Two descents from one start differ by about so much.

    def __init__(self, training: Samples, held_out: Samples, distortion: str | ArrayLike, bins: int | None) -> None:
        size, self.predictors = len(training.x), len(training.readings) - 1
        for agent, values in enumerate(training.readings, 1):
            _check_support(f"y{agent}", coordinates(values).shape[1], size)
        training = training.take(np.random.default_rng(0).permutation(size))  # Batches must not follow the time.
        self._data = Measurements(training, held_out, distortion, MOST_CANDIDATES)
        self.measure, rows = self._data.measure, min(size, MOST_BINNED_ROWS)
        binned = self._data.training.take(slice(rows))
        self._rows, self._readings = rows, list(map(Readings.of, binned.readings))
        features = self.measure.features(self._data.training.x[: max(MOST_FEATURES // self.measure.width, rows)])
        self._bins = [own.bins(features[:rows], bins or default_bins(rows)) for own in self._readings]
        self._counts = [int(own.max()) + 1 for own in self._bins]
        self._table = table_of(self.measure, binned.x, self._bins, self._counts)
        self.description, self.floor = f"{self._data.description}, with vector readings", self._table.floor
        self._unit = self._table.scale or 1.0
        features = np.ascontiguousarray(features.T) / (
            self._unit if len(self.measure.groups) else math.sqrt(self._unit)
        )
        self._descents = Descents(self.measure, self._data.training, features, self._unit)

    def evaluate(
        self, encoder: Rule, estimators: Sequence[Rule] | None = None, codebook: ArrayLike | None = None
    ) -> PCQDesign:
        indices = self._data.indices("encoder", encoder, 0)
        for agent, estimator in enumerate(estimators or (), 1):
            self._data.indices("estimator", estimator, agent)
        sums, masses = tally(self.measure, self._data.training.x, indices, encoder.levels)
        rules = [encoder, *(estimators or self._estimators(indices, encoder.levels))]
        return self._data.design(rules, self.measure.best_codewords(sums, masses, codebook), masses, self.floor)

    def solve(self, weight: float, request: Request, hints: Sequence[PCQDesign] = ()) -> PCQDesign:
        rules = (rule for hint in hints for rule in (hint.encoder, *hint.estimators))
        every_shape = not hints or not all(map(_is_convex, rules))
        starts = [next(self._starts(*self._on_bins(hint.encoder), False)) for hint in hints if hint.levels > 1]
        for labels in self._sketches(weight, request, hints):
            starts += self._starts(labels[self._bins[0]], labels, every_shape)
            every_shape = False
        return self._best(starts, weight, request, bool(hints))

    def descend(self, start: Rule, weight: float, request: Request) -> PCQDesign:
        found = self._best(list(self._starts(*self._on_bins(start), True)), weight, request, True)
        # The descent begins from sites that only imitate the start, so it may end above it.
        return _cheapest([found, self.evaluate(start)], weight)

    def close_in(self, start: Rule, weight: float, request: Request, error: float) -> list[PCQDesign]:
        """Search the table for labels that use up the error, and descend from those within it."""
        begun, designs = Labelling(self._on_bins(start)[1], np.empty(0), False), list[PCQDesign]()
        # From one codeword the error is sought from below, and from the other side as far above as the bins overstate.
        allowance, weight = error * (1 if start.levels == 1 else TABLE_ERRORS), min(weight, HEAVIEST * self._unit)
        labels = compact(self._table.improve(begun, PENALTY * weight, request, allowance=allowance, kicking=1).point)
        for indices, own in ((labels[self._bins[0]], labels), self._on_bins(start)):
            if indices.any():
                rules = self._descents.raced(self._starts(indices, own, True), weight, 0.0)
                designs.append(self._design(self._descents.held(rules, weight, error)))
        return designs

    def _sketches(self, weight: float, request: Request, hints: Sequence[PCQDesign]) -> list[Ints]:
        """Different labellings of the bins, each with several indices."""
        weight, found = min(weight, HEAVIEST * self._unit), []
        for turn in range(max(round(request.effort), 1)):
            search = dataclasses.replace(request, effort=1, seed=request.seed + turn)
            shares = (0.0,) if weight == 0 else HINTED_WEIGHT_SHARES if hints else WEIGHT_SHARES
            found += [self._table.sketch(share * weight, search) for share in shares]
            if hints:  # A Lloyd quantizer with a number of well-used cells between those of the neighbours.
                cells = math.prod(np.sum(hint.probabilities**2) ** (-1 / len(hints)) for hint in hints)
                found.append(
                    self._table.sketch(0.0, dataclasses.replace(search, levels=min(math.ceil(cells), request.levels)))
                )
        return list({labels.tobytes(): labels for labels in found if labels.any()}.values())

    def _on_bins(self, encoder: Rule) -> tuple[Ints, Ints]:
        """The encoder's index for each binned sample, and the commonest in each bin."""
        indices = compact(self._data.indices("init", encoder, 0)[: self._rows])
        return indices, best_guesses(agreement_of(indices, int(indices.max()) + 1, self._bins[0], self._counts[0]))

    def _starts(self, indices: Ints, labels: Ints, every_shape: bool) -> Iterator[Rules]:
        """Rules near an encoder that sends `indices` on the binned samples, and mostly `labels` on the bins."""
        levels = int(indices.max()) + 1
        convex = [own.fitted(indices, np.arange(levels), levels) for own in self._readings]
        yield convex
        if every_shape and levels > 1:
            binned = self._binned_estimators(indices, levels)
            yield [convex[0], *binned]
            yield [self._readings[0].fitted(self._bins[0], labels, levels), *binned]

    def _binned_estimators(self, indices: Ints, levels: int) -> list[VectorQuantizer]:
        predictors = zip(self._readings[1:], self._bins[1:], self._counts[1:], strict=True)
        return [
            own.fitted(bins, best_guesses(agreement_of(indices, levels, bins, count)), levels)
            for own, bins, count in predictors
        ]

    def _estimators(self, indices: Ints, levels: int) -> list[Rule]:
        """For an encoder that stays as it is. It enters the descent as one that reads its own index."""
        samples, known = self._data.training, indices[: self._rows]
        samples = samples._replace(readings=(APART * indices, *samples.readings[1:]))
        convex = [own.fitted(known, np.arange(levels), levels) for own in self._readings[1:]]
        encoder = VectorQuantizer(APART * np.arange(levels))
        starts = [encoder, *convex], [encoder, *self._binned_estimators(known, levels)]
        rules = dataclasses.replace(self._descents, samples=samples).raced(starts, self._unit, 1.0)
        return list(map(plainest, rules[1:], samples.readings[1:]))

    def _best(self, starts: Sequence[Rules], weight: float, request: Request, is_hinted: bool) -> PCQDesign:
        if request.restarts is not None:
            raise ValueError("solver='paper' needs a table, or samples of real numbers; leave it out for vectors")
        effort = max(request.effort, HINTED_EFFORT) * (HINTED_EFFORT if is_hinted else 1)
        if not starts:
            return self._silent
        found = self._design(self._descents.raced(starts, min(weight, HEAVIEST * self._unit), effort))
        if weight == 0:  # Then the race was blind to the estimators.
            found = self.evaluate(found.encoder)
        return _cheapest([self._silent, found], weight)

    @functools.cached_property
    def _silent(self) -> PCQDesign:
        """One codeword. It needs no descent, so in a race it would be ahead of better starts."""
        readings = self._data.training.readings
        rules = [plainest(VectorQuantizer(values[:1]), values) for values in readings]
        return self.evaluate(rules[0], rules[1:])

    def _design(self, rules: Rules) -> PCQDesign:
        """Without the indices that never occur, and with the others numbered by their codewords."""
        samples = self._data.training
        sums, masses = tally(self.measure, samples.x, rules[0].encode(samples.readings[0]), rules[0].levels)
        occurs, ranks = masses > 0, np.zeros(len(masses), np.int64)
        ranks[occurs] = self.measure.ranks(sums[occurs], masses[occurs])
        kept = [occurs[rule.labels] | ~occurs[rule.labels].any() for rule in rules]
        tidy = [
            rule._kept(sites, ranks[rule.labels], int(ranks.max()) + 1) for rule, sites in zip(rules, kept, strict=True)
        ]
        encoder, *estimators = map(plainest, tidy, samples.readings)
        return self.evaluate(encoder, estimators)


def _cheapest(designs: Sequence[PCQDesign], weight: float) -> PCQDesign:
    values = [fitted(design).lagrangian(weight) for design in designs]
    return dataclasses.replace(designs[int(np.argmin(values))], history=np.array([min(values)]))


def _is_convex(rule: Rule) -> bool:
    return len(np.unique(rule.labels)) == len(rule.labels)


def _check_support(name: str, dimensions: int, samples: int) -> None:
    if dimensions > MAX_DIMENSIONS:
        raise ValueError(
            f"{name} has {dimensions:,} real dimensions, over the limit of {MAX_DIMENSIONS}; project it onto fewer"
        )
    if samples < (needed := SAMPLES_PER_ENTRY * dimensions**2):
        raise ValueError(
            f"{name} has {dimensions} real dimensions, which need {needed:,} training samples, not {samples:,}; "
            "give more samples, or project it onto fewer dimensions"
        )
