"""Information measures of tables, in bits."""

from collections.abc import Sequence

import numpy as np

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.kernels.elementary import TINY
from ibnumba.kernels.tables import channel_entropies, pool_columns, row_entropies

ROUNDING = 1e-12  # Amounts of information that differ by less are the same.


def settled(bits: float) -> float:
    """An amount of information, with what is only rounding error taken as 0."""
    return bits if bits > ROUNDING else 0.0


def entropy(pmf: Floats) -> float:
    return settled(float(row_entropies(np.ascontiguousarray(pmf).reshape(1, -1))[0]))


def conditional_entropy(prior: Floats, channel: Floats) -> float:
    """H(Y|X) from p(x) and p(y|x)."""
    return channel_entropies(prior, channel)[1]


def floored_log(table: Floats) -> Floats:
    """The natural logarithm, finite at 0 as in the kernels."""
    return np.log(np.maximum(table, TINY))


def product(first: Floats, second: Floats) -> Floats:
    """p(a, b|x) of two conditionally independent outcomes, with b running fastest."""
    return (first[:, :, None] * second[:, None, :]).reshape(len(first), -1)


def one_hot(labels: Ints, levels: int) -> Floats:
    """A lookup table as p(z|i) in the layout [z, i]."""
    return np.asarray(np.arange(levels)[:, None] == labels, np.float64)


def pooled(table: Floats, labels: Ints) -> Floats:
    """The table with the columns of each label summed."""
    return pool_columns(table, labels, int(labels.max()) + 1)


def factorise(joint: Floats) -> tuple[Floats, Floats]:
    """p(x) and p(y|x) from p(x, y). An impossible x gets the distribution of y."""
    prior = joint.sum(axis=1)
    possible = prior > 0
    channel = joint / np.where(possible, prior, 1)[:, None]
    if not possible.all():
        channel[~possible] = joint.sum(axis=0)
    return prior, channel


def stacked(tables: Sequence[Floats]) -> Floats:
    """Tables of unequal shapes in one array, padded with zeros. A single one is copied only if need be."""
    if len(tables) == 1:
        return np.require(tables[0], requirements=["C", "W"])[None]
    stack = np.zeros((len(tables), *np.max([table.shape for table in tables], axis=0)))
    for padded, table in zip(stack, tables, strict=True):
        padded[tuple(map(slice, table.shape))] = table
    return stack
