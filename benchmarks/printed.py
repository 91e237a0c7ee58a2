"""The CEO paper's greedy algorithm as a researcher would write it in vectorised NumPy: the baseline for speed."""

import numpy as np
from scipy.special import entr

FLOOR = 1e-300


def bits(table: np.ndarray) -> float:
    return float(entr(table).sum() / np.log(2))


def normalised(table: np.ndarray, axis: int) -> np.ndarray:
    return table / np.maximum(table.sum(axis, keepdims=True), FLOOR)


def update(p_xy: np.ndarray, side: np.ndarray, mapping: np.ndarray, beta: float) -> np.ndarray:
    """Lines 3 to 18 of Algorithm 1. The axes are x, z, y, s, since NumPy is quickest with the long one last."""
    p_xzys = np.multiply((p_xy[:, None] * mapping.T)[..., None], side[:, None, None], order="C")
    p_xys, p_xzs = p_xzys.sum(axis=1), p_xzys.sum(axis=2)
    given_y, log_given_z = normalised(p_xys, 0), np.log(normalised(p_xzs, 0) + FLOOR)
    divergences = -entr(given_y).sum(axis=0) - np.einsum("xys,xzs->zys", given_y, log_given_z)
    costs = divergences / beta - np.log(normalised(p_xzs.sum(axis=0), 0) + FLOOR)[:, None]
    distances = np.einsum("ys,zys->yz", normalised(p_xys.sum(axis=0), 1), costs)
    return normalised(np.exp(distances.min(axis=1, keepdims=True) - distances), 1)


def design_sensor(prior: np.ndarray, channel: np.ndarray, side: np.ndarray, levels: int, capacity: float) -> np.ndarray:
    """Bisection on beta to 0.001 bit, around at most 100 updates from equal blocks of bins."""
    p_xy, bins = prior[:, None] * channel, channel.shape[1]
    feasible, span = np.ones((bins, levels)) / levels, [0.0, 1.0]
    for _ in range(20):
        beta, mapping = sum(span) / 2, np.eye(levels).repeat(bins // levels, axis=0)
        for _ in range(100):
            old, mapping = mapping, update(p_xy, side, mapping, beta)
            if bits((old + mapping) / 2) - bits(old) / 2 - bits(mapping) / 2 < 1e-10 * bins:
                break
        blur = p_xy.sum(axis=0) @ entr(mapping).sum(axis=1) / np.log(2)
        spare = capacity - (bits(side.T @ p_xy @ mapping) - bits(prior @ side) - blur)
        span[int(spare >= 0)] = beta
        feasible = mapping if spare >= 0 else feasible
        if 0 <= spare < 1e-3:
            break
    return feasible


def greedy_relevance(prior: np.ndarray, channel: np.ndarray, levels: int, capacity: float, sensors: int) -> float:
    """The relevance of equal sensors, designed with exact side information."""
    side = np.ones((len(prior), 1))
    for _ in range(sensors):
        output = channel @ design_sensor(prior, channel, side, levels, capacity)
        side = np.einsum("xs,xz->xsz", side, output).reshape(len(prior), -1)
    return bits(prior) + bits(prior @ side) - bits(prior[:, None] * side)
