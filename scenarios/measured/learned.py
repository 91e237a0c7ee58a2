"""The driver that learns thresholds and receiver together from measured rows."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ibnumba.kernels.arrays import Floats
from ibnumba.scenarios.core import checks
from ibnumba.scenarios.core.progress import Progress, track
from ibnumba.scenarios.core.racing import MAX_EFFORT
from ibnumba.scenarios.measured import payload
from ibnumba.scenarios.measured.binned import Binned
from ibnumba.scenarios.measured.cells import Cells
from ibnumba.scenarios.measured.design import LearnedCurve, LearnedDesign
from ibnumba.scenarios.measured.learner import joined
from ibnumba.scenarios.measured.objectives import Objective
from ibnumba.scenarios.measured.rows import MAX_BINS, Samples, per_sensor
from ibnumba.scenarios.measured.search import Found, Search
from ibnumba.scenarios.measured.trainer import Trainer
from ibnumba.scenarios.measured.validation import figures_of

RECEIVERS = ("auto", "additive", "neural")
HOLDOUT = 0.25
BANK_ENTRIES = 200_000  # Rows times states that pay for a second bank of units.
MAX_BANKS = 8
WEIGHT_COPIES = 512  # About as many numbers are kept for each index.


class LearnedIB:
    """Designs all thresholds and the receiver together on measured rows, with no model of the sensors.

    Args:
        states: each row's true state, text or numbers, shape (rows,). A continuous state is binned.
        readings: an array or data frame, shape (rows, sensors), with NaN for a missing reading. Columns may hold text
            or be categorical. Give the rows in the order of measuring, since blocks of them serve for validation.
        levels: the most indices that a sensor may send; one number, or one for each. 2 unless `total_bits` is given.
        total_bits: the payload of all sensors together. The design chooses the sensors, and whole bits for each.
        capacity: a limit in bits on the entropy of a sensor's indices; one number, or one for each.
        receiver: "additive" sums one small table row for each index, "neural" has a hidden layer too, and "auto"
            chooses on the validation blocks.
        cost: "log" for the log loss, "squared" for the squared error of the estimate, "error" for the error rate, or a
            table [state, decision] in the states' sorted order. By default "squared" for continuous states, else
            "log".
        weights: one for each row. Whole numbers count as repeats; of others only the ratios matter.
        contiguous: True gives each index one interval, and False lets it serve several. By default only a sensor that
            clearly gains by it does so.
        names: the sensors' names; by default a data frame's columns.
        state_bins: the most intervals, about equally full, to cut numeric states into.
        effort: buys more starts, steps and hidden units with more time.
        rng: a seed or generator for the starts and the batches.
        progress: True shows a bar on a long run; a function is called with (done, total).

    Example:
        >>> readings = np.random.default_rng(0).normal(size=(2000, 3))
        >>> states = (readings[:, 0] > 0) != (readings[:, 1] > 0)  # No sensor alone tells anything.
        >>> design = ib.LearnedIB(states, readings, total_bits=2).run()
        >>> design.bits, design.score(states, readings).error_rate < 0.02
        (array([1, 1, 0]), True)
    """

    def __init__(
        self, states: ArrayLike, readings: ArrayLike, levels: int | Sequence[int] | None = None, *,
        total_bits: int | None = None, capacity: float | Sequence[float | None] | None = None, receiver: str = "auto",
        cost: str | ArrayLike | None = None, weights: ArrayLike | None = None, contiguous: bool | None = None,
        names: Sequence[str] | None = None, state_bins: int | None = None, effort: float = 1, rng: checks.Seed = None,
        progress: Progress = True,
    ) -> None:  # fmt: skip
        estimated = cost is None or (isinstance(cost, str) and cost == "squared")
        self._samples = Samples.checked(
            states, readings, names, state_bins, weights=weights, words=True, estimated=estimated
        )
        sensors, self._cost, self._progress = len(self._samples.names), cost, progress
        sizes = [] if levels is None else per_sensor("levels", levels, sensors)
        self._levels = [checks.count("levels", each, high=MAX_BINS) for each in sizes]
        self._total_bits = None if total_bits is None else checks.count("total_bits", total_bits)
        limits = (checks.limit("capacity", each) for each in per_sensor("capacity", capacity, sensors))
        self._capacities = [math.inf if each is None else each for each in limits]
        self._receiver, self._seed = checks.choice("receiver", receiver, RECEIVERS), checks.seed(rng)
        self._contiguous = None if contiguous is None else checks.flag("contiguous", contiguous)
        self._effort = checks.number("effort", effort, low=0, high=MAX_EFFORT)
        if self._levels and max(self._levels) == 1:
            raise ValueError("levels leaves no sensor anything to send; give at least one of them 2")
        Objective.of(cost, self._samples.source)
        bins = min(len(self._samples.truths), MAX_BINS)
        checks.table_size("readings", sensors * bins * self._samples.source.states, "use fewer sensors or states")
        checks.table_size("levels", WEIGHT_COPIES * sum(min(size, bins) for size in self._levels), "use fewer levels")

    def run(self) -> LearnedDesign:
        """Learn from all the rows.

        Returns:
            The design, whose `encode` and `fuse` run it on new rows.

        Example:
            >>> design = ib.LearnedIB(["dry", "wet"] * 50, [20, 80] * 50).run()
            >>> design.quantizers[0].thresholds
            array([50.])
        """
        return self._learned(self._samples)

    def curve(self, payloads: ArrayLike, *, holdout: float = HOLDOUT) -> LearnedCurve:
        """Learn a design for each payload, and measure it on rows that it has not seen.

        Args:
            payloads: values of `total_bits`.
            holdout: the share of each state's last rows to measure on.

        Returns:
            The designs and their held-out losses.

        Example:
            >>> readings = np.random.default_rng(0).normal(size=(1000, 2))
            >>> curve = ib.LearnedIB(readings.sum(axis=1) > 0, readings).curve([1, 4])
            >>> bool(curve.losses[1] < curve.losses[0])
            True
        """
        budgets = checks.indices("payloads", payloads)
        if budgets.min() < 1:
            raise ValueError("payloads must be at least 1 bit")
        training, test = self._samples.split(checks.number("holdout", holdout, low=0, high=0.9))
        if not len(test.states):
            raise ValueError("holdout leaves no row to measure on; raise it, or give more rows")
        designs = [
            self._learned(training, total_bits=int(bits))
            for bits in track(budgets, len(budgets), "design", self._progress)
        ]
        return LearnedCurve(
            designs=tuple(designs), budgets=budgets, losses=np.array([figures_of(each, test).loss for each in designs])
        )

    def _learned(self, samples: Samples, cost: Floats | None = None, total_bits: int | None = None) -> LearnedDesign:
        """From these rows, and with a `cost` or a curve's `total_bits` in place of the driver's own."""
        progress, total_bits = self._progress if total_bits is None else False, total_bits or self._total_bits
        most = self._levels or [2 if total_bits is None else MAX_BINS] * len(samples.names)
        data = Binned.of(samples, list(zip(most, self._capacities, strict=True)))
        objective = Objective.of(self._cost if cost is None else cost, samples.source)
        levels = [most[column.place] if most[column.place] > 1 else 0 for column in data.columns]
        levels = levels if total_bits is None else payload.first_levels(data.columns, levels, total_bits)
        banks = (1 + (len(data.truths) * data.source.states > BANK_ENTRIES)) * round(max(self._effort, 1) ** 0.3)
        banks = 1 if self._receiver == "additive" else min(banks, MAX_BANKS)
        capacities = [self._capacities[column.place] for column in data.columns]
        trainer = Trainer(data, objective, capacities, banks, self._seed)
        found = Search(trainer, self._receiver, self._effort, self._contiguous).run(levels, total_bits, progress)
        return _design(found, data, samples, objective, total_bits is not None)


def _design(found: Found, data: Binned, samples: Samples, objective: Objective, is_packed: bool) -> LearnedDesign:
    """With the sensors back in the user's order."""
    biases, tables, outputs = joined(found.learners, found.weight, data.source.pmf)
    used, idle = found.learners[0].cells, Cells.between(np.empty(0))
    order = sorted(range(len(data.columns)), key=lambda m: data.columns[m].place)
    pairs = [(used.get(m, idle), data.columns[m]) for m in order]
    tells = [m in used and data.columns[m].absence_tells for m in order]
    # Within a payload, an absence that tells has a code of its own. So has one that is all that a sensor tells.
    bits = [
        (own.levels + (told and (is_packed or own.levels == 1)) - 1).bit_length()
        for (own, _), told in zip(pairs, tells, strict=True)
    ]
    return LearnedDesign(
        quantizers=tuple(own.quantizer(column) for own, column in pairs),
        source=data.source, names=tuple(samples.names), categories=tuple(samples.categories), bits=np.array(bits),
        rates=np.array([own.entropy(column) for own, column in pairs]), absence_tells=tuple(tells),
        objective=objective.name, costs=objective.costs, biases=biases, outputs=outputs,
        table=np.vstack([tables.get(m, np.zeros((2, len(biases)))) for m in order]),
        validation_loss=found.validation_loss, history=found.learners[0].history,
    )  # fmt: skip
