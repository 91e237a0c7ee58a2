"""Starts for the Gaussian example: evenly spaced guessed cells, with the spare levels in the gaps between them.

Near a boundary the second agent's guess is little better than a coin. At light weights it pays to give such a gap up
and quantize it finely. With n cells in a gap of width g, where the spacing is s and the density f, the distortion falls
by f (s^3 - (s - g)^3 - g^3 / n^2) / 12, and the right guesses within the gap are lost.
"""

import numpy as np

from ibnumba.kernels.arrays import Floats, Vector
from ibnumba.kernels.elementary import TINY
from ibnumba.kernels.jit import helper, kernel
from ibnumba.kernels.predictability.normal import FAR, Correlation, density, mass_between

REACH = 5.5
WIDTHS = 12  # Tried for each gap.


@helper
def gap_width(index: int, spacing: float) -> float:
    return spacing * ((index + 1) / (WIDTHS + 1)) ** 2


@helper
def fill_lost_guesses(boundary: float, spacing: float, rho: float, sigma: float, lost: Floats) -> None:
    """The probability of a right guess within the gap, for each width."""
    total, inner = 0.0, 0.0
    for index in range(WIDTHS):
        outer = gap_width(index, spacing) / 2
        for side in (-1.0, 1.0):
            u = boundary + side * (inner + outer) / 2
            low = (boundary + min(side, 0.0) * spacing) / rho - rho * u
            total += (outer - inner) * density(u) * mass_between(low / sigma, (low + spacing / rho) / sigma)
        lost[index], inner = total, outer


@helper
def best_gap(boundary: float, spacing: float, cells: int, weight: float, lost: Floats) -> tuple[float, float]:
    """The gain and the width of the best gap with this many cells."""
    gain, width, height = -np.inf, 0.0, density(boundary) / 12
    for index in range(WIDTHS):
        gap = gap_width(index, spacing)
        value = height * (spacing**3 - (spacing - gap) ** 3 - gap**3 / cells**2) - weight * lost[index]
        if value > gain:
            gain, width = value, gap
    return gain, width


@helper
def tail_gain(boundary: float, spacing: float) -> float:
    """The distortion saved by parting the tail beyond `boundary` >= 0 from the cell before it."""
    cell, tail = mass_between(boundary - spacing, boundary), mass_between(boundary, FAR)
    apart = density(boundary) / tail - (density(boundary - spacing) - density(boundary)) / cell
    return cell * tail / (cell + tail) * apart**2


@kernel()
def lattice(spacing: float, offset: float, levels: int, pair: Correlation, weight: float) -> Vector:
    """Edges around the boundaries (j + offset) spacing; each threshold in turn goes where it gains most."""
    first = -int(REACH / spacing + offset)
    size = int(REACH / spacing - offset) - first + 1
    lost, counts = np.empty((size, WIDTHS)), np.empty(size, np.int64)
    offers, gains, widths, edges = np.empty(size), np.empty(size), np.empty(size), np.empty(levels + 1)
    for j in range(size):
        counts[j], gains[j], widths[j] = 0, 0.0, 0.0
        offers[j] = tail_gain(abs(first + j + offset) * spacing, spacing)
    for _ in range(levels - 1):
        best = 0
        for j in range(size):
            best = j if offers[j] > offers[best] else best
        if offers[best] < TINY:
            break
        boundary = (first + best + offset) * spacing
        if counts[best] == 0:
            fill_lost_guesses(boundary, spacing, pair.rho, pair.sigma, lost[best])
        else:
            gains[best], widths[best] = best_gap(boundary, spacing, counts[best], weight, lost[best])
        counts[best] += 1
        offers[best] = best_gap(boundary, spacing, counts[best], weight, lost[best])[0] - gains[best]
    edges[0], end = -FAR, 1
    for j in range(size):
        for i in range(counts[j]):
            edges[end] = (first + j + offset) * spacing + widths[j] * (i / max(counts[j] - 1, 1) - 0.5)
            end += 1
    edges[end] = FAR
    return edges[: end + 1]
