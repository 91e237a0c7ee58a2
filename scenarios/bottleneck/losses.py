"""The receiver's losses, in the form that the search for lookup tables takes."""

import numpy as np

from ibnumba.kernels.arrays import Floats
from ibnumba.kernels.lookups.worth import COST, SQUARED_ERROR, STATE_LOG_LOSS, TARGET_LOG_LOSS, Loss
from ibnumba.scenarios.bottleneck.side import Target


def log_loss(target: Target) -> Loss:
    if target.labels is None:
        return _on_states(STATE_LOG_LOSS, target, np.empty((0, len(target.prior))))
    return _on_states(TARGET_LOG_LOSS, target, np.eye(len(target.pmf)))


def squared_error(target: Target, coordinates: Floats) -> Loss:
    """Of the targets' values, as [coordinate, target], in units of their variance."""
    scale = np.sqrt(np.sum(target.pmf * coordinates**2)) or 1.0
    return _on_states(SQUARED_ERROR, target, coordinates / scale)


def decision_costs(target: Target, cost: Floats) -> Loss:
    """Of cost[target, decision], less each target's highest: for the error rate, that leaves mostly zeros."""
    shifted = cost - cost.max(axis=1, keepdims=True)
    return _on_states(COST, target, shifted.T / (np.abs(shifted).max() or 1.0))


def _on_states(kind: int, target: Target, rows: Floats) -> Loss:
    rows = rows if target.labels is None else rows[:, target.labels]
    return Loss(kind, np.ascontiguousarray(np.vstack([np.ones(rows.shape[1]), rows])))
