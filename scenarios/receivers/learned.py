"""A receiver whose tables were trained on rows, so that it presumes no independence."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.kernels.measured.learned import score_states
from ibnumba.scenarios.core.batches import batches
from ibnumba.scenarios.models.bins import starts_of
from ibnumba.scenarios.models.source import Source
from ibnumba.scenarios.receivers.receiver import Receiver


class LearnedReceiver(Receiver):
    """Adds one row of `table` for each sensor to `biases`. The first sums are the states' scores, in nats.

    Any further sums are hidden units: those above 0 add to the scores through `outputs` [state, unit]. A sensor's rows
    are that for a missing reading, and then one for each of its `levels`.
    """

    def __init__(self, target: Source, levels: Sequence[int], biases: Floats, table: Floats, outputs: Floats) -> None:
        self.target, self.starts = target, starts_of(levels)
        self.biases, self.table, self.outputs = (
            np.ascontiguousarray(each, np.float64) for each in (biases, table, outputs)
        )
        rows, units = sum(levels) + len(levels), outputs.shape[-1]
        shapes = (target.states + units,), (rows, target.states + units), (target.states, units)
        if (biases.shape, table.shape, outputs.shape) != shapes:
            raise ValueError("the receiver's tables do not fit its sensors and states")

    def scores(self, symbols: Ints) -> tuple[Floats, int]:
        """The logarithms of the posteriors up to a constant, and how many symbols their sensors cannot deliver."""
        scores, strays = np.empty((len(symbols), self.target.states)), 0
        for rows in batches(len(symbols), symbols.shape[1] * len(self.biases) + self.outputs.size):
            strays += score_states(symbols[rows], self.biases, self.table, self.starts, self.outputs, scores[rows])
        return scores, strays

    def _posteriors(self, symbols: Ints) -> tuple[Floats, int]:
        scores, strays = self.scores(symbols)
        return softmax(scores), strays


def softmax(scores: Floats) -> Floats:
    """Overwrites `scores` [row, state]."""
    scores -= scores.max(axis=1, keepdims=True)
    np.exp(scores, out=scores)
    scores /= scores.sum(axis=1, keepdims=True)
    return scores
