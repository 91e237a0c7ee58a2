"""The receiver's losses, in the form that the search for lookup tables takes."""

import numpy as np

from ibnumba.kernels.lookups.worth import STATE_LOG_LOSS, TARGET_LOG_LOSS, Loss
from ibnumba.scenarios.bottleneck.side import Target


def log_loss(target: Target) -> Loss:
    ones = np.ones((1, len(target.prior)))
    if target.labels is None:
        return Loss(STATE_LOG_LOSS, ones)
    return Loss(TARGET_LOG_LOSS, np.vstack([ones, np.unique(target.labels)[:, None] == target.labels]))
