"""One run of training: the kernels' state, the schedule of their steps, and the network that comes out."""

import functools
import math
from typing import NamedTuple

import numpy as np

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.kernels.learning.lanes import WIDTH, Lanes, lane_rows
from ibnumba.kernels.learning.state import Comparators, Plan, Rows
from ibnumba.kernels.learning.training import SQUARES_MEMORY, train
from ibnumba.scenarios.core.batches import per_call
from ibnumba.scenarios.measured import arrangement
from ibnumba.scenarios.measured.binned import Binned
from ibnumba.scenarios.measured.cells import Cells, within
from ibnumba.scenarios.measured.learner import Learner
from ibnumba.scenarios.measured.objectives import Objective
from ibnumba.scenarios.models.bins import starts_of

RATE = 0.03
CUT_RATE = 0.09  # In units of the noise on the readings.
LAST_JITTER = 0.0007
MOVING_SHARE = 0.85  # Of the steps. In the rest, the receiver settles on fixed thresholds.
WAITING_SHARE = 0.05  # In which the thresholds gather speed, since at first the receiver cannot guide them.
BEST_DROPOUT = 0.15  # Of the sensor that tells most, so that the others learn to stand in for it.
STAGES = 8
PRICED_STAGES = 32
PRICE_RATE = 1.0
NOISE_ROWS = 1024
EPOCHS = 4  # After so many passes the batches repeat,
POOL_ROWS = (2**12, 2**20)  # within these bounds, unless one pass is longer.
LEAST_SHARE = 1e-4
BY_STEP = ("picks", "draws", "rates", "cut_rates", "jitters")


class Recipe(NamedTuple):
    """How a receiver is kept from learning its rows by heart.

    Attributes:
        decay: the precision of a Gaussian prior on the weights.
        sparsity: the weight of a group lasso on each comparator's weights.
        dropout: the share of a sensor's readings that are hidden, but no more than `hidden` sensors a row.
        jitter: the least noise on the readings, as a share of the bins.
        mixed: the share of rows that are made up as if the sensors were independent given the state.
    """

    decay: float
    sparsity: float
    dropout: float
    hidden: float
    jitter: float = 0.0
    mixed: float = 0.0
    additive: bool = False


class Pool(NamedTuple):
    """`batches` that hold each row as often as its chance says, the same rows state by state, and their weight."""

    batches: Ints
    donors: Ints
    donor_starts: Ints
    weight: float


class Trainer:
    """Trains on the rows of `data`. Sensor m keeps within `capacities[m]`."""

    def __init__(self, data: Binned, objective: Objective, capacities: list[float], banks: int, seed: int) -> None:
        self.data, self.objective, self.capacities, self.banks = data, objective, capacities, banks
        self.rng = np.random.default_rng(seed)
        self._pools: dict[int | None, Pool] = {}
        self._rows: tuple[list[int], Rows] | None = None

    def run(
        self, start: dict[int, Cells] | Learner, recipe: Recipe, steps: int, jitter: float, without: int | None = None
    ) -> Learner:
        """From these sensors' cells, or on from a learner, `without` one block of the rows.

        The noise on the readings shrinks from `jitter`, and with it the thresholds' steps. At 0, they stay.
        """
        data, cells = self.data, start.cells if isinstance(start, Learner) else start
        comparators = arrangement.new_comparators(data, cells, self._dropouts(list(cells), recipe))
        weights = arrangement.new_weights(data, cells, self.banks, recipe.additive, self.rng)
        if isinstance(start, Learner):
            arrangement.inherit(weights, start)
        rows, batch = self._rows_of(list(cells)), arrangement.new_batch(len(cells), data.source.states, self.banks)
        plan, prices, history = self._plan(recipe, steps, jitter, without), np.zeros(len(cells)), []
        is_priced = any(self.capacities[m] < math.log2(own.levels) for m, own in cells.items())
        work = self.banks * (batch.places.size + batch.scores.size + weights.tails.size) * WIDTH / 4
        stride = min(math.ceil(steps / (PRICED_STAGES if is_priced else STAGES)), per_call(work))
        loss = self.objective.blind_loss
        for first in range(0, steps, stride):
            stage = plan._replace(**{name: getattr(plan, name)[first : first + stride] for name in BY_STEP})
            loss, log_loss = train(rows, self.objective.goal(loss), comparators, weights, stage, batch)
            history.append(loss if self.objective.name == "squared" else log_loss / math.log(2))
            if is_priced:
                self._keep_within(cells, comparators, weights.starts, prices)
        return arrangement.learner_of(cells, comparators, weights, np.array(history))

    def _rows_of(self, sensors: list[int]) -> Rows:
        if self._rows is None or self._rows[0] != sensors:
            bins = np.ascontiguousarray(np.array([self.data.columns[m].bins for m in sensors]).T)
            self._rows = sensors, Rows(bins, self.data.truths, self.data.values)
        return self._rows[1]

    def _dropouts(self, sensors: list[int], recipe: Recipe) -> Floats:
        """Hiding readings at random would drown what their absence tells, so such sensors are spared."""
        columns = [self.data.columns[m] for m in sensors]
        shares = np.full(len(sensors), min(recipe.dropout, recipe.hidden / len(sensors)))
        if len(sensors) > 1:
            shares[np.argmax([each.information for each in columns])] = max(shares[0], BEST_DROPOUT)
        return np.where([each.absence_tells for each in columns], 0.0, shares)

    def _plan(self, recipe: Recipe, steps: int, jitter: float, without: int | None) -> Plan:
        if without not in self._pools:
            self._pools[without] = self._pool(without)
        pool, done, (noise, chances) = self._pools[without], np.arange(1, steps + 1), _noise()
        times = (done - 0.5) / steps
        warmth = np.sqrt(1 - SQUARES_MEMORY**done)  # Adam's mean square starts from 0.
        jitters = jitter * (LAST_JITTER / max(jitter, LAST_JITTER)) ** (times / MOVING_SHARE) * (times < MOVING_SHARE)
        return Plan(
            picks=pool.batches[(done + self.rng.integers(len(pool.batches))) % len(pool.batches)],
            draws=self.rng.integers(NOISE_ROWS, size=steps),
            rates=RATE * warmth * np.minimum(1, 2 * (1 - times)),
            cut_rates=CUT_RATE * warmth * jitters * np.minimum(1, times / WAITING_SHARE),
            jitters=np.maximum(jitters, recipe.jitter),
            noise=noise,
            chances=chances,
            decay=recipe.decay / pool.weight,
            sparsity=recipe.sparsity / pool.weight,
            mixed=round(recipe.mixed * WIDTH),
            donors=pool.donors,
            donor_starts=pool.donor_starts,
        )

    def _pool(self, without: int | None) -> Pool:
        truths, weights = self.data.truths, self.data.weights * (self.data.blocks != without)
        order = truths.astype(np.int16).argsort(kind="stable")
        chances = (weights * self.objective.boosts[truths])[order].cumsum()
        size = WIDTH * math.ceil(np.clip(EPOCHS * weights.sum(), *POOL_ROWS) / WIDTH)
        size = max(size, WIDTH * (np.count_nonzero(weights) // WIDTH))
        donors = np.repeat(order, np.diff((chances * (size / chances[-1]) + 0.5 + 1e-6).astype(np.int64), prepend=0))
        starts = starts_of(np.bincount(truths[donors], minlength=self.data.source.states))
        return Pool(self.rng.permutation(donors).reshape(-1, WIDTH), donors, starts, float(weights.sum()))

    def _keep_within(self, cells: dict[int, Cells], comparators: Comparators, firsts: Ints, prices: Floats) -> None:
        """Bring each sensor back within its capacity, and let the price of its entropy follow the excess."""
        cuts_by_sensor = np.split(comparators.cuts, comparators.starts[1:-1])
        for place, ((m, start), cuts) in enumerate(zip(cells.items(), cuts_by_sensor, strict=True)):
            column, own = self.data.columns[m], start._replace(cuts=cuts[1:])
            prices[place] = max(prices[place] + PRICE_RATE * (own.entropy(column) - self.capacities[m]), 0)
            own.cuts[:] = within(own, column, self.capacities[m]).cuts
            surprises = -np.log(own.shares(column) + LEAST_SHARE)
            comparators.prices[firsts[place] + 1 : firsts[place + 1]] = prices[place] * surprises


@functools.cache
def _noise() -> tuple[Lanes, Lanes]:
    """Normal and uniform numbers, which the steps enter at random places."""
    rng, normal, uniform = np.random.default_rng(0), lane_rows(NOISE_ROWS), lane_rows(NOISE_ROWS)
    return rng.standard_normal(dtype=np.float32, out=normal), rng.random(dtype=np.float32, out=uniform)
