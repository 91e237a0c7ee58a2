"""JointIB as the driver for the best design: links, comparators, any size, and each of its kinds of start."""

import functools
import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import ibnumba as ib
from tests import reference
from tests.reference import ask_network, network_of

TABLES = [{}, {"deterministic": True}, {"contiguous": True}]


def with_flips(network, chance, members):
    flip, sensors = np.array([[1 - chance, chance], [chance, 1 - chance]]), list(network.sensors)
    for m in members:
        sensors[m] = replace(
            sensors[m], capacity=None, link=functools.reduce(np.kron, [flip] * (sensors[m].levels // 2))
        )
    return replace(network, sensors=sensors)


@pytest.mark.parametrize("hidden", [False, True])
@pytest.mark.parametrize("link", [False, True])
@pytest.mark.parametrize("contiguous", [False, True])
def test_tiny_networks_match_brute_force(contiguous, link, hidden):
    for seed in range(3):
        network = reference.tiny_network(np.random.default_rng(seed), link, hidden)
        best = max(reference.relevance(network, each) for each in reference.every_table(network, contiguous))
        assert ib.JointIB(network, contiguous=contiguous, effort=0.2).run().relevance == pytest.approx(best, abs=1e-10)


@pytest.mark.parametrize("seed", range(4))
def test_lookup_tables_under_capacities_match_brute_force(seed):
    rng = np.random.default_rng(seed)
    free = reference.tiny_network(rng, hidden=seed % 2)
    network = replace(free, sensors=[replace(each, capacity=rng.uniform(0.5, 0.95)) for each in free.sensors])
    best = max(
        reference.relevance(network, each) for each in reference.every_table(network) if network.region(each).feasible
    )
    assert ib.JointIB(network, deterministic=True).run().relevance == pytest.approx(best, abs=1e-10)


def test_one_bit_sensors_on_noisy_links():
    network = with_flips(ask_network([20, 15, 10], None, levels=2, order=8), 0.02, range(3))
    assert ib.JointIB(network).run().relevance > 2.1


def test_effort_buys_redraws():
    network = ask_network([20, 16, 12, 8, 4], None, levels=2, order=8)
    hasty, usual = (ib.JointIB(network, effort=effort).run().relevance for effort in (0, 1))
    assert usual > max(2.64, hasty + 0.005)


@pytest.mark.parametrize("seed", range(9))
def test_no_order_of_greedy_design_or_of_the_listing_is_better(seed):
    rng, options = np.random.default_rng(seed), TABLES[seed % 3]
    capacities = rng.choice([None, 0.4, 0.7, 1.2], 4)
    network = ask_network(rng.uniform(3, 22, 4), capacities, rng.choice([2, 4], 4), rng.choice([4, 8]), bins=24)
    network = with_flips(network, 0.03, range(seed // 3))
    design = ib.JointIB(network, **options).run()
    assert design.relevance == pytest.approx(reference.relevance(network, design.quantizers), abs=1e-10)
    assert network.region(design.quantizers).feasible
    rates = sum(share * reference.chain_rates(network, design.quantizers, order) for order, share in design.schedule)
    np.testing.assert_allclose(design.rates, rates, atol=1e-9)
    assert (rates <= network.capacities + 1e-9).all()
    assert not options or all(quantizer.deterministic for quantizer in design.quantizers)
    assert "contiguous" not in options or all(len(set(q.cell_labels)) == len(q.cell_labels) for q in design.quantizers)
    assert design.relevance >= ib.GreedyIB(network, order="best", **options).run().relevance - 0.001
    shuffled = replace(network, sensors=[network.sensors[m] for m in rng.permutation(4)])
    assert ib.JointIB(shuffled, **options).run().relevance == pytest.approx(design.relevance, abs=1e-9)


@pytest.mark.parametrize(("capacity", "gain"), [(None, 0.003), (0.15, -0.001)])
def test_a_network_too_large_to_enumerate_gets_bounds(capacity, gain):
    network = ask_network(np.linspace(8, 0, 26), capacity, levels=2, order=8, bins=32)
    design = ib.JointIB(network).run()
    low, high = design.relevance_bounds
    assert ib.GreedyIB(network, order="best").run().relevance + gain <= low < high <= low + 0.01
    simulated = design.simulate(50_000)
    assert low - 4 * simulated.relevance_se < simulated.relevance < high + 4 * simulated.relevance_se
    assert (design.rates <= network.capacities + 1e-12).all()


@pytest.mark.parametrize(
    ("network", "options", "floor"),
    [
        pytest.param(("qam", 16, 24, [12] * 3, 4), {"effort": 0.2}, 3.63, id="a product of networks on the line"),
        pytest.param(("psk", 8, 12, [15, 8], 8, [2.2, 1.6]), {}, 2.979, id="tables as starts, and redesigning"),
        pytest.param(
            ("gaussian", 12, 32, [20, 25, 3], 2, [1.2, 0.6, 0.7]), {}, 1.92, id="several descents, one from free tables"
        ),
        pytest.param(("qam", 4, 12, [8, 8], 2, [0.8, 0.4]), {"deterministic": True}, 0.99, id="tables that share time"),
        pytest.param(
            ("psk", 8, 20, [3, 3, 8, 15, 12], 4, [0.7, 1.2, 1, 0.4, 1.2]),
            {"deterministic": True},
            2.9,
            id="every order",
        ),
    ],
)
def test_designs_that_only_one_part_of_the_search_finds(network, options, floor):
    assert ib.JointIB(network_of(*network), **options).run().relevance > floor


def test_qam_is_no_worse_than_ask_on_both_parts():
    line = ib.JointIB(network_of("ask", 8, 64, [22] * 3, 2)).run().relevance
    assert ib.JointIB(network_of("qam", 64, 64, [22] * 3, 4), effort=0.3).run().relevance > 2 * line - 0.005


@pytest.mark.parametrize("capacity", [None, 0.6])
@pytest.mark.parametrize("options", TABLES, ids=str)
def test_a_start_is_kept_if_it_is_allowed_and_best(options, capacity):
    network = ask_network([14, 9, 20], capacity, levels=2, order=8, bins=32)
    found = ib.JointIB(network, **options).run()
    assert ib.JointIB(network, init=found.quantizers, effort=0, **options).run().relevance >= found.relevance - 1e-12
    unlimited = ib.GreedyIB(ask_network([14, 9, 20], None, levels=2, order=8, bins=32)).run().quantizers
    assert network.region(ib.JointIB(network, init=unlimited, effort=0.1, **options).run().quantizers).feasible


def test_the_threads_of_blas_change_no_digit():
    program = """
import ibnumba as ib
from tests.reference import network_of
for network in (network_of("ask", 4, 64, [4, 6, 8], 4, 0.6), network_of("qam", 16, 48, [9, 12], 8, 1.5)):
    design = ib.JointIB(network, max_iterations=150, effort=0.1).run()
    print(design.relevance.hex(), design.rates.tobytes().hex(), hash(tuple(design.quantizers[0].pmf.ravel())))
"""
    environments = (
        os.environ | {"OPENBLAS_NUM_THREADS": count, "PYTHONPATH": os.pathsep.join(sys.path)} for count in "12"
    )
    one, two = (
        subprocess.run([sys.executable, "-c", program], env=each, capture_output=True, check=True)
        for each in environments
    )
    assert one.stdout == two.stdout != b""


@pytest.mark.parametrize(("levels", "weak", "options"), [(8, 6, {}), (4, 5, {"contiguous": True}), (4, 20, {})])
def test_a_shared_budget_goes_to_the_strong_sensor_at_any_size(levels, weak, options):
    crowd, alone = (ask_network([20] + [-5] * count, None, levels, order=8) for count in (weak, 0))
    found, floor = (ib.JointIB(replace(each, total_capacity=1.5), **options).run() for each in (crowd, alone))
    assert found.relevance >= floor.relevance - 0.005
    assert found.rates.sum() <= 1.5 + 1e-9


def test_beyond_time_sharing_the_shares_follow_the_slopes():
    small, large = (
        replace(ask_network([12, 10, 8, 6, 4, 2], None, levels, 8), total_capacity=3.5) for levels in (8, 16)
    )
    assert ib.JointIB(large).run().relevance >= ib.JointIB(small).run().relevance - 0.005
