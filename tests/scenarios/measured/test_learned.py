import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy.special import softmax
from scipy.stats import entropy, norm

import ibnumba as ib
from ibnumba.scenarios.core import storage


def learn(*arguments, **options):
    return ib.LearnedIB(*arguments, **options).run()


def gaussian_rows(rows, sensors=3, states=4, sigma=0.7, seed=0):
    rng = np.random.default_rng(seed)
    truths = rng.integers(states, size=rows)
    return truths, truths[:, None] + sigma * rng.normal(size=(rows, sensors))


def common_noise(rows, seed):
    """The second sensor sees only the noise of the first."""
    rng = np.random.default_rng(seed)
    states, noise = rng.integers(2, size=rows), rng.normal(size=rows)
    return states, np.column_stack([states + noise, noise])


@pytest.mark.parametrize(("rows", "slack"), [(200, 0.12), (8000, 0.025)])
def test_independent_sensors_come_close_to_the_true_model(rows, slack):
    source = ib.Source([0.25] * 4, points=range(4))
    channel = ib.Channel.awgn(source, 10 * np.log10(1.25 / 0.49))
    best = ib.GreedyIB(ib.Network(source, [ib.Sensor(channel, 4)] * 3)).run().relevance
    assert learn(*gaussian_rows(rows), 4).score(*gaussian_rows(50_000, seed=1)).relevance > best - slack


def test_dependent_sensors_beat_the_model_of_independent_ones():
    training, fresh = common_noise(3000, 0), common_noise(20_000, 1)
    model = ib.GreedyIB(ib.Network.from_samples(*training, levels=4)).run()
    assert learn(*training, 4).score(*fresh).log_loss < 0.5 * model.score(*fresh).log_loss


def test_the_receiver_is_chosen_and_follows_its_documented_formula():
    readings = np.random.default_rng(0).normal(size=(1500, 2))
    states = readings.prod(axis=1) > 0
    design, additive = learn(states, readings), learn(states, readings, receiver="additive")
    assert (design.receiver, additive.receiver, additive.table.shape) == ("neural", "additive", (6, 2))
    assert design.score(states, readings).error_rate < 0.02 < 0.2 < additive.score(states, readings).error_rate
    sums = design.biases + design.table[0] + design.table[5]
    assert design.fuse([-1, 1]) == pytest.approx(softmax(sums[:2] + design.outputs @ sums[2:].clip(0)))
    with pytest.raises(ValueError, match="from 0 to 1"):
        design.fuse([2, 0])


def test_noise_is_not_mistaken_for_information():
    design = learn(*gaussian_rows(300, 20, sigma=1e9), 4)
    assert design.score(*gaussian_rows(5000, 20, sigma=1e9, seed=1)).relevance > -0.1


@pytest.mark.parametrize(
    ("rows", "options"), [(30, {"levels": [2, 3, 4]}), (600, {"levels": [4, 2, 3], "total_bits": 3})]
)
def test_the_order_of_the_columns_changes_nothing(rows, options):
    (states, readings), order = gaussian_rows(rows), [2, 0, 1]
    first = learn(states, readings, **options)
    second = learn(states, readings[:, order], **options | {"levels": np.array(options["levels"])[order]})
    assert (first.encode(readings)[:, order] == second.encode(readings[:, order])).all()
    np.testing.assert_allclose(first.fuse(first.encode(readings)), second.fuse(second.encode(readings[:, order])))


def test_a_payload_goes_to_the_sensors_that_tell():
    readings = np.random.default_rng(0).uniform(size=(3000, 12))
    states = 2 * (4 * readings[:, 7]).astype(int) + (readings[:, 2] > 0.3)
    design = learn(states, readings, total_bits=3)
    assert design.bits.tolist() == [0, 0, 1, 0, 0, 0, 0, 2, 0, 0, 0, 0]
    assert design.quantizers[7].thresholds == pytest.approx([0.25, 0.5, 0.75], abs=0.01)


def test_the_curve_measures_on_the_last_rows():
    states, readings = gaussian_rows(800)
    order = states.argsort(kind="stable")
    curve = ib.LearnedIB(states, readings, effort=0.3).curve([4, 1], holdout=0.5)
    held = np.concatenate(
        [own[len(own) - len(own) // 2 :] for own in np.split(order, np.bincount(states).cumsum()[:-1])]
    )
    assert curve.losses == pytest.approx([each.score(states[held], readings[held]).log_loss for each in curve.designs])
    assert curve.losses[0] < curve.losses[1] and [each.total_bits for each in curve.designs] == [4, 1]
    assert curve.plot(Figure().subplots()).get_xlabel() == "payload (bit)"


@pytest.mark.parametrize("capacity", [0, 0.3, 0.8, 1.4])
def test_rates_are_the_measured_entropies_and_use_the_capacity(capacity):
    states, readings = gaussian_rows(2000)
    design = learn(states, readings, 4, capacity=capacity, effort=0.3)
    assert design.rates == pytest.approx([entropy(np.bincount(each), base=2) for each in design.encode(readings).T])
    assert 0.8 * capacity <= design.rates.min() and design.rates.max() <= capacity + 1e-9


def test_without_its_best_sensor_a_design_is_near_one_made_without_it():
    def rows(seed):
        states, readings = gaussian_rows(4000, 3, 2, 1.0, seed)
        best = states + 0.2 * (readings[:, 0] - states)
        return states, np.column_stack([best, best + 0.6 * (readings[:, 1] - states), readings[:, 2]])

    (states, readings), (fresh, new) = rows(0), rows(1)
    alone = learn(states, readings[:, 1:], 4).score(fresh, new[:, 1:]).log_loss
    assert learn(states, readings, 4).score(fresh, new * [np.nan, 1, 1]).log_loss < 1.1 * alone


@pytest.mark.parametrize("options", [{}, {"receiver": "additive"}, {"total_bits": 1}])
def test_an_echo_that_does_not_return_tells_the_state(options):
    rng = np.random.default_rng(0)
    is_far = rng.random(2000) < 0.05
    design = learn(is_far, np.column_stack([np.where(is_far, np.nan, rng.random(2000)), rng.random(2000)]), **options)
    assert design.absence_tells == (True, False) and design.bits[0] == 1
    assert design.fuse(design.encode([[np.nan, 0.5], [0.5, 0.5]]))[:, 1] == pytest.approx([1, 0], abs=0.05)


def test_categories_that_tell_alike_share_an_index():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"word": rng.choice(list("abcdef"), 900), "code": pd.Categorical(rng.integers(9, size=900))})
    states = 2 * frame["word"].isin(list("adf")) + (frame["code"].astype(int) % 2)
    design = learn(states, frame)
    assert design.score(states, frame[["code", "word"]]).error_rate == 0
    assert design.encode([["new", 3.0], [None, 99]]).tolist() == [[-1, design.encode(["a", "3"])[1]], [-1, -1]]


def test_rare_categories_are_not_learnt_by_heart():
    def rows(seed):
        states, readings = gaussian_rows(900, 1, 2, seed=seed)
        return states, pd.DataFrame(
            {"y": readings[:, 0], "tag": np.random.default_rng(seed + 9).integers(300, size=900).astype(str)}
        )

    (states, frame), (fresh, new) = rows(0), rows(1)
    assert (
        learn(states, frame).score(fresh, new).log_loss < learn(states, frame[["y"]]).score(fresh, new).log_loss + 0.02
    )


def test_weights_set_the_frequencies_and_only_their_ratios_matter():
    states, readings = gaussian_rows(4000, 1, 2, 1.0)
    design = learn(states, readings, weights=np.where(states, 0.9, 0.1))
    above = norm.sf(design.quantizers[0].thresholds[0] - np.arange(2)) * [0.1, 0.9]
    assert design.fuse([1])[0] == pytest.approx(above / above.sum(), abs=0.015)
    first, second = (
        storage.encode(learn(states[:200], readings[:200], weights=np.full(200, each))) for each in (1e-9, 7)
    )
    assert first == second


def test_costs_move_the_threshold_to_the_least_risk():
    def risk(threshold):
        return (norm.sf(threshold) + 20 * norm.cdf(threshold - 2)) / 2

    states, readings = gaussian_rows(8000, 1, 2, 0.5)
    design = learn(states, 2 * readings, cost=[[0, 1], [20, 0]])
    assert design.decide([0, 1]).tolist() == [0, 1]
    assert risk(design.quantizers[0].thresholds[0]) < 1.06 * risk(1 - np.log(20) / 2)


def test_a_numeric_target_gets_the_quantizer_of_lloyd_and_max():
    values = np.random.default_rng(0).normal(size=6000)
    design = learn(values, values, 4)
    assert np.mean((design.estimate(design.encode(values)) - values) ** 2) < 1.04 * 0.1175


def test_a_state_between_two_others_gets_free_cells():
    readings = np.random.default_rng(0).uniform(-1, 1, 2000)
    assert learn(abs(readings) < 0.5, readings).quantizers[0].thresholds == pytest.approx([-0.5, 0.5], abs=0.02)
    assert len(learn(abs(readings) < 0.5, readings, contiguous=True).quantizers[0].thresholds) == 1


def test_a_sensor_is_redesigned_for_what_the_others_leave_open():
    """Alone, the second sensor would best repeat the first. Its use lies in telling the middle from both ends."""
    states, readings = gaussian_rows(3000, 2, 4, 0.1)
    design = learn(states, readings)
    assert design.score(states, readings).error_rate < 0.01


@pytest.mark.parametrize("seed", range(30))
def test_awkward_columns_give_finite_posteriors(seed, tmp_path):
    rng = np.random.default_rng(seed)
    rows = int(rng.choice([2, 3, 10, 60, 300]))
    states = np.r_[0, 1, rng.choice(4, rows - 2, p=[0.9, 0.09, 0.005, 0.005])]
    extremes = [-1.7e308, -np.inf, 0, 5e-324, 1, np.nextafter(1, 2), 1.7e308, np.nan]
    columns = [np.ones(rows), np.full(rows, np.nan), states, np.where(states, np.nan, rng.random(rows))]
    columns += [rng.choice(extremes, rows), rng.standard_cauchy(rows) ** 3, rng.choice(rng.choice(extremes, 2), rows)]
    frame = pd.DataFrame(np.column_stack(columns)).assign(word=rng.choice(["a", "b", "c", None], rows))
    frame = frame.iloc[:, rng.permutation(8)[: rng.choice([1, 2, 8])]]
    choices = {
        "levels": [None, 3, 40], "total_bits": [None, 1, 9], "capacity": [None, 0, 0.7], "contiguous": [None, False],
        "cost": [None, "error", "squared"], "weights": [None, rng.random(rows) ** 8], "receiver": ["auto", "additive"],
    }  # fmt: skip
    options = {name: values[rng.integers(len(values))] for name, values in choices.items()}
    learn(states, frame, effort=0.05, **options).save(tmp_path / "d.json")
    design = ib.load(tmp_path / "d.json")
    assert np.allclose(design.fuse(design.encode(frame)).sum(axis=1), 1) and design.total_bits <= (
        options["total_bits"] or 99
    )
    assert options["capacity"] is None or design.rates.max() <= options["capacity"] + 1e-9
    assert ib.export(design, tmp_path)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"levels": [2, 2, 2]}, "levels has 3"),
        ({"levels": 1}, "anything to send"),
        ({"total_bits": 1.5}, "total_bits"),
        ({"receiver": "addtive"}, "did you mean 'additive'"),
        ({"cost": np.eye(3)}, r"shape \(2, 2\)"),
        ({"cost": "squared"}, "numeric states"),
        ({"weights": [1, -1]}, "from 0 up"),
        ({"weights": [1, 0]}, "at least two states"),
        ({"readings": [[1, "ERR"], [2, 3]]}, "mixes numbers with text such as 'ERR'"),
        ({"states": [0, 1] * 600, "readings": np.arange(1200).astype(str)}, "1,200 different texts"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(ValueError, match=message):
        ib.LearnedIB(**{"states": ["a", "b"], "readings": np.eye(2)} | options)
