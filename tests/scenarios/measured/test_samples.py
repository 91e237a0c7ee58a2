import numpy as np
import pandas as pd
import pytest

import ibnumba as ib


def gaussian_rows(rows, sensors=3, states=4, sigma=0.7, seed=0):
    rng = np.random.default_rng(seed)
    truths = np.arange(rows) % states
    return truths, truths[:, None] + sigma * rng.normal(size=(rows, sensors))


def design_of(states, readings, **options):
    return ib.GreedyIB(ib.Network.from_samples(states, readings, **options)).run()


def true_design(sensors, levels):
    source = ib.Source([0.25] * 4, points=range(4))
    channel = ib.Channel.awgn(source, 10 * np.log10(1.25 / 0.49))
    return ib.GreedyIB(ib.Network(source, [ib.Sensor(channel, levels)] * sensors)).run()


def test_many_rows_recover_the_true_network():
    design = design_of(*gaussian_rows(200_000), levels=4)
    assert design.relevance == pytest.approx(true_design(3, 4).relevance, abs=0.01)
    assert design.score(*gaussian_rows(100_000, seed=1)).relevance == pytest.approx(design.relevance, abs=0.015)


def test_thirty_rows_a_state_do_not_overfit():
    fresh = gaussian_rows(20_000, seed=99)
    designs = [design_of(*gaussian_rows(120, seed=seed), levels=4) for seed in range(10)]
    measured = np.mean([design.score(*fresh).relevance for design in designs])
    assert measured > true_design(3, 4).relevance - 0.12
    assert np.mean([design.relevance for design in designs]) < measured + 0.12


def test_noise_is_not_mistaken_for_information():
    states, readings = gaussian_rows(120, sensors=5, sigma=1e9)
    design = design_of(states, readings)
    assert design.relevance < 0.1
    assert design.score(*gaussian_rows(5000, sensors=5, sigma=1e9, seed=1)).relevance > -0.1


def test_copies_of_a_sensor_are_not_counted_twice():
    training, fresh = ((x, y.repeat(6, axis=1)) for x, y in (gaussian_rows(2000, 1, 2, seed=seed) for seed in (0, 1)))
    single = design_of(training[0], training[1][:, 0]).score(fresh[0], fresh[1][:, 0]).log_loss
    assert design_of(*training).score(*fresh).log_loss < single + 0.02
    assert design_of(*training, discount=False).score(*fresh).log_loss > single + 0.2


def test_a_slow_drift_is_not_mistaken_for_information():
    """Each of a few dozen stays has its own level, which no later stay repeats."""
    rng = np.random.default_rng(0)
    states = np.arange(60).repeat(100) % 2
    readings = rng.normal(size=(60, 3)).repeat(100, axis=0) + 0.003 * rng.normal(size=(6000, 3))
    assert design_of(states, readings).relevance < 0.1


def test_rows_sorted_by_a_reading_serve_as_well():
    (states, readings), fresh = gaussian_rows(2000), gaussian_rows(20_000, seed=1)
    order = readings[:, 0].argsort()
    losses = [design_of(states[rows], readings[rows], levels=4).score(*fresh).log_loss for rows in (order, ...)]
    assert losses[0] == pytest.approx(losses[1], abs=0.015)


def test_the_discount_keeps_the_entropies():
    states, readings = gaussian_rows(2000, 1)
    design = design_of(states, readings.repeat(4, axis=1))
    for indices, entropy in zip(design.encode(readings.repeat(4, axis=1)).T, design.entropies, strict=True):
        shares = np.bincount(indices) / len(indices)
        assert entropy == pytest.approx(-shares @ np.log2(shares), abs=0.03)


def test_names_and_sorted_states():
    frame = pd.DataFrame({"room": ["b", "a", "c"] * 20, "x": [5.0, 1.0, 9.0] * 20, 7: 0})
    network = ib.Network.from_samples(frame["room"], frame[["x", 7]], levels=[3, 2], capacity=[None, 0.5])
    assert (network.names, network.source.names) == (("x", "7"), ("a", "b", "c"))
    assert [(sensor.levels, sensor.capacity) for sensor in network.sensors] == [(3, None), (2, 0.5)]
    design = ib.GreedyIB(network).run()
    assert design.quantizers[0].thresholds.tolist() == [3, 7]
    assert design.fuse(design.encode(frame[:3])).argmax(axis=1).tolist() == [1, 0, 2]


def test_a_much_repeated_value_gets_a_cell_of_its_own():
    rng = np.random.default_rng(0)
    states = rng.random(3000) < 0.3
    design = design_of(states, np.where(states, rng.uniform(0.1, 900, 3000), 0))
    assert design.score([False, True, True], [0, 2, 1e9]).error_rate == 0


def test_a_rare_state_in_the_tail_is_found():
    states, readings = np.zeros(300_000, int), np.random.default_rng(0).normal(size=300_000)
    states[-12:], readings[-12:] = 1, readings[-12:] + 9
    assert design_of(states, readings).score([0, 0, 1], [0, 3, 9]).error_rate == 0


def test_a_sensor_that_is_nearly_always_missing_still_serves():
    states, readings = gaussian_rows(200_000, 1, 2, sigma=0.1)
    readings[40:] = np.nan
    assert design_of(states, readings).score([0, 1], [0.2, 0.8]).error_rate == 0


@pytest.mark.parametrize("scale", [1e-300, 1e-9, 1e12, 1e299])
def test_units_do_not_matter(scale):
    states, readings = gaussian_rows(200)
    assert design_of(states, scale * readings).relevance == pytest.approx(design_of(states, readings).relevance, 1e-3)


def test_a_wild_reading_does_little_harm():
    (states, readings), fresh = gaussian_rows(200), gaussian_rows(20_000, seed=1)
    clean = design_of(states, readings).score(*fresh).log_loss
    readings[[0, 1, 2], [0, 1, 2]] = -9999, 1e308, np.inf
    assert design_of(states, readings).score(*fresh).log_loss < clean + 0.08


@pytest.mark.parametrize("seed", range(40))
def test_awkward_columns_give_finite_posteriors(seed):
    rng = np.random.default_rng(seed)
    rows = int(rng.choice([2, 3, 10, 300]))
    states = np.r_[0, 1, rng.choice(4, rows - 2, p=[0.9, 0.09, 0.005, 0.005])]
    extremes = [-1.7e308, -np.inf, 0, 5e-324, 1, np.nextafter(1, 2), 1.7e308, np.nan]
    columns = [np.ones(rows), np.full(rows, np.nan), states, np.where(states, np.nan, rng.random(rows))]
    columns += [rng.choice(extremes, rows), rng.standard_cauchy(rows) ** 3, rng.choice(rng.choice(extremes, 2), rows)]
    readings = np.column_stack(columns)
    design = design_of(states, readings, levels=int(rng.integers(1, 5)))
    posteriors = design.fuse(design.encode(rng.permuted(readings, axis=0)))
    assert np.allclose(posteriors.sum(axis=1), 1) and posteriors.min() > 0


def test_a_continuous_state_is_binned():
    rng = np.random.default_rng(0)
    values = rng.normal(size=20_000)
    readings = values[:, None] + 0.5 * rng.normal(size=(20_000, 2))
    design = design_of(values[:10_000], readings[:10_000], levels=8)
    assert np.allclose(design.network.source.pmf, 1 / 16)
    least = 1 / (1 + 2 / 0.25)  # Of the unquantized readings.
    assert least < design.score(values[10_000:], readings[10_000:]).mean_squared_error < 1.3 * least


@pytest.mark.parametrize(
    ("states", "options", "count"),
    [
        (np.arange(1000) % 50, {}, 50),
        (np.arange(1000) % 5 / 2, {}, 5),
        (np.arange(1000) % 300, {}, 16),
        (np.arange(20) / 7, {}, 2),
        (np.arange(1000) % 50, {"state_bins": 5}, 5),
        (np.arange(1000) % 3, {"state_bins": 5}, 3),
    ],
)
def test_which_states_are_classes(states, options, count):
    assert ib.Network.from_samples(states, states, **options).source.states == count


@pytest.mark.parametrize(
    ("states", "readings", "options", "message"),
    [
        ([0, 1], [[1]], {}, "a row for each"),
        ([], [], {}, "states must have shape"),
        ([0, 0], [1, 2], {}, "at least two states"),
        ([0, np.nan], [1, 2], {}, "state is missing"),
        (["a", np.nan], [1, 2], {}, "state is missing"),
        (["a", None], [1, 2], {}, "state is missing"),
        (["a", 1], [1, 2], {}, "all text or all"),
        (["a", "b"], [1, 2], {"state_bins": 2}, "numeric states"),
        ([f"s{n}" for n in range(2000)], range(2000), {}, "over the limit"),
        ([0, 1], [1j, 2], {}, "real"),
        ([0, 1], pd.DataFrame({"t": pd.to_datetime([1, 2])}), {}, "column 't'"),
        ([0, 1], pd.DataFrame({"t": ["x", "y"]}), {}, "column 't'"),
        (pd.Series([0, 1], index=[1, 0]), pd.DataFrame({"t": [1, 2]}), {}, "different orders"),
        ([0, 1], np.eye(2), {"names": ["a", "a"]}, "the name 'a'"),
        ([0, 1], np.eye(2), {"names": "ab"}, "names must be a list"),
        ([0, 1], np.eye(2), {"levels": [2, 2, 2]}, "levels has 3"),
        ([0, 1], np.eye(2), {"levels": 0}, "levels"),
        ([0, 1], np.eye(2), {"capacity": -1}, "capacity"),
    ],
)
def test_bad_arguments(states, readings, options, message):
    with pytest.raises(ValueError, match=message):
        ib.Network.from_samples(states, readings, **options)
