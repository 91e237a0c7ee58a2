"""Each heuristic has a problem on which the search ends worse with it switched off."""

import numpy as np
import pytest

import ibnumba as ib
from ibnumba.scenarios.predictability import (
    boundaries,
    descents,
    drivers,
    finite,
    kmeans,
    labelling,
    lloyd,
    tables,
    thresholds,
    vectors,
)  # fmt: skip

Search, Table, Vectors = thresholds.ThresholdSearch, labelling.Table, vectors.VectorModel
SKETCHES, AROUND = Vectors._sketches, ib.PCQ._around


def gaussian_problem(seed):
    rng = np.random.default_rng(seed)
    pair = ib.AgentPair.gaussian(rng.uniform(5, 40), rng.uniform(-3, 25))
    return ib.PCQ(pair, int(rng.integers(3, 65))), 10 ** rng.uniform(-4, 2)


def gaussian(seed):
    driver, weight = gaussian_problem(seed)
    return driver.run(weight=weight).lagrangian


def gaussian_curve(seed):
    curve = ib.PCQ(ib.AgentPair.gaussian(30, 20), 200 + seed).curve(resolution=0.01)
    return (curve.distortions + 0.01 * curve.error_probabilities).min()


def channels(seed):
    rng = np.random.default_rng(seed)
    states, distortion = 100, ("squared", "absolute")[seed % 2]
    source = ib.Source(rng.dirichlet(np.ones(states)), points=np.sort(rng.normal(size=states)))
    both = (ib.Channel.awgn(source, snr, bins=400) for snr in (rng.uniform(10, 30), rng.uniform(5, 25)))
    return ib.PCQ(ib.AgentPair.from_channels(source, *both, distortion=distortion), 24), 10 ** rng.uniform(-1.5, 0.7)


def ordered_table(seed):
    driver, weight = channels(seed)
    return driver.run(weight=weight).lagrangian


def table_within_error(seed):
    return channels(seed)[0].run(max_error=0.05).distortion


def random_table(seed):
    rng = np.random.default_rng(seed)
    pmf = rng.dirichlet(np.full(8 * 300 * 40, 0.005)).reshape(8, 300, 40)
    return ib.PCQ(ib.AgentPair(pmf, distortion=rng.random((8, 30))), 12).run(weight=0.3).lagrangian


def plane_of_costs(seed):
    rng = np.random.default_rng(seed)
    pair = ib.AgentPair(np.eye(600)[:, :, None] / 600, points=rng.normal(size=(600, 2)), distortion="absolute")
    return ib.PCQ(pair, 12).run(weight=0).distortion


def clusters(seed, count=600):
    rng = np.random.default_rng(seed)
    return 10 * rng.normal(size=(40, 2))[rng.integers(40, size=count)] + 0.3 * rng.normal(size=(count, 2))


def clustered_table(seed):
    pair = ib.AgentPair(np.eye(400)[:, :, None] / 400, points=clusters(seed, 400))
    return ib.PCQ(pair, 40, effort=0.1).run(weight=0).distortion


def clustered_points(seed):
    return ib.LloydMax(clusters(seed), 40).run().distortion


def few_points(seed):
    return ib.LloydMax(np.random.default_rng(seed).normal(size=(60, 8)), 6).run().distortion


def lloyd_steps(seed):
    points = np.random.default_rng(seed).normal(size=(20_000, 2))
    return len(ib.LloydMax(points, 16, init=points[:16]).run().history)


def complex_channels(seed):
    source = ib.Source.qam(16)
    pair = ib.AgentPair.from_channels(source, *(ib.Channel.awgn(source, snr, bins=64) for snr in (12 + seed, 12)))
    return ib.PCQ(pair, 16).run(weight=0.5).lagrangian


def learnt(draw, size, seed, **options):
    rng = np.random.default_rng(seed)
    return ib.AgentPair.from_samples(*draw(rng, size), held_out=draw(rng, 20_000), **options)


def line(rng, size):
    x = rng.laplace(size=size)
    return x, x + 0.05 * rng.normal(size=size), x + 0.2 * rng.normal(size=size)


def plane(rng, size, noise=0.1):
    x = rng.normal(size=(size, 2))
    return x, x + noise / 3 * rng.normal(size=x.shape), x + noise * rng.normal(size=x.shape)


def clean_plane(rng, size):
    return plane(rng, size, 0.01)


def polar(rng, size):
    x, y1, y2 = plane(rng, size)
    return x, y1, np.column_stack((np.hypot(*y2.T), np.arctan2(*y2.T)))


def antennas(rng, size):
    x = rng.normal(size=size)
    return x, x[:, None] + rng.normal(0, 0.3, (size, 12)), x[:, None] + rng.normal(0, 0.5, (size, 12))


def glitches(rng, size):
    x, y1, y2 = plane(rng, size)
    y1[::5000] = y2[1::5000] = 1e6
    return x, y1, y2


def searches_for_a_limit(seed):
    driver, targets = ib.PCQ(learnt(line, 300, seed), 4), []
    driver._around = lambda error: targets.append(error) or AROUND(driver, error)
    driver.run(max_error=0.1)
    return len(targets)


def at_weight(draw, size, levels, weight):
    return lambda seed: ib.PCQ(learnt(draw, size, seed), levels).run(weight=weight).lagrangian


def plane_within_error(seed):
    return ib.PCQ(learnt(plane, 10_000, seed), 4).run(max_error=0.05).distortion


def plane_curve(seed):
    return ib.PCQ(learnt(plane, 5000, seed), 8).curve(resolution=0.02).at(0.06).distortion


def as_it_is(self, labels, *_):
    return labelling.Labelling(labels, np.ones(1), True)


def table_sketches_only(self, weight, request, hints):
    return SKETCHES(self, weight, request, hints)[: 1 if hints else None]


# What is replaced, by what, and the problem with its seed.
CASES = {
    "exchanges": (Search, "_exchanged", lambda self, best: best, gaussian, 1078),
    "lattices": (Search, "_lattices", lambda self: [], gaussian, 655),
    "companded": (Search, "_companded_rival", lambda self: [], gaussian, 644),
    "both offsets": (thresholds, "OFFSETS", thresholds.OFFSETS[:1], gaussian, 114),
    "several finalists": (thresholds, "FINALISTS", 1, gaussian, 1292),
    "challengers": (thresholds, "CHALLENGERS", 0, gaussian_curve, 4),
    "intervals": (Table, "_intervals", lambda self, *_: np.zeros(len(self.joint), int), ordered_table, 4),
    "random starts": (labelling, "RANDOM_STARTS", 0, plane_of_costs, 10),
    "kicks": (labelling, "MOST_KICKS", 0, random_table, 15),
    "least squares": (Table, "_least_squares", lambda self, _: np.zeros(len(self.joint), int), clustered_table, 53),
    "penalties": (finite, "PENALTY_FACTORS", (), table_within_error, 8),
    "freeing the bins": (tables.ChannelModel, "_alternated", as_it_is, complex_channels, 0),
    "asking for less": (drivers, "ATTEMPTS", 1, searches_for_a_limit, 1),
    "breathing": (kmeans, "PATIENCE", 0, clustered_points, 102),
    "overshooting": (kmeans, "OVERSHOOT", 1.0, lloyd_steps, 60),
    "exact moves of points": (lloyd, "FEW_POINTS", 0, few_points, 91),
    "gradient": (descents, "RATE", 1e-12, at_weight(plane, 30_000, 8, 6), 6),
    "a site for each bin": (descents, "HANDICAP", 1e9, at_weight(polar, 10_000, 8, 1), 6),
    "handicap": (descents, "HANDICAP", 0, at_weight(plane, 2000, 8, 1), 2),
    "lighter sketches": (vectors, "WEIGHT_SHARES", (1.0,), at_weight(plane, 40_000, 16, 1), 6),
    "softness by the error": (descents, "LEAST_SOFTNESS", 1.0, at_weight(clean_plane, 20_000, 16, 8), 6),
    "telling directions": (boundaries, "LEAST_SHARE", 1e9, at_weight(antennas, 10_000, 8, 0.3), 0),
    "clipping": (boundaries, "OUTLYING", 0, at_weight(glitches, 10_000, 8, 1), 8),
    "blur": (descents, "BLUR", 0, at_weight(plane, 1000, 8, 1), 7),
    "using up the error": (Vectors, "close_in", lambda *_: [], plane_within_error, 0),
    "between neighbours": (Vectors, "_sketches", table_sketches_only, plane_curve, 1),
}  # fmt: skip


@pytest.mark.parametrize("name", CASES)
def test_the_search_is_worse_without(name, monkeypatch):
    *switch, problem, seed = CASES[name]
    with_it = problem(seed)
    monkeypatch.setattr(*switch)
    assert with_it < (1 - 2e-4) * problem(seed)
