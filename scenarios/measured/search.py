"""The search for a learnt design: starts compete for the thresholds, and recipes for the receiver.

Starts are judged on the training rows, since all have as many parameters. Recipes are judged on blocks of rows that
they were trained without. The best recipes' receivers are then averaged, which steadies them.
"""

import functools
import math
from typing import NamedTuple

import numpy as np

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.scenarios.core.progress import Progress, track
from ibnumba.scenarios.measured import payload
from ibnumba.scenarios.measured.binned import BLOCKS
from ibnumba.scenarios.measured.cells import Cells, even_cells
from ibnumba.scenarios.measured.learner import Learner
from ibnumba.scenarios.measured.redesign import redesigns
from ibnumba.scenarios.measured.starts import FAR, starts_of_training
from ibnumba.scenarios.measured.trainer import Recipe, Trainer

LIGHT = Recipe(decay=0.1, sparsity=10, dropout=0.05, hidden=0.5)
PLAIN = Recipe(decay=1, sparsity=4, dropout=0.1, hidden=1)
REDUNDANT = Recipe(decay=0.7, sparsity=3, dropout=0.15, hidden=9)
INDEPENDENT = Recipe(decay=1, sparsity=0, dropout=0.05, hidden=0.5, jitter=0.015, mixed=0.9)
HEAVY = Recipe(decay=5, sparsity=10, dropout=0.15, hidden=9, jitter=0.03)
RECIPES = (REDUNDANT, LIGHT, INDEPENDENT, HEAVY)

STEPS = 25  # A run of length 1 takes so many times the root of the number of rows,
EXTRA_ROWS = 1000  # and of these, since thresholds need their steps however few the rows are.
START_LENGTH, BLOCK_LENGTH, FINAL_LENGTH, PARTNER_LENGTH, ROUND_LENGTH = 0.6, 0.3, 2.0, 0.5, 0.15
STARTS, PAYLOAD_STARTS = 3, 5  # Pruning is greedy, so its outcome varies more.
FINAL_JITTER = 0.04
REDESIGNS = 3
REDESIGNED_SHARE = 1 / 8  # Of the sensors, at a time.
CLEAR_SHARE = 0.01  # Of the loss, which new cells must save.
ROWS_A_CUT = 20  # With fewer, thresholds that have seen a block's rows would flatter it, so they start afresh.
MAX_PARTNERS = 2
JUDGED_ROWS = 2048
TELLING_ROWS = 1000  # Once so many are judged, the worst recipe drops out after each block.
VALIDATED_ROWS = 30_000
SHARPNESSES = np.geomspace(1 / 16, 4, 25)
TRUST = 0.6  # Receivers of short runs on fewer rows need more correcting than the final one.


class Found(NamedTuple):
    """Learners with the same cells, the weight of each one's evidence, and their loss on the validation blocks."""

    learners: list[Learner]
    weight: float
    validation_loss: float


class Search:
    def __init__(self, trainer: Trainer, receiver: str, effort: float, contiguous: bool | None) -> None:
        self.trainer, self.data, self.effort, self.contiguous = trainer, trainer.data, effort, contiguous
        self.plain = PLAIN._replace(additive=receiver == "additive")
        self.recipes = [recipe._replace(additive=receiver == "additive") for recipe in RECIPES]
        self.recipes += [PLAIN._replace(additive=True)] * (receiver == "auto")

    def run(self, levels: list[int], total_bits: int | None, progress: Progress) -> Found:
        count = max(round((STARTS if total_bits is None else PAYLOAD_STARTS) * math.sqrt(self.effort)), 1)
        starts = list(starts_of_training(self.trainer, levels, self.contiguous, count))
        stages = track(range(len(starts) + 3), len(starts) + 3, "stage", progress)
        learners = [self._started(*start, total_bits) for _, start in zip(stages, starts, strict=False)]
        rows = self._some(np.arange(len(self.data.truths)), 4 * JUDGED_ROWS)
        cells = self._redesigned(min(learners, key=lambda each: self._fit(each, rows)), rows).cells
        next(stages)
        recipes, sharpness, loss = self._validated(cells)
        next(stages)
        first = self.trainer.run(cells, recipes[0], self._steps(FINAL_LENGTH), FINAL_JITTER)
        partners = [self.trainer.run(first.cells, each, self._steps(PARTNER_LENGTH), 0.0) for each in recipes[1:]]
        next(stages, None)
        return Found([first, *partners], sharpness / len(recipes), loss)

    def _started(self, cells: dict[int, Cells], jitter: float, total_bits: int | None) -> Learner:
        learner = self.trainer.run(cells, self.plain, self._steps(START_LENGTH), jitter)
        if total_bits is None:
            return learner
        rows, steps = self._some(np.arange(len(self.data.truths)), JUDGED_ROWS), self._steps(ROUND_LENGTH)
        judge = functools.partial(self._loss, rows=rows, deciding=True)
        learner = payload.pruned(self.trainer, learner, total_bits, self.plain, steps, rows, judge)
        return self.trainer.run(learner.cells, self.plain, self._steps(FINAL_LENGTH), FINAL_JITTER)

    def _redesigned(self, learner: Learner, rows: Ints) -> Learner:
        """Gradients move a threshold only so far. This gives the sensors that promise most new cells altogether."""
        least, share = self._fit(learner, rows), math.ceil(REDESIGNED_SHARE * len(learner.cells))
        offers: list[tuple[int, Cells]] = []
        for _ in range(round(REDESIGNS * math.sqrt(self.effort))):
            offers = offers or redesigns(self.trainer, learner, rows[:: -(-len(rows) // JUDGED_ROWS)], self.contiguous)
            if not offers:
                break
            taken, offers = offers[:share], offers[share:]
            rival = self.trainer.run(learner.cells | dict(taken), self.plain, self._steps(START_LENGTH), FINAL_JITTER)
            if (loss := self._fit(rival, rows)) < (1 - CLEAR_SHARE) * least:
                learner, least, offers = rival, loss, []
        return learner

    def _fit(self, learner: Learner, rows: Ints) -> float:
        return self._loss(learner.evidence(learner.sums(self.data, rows)), rows, True)

    def _validated(self, cells: dict[int, Cells]) -> tuple[list[Recipe], float, float]:
        """The recipes to average, the factor for their evidence, and their loss."""
        data, jitter, trust = self.data, FINAL_JITTER, TRUST
        if (data.blocks < 0).all():
            return [self.recipes[0], self.recipes[2]], 1.0, math.nan
        if data.weights.sum() < ROWS_A_CUT * sum(len(own.cuts) for own in cells.values()):
            cells = {m: even_cells(data.columns[m], own.levels, self.trainer.capacities[m]) for m, own in cells.items()}
            jitter, trust = FAR, 1.0
        evidence, rows = {recipe: np.empty((data.source.states, 0)) for recipe in self.recipes}, np.empty(0, np.int64)
        for block in range(BLOCKS):
            own = self._some(np.flatnonzero(data.blocks == block), VALIDATED_ROWS // BLOCKS)
            for recipe, earlier in evidence.items():
                learner = self.trainer.run(cells, recipe, self._steps(BLOCK_LENGTH), jitter, block)
                evidence[recipe] = np.hstack([earlier, learner.evidence(learner.sums(data, own))])
            rows = np.append(rows, own)
            losses = {recipe: self._calibrated(each, rows) for recipe, each in evidence.items()}
            ranked = sorted(evidence, key=losses.__getitem__)
            if len(rows) >= TELLING_ROWS and len(ranked) > 1 + MAX_PARTNERS:
                del evidence[ranked[-1]]
        sizes = range(1, min(len(ranked), 1 + MAX_PARTNERS) + 1)
        blends = [self._calibrated(np.mean([evidence[each] for each in ranked[:size]], axis=0), rows) for size in sizes]
        loss, sharpness = min(blends)
        return ranked[: blends.index(min(blends)) + 1], sharpness**trust, loss

    def _calibrated(self, evidence: Floats, rows: Ints) -> tuple[float, float]:
        """The least loss over factors for the evidence, and that factor. It walks downhill from 1."""
        place = int(np.abs(SHARPNESSES - 1).argmin())
        least = self._loss(evidence, rows)
        for step in (-1, 1):
            while 0 <= place + step < len(SHARPNESSES):
                if (loss := self._loss(SHARPNESSES[place + step] * evidence, rows)) >= least:
                    break
                place, least = place + step, loss
        return least, float(SHARPNESSES[place])

    def _loss(self, evidence: Floats, rows: Ints, deciding: bool = False) -> float:
        data, scores = self.data, evidence + np.log(self.data.source.pmf)[:, None]
        return self.trainer.objective.mean_loss(
            scores, data.truths[rows], data.values[rows], data.weights[rows], deciding
        )

    def _steps(self, length: float) -> int:
        rows = min(self.data.weights.sum(), 16 * len(self.data.weights))
        return max(round(length * STEPS * math.sqrt((rows + EXTRA_ROWS) * self.effort)), 16)

    def _some(self, rows: Ints, most: int) -> Ints:
        return rows if len(rows) <= most else np.sort(self.trainer.rng.choice(rows, most, replace=False))
