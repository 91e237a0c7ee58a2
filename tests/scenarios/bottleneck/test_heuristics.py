"""Each part of the search for random quantizers, on a table where it is worse or slower without it."""

import numpy as np
import pytest

import ibnumba as ib
from ibnumba.scenarios.bottleneck import soft, tracing


def random_table(states, bins, concentration, seed):
    return np.random.default_rng(seed).dirichlet(np.full(states * bins, concentration)).reshape(states, bins)


@pytest.fixture
def no_new_levels(monkeypatch):
    monkeypatch.setattr(tracing, "_regrown", lambda problem, goal, options, found: found)


def test_a_curve_rises_where_its_searches_alone_would_fall(monkeypatch):
    shapes = [(12, 40, 0.1, 3), (12, 40, 0.1, 2), (8, 30, 0.2, 1), (8, 30, 0.2, 3)]
    drivers = [ib.ScalarIB(random_table(*shape), 3, deterministic=each) for shape in shapes for each in (False, True)]
    rates = np.linspace(0.5, np.log2(3), 40)
    assert min(np.diff(driver.curve(rates).relevances).min() for driver in drivers) > -1e-12
    monkeypatch.setattr(tracing, "ROUNDING", np.inf)
    assert min(np.diff(driver.curve(rates).relevances).min() for driver in drivers) < -1e-3


@pytest.mark.parametrize(
    ("switch", "rates"),
    [((tracing, "UNORDERED_GAP", tracing.ORDERED_GAP), np.linspace(0.1, 2.4, 24)), ((soft, "SECOND_HEAT", 0), [1, 2])],
)
def test_unordered_tables_lose_without(switch, rates, no_new_levels, monkeypatch):
    drivers = [ib.ScalarIB(random_table(12, 40, 0.1, seed), 6) for seed in range(6)]
    whole = np.array([driver.curve(rates).relevances for driver in drivers])
    monkeypatch.setattr(*switch)
    assert (whole - [driver.curve(rates).relevances for driver in drivers]).mean() > 3e-4


@pytest.mark.parametrize("shortcut", [("SKETCH_STEPS", 0), ("MAX_RACED_SIDE", 10**6)])
def test_a_race_on_a_sketch_spares_steps_on_the_whole(shortcut, monkeypatch):
    source, work, ascend = ib.Source.ask(8), [], soft.ascent.ascend
    bins, sensors, levels, capacity = (5000, 1, 16, 2.5) if shortcut[0] == "SKETCH_STEPS" else (32, 6, 4, 1.2)
    sensor = ib.Sensor(ib.Channel.awgn(source, 8, bins=bins), levels, capacity)
    driver = ib.GreedyIB(ib.Network(source, [sensor] * sensors))

    def counted(tables, task, tol, steps, chosen, runners, mappings):
        before = runners.statuses["steps"].sum()
        ascend(tables, task, tol, steps, chosen, runners, mappings)
        work.append((runners.statuses["steps"].sum() - before) * (len(tables.mass) + tables.side.shape[1]))

    monkeypatch.setattr(soft.ascent, "ascend", counted)
    quick, less = driver.run().relevance, sum(work)
    monkeypatch.setattr(soft, *shortcut)
    assert driver.run().relevance < quick + 1e-3
    assert sum(work) - less > 1.1 * less


def test_the_papers_solver_settles_where_the_rate_jumps():
    source = ib.Source.ask(4)
    network = ib.Network(source, [ib.Sensor(ib.Channel.awgn(source, 8), 4, 2.5 / 3)] * 3)
    design = ib.GreedyIB(network, solver="paper").run()
    assert design.converged and (design.rates <= 2.5 / 3).all()
    again = ib.GreedyIB(network, solver="paper", init=design.quantizers, max_iterations=1).run(beta=design.betas)
    assert again.rates == pytest.approx(design.rates, abs=1e-4)
    assert design.relevance == pytest.approx(ib.GreedyIB(network).run().relevance, abs=1e-3)
