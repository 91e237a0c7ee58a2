"""PCQ against the paper's random restarts in NumPy, and Lloyd-Max against ckmeans, ckwrap and scikit-learn."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from scipy.spatial import KDTree
from scipy.special import ndtr

import ibnumba as ib
from benchmarks.timing import Comparison

WEIGHTS = (0.01, 0.1, 1.0)


def numpy_restarts(snr1_db: float, snr2_db: float, levels: int, weight: float, restarts: int = 20) -> float:
    """The least Lagrangian that Algorithm 1 finds from random starts, on 1024 bins for each agent."""
    noise1, noise2 = 10 ** (-snr1_db / 10), 10 ** (-snr2_db / 10)
    floor, grid = noise1 / (1 + noise1), np.linspace(-6, 6, 1024)
    mass = np.exp(-(grid**2) / 2)
    mass /= mass.sum()
    estimate = grid / np.sqrt(1 + noise1)  # E[X | y1]
    upper_edges = np.append(grid[:-1] + grid[1:], np.inf) / 2 * np.sqrt(1 + noise2)
    y2_below = ndtr((upper_edges[:, None] - estimate) / np.sqrt(floor + noise2))  # [bin of y2, bin of y1]
    y1_below = np.cumsum(np.diff(y2_below, axis=0, prepend=0).T * mass[:, None], axis=0)  # [bin of y1, bin of y2]

    def by_label(running: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Sums over the bins of each label, from running totals at the ends of its runs."""
        ends = np.flatnonzero(np.diff(labels, append=-1))
        return (np.arange(levels)[:, None] == labels[ends]) @ np.diff(running[ends], axis=0, prepend=0)

    def descend(codebook: np.ndarray, guesses: np.ndarray) -> float:
        previous = np.inf
        for _ in range(500):
            labels = np.argmin((estimate - codebook[:, None]) ** 2 - weight * by_label(y2_below, guesses), axis=0)
            shares = np.bincount(labels, mass, levels)
            np.divide(np.bincount(labels, mass * estimate, levels), shares, out=codebook, where=shares > 0)
            agreement = by_label(y1_below, labels)
            guesses = agreement.argmax(axis=0)
            value = floor + mass @ (estimate - codebook[labels]) ** 2 + weight * (1 - agreement.max(axis=0).sum())
            if previous - value <= 1e-6 * value:
                break
            previous = value
        return float(value)

    rng = np.random.default_rng(0)
    return min(descend(rng.standard_normal(levels), rng.integers(levels, size=len(grid))) for _ in range(restarts))


def own_pcq(snr1_db: float, snr2_db: float, levels: int, weight: float) -> float:
    pair = ib.AgentPair.gaussian(snr1_db=snr1_db, snr2_db=snr2_db)
    return ib.PCQ(pair, levels, progress=False).run(weight=weight).lagrangian


def mean_lagrangian(solve: Callable[..., float], *problem: float) -> float:
    return sum(solve(*problem, weight) for weight in WEIGHTS) / len(WEIGHTS)


def squared_error(points: np.ndarray, pmf: np.ndarray, codebook: np.ndarray) -> float:
    return float(pmf @ np.abs(np.subtract.outer(points, codebook)).min(axis=1) ** 2)


def lloyd_max(size: int, levels: int) -> Comparison:
    from ckwrap import ckmeans

    rng = np.random.default_rng(size)
    points, pmf = np.sort(rng.laplace(size=size)), rng.dirichlet(np.full(size, 5.0))
    return Comparison(
        f"Lloyd-Max, {size:,} weighted points to {levels}",
        "ckwrap",
        lambda: ckmeans(points, levels, weights=pmf).centers,
        lambda: ib.LloydMax(ib.Source(pmf, points=points), levels).run().codebook,
        partial(squared_error, points, pmf),
    )


def plain_samples(size: int, levels: int) -> Comparison:
    from ckmeans import ckmeans

    points = np.random.default_rng(size).normal(size=size)
    return Comparison(
        f"Lloyd-Max, {size:,} samples to {levels}",
        "ckmeans",
        lambda: np.array([group.mean() for group in ckmeans(points, levels)]),
        lambda: ib.LloydMax(points, levels).run().codebook,
        partial(nearest_error, points[:, None]),
    )


def image_colours(levels: int) -> Comparison:
    from sklearn.cluster import KMeans
    from sklearn.datasets import load_sample_image

    colours = load_sample_image("china.jpg").reshape(-1, 3).astype(float)
    return Comparison(
        f"Lloyd-Max, an image's {len(colours):,} pixels to {levels} colours",
        "scikit-learn",
        lambda: KMeans(levels, random_state=0).fit(colours).cluster_centers_,
        lambda: ib.LloydMax(colours, levels).run().codebook,
        partial(nearest_error, colours),
    )


def nearest_error(points: np.ndarray, codebook: np.ndarray) -> float:
    return float(np.mean(KDTree(codebook.reshape(len(codebook), -1)).query(points)[0] ** 2))


def comparisons() -> Iterator[Comparison]:
    for problem in ((30, 20, 32), (10, 10, 8)):
        solvers = (partial(mean_lagrangian, solve, *problem) for solve in (numpy_restarts, own_pcq))
        yield Comparison("PCQ, {} and {} dB, {} levels".format(*problem), "20 restarts in NumPy", *solvers)
    yield lloyd_max(8192, 8)
    for size, levels in ((100_000, 16), (1_000_000, 64)):
        yield plain_samples(size, levels)
    yield image_colours(64)
