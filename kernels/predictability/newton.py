"""Newton's method on the thresholds t of an encoder of the standard normal reading u.

With centroids as codewords (Lemma 1) and the MAP estimator (Lemma 3), the Lagrangian

    L(t) = 1 - sum_i E[u; cell i]^2 / P(cell i) + weight P(wrong guess)

depends on t alone, and its gradient vanishes where Lemma 2 holds at each threshold. A threshold of the estimator moves
with the four thresholds of the two cells that it separates, so the Hessian is zero left of a narrow profile.
"""

from typing import NamedTuple

import numpy as np

from ibnumba.kernels.arrays import Floats, Ints, OutCube, Vector
from ibnumba.kernels.elementary import TINY
from ibnumba.kernels.jit import helper, kernel
from ibnumba.kernels.predictability.normal import FAR, Correlation, density, fill_guesses, mass_between, missed

LAST_THRESHOLD = 6.0  # A cell beyond it holds 1e-9 of the mass, and is dropped.
NARROWEST = 1e-5
LONGEST_STEP = 0.5


class Expansion(NamedTuple):
    """The Lagrangian around a point, with an entry or a row for each edge."""

    gradient: Floats
    scale: Floats  # The curvature that Lloyd's step assumes.
    hessian: Floats  # Set only from the profile to the diagonal.
    first: Ints  # The profile: each row's first column that is not zero.


@helper
def expand_distortion(edges: Floats, around: Expansion) -> float:
    """Add the derivatives of the distortion, and return it."""
    distortion, (gradient, scale, hessian, _) = 1.0, around
    for cell in range(len(edges) - 1):
        low, high = edges[cell], edges[cell + 1]
        mass, at_low, at_high = max(mass_between(low, high), TINY), density(low), density(high)
        centroid = (at_low - at_high) / mass
        distortion -= mass * centroid**2
        for j, edge, signed in ((cell, low, -at_low), (cell + 1, high, at_high)):
            cost, pull = centroid * (centroid - 2 * edge), signed * (edge - centroid)
            gradient[j] += signed * cost
            scale[j] += 2 * pull
            hessian[j, j] -= signed * (edge * cost + 2 * centroid) + 2 * pull**2 / mass
        hessian[cell + 1, cell] = 2 * at_low * at_high * (low - centroid) * (high - centroid) / mass
    return distortion


@helper
def expand_error(
    edges: Floats, guess_edges: Floats, guesses: Ints, pair: Correlation, weight: float, around: Expansion
) -> float:
    """Add weight times the derivatives of the error probability, widen the profile, and return the error."""
    (rho, sigma, rule), (gradient, _, hessian, first), error, covered = pair, around, 0.0, -FAR
    for guess in range(len(guesses)):
        cell, low, high = guesses[guess], guess_edges[guess], guess_edges[guess + 1]
        error += mass_between(covered, edges[cell]) + missed(edges[cell], edges[cell + 1], low, high, rule)
        covered = edges[cell + 1]
        for j, sign in ((cell, -weight), (cell + 1, weight)):
            a, b = (low - rho * edges[j]) / sigma, (high - rho * edges[j]) / sigma
            signed, hit = sign * density(edges[j]), mass_between(a, b)
            gradient[j] -= signed * hit
            hessian[j, j] += signed * (edges[j] * hit + rho / sigma * (density(b) - density(a)))
        if guess > 0:  # The estimator's threshold `low` follows these four, which flattens the Lagrangian.
            ends, mean = (guesses[guess - 1], guesses[guess - 1] + 1, cell, cell + 1), rho * low
            pulls = (
                -density((edges[ends[0]] - mean) / sigma), density((edges[ends[1]] - mean) / sigma),
                density((edges[ends[2]] - mean) / sigma), -density((edges[ends[3]] - mean) / sigma),
            )  # fmt: skip
            factor = weight * density(low) / (sigma * rho * sum(pulls)) if sum(pulls) > 1e-100 else 0.0
            for i in range(4):
                for k in range(ends[0], first[ends[i]]):
                    hessian[ends[i], k] = 0.0
                first[ends[i]] = min(first[ends[i]], ends[0])
                for k in range(4):
                    hessian[ends[i], ends[k]] -= factor * pulls[i] * pulls[k]
    return error + mass_between(covered, FAR)


@helper
def solve_step(size: int, damping: float, around: Expansion, factor: Floats, steps: Floats) -> float:
    """Fill `steps` by an LDL' factorisation with pivots made positive; return the decrease that they promise."""
    promised, (gradient, scale, hessian, first) = 0.0, around
    for j in range(1, size - 1):
        pivot, step = hessian[j, j] + damping * scale[j], -gradient[j]
        for k in range(max(first[j], 1), j):
            entry = hessian[j, k]
            for i in range(max(first[j], first[k], 1), k):
                entry -= factor[j, i] * factor[k, i] * factor[i, i]
            factor[j, k] = entry / factor[k, k]
            pivot -= entry * factor[j, k]
            step -= entry * steps[k]
        factor[j, j] = max(abs(pivot), 1e-4 * scale[j], TINY)
        steps[j] = step / factor[j, j]
        promised += 0.5 * step * steps[j]
    for j in range(size - 2, 0, -1):
        for k in range(max(first[j], 1), j):
            steps[k] -= factor[j, k] * steps[j]
    return promised


@helper
def take_step(edges: Floats, step: Floats, moved: Floats) -> int:
    """Move the thresholds, dropping cells that close or leave; return the number of edges left."""
    moved[0], size = -FAR, 1
    for j in range(1, len(edges) - 1):
        edge = edges[j] + min(max(step[j], -LONGEST_STEP), LONGEST_STEP)
        while edge < moved[size - 1] + NARROWEST:
            size -= 1
            edge = 0.5 * (edge + moved[size])
        if abs(edge) < LAST_THRESHOLD:
            moved[size] = edge
            size += 1
    moved[size] = FAR
    return size + 1


@kernel()
def refine(
    start: Vector, pair: Correlation, weight: float, tol: float, steps: int, scratch: OutCube
) -> tuple[Vector, Vector, bool]:
    """Descend from the edges `start` for at most `steps` steps.

    Returns the edges, the falling Lagrangians, and whether they converged. `scratch` holds three square tables with a
    row for each edge; fresh ones would cost more in page faults than a step does.
    """
    room, size = len(start), len(start)
    edges, trial_edges, moves, guess_edges = np.empty(room), np.empty(room), np.empty(room), np.empty(room)
    held = Expansion(np.empty(room), np.empty(room), scratch[0], np.empty(room, np.int64))
    trial = Expansion(np.empty(room), np.empty(room), scratch[1], np.empty(room, np.int64))
    factor, guesses, history = scratch[2], np.empty(room, np.int64), np.empty(steps + 1)
    for j in range(room):
        trial_edges[j] = start[j]
    trial_size, taken, damping, converged = room, 0, 0.0, False
    for _ in range(steps + 1):
        for j in range(trial_size):
            trial.gradient[j], trial.scale[j], trial.first[j] = 0.0, 0.0, j - 1
            trial.hessian[j, j] = 0.0
        point = trial_edges[:trial_size]
        value = expand_distortion(point, trial)
        if weight > 0.0:
            count = fill_guesses(point, pair.rho, pair.sigma, guess_edges, guesses)
            value += weight * expand_error(point, guess_edges, guesses[:count], pair, weight, trial)
        if taken == 0 or value < history[taken - 1]:
            held, trial, edges, trial_edges = trial, held, trial_edges, edges
            size, history[taken], taken = trial_size, value, taken + 1
            damping = 0.2 * damping if damping > 1e-3 else 0.0
        else:
            damping = max(5 * damping, 0.03)
        converged = solve_step(size, damping, held, factor, moves) <= tol * history[taken - 1] + 1e-15
        if converged:
            break
        trial_size = take_step(edges[:size], moves, trial_edges)
    return edges[:size], history[:taken], converged
