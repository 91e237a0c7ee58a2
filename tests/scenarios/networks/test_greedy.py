import numpy as np
import pytest

import ibnumba as ib
from tests import reference
from tests.reference import ask_network


@pytest.mark.parametrize("order", [None, (2, 0, 1)])
def test_figures_are_those_of_the_returned_quantizers(order):
    network = ask_network([3, 8, 12], [0.4, 0.9, 0.6], levels=[2, 4, 3])
    design = ib.GreedyIB(network, order=order).run()
    assert design.relevance == pytest.approx(reference.relevance(network, design.quantizers), abs=1e-12)
    assert design.relevance_bounds == (design.relevance, design.relevance)
    np.testing.assert_allclose(design.rates, reference.chain_rates(network, design.quantizers, order), atol=1e-12)
    np.testing.assert_allclose(design.rates, [0.4, 0.9, 0.6], atol=1e-6)
    outputs = [reference.outcomes(network, design.quantizers, [m]).sum(0) for m in range(3)]
    np.testing.assert_allclose(design.entropies, [reference.entropy(output) for output in outputs])
    assert design.converged
    assert design.history[-1] == design.relevance


@pytest.mark.parametrize(("states", "levels", "sensors"), [(8, 2, 3), (16, 4, 2), (16, 2, 4), (9, 3, 2)])
def test_binning_tells_every_state_apart_at_high_snr(states, levels, sensors):
    design = ib.GreedyIB(ask_network([50] * sensors, None, levels, states)).run()
    assert design.relevance == pytest.approx(np.log2(states), abs=1e-3)
    assert all(quantizer.deterministic for quantizer in design.quantizers)


@pytest.mark.parametrize("snr_db", [25, 40, 60])
def test_all_capacity_becomes_relevance_when_there_is_no_noise(snr_db):
    assert ib.GreedyIB(ask_network([snr_db] * 2, 0.6)).run().relevance == pytest.approx(1.2, abs=1e-4)


@pytest.mark.parametrize("snr_db", [-30, -10, 0, 20, 60])
@pytest.mark.parametrize("capacity", [0, 0.01, 1.9, None])
def test_extreme_snrs_give_right_figures(snr_db, capacity):
    network = ask_network([snr_db] * 3, capacity)
    design = ib.GreedyIB(network).run()
    assert design.relevance == pytest.approx(reference.relevance(network, design.quantizers), abs=1e-10)
    assert (design.relevance > 0) == (capacity != 0)
    assert capacity is None or reference.chain_rates(network, design.quantizers).max() <= capacity + 1e-10


def test_the_multipliers_of_a_design_reproduce_it():
    network = ask_network([8, 6, 4], [0.5, 0.7, 0.4])
    design = ib.GreedyIB(network, tol=1e-12).run()
    again = ib.GreedyIB(network, tol=1e-12, init=design.quantizers).run(beta=design.betas)
    np.testing.assert_allclose(again.rates, design.rates, atol=1e-4)


def test_the_papers_solver_agrees_at_five_sensors():
    network = ask_network([8] * 5, 0.5)
    printed, default = ib.GreedyIB(network, solver="paper").run(), ib.GreedyIB(network).run()
    assert (printed.rates <= 0.5).all()
    assert 0 <= default.relevance - printed.relevance < 3e-3


def test_a_curve_scales_the_capacities():
    curve = ib.GreedyIB(ask_network([8, 8], [1, 3])).curve([0, 0.8, 1.6])
    np.testing.assert_allclose([design.rates for design in curve.designs], [[0, 0], [0.2, 0.6], [0.4, 1.2]], atol=1e-6)
    assert (np.diff(curve.relevances) > 0).all()


def test_a_shared_budget_is_split_equally_within_each_links_own_limit():
    network = ask_network([8] * 3, [0.2, None, 2])
    design = ib.GreedyIB(ib.Network(network.source, network.sensors, total_capacity=1.6)).run()
    np.testing.assert_allclose(design.rates, [0.2, 0.7, 0.7], atol=1e-6)


def test_too_few_iterations_are_reported():
    design = ib.GreedyIB(ask_network([8] * 2, 0.5), max_iterations=4).run()
    assert not design.converged
    assert "Not converged" in repr(design)
    assert (design.rates <= 0.5).all()


def test_a_generator_is_drawn_from_once_so_that_runs_repeat():
    driver = ib.GreedyIB(ask_network([8] * 2, 0.5), rng=np.random.default_rng(5))
    np.testing.assert_array_equal(driver.run().quantizers[1].pmf, driver.run().quantizers[1].pmf)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"side_info": "sequentail"}, "did you mean 'sequential'"),
        ({"side_levels": 12}, "side_levels has no effect"),
        ({"order": [0, 0]}, "order must list each sensor"),
        ({"order": "worst"}, "order must be one of"),
        ({"max_loss": -1}, "max_loss must be at least 0"),
        ({"init": []}, "init must be a list of 2"),
        ({"tol": float("nan")}, "tol must be a finite"),
        ({"max_iterations": 0}, "max_iterations must be"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        ib.GreedyIB(ask_network([8] * 2, 0.5), **options)


def test_the_reciprocal_beta_of_other_tools_is_refused():
    with pytest.raises(ValueError, match=r"reciprocal; give beta=0\.2"):
        ib.GreedyIB(ask_network([8] * 2, 0.5)).run(beta=5)


def test_a_share_that_a_sensor_cannot_use_goes_to_the_others():
    free = ask_network([8, 8], None, levels=[2, 16])
    design = ib.GreedyIB(ib.Network(free.source, free.sensors, total_capacity=3.5)).run()
    np.testing.assert_allclose(design.rates, [1, 2.5], atol=1e-6)
