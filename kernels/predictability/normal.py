"""Two standard normal readings u and v with correlation rho = cos(angle), and sigma = sin(angle).

Differentiating their distribution function in the correlation (Plackett's identity) gives, for h <= k,

    P(u < h, v > k) = 1 / (2 pi) int_0^angle exp(-(h - k)^2 / (2 sin^2 a) - h k / (1 + cos a)) da,

and every rectangle's probability follows from four such corners. A cell is a pair of neighbours in `edges`, which run
from -FAR to FAR.
"""

import functools
import math
from typing import NamedTuple

import numpy as np

from ibnumba.kernels.arrays import Floats, Ints, IntVector, Matrix, Vector
from ibnumba.kernels.elementary import TINY, exp
from ibnumba.kernels.gaussian import upper_tail
from ibnumba.kernels.jit import helper, kernel

FAR = 60.0  # Stands for infinity: no probability that float64 can hold lies beyond it.
NARROW = 0.4  # Of the width of a neighbour.
REACH = 9.0  # Readings beyond it have probability 1e-19, and get no guess of their own.


class Correlation(NamedTuple):
    rho: float
    sigma: float
    rule: Matrix  # The corner integral to 1e-8: the factors of (h - k)^2 and of h k, and the weights; shape (3, nodes).


@functools.cache
def _unit_rule() -> tuple[Floats, Floats]:
    # The fourth power crowds the nodes towards angle 0, where the integrand drops steeply if h is near k.
    nodes, weights = np.polynomial.legendre.leggauss(64)
    nodes = (nodes + 1) / 2
    return nodes**4, weights * nodes**3 / np.pi


def correlated(rho: float, sigma: float) -> Correlation:
    nodes, weights = _unit_rule()
    angle = math.atan2(sigma, rho)
    rule = np.array([-0.5 / np.sin(angle * nodes) ** 2, -1 / (1 + np.cos(angle * nodes)), angle * weights])
    return Correlation(rho, sigma, rule)


@helper
def density(z: float) -> float:
    return math.exp(-0.5 * z * z) / math.sqrt(2 * math.pi) if abs(z) < 37.0 else 0.0


@helper
def mass_between(low: float, high: float) -> float:
    """P(low < u < high), taken within the nearer tail, where it does not cancel."""
    if low + high < 0.0:
        low, high = -high, -low
    return upper_tail(low) - upper_tail(high)


@helper
def corner(h: float, k: float, rule: Floats) -> float:
    gap, product, total = (h - k) ** 2, h * k, 0.0
    if max(abs(h), abs(k)) < FAR:
        for node in range(rule.shape[1]):
            total += rule[2, node] * exp(gap * rule[0, node] + product * rule[1, node])
    return total


@helper
def missed(low: float, high: float, guess_low: float, guess_high: float, rule: Floats) -> float:
    """P(u in its cell, v outside the cell's guess), free of cancellation however small."""
    outside = mass_between(low, min(high, guess_low)) if low < guess_low else 0.0
    outside += mass_between(max(low, guess_high), high) if guess_high < high else 0.0
    leaks = corner(low, guess_low, rule) + corner(high, guess_high, rule)
    return outside + leaks - corner(low, guess_high, rule) - corner(high, guess_low, rule)


@helper
def crossing(edges: Floats, lower: int, upper: int, rho: float, sigma: float) -> float:
    """The reading v above which cell `upper` is likelier than cell `lower`; -FAR or FAR if out of reach."""
    limit, middle = rho * REACH, 0.5 * (edges[lower + 1] + edges[upper])
    left, right, mean = -FAR, FAR, min(max(middle, -limit), limit)  # Of u given v.
    for _ in range(60):  # Newton's method on the log ratio, which is nearly straight, inside a bracket.
        a, b = (edges[lower] - mean) / sigma, (edges[lower + 1] - mean) / sigma
        c, d = (edges[upper] - mean) / sigma, (edges[upper + 1] - mean) / sigma
        below, above = mass_between(a, b), mass_between(c, d)
        if above > below or (above == below and mean > middle):
            right = mean
        else:
            left = mean
        if right <= -limit or left >= limit:
            return FAR if left >= limit else -FAR
        step = np.inf
        if min(below, above) > 1e-280:
            slope = (density(c) - density(d)) / above - (density(a) - density(b)) / below
            step = sigma * math.log(below / above) / max(slope, TINY)
        if abs(step) < 3e-3 * sigma and abs(mean + step) < limit:
            return (mean + step) / rho
        if left < mean + step < right:
            mean = min(max(mean + step, -limit), limit)
        else:
            mean = 0.5 * (max(left, -limit) + min(right, limit))
    return mean / rho


@helper
def fill_guesses(edges: Floats, rho: float, sigma: float, guess_edges: Floats, guesses: Ints) -> int:
    """The MAP estimator (Lemma 3), and its number of cells.

    Likelihood ratios of intervals rise with v, so the guesses rise too, skipping cells that are never the likeliest.
    """
    count, guesses[0], guess_edges[0] = np.int64(1), 0, -FAR
    rival, hopeless = np.int64(0), 0.0
    for cell in range(1, len(edges) - 1):
        last, width = guesses[count - 1], edges[cell + 1] - edges[cell]
        if rival <= cell and width < NARROW * (edges[last + 1] - edges[last]):
            rival = np.int64(cell)
            while rival < len(edges) - 2 and NARROW * (edges[rival + 1] - edges[rival]) < width:
                rival += 1
            mean = rho * crossing(edges, last, int(rival), rho, sigma)
            # A cell between these two is guessed only if it beats them where they tie, which takes some width.
            hopeless = (
                sigma * mass_between((edges[last] - mean) / sigma, (edges[last + 1] - mean) / sigma) / density(0.0)
            )
            hopeless = hopeless if abs(mean) < rho * REACH else 0.0
        if cell < rival and width < hopeless:
            continue
        start = -FAR
        while count > 0:
            start = crossing(edges, guesses[count - 1], cell, rho, sigma)
            if start > guess_edges[count - 1]:
                break
            count -= 1
        if start < FAR:
            guesses[count], guess_edges[count] = cell, start
            count += 1
    guess_edges[count] = FAR
    return int(count)


@kernel()
def likeliest_cells(edges: Vector, rho: float, sigma: float) -> tuple[Vector, IntVector]:
    """The edges of the MAP estimator's cells, and the encoder's cell that each guesses."""
    guess_edges, guesses = np.empty(len(edges)), np.empty(len(edges), np.int64)
    count = fill_guesses(edges, rho, sigma, guess_edges, guesses)
    return guess_edges[: count + 1], guesses[:count]


@kernel()
def score_cells(edges: Vector, labels: IntVector, guess_edges: Vector, guesses: IntVector, rule: Matrix) -> Matrix:
    """For each of the encoder's cells: its mass, its first moment, and the part of its mass that is guessed wrong."""
    sums = np.empty((3, len(labels)))
    for cell in range(len(labels)):
        low, high, matches, wrong = edges[cell], edges[cell + 1], 0, 0.0
        for guess in range(len(guesses)):
            if guesses[guess] == labels[cell]:
                wrong += missed(low, high, guess_edges[guess], guess_edges[guess + 1], rule)
                matches += 1
        sums[0, cell], sums[1, cell] = mass_between(low, high), density(low) - density(high)
        sums[2, cell] = wrong - (matches - 1) * sums[0, cell]
    return sums
