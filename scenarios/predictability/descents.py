"""How soft descents are run: raced from several starts and cooled, or held to a limit on the error."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ibnumba.kernels.arrays import Floats
from ibnumba.kernels.predictability.soft import Schedule
from ibnumba.scenarios.core.racing import Heat, race
from ibnumba.scenarios.predictability.boundaries import moved
from ibnumba.scenarios.predictability.distortion import Distortion
from ibnumba.scenarios.predictability.samples import Samples, agreed, tally
from ibnumba.scenarios.predictability.sites import VectorQuantizer

Rules = list[VectorQuantizer]  # The encoder first.

HEATS, FINAL_STEPS = (Heat(None, 200), Heat(2, 500)), 3000
ROOMY_SITES = 64  # With more, a descent takes fewer steps.
PROBING_ROWS, JUDGING_ROWS = 2000, 60_000
SOFTNESS, RACED_SOFTNESS, LEAST_SOFTNESS = 0.8, 0.3, 0.03
RATE = 0.1  # A step's length, over the softness.
HANDICAP = 1.0  # About how many training samples each site can memorise.
BLUR = 1.5  # Times the fourth root of the sites for each sample: a softness at which no boundary chases single ones.
HELD_TURNS, HELD_STEPS = 4, 200
WIDENINGS, BISECTIONS = (1e-2, 1e3), 9  # The least and the most by which a cell's offsets are lowered.


class Entrant(NamedTuple):
    rules: Rules
    softness: float = SOFTNESS
    value: float = math.inf


@dataclass(frozen=True)
class Descents:
    """`features` has the first `samples` along its last axis, scaled so that a distortion of `unit` is 1."""

    measure: Distortion
    samples: Samples
    features: Floats
    unit: float

    def raced(self, starts: Iterable[Rules], weight: float, effort: float) -> Rules:
        """The winner, after a last descent whose length follows the `effort`."""

        def advance(entrants: list[Entrant], steps: int) -> Iterator[Entrant]:
            for rules, before, _ in entrants:
                softness = self._softness(rules, before, 4)
                rules = self._cooled(rules, weight, steps, softness, last := min(softness, RACED_SOFTNESS))
                yield Entrant(rules, last, self._expected(rules, weight))

        (rules, softness, _), *_ = race(
            map(Entrant, starts), HEATS[: 1 + (effort >= 1)], advance, lambda each: each.value
        )
        blur = BLUR * (max(len(rule.sites) for rule in rules) / len(self.samples.x)) ** 0.25
        last, turns = max(self._softness(rules, softness, 2), self._softness(rules, blur, 4)), math.ceil(effort)
        for _ in range(turns):
            rules = self._cooled(rules, weight, int(FINAL_STEPS * effort / turns), max(softness, last), last)
        return rules

    def held(self, rules: Rules, weight: float, limit: float) -> Rules:
        """The best along a descent that is put back within the `limit` on the error after each stretch."""
        found = [self._within(rules, limit)]
        for _ in range(HELD_TURNS):
            softness = self._softness(found[-1], RACED_SOFTNESS, 2)
            found.append(self._within(self._cooled(found[-1], weight, HELD_STEPS, softness, softness), limit))
        return min(found, key=lambda each: self.figures(each, JUDGING_ROWS))

    def _within(self, rules: Rules, limit: float) -> Rules:
        """Widen the likeliest cell, for all agents, just until they err within the `limit`. In the end it is all."""
        indices, wrong = agreed(self.samples, rules)
        if wrong.mean() <= limit:
            return rules
        (low, high), likeliest = WIDENINGS, np.bincount(indices).argmax()

        def widened(amount: float) -> Rules:
            return [rule._with(offsets=rule.offsets - amount * (rule.labels == likeliest)) for rule in rules]

        for _ in range(BISECTIONS):
            amount = math.sqrt(low * high)
            low, high = (low, amount) if agreed(self.samples, widened(amount))[1].mean() <= limit else (amount, high)
        return widened(high)

    def figures(self, rules: Rules, rows: int | None = None) -> tuple[float, float]:
        """D and Pe on the first `rows` samples, with the best codebook for those."""
        samples = self.samples.take(slice(rows))
        indices, wrong = agreed(samples, rules)
        codewords = self.measure.best_codewords(*tally(self.measure, samples.x, indices, rules[0].levels))
        return self.measure.mean_loss(samples.x, codewords, indices), float(wrong.mean())

    def _expected(self, rules: Rules, weight: float) -> float:
        """The Lagrangian to expect of new samples. Training flatters it, the more so the more sites there are."""
        distortion, error = self.figures(rules, JUDGING_ROWS)
        memorised = HANDICAP * float(np.mean([len(rule.sites) for rule in rules])) / len(self.samples.x)
        return distortion * (1 + 2 * memorised) + weight * (error + math.sqrt(error * memorised) + 2 * memorised)

    def _softness(self, rules: Rules, most: float, factor: float) -> float:
        """A `factor` times the error, since soft cells add errors of their own, which must not swamp the true ones."""
        error = float(agreed(self.samples.take(slice(PROBING_ROWS)), rules)[1].mean())
        return min(max(factor * error, LEAST_SOFTNESS), most)

    def _cooled(self, rules: Rules, weight: float, steps: int, softness: float, last: float) -> Rules:
        share = min(math.sqrt(ROOMY_SITES / np.mean([len(rule.sites) for rule in rules])), 1)
        schedule = Schedule(math.ceil(share * steps), softness, last, RATE * softness, RATE * last / 10)
        return moved(rules, self.samples.readings, self.features, self.measure, weight / self.unit, schedule)
