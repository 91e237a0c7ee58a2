"""A design from measured rows, judged on rows that it has not seen.

The model takes sensors to be independent given the state, and real ones are not, so only held-out rows tell the truth.
Free cells can also follow the noise in the estimated channels, so they must first beat intervals on unseen rows.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ibnumba.kernels.arrays import Floats
from ibnumba.scenarios.core.information import entropy
from ibnumba.scenarios.measured.samples import Samples
from ibnumba.scenarios.measured.splits import FOLDS, folds_of, last_blocks
from ibnumba.scenarios.models.network import Network
from ibnumba.scenarios.models.quantizer import Quantizer
from ibnumba.scenarios.models.source import is_quantity
from ibnumba.scenarios.networks.design import NetworkDesign
from ibnumba.scenarios.networks.greedy import GreedyIB
from ibnumba.scenarios.networks.scoring import evaluate
from ibnumba.scenarios.receivers.score import Score

PREDICTION_ROWS = 200_000
CLEAR_GAIN = 0.05  # Bits that free cells must gain, and at least
CLEAR_ERRORS = 2  # this many standard errors.
Rows = tuple[NDArray[Any], Floats]  # States and readings.


class Validation(NamedTuple):
    """A design with its `figures`: those of the model and, if rows were held out, those measured on them."""

    design: NetworkDesign
    training_rows: int
    held_out_rows: int
    figures: dict[str, dict[str, float]]
    contiguous: bool


def validate(
    samples: Samples,
    held_out: Rows | float,
    levels: int | Sequence[int],
    capacity: float | Sequence[float] | None,
    contiguous: bool | None,
    discount: bool = True,
) -> Validation:
    """Design deterministic quantizers, and score them on `held_out`: other rows, or a share of these.

    If `contiguous` is None, a trial within the training rows decides it.
    """
    if not isinstance(held_out, tuple):
        held = last_blocks(samples.truths, held_out)
        samples, held_out = samples.subset(~held), (samples.states[held], samples.readings[held])
    source, rows = samples.source, len(held_out[0])
    doubt, is_continuous = entropy(source.pmf), is_quantity(source)
    if contiguous is None:
        contiguous = not _free_cells_win(samples, lambda part: part.network(levels, capacity, discount=discount))
    design = _designed(samples.network(levels, capacity, discount=discount), contiguous)
    simulated = design.simulate(PREDICTION_ROWS)
    information = float(np.clip(simulated.relevance, *design.relevance_bounds))
    bounded = {"information": information, "log_loss": max(doubt - information, 0.0)}
    figures = {"model": _figures(simulated, is_continuous) | bounded}
    if is_continuous:  # The model knows only the intervals' means, so the spread within them comes on top.
        assert source.points is not None
        figures["model"]["mean_squared_error"] += float(np.mean((samples.states - source.points[samples.truths]) ** 2))
    if rows:
        plain = _unchanged(samples.network(levels, discount=discount, equal_frequency=True))
        figures["held_out"] = _figures(design.score(*held_out), is_continuous)
        figures["equal_frequency"] = _figures(plain.score(*held_out), is_continuous)
    return Validation(design, len(samples.truths), rows, figures, contiguous)


def _designed(network: Network, contiguous: bool) -> NetworkDesign:
    # Where the relevance cannot be enumerated, the simulation gives it more cheaply than narrow bounds would.
    return GreedyIB(network, deterministic=True, contiguous=contiguous, max_loss=2 * entropy(network.source.pmf)).run()


def _free_cells_win(samples: Samples, network_of: Callable[[Samples], Network]) -> bool:
    """Whether they clearly beat intervals on each block of the rows, when both are designed on the other blocks.

    One block is too few: in a log, free cells may win on most days and lose more than that on another.
    """
    folds, is_common = folds_of(samples.truths, samples.readings), np.bincount(samples.truths)[samples.truths] >= FOLDS
    for fold in range(FOLDS):
        block = (folds == fold) & is_common
        if not block.any():
            return False
        network, rows = network_of(samples.subset(~block)), (samples.states[block], samples.readings[block])
        intervals, free = (_designed(network, contiguous).score(*rows) for contiguous in (True, False))
        error = math.hypot(intervals.log_loss_se, free.log_loss_se)
        if intervals.log_loss - free.log_loss <= max(CLEAR_GAIN, CLEAR_ERRORS * error):
            return False
    return True


def _unchanged(network: Network) -> NetworkDesign:
    """The design in which each sensor sends its bin."""
    channels = [sensor.channel for sensor in network.sensors]
    quantizers = [Quantizer.from_labels(np.arange(channel.bins), edges=channel.edges) for channel in channels]
    return evaluate(network, quantizers, None, 2 * entropy(network.source.pmf))


def _figures(score: Score, is_continuous: bool) -> dict[str, float]:
    figures = {"information": score.relevance, "log_loss": score.log_loss, "accuracy": score.accuracy}
    if is_continuous and score.mean_squared_error is not None:
        figures["mean_squared_error"] = score.mean_squared_error
    return figures
