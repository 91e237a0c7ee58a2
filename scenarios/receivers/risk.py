"""What the best receiver loses, summed over the outcomes that it may get.

A *figure* maps the joint masses p(target, outcome), as [target, outcome], to each outcome's share. It is homogeneous,
so applied to the posteriors of simulated rows it gives an unbiased estimate.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.scenarios.core import checks
from ibnumba.scenarios.core.information import floored_log
from ibnumba.scenarios.models.source import Source, real_coordinates

Figure = Callable[[Floats], Floats]

LOSSES = ("error", "squared")


class Estimate(float):
    """A number with its `standard_error`, which is 0 if it is exact."""

    standard_error: float

    def __new__(cls, value: float, standard_error: float = 0.0) -> Self:
        estimate = super().__new__(cls, value)
        estimate.standard_error = standard_error
        return estimate


def checked_loss(loss: str | ArrayLike, target: Source) -> str | Floats:
    """One of LOSSES, or a matrix cost[target, decision]."""
    if isinstance(loss, str):
        if checks.choice("loss", loss, LOSSES) == "squared" and target.points is None:
            raise ValueError(
                "loss='squared' needs a value for each target; give the source points that its target fixes"
            )
        return loss
    cost = checks.finite_array("loss", loss, ndim=2)
    if len(cost) != target.states:
        raise ValueError(
            f"loss has {len(cost)} rows; give one for each of the {target.states} targets, as cost[target, decision]"
        )
    return cost


def centred_points(target: Source) -> Floats:
    """As [coordinate, target]."""
    assert target.points is not None
    points = real_coordinates(target.points)
    return (points - np.average(points, axis=0, weights=target.pmf)).T


def risk_figure(loss: str | ArrayLike, target: Source) -> Figure:
    """No figure subtracts from a total, so each keeps its digits however small it is."""
    checked = checked_loss(loss, target)
    if not isinstance(checked, str):
        return lambda joint: (checked.T @ joint).min(axis=0)
    if checked == "error":
        return lambda joint: np.where(np.arange(len(joint))[:, None] == joint.argmax(axis=0), 0, joint).sum(axis=0)
    points = centred_points(target)

    def squared_error(joint: Floats) -> Floats:
        means = points @ joint / np.maximum(joint.sum(axis=0), 1e-300)
        squares = sum((own[:, None] - mean) ** 2 for own, mean in zip(points, means, strict=True))
        return np.asarray((joint * squares).sum(axis=0))

    return squared_error


def bits_of(target: Source) -> Ints:
    if target.bits is None:
        raise ValueError(
            "the target has no bit labels; use a constellation whose order is a power of 2, or give Source(bits=...) "
            "labels that are equal within each target"
        )
    return target.bits


def bit_masses(bits: Ints, joint: Floats) -> Floats:
    """p(bit = value, outcome) as [value, bit, outcome]."""
    return np.array([1.0 - bits.T, bits.T]) @ joint


def bit_error_figure(target: Source) -> Figure:
    bits = bits_of(target)
    return lambda joint: bit_masses(bits, joint).min(axis=0).mean(axis=0)


def bit_equivocation_figure(target: Source) -> Figure:
    """The sum over the bits of H(bit | outcome)."""
    bits = bits_of(target)

    def equivocation(joint: Floats) -> Floats:
        masses = bit_masses(bits, joint)
        return np.asarray(
            (masses * (floored_log(masses.sum(axis=0)) - floored_log(masses))).sum(axis=(0, 1)) / math.log(2)
        )

    return equivocation


def enumerated(figures: Sequence[Figure], joints: Iterable[Floats]) -> list[Estimate]:
    """From batches of p(target, outcome) that cover every outcome."""
    sums = np.sum([[figure(joint).sum() for figure in figures] for joint in joints], axis=0)
    return [Estimate(each) for each in sums]


def simulated(figures: Sequence[Figure], posteriors: Iterable[Floats]) -> list[Estimate]:
    """From batches of p(target, outcome) / q(outcome), as [row, target], for outcomes drawn from any q."""
    values = np.hstack([[figure(batch.T) for figure in figures] for batch in posteriors])
    return [Estimate(row.mean(), float(row.std(ddof=1)) / math.sqrt(len(row))) for row in values]
