"""More levels, more capacity or a looser option never costs more than 0.005 bit."""

import numpy as np
import pytest

import ibnumba as ib
from tests.reference import ask_network, network_of

SOURCES = [("ask", 2, 64), ("ask", 4, 48), ("ask", 8, 48), ("gaussian", 12, 48), ("psk", 8, 12), ("qam", 4, 12)]
LOOSER_AND_LOOSER = [{"contiguous": True}, {"deterministic": True}, {}]
SLACK = 0.005


def drawn(seed, sensors):
    rng, source = np.random.default_rng(seed), SOURCES[seed % len(SOURCES)]
    levels = int(rng.choice([2, 3, 4]))
    capacities = rng.uniform(0.3, np.log2(levels), sensors).round(1).clip(max=np.log2(levels))
    options = LOOSER_AND_LOOSER[source[0] in ("psk", "qam") :]
    return (
        (*source, rng.choice([3, 8, 15, 20, 30], sensors)),
        levels,
        capacities,
        options,
        int(rng.integers(len(options))),
    )


def scalar(network, **options):
    (sensor,) = network.sensors
    return ib.ScalarIB(network.source.pmf[:, None] * sensor.channel.pmf, sensor.levels, **options).run(
        rate=sensor.capacity
    )


def joint(network, **options):
    return ib.JointIB(network, **options).run()


@pytest.mark.parametrize(
    ("design", "sensors", "seed"), [*((scalar, 1, n) for n in range(12)), *((joint, 2, n) for n in range(6))]
)
def test_for_one_table_and_for_joint_design(design, sensors, seed):
    case, levels, capacities, options, own = drawn(seed, sensors)
    found = [design(network_of(*case, levels, capacities), **each).relevance for each in options]
    assert np.diff(found).min() >= -SLACK
    for freer in (network_of(*case, 2 * levels, capacities), network_of(*case, levels, capacities + 0.05)):
        assert design(freer, **options[own]).relevance >= found[own] - SLACK


@pytest.mark.parametrize("seed", range(30))
def test_spare_levels_in_greedy_design(seed):
    case, levels, capacities, options, own = drawn(seed, 3)
    few, *more = (
        ib.GreedyIB(network_of(*case, each, capacities), **options[own]).run().relevance
        for each in (levels, levels + 1, 2 * levels)
    )
    assert min(more) >= few - SLACK


@pytest.mark.parametrize(
    ("network", "whole"),
    [(("qam", 16, 32, [22] * 2, 8, 2), 4), (("qam", 4, 32, [15] * 2, 3, 1), 2), (("ask", 8, 64, [30] * 3, 3, 1), 3)],
)
def test_clean_readings_give_the_whole_state_with_spare_levels(network, whole):
    assert ib.GreedyIB(network_of(*network)).run().relevance == pytest.approx(whole, abs=0.003)


@pytest.mark.parametrize(
    ("network", "options", "floor"),
    [
        pytest.param(("ask", 2, 64, [20], 8, 0.9), {"contiguous": True}, 0.295, id="a threshold within a state"),
        pytest.param(("gaussian", 16, 64, [15], 8, 0.6), {"contiguous": True}, 0.511, id="dynamic programming"),
        pytest.param(("psk", 8, 32, [15], 8, 1.5), {"deterministic": True}, 1.485, id="whole states"),
        pytest.param(("qam", 4, 16, [15], 12, 0.5), {"deterministic": True}, 0.25, id="annealing"),
        pytest.param(("gaussian", 12, 32, [20], 3, 1.3), {}, 1.287, id="a lookup table challenges a sharp quantizer"),
    ],
)
def test_single_quantizers_that_only_one_part_of_the_search_finds(network, options, floor):
    assert scalar(network_of(*network), **options).relevance > floor


@pytest.mark.parametrize("capacity", [None, 1.8])
def test_one_qam_sensor_is_no_worse_than_ask_on_both_parts(capacity):
    line = ib.GreedyIB(network_of("ask", 8, 32, [20], 2, capacity and capacity / 2)).run().relevance
    assert ib.GreedyIB(network_of("qam", 64, 32, [20], 4, capacity)).run().relevance >= 2 * line - 1e-6


def test_a_start_is_not_lost_to_an_ascent_that_stops_early():
    network = ask_network([8], 1.0)
    start = ib.GreedyIB(network, tol=1e-13).run()
    assert ib.GreedyIB(network, init=start.quantizers, max_iterations=1).run().relevance >= start.relevance - 1e-12


def test_a_networks_curve_never_falls_though_independent_designs_do():
    totals = np.arange(0.5, 3.1, 0.25)
    single = [ib.IndependentIB(ask_network([25] * 3, total / 3, levels=2)).run().relevance for total in totals]
    curve = ib.IndependentIB(ask_network([25] * 3, None, levels=2)).curve(totals)
    assert np.diff(single).min() < -0.01
    np.testing.assert_allclose(curve.relevances, np.maximum.accumulate(single), atol=1e-6)
    assert all(each.rates.sum() <= total + 1e-9 for each, total in zip(curve.designs, totals, strict=True))


@pytest.mark.parametrize("options", [{}, {"deterministic": True}], ids=str)
def test_a_qam_table_without_edges_gets_the_same_start(options):
    line = scalar(network_of("ask", 8, 32, [18], 4, 1.4), **options).relevance
    assert scalar(network_of("qam", 64, 32, [18], 16, 2.8), **options).relevance >= 2 * line - 0.005


def test_a_spare_level_does_not_thin_out_the_search_for_a_table():
    source = ib.Source([0.6, 0.25, 0.1, 0.05], points=[-1, 0, 1, 2.5])
    table = source.pmf[:, None] * ib.Channel.awgn(source, 20, bins=64).pmf
    two, three = (ib.ScalarIB(table, levels, deterministic=True).run(rate=0.8).relevance for levels in (2, 3))
    assert three >= two - 1e-12


def test_free_cells_of_a_fine_source_are_no_worse_than_intervals():
    network = network_of("gaussian", 128, 400, [22], 16)
    assert scalar(network).relevance >= scalar(network, contiguous=True).relevance - 1e-12
