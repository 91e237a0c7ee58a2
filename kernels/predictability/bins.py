"""A table p(y1, y2) as the searches see it.

Each bin y1 has a row of features, and a cell is known by the sum of its bins' rows. Under SQUARED error the features
are p(y1) (1, E[X | y1]). Under CANDIDATES they are the expected cost of each candidate, and a cell takes the cheapest
of each group.
"""

from typing import NamedTuple

from ibnumba.kernels.arrays import IntMatrix, IntVector, Matrix

SQUARED, CANDIDATES = range(2)


class Bins(NamedTuple):
    rows: Matrix  # Each bin's features, then its mass, then p(y1, y2).
    spans: IntMatrix  # The columns of each row outside which p(y1, y2) is negligible.
    width: int  # The number of features.
    groups: IntVector  # Bounds the candidates for each coordinate.
    measure: int
