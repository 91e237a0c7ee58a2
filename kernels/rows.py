"""Vectorised loops along a few long rows. Products take four rows at a time, to spare loads and stores."""

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.kernels.elementary import log
from ibnumba.kernels.jit import helper, inline


@helper
def mix_rows(shares: Floats, rows: Floats, first: int, out: Floats) -> None:
    """out = shares @ rows[:, first : first + len(out)]"""
    for i in range(len(out)):
        out[i] = 0.0
    grouped = len(rows) - len(rows) % 4
    for r in range(0, grouped, 4):
        a, b, c, d = rows[r, first:], rows[r + 1, first:], rows[r + 2, first:], rows[r + 3, first:]
        sa, sb, sc, sd = shares[r], shares[r + 1], shares[r + 2], shares[r + 3]
        for i in range(len(out)):
            out[i] += sa * a[i] + sb * b[i] + sc * c[i] + sd * d[i]
    for r in range(grouped, len(rows)):
        row, share = rows[r, first:], shares[r]
        for i in range(len(out)):
            out[i] += share * row[i]


@helper
def dot(left: Floats, right: Floats) -> float:
    total = 0.0
    for i in range(len(left)):
        total += left[i] * right[i]
    return total


@helper
def dot_rows(rows: Floats, vector: Floats, out: Floats) -> None:
    """out = rows @ vector"""
    grouped = len(rows) - len(rows) % 4
    for r in range(0, grouped, 4):
        a = b = c = d = 0.0
        for i in range(len(vector)):
            a += rows[r, i] * vector[i]
            b += rows[r + 1, i] * vector[i]
            c += rows[r + 2, i] * vector[i]
            d += rows[r + 3, i] * vector[i]
        out[r], out[r + 1], out[r + 2], out[r + 3] = a, b, c, d
    for r in range(grouped, len(rows)):
        a = 0.0
        for i in range(len(vector)):
            a += rows[r, i] * vector[i]
        out[r] = a


@helper
def expected_log(shares: Floats, side: Floats, scratch: Floats, out: Floats) -> None:
    """out[x] = sum_s side[x, s] ln(shares @ side)[s]; `out` may be `shares`. `scratch` keeps the logarithms."""
    mix_rows(shares, side, 0, scratch)
    for s in range(len(scratch)):
        scratch[s] = log(scratch[s])
    dot_rows(side, scratch, out)


@inline
def keep_least(costs: Floats, label: int, least: Floats, labels: Ints) -> None:
    """Give `label` to the entries whose cost is below the `least` so far."""
    for i in range(len(labels)):
        cost, record, holder = costs[i], least[i], labels[i]
        labels[i] = label if cost < record else holder
        least[i] = cost if cost < record else record
