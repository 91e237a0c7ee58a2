"""What the training kernels read and write. A batch has WIDTH rows, and a bank has WIDTH units.

The receiver sums one table row for each sensor's symbol into its units, cuts those off below their floors, and weighs
them into a score for each state. The sensors' rows lie end to end: first that for no reading, then one for each index.
"""

from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ibnumba.kernels.arrays import (
    IntMatrix,
    IntVector,
    Layout,
    Matrix,
    OutIntMatrix,
    OutIntVector,
    OutMatrix,
    OutVector,
    Vector,
)
from ibnumba.kernels.learning.lanes import LaneRows, OutLaneBanks, OutLaneRows

LOG_LOSS, SQUARED_ERROR, COSTS = range(3)
LOWEST_CUT = -1e6  # Each sensor's first. Only a missing reading lies below it.


class Rows(NamedTuple):
    bins: Annotated[NDArray[np.int16], Layout("int16", 2)]  # [row, sensor]; negative if missing.
    truths: IntVector
    values: Vector  # Of a numeric target.


class Goal(NamedTuple):
    """The thresholds lower `log_share` times the log loss plus `scale` times the loss of this `kind`."""

    kind: int
    log_share: float
    scale: float
    offsets: Vector  # Added to each state's score.
    emphases: Vector  # The weight of a row of each state, which undoes how rows were drawn.
    points: Vector
    costs: Matrix  # [state, decision]


class Comparators(NamedTuple):
    """Sensor m has cuts[starts[m] : starts[m + 1]], in units of bins. Cut j lies above the cell j + m."""

    cuts: OutVector
    starts: IntVector
    places: IntVector  # The table row of each cell.
    spans: Vector  # Each sensor's number of bins; 0 if its cuts are fixed.
    dropouts: Vector  # The share of each sensor's readings that are hidden.
    prices: Vector  # Added to the loss for sending each table row's symbol.
    moments: OutMatrix  # [cut, 3]: the gradient, and Adam's running means of it and of its square.


class Weights(NamedTuple):
    """Arrays [bank, row, unit]. The rows are the sensors', then one of biases, then one for each state.

    An index's parameter is its step up from the index below, so that weight decay draws neighbours together.
    """

    parameters: OutLaneBanks
    table: OutLaneBanks  # The sensors' rows that the steps add up to, centred.
    gradients: OutLaneBanks
    means: OutLaneBanks
    squares: OutLaneBanks
    floors: LaneRows  # [bank, unit]: 0 for a rectifier, and -inf for a linear unit.
    starts: IntVector  # Each sensor's first row, then that of the biases.
    tails: Vector  # For each index's row, the share of readings with at least that index.


class Plan(NamedTuple):
    """Each step's batch and settings. Lengths are shares of a sensor's span."""

    picks: IntMatrix  # [step, row]
    draws: IntVector  # Where each step starts in `noise` and `chances`.
    rates: Vector
    cut_rates: Vector
    jitters: Vector
    noise: LaneRows  # Standard normal; a power of two of rows.
    chances: LaneRows  # Uniform.
    decay: float
    sparsity: float  # The weight of each sensor row's length, which silences the comparators that tell nothing.
    mixed: int  # So many rows of a batch take each reading from another row of their state, as if independent.
    donors: IntVector  # Rows to take from, state by state,
    donor_starts: IntVector  # and where each state's begin.


class Batch(NamedTuple):
    """Scratch. A probe is a row judged again with one symbol changed; its column follows those of the rows."""

    positions: OutLaneRows  # [sensor, row]
    cells: OutLaneRows  # [sensor, row]
    places: OutIntMatrix  # [row, sensor]
    sums: OutLaneBanks  # [bank, row, unit]
    rows: OutIntVector  # Of each column, in the batch.
    owners: OutIntVector  # The cut, or the sensor, that each probe speaks for.
    leaves: OutIntVector  # The table row that each probe drops,
    takes: OutIntVector  # and the one that it takes instead.
    pulls: OutVector  # What each probe's change of loss adds to its cut's gradient.
    scores: OutMatrix  # [state, column]; then the posteriors.
    figures: OutMatrix  # [4, column]: the loss, the estimate or decision, and two spare rows.
