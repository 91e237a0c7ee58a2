"""Every pair of options: lookup tables, noisy links, side information and solvers."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

import ibnumba as ib
from tests import reference
from tests.reference import ask_network

FLIP = np.array([[0.9, 0.1], [0.1, 0.9]])
TWO_BITS = np.kron(FLIP, FLIP)
SIDES = [{}, {"side_info": "exact"}, *({"side_info": name, "side_levels": 3} for name in ("one-step", "sequential"))]
TABLES = [{}, {"deterministic": True}, {"contiguous": True}]


def with_links(network, links):
    sensors = zip(network.sensors, links, strict=True)
    return ib.Network(
        network.source, [s if link is None else replace(s, link=link, capacity=None) for s, link in sensors]
    )


def assert_as_promised(network, design, options):
    assert design.relevance == pytest.approx(reference.relevance(network, design.quantizers), abs=1e-11)
    assert design.relevance > 0.5
    for m, (sensor, quantizer) in enumerate(zip(network.sensors, design.quantizers, strict=True)):
        given = [] if design.method == "independent" else design.order[: design.order.index(m)]
        assert design.rates[m] == pytest.approx(reference.conditional_rate(network, design.quantizers, m, given))
        assert sensor.capacity is None or design.rates[m] <= sensor.capacity + 1e-10
        assert quantizer.deterministic or not {"deterministic", "contiguous"} & set(options)
        assert "contiguous" not in options or len(set(quantizer.cell_labels)) == len(quantizer.cell_labels)


@pytest.mark.parametrize("link", [None, TWO_BITS], ids=["capacity", "link"])
@pytest.mark.parametrize("tables", TABLES, ids=str)
@pytest.mark.parametrize("options", [*SIDES, {"order": (2, 0, 1)}, {"order": "best"}, None], ids=str)
def test_allowed_options_combine(options, tables, link):
    network = with_links(ask_network([4, 8, 12], [0.7, 0.9, 0.5], bins=16), [None, link, None])
    driver = ib.IndependentIB(network, **tables) if options is None else ib.GreedyIB(network, **options, **tables)
    assert_as_promised(network, driver.run(), tables)


@pytest.mark.parametrize("options", [*SIDES, {"order": "best"}, None], ids=str)
def test_the_papers_solver_takes_side_information_and_orders(options):
    network = ask_network([4, 8, 12], [0.7, None, 0.5], bins=16)
    driver = (
        ib.IndependentIB(network, solver="paper")
        if options is None
        else ib.GreedyIB(network, solver="paper", **options)
    )
    assert_as_promised(network, driver.run(), {})


@pytest.mark.parametrize(
    ("driver", "options", "link", "cure"),
    [
        (ib.GreedyIB, {"solver": "paper", "deterministic": True}, None, "default solver"),
        (ib.IndependentIB, {"solver": "paper", "contiguous": True}, None, "default solver"),
        (ib.GreedyIB, {"solver": "paper"}, TWO_BITS, "default solver"),
    ],
)
def test_other_combinations_are_refused_with_the_cure(driver, options, link, cure):
    with pytest.raises(ValueError, match=cure):
        driver(with_links(ask_network([8], 1), [link]), **options)


def test_complex_readings_have_no_intervals():
    source = ib.Source.psk(4)
    with pytest.raises(ValueError, match="ordered bins"):
        ib.GreedyIB(ib.Network(source, [ib.Sensor(ib.Channel.awgn(source, 5, bins=4), 2)]), contiguous=True)


@pytest.mark.parametrize("driver", [ib.GreedyIB, ib.IndependentIB])
@pytest.mark.parametrize("tables", [{}, {"contiguous": True}], ids=str)
def test_links_against_perfect_ones(driver, tables):
    network = ask_network([4, 8, 12], None)
    plain = driver(network, **tables).run()
    same = driver(with_links(network, [np.eye(4)] * 3), **tables).run()
    assert [q.labels.tolist() for q in same.quantizers] == [q.labels.tolist() for q in plain.quantizers]
    noisy = with_links(network, [TWO_BITS] * 3)
    assert driver(noisy, **tables).run().relevance >= noisy.evaluate(plain.quantizers).relevance


def test_cells_and_indices_for_a_link_match_brute_force():
    rng = np.random.default_rng(3)
    for _ in range(10):
        source, channel = ib.Source(rng.dirichlet(np.ones(3))), ib.Channel(rng.dirichlet(np.full(6, 0.5), 3))
        link = rng.dirichlet(np.full(4, 0.4), 3)
        tables = itertools.product(range(3), repeat=6)
        best = max(reference.information(source.pmf[:, None] * channel.pmf @ link[list(labels)]) for labels in tables)
        design = ib.GreedyIB(ib.Network(source, [ib.Sensor(channel, 3, link=link)])).run()
        assert design.relevance == pytest.approx(best, abs=1e-10)
