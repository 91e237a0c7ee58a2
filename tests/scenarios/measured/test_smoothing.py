import numpy as np
from scipy.stats import norm

from ibnumba.scenarios.measured.smoothing import smooth

EDGES = np.linspace(-3, 4, 29)
CENTRES = np.linspace(-3.125, 4.125, 30)
TRUE = np.diff(norm.cdf(EDGES - [[0], [1]]), prepend=0, append=1)


def test_few_rows_come_closer_to_the_truth_than_the_histogram():
    counts = np.random.default_rng(0).multinomial(6, TRUE, (5, 2)).astype(float)
    estimate = smooth(counts, CENTRES, EDGES)
    assert np.allclose(estimate.pmf.sum(axis=1), 1) and estimate.pmf.min() > 0
    assert np.abs(estimate.pmf - TRUE).sum() < np.abs(counts.sum(axis=0) / 30 - TRUE).sum() / 2


def test_many_rows_keep_a_jagged_histogram():
    jagged = np.random.default_rng(0).dirichlet(np.ones(30), 2)
    assert np.abs(smooth(np.round(2e5 * jagged * np.ones((5, 1, 1))), CENTRES, EDGES).pmf - jagged).sum() < 0.02
