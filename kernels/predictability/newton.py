"""Newton's method on the thresholds t of an encoder of the standard normal reading u.

With centroids as codewords (Lemma 1) and the MAP estimator (Lemma 3), the Lagrangian

    L(t) = 1 - sum_i E[u; cell i]^2 / P(cell i) + weight P(wrong guess)

depends on t alone, and its gradient vanishes where Lemma 2 holds at each threshold. A threshold of the estimator moves
with the four thresholds of the two cells that it separates, so the Hessian is zero left of a narrow profile.
"""

import numpy as np

from ibnumba.kernels.arrays import Floats, Ints, Matrix, Vector
from ibnumba.kernels.elementary import TINY
from ibnumba.kernels.jit import helper, kernel
from ibnumba.kernels.predictability.normal import FAR, density, fill_guesses, mass_between, missed

LAST_THRESHOLD = 6.0  # A cell beyond it holds 1e-9 of the mass, and is dropped.
NARROWEST = 1e-5
LONGEST_STEP = 0.5
GRADIENT, SCALE, PIVOT, STEP = range(4)  # Rows of the work table, whose columns match the edges.


@helper
def expand_distortion(edges: Floats, work: Floats, hessian: Floats) -> float:
    """Add the derivatives of the distortion, and return it. SCALE gets the curvature that Lloyd's step assumes."""
    distortion = 1.0
    for cell in range(len(edges) - 1):
        low, high = edges[cell], edges[cell + 1]
        mass, at_low, at_high = max(mass_between(low, high), TINY), density(low), density(high)
        centroid = (at_low - at_high) / mass
        distortion -= mass * centroid**2
        for j, edge, signed in ((cell, low, -at_low), (cell + 1, high, at_high)):
            cost, pull = centroid * (centroid - 2 * edge), signed * (edge - centroid)
            work[GRADIENT, j] += signed * cost
            work[SCALE, j] += 2 * pull
            hessian[j, j] -= signed * (edge * cost + 2 * centroid) + 2 * pull**2 / mass
        hessian[cell + 1, cell] += 2 * at_low * at_high * (low - centroid) * (high - centroid) / mass
    return distortion


@helper
def expand_error(
    edges: Floats, guess_edges: Floats, guesses: Ints, model: tuple[float, float, float], rule: Floats,
    work: Floats, hessian: Floats, first: Ints,
) -> float:  # fmt: skip
    """Add weight times the derivatives of the error probability, widen the profile `first`, and return the error."""
    rho, sigma, weight = model
    error, covered = 0.0, -FAR
    for guess in range(len(guesses)):
        cell, low, high = guesses[guess], guess_edges[guess], guess_edges[guess + 1]
        error += mass_between(covered, edges[cell]) + missed(edges[cell], edges[cell + 1], low, high, rule)
        covered = edges[cell + 1]
        for j, sign in ((cell, -weight), (cell + 1, weight)):
            a, b = (low - rho * edges[j]) / sigma, (high - rho * edges[j]) / sigma
            signed, hit = sign * density(edges[j]), mass_between(a, b)
            work[GRADIENT, j] -= signed * hit
            hessian[j, j] += signed * (edges[j] * hit + rho / sigma * (density(b) - density(a)))
        if guess > 0:  # The estimator's threshold `low` follows these four, which flattens the Lagrangian.
            ends, total = (guesses[guess - 1], guesses[guess - 1] + 1, cell, cell + 1), 0.0
            for i in range(4):
                work[STEP, i] = (1.0 if 0 < i < 3 else -1.0) * density((edges[ends[i]] - rho * low) / sigma)
                total += work[STEP, i]
            factor = weight * density(low) / (sigma * rho * total) if total > 1e-100 else 0.0
            for i in range(4):
                first[ends[i]] = min(first[ends[i]], ends[0])
                for k in range(4):
                    hessian[ends[i], ends[k]] -= factor * work[STEP, i] * work[STEP, k]
    return error + mass_between(covered, FAR)


@helper
def solve_step(size: int, damping: float, hessian: Floats, first: Ints, factor: Floats, work: Floats) -> float:
    """Fill STEP by an LDL' factorisation with pivots made positive; return the decrease that it promises."""
    promised = 0.0
    for j in range(1, size - 1):
        pivot, step = hessian[j, j] + damping * work[SCALE, j], -work[GRADIENT, j]
        for k in range(max(first[j], 1), j):
            entry = hessian[j, k]
            for i in range(max(first[j], first[k], 1), k):
                entry -= factor[j, i] * factor[k, i] * work[PIVOT, i]
            factor[j, k] = entry / work[PIVOT, k]
            pivot -= entry * factor[j, k]
            step -= entry * work[STEP, k]
        work[PIVOT, j] = max(abs(pivot), 1e-4 * work[SCALE, j], TINY)
        work[STEP, j] = step / work[PIVOT, j]
        promised += 0.5 * step * work[STEP, j]
    for j in range(size - 2, 0, -1):
        for k in range(max(first[j], 1), j):
            work[STEP, k] -= factor[j, k] * work[STEP, j]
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
    start: Vector, rho: float, sigma: float, weight: float, rule: Matrix, tol: float, steps: int
) -> tuple[Vector, Vector, bool]:
    """Descend from the edges `start` for at most `steps` steps.

    Returns the edges, the falling Lagrangians, and whether they converged.
    """
    room = len(start) + 2
    # Index `held` is the best point so far; the other is the trial.
    edges, work, first = np.empty((2, room)), np.empty((2, 4, room)), np.empty((2, room), np.int64)
    hessian, history = np.empty((3, room, room)), np.empty(steps + 1)
    guess_edges, guesses = np.empty(room), np.empty(room, np.int64)
    for j in range(len(start)):
        edges[0, j] = start[j]
    held, size, trial_size, taken, damping, converged = 1, 0, len(start), 0, 0.0, False
    for _ in range(steps + 1):
        trial = 1 - held
        for j in range(trial_size):
            work[trial, GRADIENT, j], work[trial, SCALE, j], first[trial, j] = 0.0, 0.0, j - 1
            for k in range(trial_size):
                hessian[trial, j, k] = 0.0
        point = edges[trial, :trial_size]
        value = expand_distortion(point, work[trial], hessian[trial])
        if weight > 0.0:
            count = fill_guesses(point, rho, sigma, guess_edges, guesses)
            value += weight * expand_error(
                point, guess_edges, guesses[:count], (rho, sigma, weight), rule,
                work[trial], hessian[trial], first[trial],
            )  # fmt: skip
        if taken == 0 or value < history[taken - 1]:
            held, size, history[taken] = trial, trial_size, value
            taken += 1
            damping = 0.2 * damping if damping > 1e-3 else 0.0
        else:
            damping = max(5 * damping, 0.03)
        promised = solve_step(size, damping, hessian[held], first[held], hessian[2], work[held])
        converged = promised <= tol * history[taken - 1] + 1e-15
        if converged:
            break
        trial_size = take_step(edges[held, :size], work[held, STEP], edges[1 - held])
    return edges[held, :size], history[:taken], converged
