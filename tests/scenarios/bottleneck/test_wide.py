"""Wide tables, sparse ones and raw counts."""

import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from threadpoolctl import threadpool_limits

import ibnumba as ib
from ibnumba.scenarios.bottleneck import joint_tables, tracing, wide
from tests import reference


def colours(size=120):
    places = np.random.default_rng(0).normal(size=(size, 3)) * 18
    channel = np.exp(-((places[:, None] - places) ** 2).sum(2) / 128)
    return (channel / channel.sum(1, keepdims=True) / size).T


def annealed(table, gains):
    """Rate and relevance of plain Blahut-Arimoto, from one level for each y."""
    mass, mapping = table.sum(0), np.eye(table.shape[1])
    for gain in gains:
        for _ in range(150):
            cells = table @ mapping + 1e-60
            exponents = np.log(cells.sum(0)) + gain * (table / mass).T @ np.log(cells / cells.sum(0))
            mapping = np.exp((exponents - exponents.max(1, keepdims=True)).clip(-100))
            mapping /= mapping.sum(1, keepdims=True)
        yield reference.information(mass[:, None] * mapping), reference.information(table @ mapping)


def counts():
    return np.random.default_rng(0).poisson(0.3 * (np.arange(90)[:, None] % 5 == np.arange(200) % 5) + 0.01)


@pytest.fixture
def kept_sparse(monkeypatch):
    monkeypatch.setattr(joint_tables, "MAX_SMALL_ENTRIES", 0)
    monkeypatch.setattr(sparse.csc_array, "toarray", None)


def test_a_wide_curve_and_single_runs_match_reverse_annealing():
    table = colours()
    rates, relevances = np.transpose(list(annealed(table, [8, 3, 1.6, 1.25, 1.1])))
    curve = ib.ScalarIB(table, 120).curve([*rates, 0, 20])
    assert curve.converged and (curve.relevances[:5] > relevances - 1e-5).all()
    assert curve.relevances[5:] == pytest.approx([0, reference.information(table)])
    for design, rate in zip(curve.designs, rates, strict=False):
        assert reference.information(table.sum(0)[:, None] * design.quantizer.pmf) <= rate + 1e-9
    assert curve.designs[4].quantizer.pmf.any(0).sum() < 30
    design = ib.ScalarIB(table, 120).run(beta=1 / 1.25)
    assert design.relevance - 0.8 * design.rate > relevances[3] - 0.8 * rates[3] - 1e-5


@pytest.mark.parametrize(
    ("shape", "levels", "rate", "gain"),
    [((150, 300), 40, 1, 0.02), ((150, 300), 40, 3, 2e-3), ((60, 100), 24, 1, 2e-3), ((60, 100), 24, 1e-3, 1e-6)],
    ids=["wide", "in place of others", "after a race", "at a tiny rate"],
)
def test_levels_in_demand_are_added(shape, levels, rate, gain, monkeypatch):
    driver = ib.ScalarIB(np.random.default_rng(0).dirichlet(np.full(np.prod(shape), 0.1)).reshape(shape), levels)
    whole = driver.run(rate=rate).relevance
    monkeypatch.setattr(wide.WideAscent, "_grown", lambda *_: None)
    assert driver.run(rate=rate).relevance < whole - gain


def test_the_threads_of_blas_change_no_digit():
    table, relevances = colours(200), set()
    for threads in (1, 2):
        with threadpool_limits(threads, user_api="blas"):
            relevances.add(ib.ScalarIB(table, 200).run(rate=3).history[-1])
    assert len(relevances) == 1


def test_counts_are_normalised_and_other_sums_refused():
    table = counts()
    assert ib.ScalarIB(table, 5).run().relevance == pytest.approx(ib.ScalarIB(table / table.sum(), 5).run().relevance)
    with pytest.raises(ValueError, match="p_xy sums to 2"):
        ib.ScalarIB([[0.9, 0.1], [0.1, 0.9]], 2)


@pytest.mark.parametrize("kind", [sparse.csr_matrix, sparse.csc_array, sparse.coo_array, sparse.dok_array])
@pytest.mark.parametrize("goal", [{}, {"rate": 1.2}, {"beta": 0.3}])
def test_a_sparse_table_does_as_well_as_a_dense_one(kind, goal, kept_sparse):
    table = counts()
    table[7], table[:, 11] = 0, 0
    given = kind(table)
    design, dense = (ib.ScalarIB(each, 5).run(**goal) for each in (given, table))
    joint, pmf, beta = table / table.sum(), design.quantizer.pmf, goal.get("beta", 0)
    assert design.relevance == pytest.approx(reference.information(joint @ pmf))
    assert design.rate == pytest.approx(reference.information(joint.sum(0)[:, None] * pmf))
    assert design.rate <= goal.get("rate", 9) + 1e-9
    assert design.relevance - beta * design.rate > dense.relevance - beta * dense.rate - 5e-3
    assert given.sum() == table.sum()


def test_the_other_methods_take_a_sparse_table(kept_sparse):
    table, cost = counts(), np.random.default_rng(0).random((90, 7))
    driver = ib.ScalarIB(sparse.csr_array(table), 5)
    design, curve = driver.run(), driver.curve([0, 0.5, 1, 3])
    assert (np.diff(curve.relevances) > 0.1).all() and curve.relevances[-1] == design.relevance < driver.bound(rate=3)
    assert ib.ScalarIB(sparse.csr_array(table), 5, init=design.quantizer).run().relevance >= design.relevance
    assert driver.evaluate(design.quantizer).relevance == design.relevance
    lookup = ib.ScalarIB(sparse.csr_array(table), 5, deterministic=True).run(rate=1.6)
    assert lookup.quantizer.deterministic and lookup.entropy <= 1.6 and lookup.relevance > 0.5 * design.relevance
    distortions = [ib.RateDistortion(each, cost).run(rate=1).distortion for each in (sparse.csr_array(table), table)]
    assert distortions[0] == pytest.approx(distortions[1])


@pytest.mark.parametrize(
    ("factor", "options", "message"),
    [(1, {"contiguous": True}, "toarray"), (-1, {}, "negative"), (np.nan, {}, "NaN"), (0.3, {}, "sums to")],
)
def test_mistakes_with_a_sparse_table_are_named(factor, options, message, kept_sparse):
    with pytest.raises(ValueError, match=message):
        ib.ScalarIB(sparse.csr_array(counts()) * factor, 5, **options)


@pytest.mark.parametrize("kind", [np.array, sparse.csr_array])
def test_rough_tables_are_designed_within_their_goals(kind, kept_sparse, monkeypatch):
    monkeypatch.setattr(tracing, "WIDE_LEVELS", 1)
    monkeypatch.setattr(tracing, "WIDE_WORK", 0)
    rng = np.random.default_rng(0)
    for _ in range(40):
        table = reference.rough_table(rng, rng.integers(3, 7), rng.integers(1, 14))
        table = np.pad(table / len(table), ((0, len(table) + 1), (0, 0)))
        curve = ib.ScalarIB(kind(table), rng.choice([1, 2, 5, 20])).curve([0, 1e-6, 0.3, 1, 1.7])
        assert curve.converged and (np.diff(curve.relevances) > -1e-9).all()
        for design, rate in zip(curve.designs, curve.budgets, strict=True):
            assert design.relevance == pytest.approx(reference.information(table @ design.quantizer.pmf), abs=1e-9)
            assert reference.information(table.sum(0)[:, None] * design.quantizer.pmf) <= rate + 1e-9


def test_a_sparse_table_too_large_to_be_dense_takes_little_memory():
    places = np.random.default_rng(0).integers(20_000, size=(2, 50_000))
    table = sparse.coo_array((np.ones(50_000), tuple(places)), (20_000, 20_000))
    ib.ScalarIB(table, 4, max_iterations=2).run(rate=1)  # Compiles.
    tracemalloc.start()
    design = ib.ScalarIB(table, 4, max_iterations=30).run(rate=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert design.relevance > 0.5 and peak < 200e6
