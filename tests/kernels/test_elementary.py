import numba
import numpy as np
from scipy import stats

from ibnumba.kernels import elementary
from ibnumba.kernels.gaussian import bin_masses


def applied(function, values):
    return numba.njit(lambda xs: np.array([function(x) for x in xs]))(values)


def test_exp_matches_numpy_and_flushes_to_zero():
    values = np.concatenate([np.linspace(-689, 709, 100_001), [0.0, 1e-20]])
    results = applied(elementary.exp, np.append(values, [-700, -1e300, -np.inf]))
    np.testing.assert_allclose(results[:-3], np.exp(values), rtol=1e-15)
    assert not results[-3:].any()


def test_log_matches_numpy_and_is_finite_at_zero():
    values = np.concatenate([np.geomspace(1e-300, 1e300, 100_001), 1 + np.linspace(-1e-3, 1e-3, 1001), [0.0]])
    np.testing.assert_allclose(applied(elementary.log, values), np.log(np.maximum(values, 1e-300)), rtol=1e-15)


def test_gaussian_masses_are_accurate_far_into_both_tails():
    edges = np.linspace(1, 36, 71)
    expected = -np.diff(stats.norm.sf(edges))
    np.testing.assert_allclose(bin_masses(np.zeros(1), 1.0, edges)[0, 1:-1], expected, rtol=1e-11)
    np.testing.assert_allclose(bin_masses(np.zeros(1), 1.0, -edges[::-1].copy())[0, -2:0:-1], expected, rtol=1e-11)
