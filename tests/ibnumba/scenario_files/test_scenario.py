import copy
import datetime
import math
import random
import tomllib

import numpy as np
import pytest
from scipy import stats

import ibnumba as ib
from ibnumba.scenario_files.reading import filled_in, read
from ibnumba.scenario_files.scenario import DRIVERS, Plan, solve
from ibnumba.scenarios.core.storage import encode
from ibnumba.sweeps.grid import points_of, scenarios_at

ASK = ib.Source.ask(4)
CHANNEL = ib.Channel.awgn(ASK, 8, bins=16)
NETWORK = ib.Network(ASK, [ib.Sensor(CHANNEL, 4, 0.5), ib.Sensor(CHANNEL, 2)])
SENSORS = """
[source]
ask = 4
[[sensors]]
snr_db = 8
bins = 16
levels = 4
capacity = 0.5
[[sensors]]
snr_db = 8
bins = 16
levels = 2
capacity = inf
"""
TABLE = "[source]\nask = 4\n[channel]\nsnr_db = 8\nbins = 16"
JOINT = ASK.pmf[:, None] * CHANNEL.pmf
GAUSSIAN_PAIR = "\n[pair]\nsnr1_db = 30\nsnr2_db = 20"
PAIR = ib.AgentPair.gaussian(snr1_db=30, snr2_db=20)
CUBE = np.random.default_rng(0).dirichlet(np.ones(24)).reshape(2, 3, 4)
SAMPLES = np.random.default_rng(0).normal(size=(3, 100)).cumsum(axis=0)


def solved(text):
    return solve(tomllib.loads(text))


def network_of(source, sensor, top=""):
    return solved(f'method = "independent"\n{top}\n[source]\n{source}\n[[sensors]]\nlevels = 2\n{sensor}').network


@pytest.mark.parametrize(
    ("text", "call"),
    [
        (
            'method = "greedy"\norder = [1, 0]\nrng = 3' + SENSORS,
            lambda: ib.GreedyIB(NETWORK, order=[1, 0], rng=3).run(),
        ),
        ('method = "greedy"\nbeta = [0.1, 0.2]' + SENSORS, lambda: ib.GreedyIB(NETWORK).run(beta=[0.1, 0.2])),
        ('method = "greedy"\ntask = "orders"' + SENSORS, lambda: ib.GreedyIB(NETWORK).orders()),
        ('method = "joint"\nrelevance = 0.4' + SENSORS, lambda: ib.JointIB(NETWORK).run(relevance=0.4)),
        (
            'method = "rate-distortion"\nrate = 1\ndistortion = "squared"\n' + TABLE,
            lambda: ib.RateDistortion(JOINT, (ASK.points[:, None] - ASK.points) ** 2, edges=CHANNEL.edges).run(rate=1),
        ),
        ('method = "independent"' + SENSORS, lambda: ib.IndependentIB(NETWORK).run()),
        ('method = "central"\ntask = "curve"\ntotals = [1]' + SENSORS, lambda: ib.CentralIB(NETWORK).curve([1])),
        (
            'method = "scalar"\nlevels = 3\nrate = 1\n' + TABLE,
            lambda: ib.ScalarIB(JOINT, 3, edges=CHANNEL.edges).run(rate=1),
        ),
        (f'method = "scalar"\nlevels = 3\np_xy = {JOINT.tolist()}', lambda: ib.ScalarIB(JOINT, 3).run()),
        ('method = "pcq"\nlevels = 4\nweight = 0.5' + GAUSSIAN_PAIR, lambda: ib.PCQ(PAIR, 4).run(weight=0.5)),
        ('method = "plq"\nlevels = 4\ntask = "curve"' + GAUSSIAN_PAIR, lambda: ib.PLQ(PAIR, 4).curve()),
        (
            f'method = "pcq"\nlevels = 2\nmax_error = 0.3\n[pair]\npmf = {CUBE.tolist()}\ndistortion = "absolute"',
            lambda: ib.PCQ(ib.AgentPair(CUBE, distortion="absolute"), 2).run(max_error=0.3),
        ),
        (
            'method = "plq"\nlevels = 2\n[pair]\nx = {}\ny1 = {}\ny2 = {}'.format(*SAMPLES.tolist()),
            lambda: ib.PLQ(ib.AgentPair.from_samples(*SAMPLES), 2).run(),
        ),
        (
            'method = "lloyd-max"\nlevels = 2\ninit = [0, 1]\n[source]\nask = 4',
            lambda: ib.LloydMax(ASK, 2, init=[0, 1]).run(),
        ),
    ],
    ids=lambda value: value[10:40] if isinstance(value, str) else "",
)
def test_a_file_gives_what_the_same_call_gives(text, call):
    assert encode(solved(text)) == encode(call())


def test_every_public_driver_has_a_method():
    assert set(DRIVERS.values()) == {name for name in ib.__all__ if hasattr(getattr(ib, name), "run")}


def test_the_example_of_a_biased_bit_meets_its_closed_form(examples):
    for design in solve(read(examples / "rate_distortion.toml")).designs[1:-1]:
        entropies = stats.bernoulli([0.3, design.distortion]).entropy() / math.log(2)
        assert design.rate == pytest.approx(entropies[0] - entropies[1], abs=1e-5)


def test_sources():
    for family, order in (("ask", 8), ("psk", 8), ("qam", 4), ("gaussian", 5)):
        found = network_of(f"{family} = {order}", "snr_db = 5\nbins = 4").source
        assert encode(found) == encode(getattr(ib.Source, family)(order))
    own = network_of(
        'pmf = [0.3, 0.7]\npoints = [1, 0]\nimaginary = [0, 2]\nnames = ["on", "off"]', "snr_db = 5"
    ).source
    assert encode(own) == encode(ib.Source([0.3, 0.7], points=[1, 2j], names=("on", "off")))


def test_channels():
    def channel(keys, source="ask = 4"):
        return network_of(source, keys).sensors[0].channel

    student = channel('noise = { law = "t", df = 3, scale = 0.2 }\nedges = [-1, 0, 1]')
    assert encode(student) == encode(ib.Channel.additive(ASK, stats.t(3, scale=0.2), edges=[-1, 0, 1]))
    assert channel("pmf = [[0.9, 0.1], [0.2, 0.8]]\nedges = [5]", "pmf = [0.5, 0.5]").edges.tolist() == [5]
    for source in ("ask = 4", "psk = 4"):
        scaled = channel('noise.law = "norm"\nsnr_db = 3\nedges = [0.2]', source)
        np.testing.assert_allclose(scaled.pmf, channel("snr_db = 3\nedges = [0.2]", source).pmf)


def test_counts_names_and_a_shared_budget():
    network = network_of("ask = 2", 'snr_db = 5\ncount = 2\nname = "roof"', "total_capacity = 1")
    assert network.names == ("roof 0", "roof 1")
    assert [sensor.capacity for sensor in network.sensors] == [0.5, 0.5]


def test_a_saved_design_is_a_start(tmp_path):
    start = [ib.Quantizer.from_labels(np.arange(16) % levels, edges=CHANNEL.edges) for levels in (4, 2)]
    NETWORK.evaluate(start).save(tmp_path / "d.json")
    (tmp_path / "s.toml").write_text('method = "greedy"\nmax_iterations = 1\ninit = { file = "d.json" }' + SENSORS)
    assert encode(solve(read(tmp_path / "s.toml"))) == encode(ib.GreedyIB(NETWORK, init=start, max_iterations=1).run())


GREEDY = 'method = "greedy"\n'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SENSORS, 'method = "greedy"'),
        ('Method = "greedy"' + SENSORS, "did you mean 'method'"),
        ('method = "gredy"' + SENSORS, "did you mean 'greedy'"),
        ('method = "central"\ntask = "orders"' + SENSORS, "one of 'run', 'curve'"),
        (GREEDY + "side_level = 3" + SENSORS, "did you mean 'side_levels'"),
        (GREEDY + SENSORS.replace("[[sensors]]", "[[sensor]]"), "did you mean 'sensors'"),
        (GREEDY + SENSORS + "side_info = 'exact'", "table 2: the key 'side_info' belongs at the top"),
        (GREEDY + "levels = 3" + SENSORS, r"belongs in the table \[sensors\]"),
        (GREEDY + "totals = [1]" + SENSORS, 'needs task = "curve"'),
        (GREEDY + "task = 'curve'" + SENSORS, "'totals' is missing"),
        (GREEDY + "clustering = 'merge'" + SENSORS, "not for method 'greedy', only for 'scalar'"),
        (GREEDY + "init = 3" + SENSORS, "saved design"),
        (GREEDY + "[source]\nask = 4", r"add a table headed \[\[sensors\]\]"),
        (GREEDY + SENSORS.replace("ask = 4", "ask = 4\npsk = 4"), "not ask and psk"),
        (GREEDY + SENSORS.replace("ask = 4", "ask = 4\npoints = [1]"), "'points' has no effect with ask"),
        (GREEDY + SENSORS.replace("levels = 2", ""), "table 2: the key 'levels' is missing"),
        (GREEDY + SENSORS.replace("snr_db = 8", ""), "one of the keys snr_db, noise, pmf"),
        (GREEDY + SENSORS + "pmf = [[1]]", "'snr_db' has no effect with pmf"),
        (GREEDY + SENSORS + "edges = [0]", "'bins' has no effect with edges"),
        (GREEDY + SENSORS + "count = 1_000_000_000", "count must be"),
        (GREEDY + SENSORS + "noise.law = 'laplac'", "such as 'laplace'"),
        (GREEDY + SENSORS + "noise.law = 't'", "'df' is missing"),
        (GREEDY + SENSORS + "noise.law = 'cauchy'", "finite variance"),
        (GREEDY + SENSORS + "noise = { law = 't', df = -1 }", "does not allow"),
        ('method = "scalar"\nlevels = 2\np_xy = [[1]]\n' + TABLE, "not p_xy and source"),
    ],
    ids=lambda value: "" if "\n" in value else value,
)
def test_mistakes_are_named_with_their_cure(text, message):
    with pytest.raises(ValueError, match=message):
        solved(text)


ODD_VALUES = [
    0, 1, 3, -1, 0.5, 2**63 - 1, 1e308, math.nan, math.inf, -math.inf, True, "", "best", "4", datetime.date(2020, 1, 1),
    [], [0], [1, 0], [0.5, 0.5], ["a"], [[]], [[1]], [[0.5, 0.5], [1]], [[1, 0], [0, 1]], [{}], [{"a": 1}],
    {}, {"a": 1}, {"law": "norm"}, {"law": []}, {"start": 1, "stop": 2},
]  # fmt: skip


@pytest.mark.filterwarnings("ignore:.*(converge|max_loss)")
def test_odd_values_under_any_key_give_a_result_or_a_value_error(examples):
    rng, refusals = random.Random(0), []
    files = [read(file) for file in sorted(examples.glob("*.toml"))]
    bases = [settings for settings in files if "sweep" not in settings] + [tomllib.loads(GREEDY + SENSORS)]
    for _ in range(800):
        settings = copy.deepcopy(rng.choice(bases)) | {"max_iterations": 2}
        plan = Plan.of(settings)
        homes = [(settings, [*plan.keys, *plan.problem.tables])]
        for name in sorted(plan.problem.tables.keys() & settings.keys()):
            table = settings[name]
            homes.append((table[0] if isinstance(table, list) else table, plan.problem.tables[name]))
        table, keys = rng.choice(homes)
        key, value = rng.choice([*keys, *table]), rng.choice(ODD_VALUES)
        try:
            if rng.random() < 0.2:
                (settings,) = scenarios_at(settings, points_of({key: [value]}))
            elif rng.random() < 0.1:
                table.pop(key, None)
            else:
                table[key] = value
            solve(filled_in(settings, examples))
        except ValueError as error:
            refusals.append(str(error))
        except Exception as error:
            error.add_note(f"{plan}: {key} = {value!r}")
            raise
    assert 500 < len(refusals) < 800


def test_hidden_conditions_and_risks_are_the_python_calls():
    from scipy import stats

    sensors = {"count": 2, "snr_db": 9, "levels": 2, "bins": 12, "gain": {"real": 1, "imaginary": 0.5}}
    settings = {"method": "minimum-risk", "loss": "error", "effort": 0.1, "source": {"ask": 2}, "sensors": sensors}
    settings |= {"side": {"snr_db": -5, "bins": 4}, "interferer": {"ask": 2, "gains": [0.5, 0.1]}}
    settings |= {"fading": {"gains": {"law": "rice", "b": 3, "scale": 0.3}}, "unknown_snr": {"offsets_db": [-3, 3]}}
    source = ib.Source.ask(2)
    sensor = ib.Sensor(ib.Channel.awgn(source, 9, gain=1 + 0.5j, bins=12), 2)
    network = ib.Network(source, [sensor] * 2, side=ib.Channel.awgn(source, -5, bins=4)).with_fading(
        stats.rice(3, scale=0.3)
    )
    design = ib.MinimumRisk(network.with_interferer(source, [0.5, 0.1]).with_unknown_snr([-3, 3]), effort=0.1).run()
    assert encode(solve(settings)) == encode(design)
    row = ib.sweep(settings, {"fading.shared": [False]}, workers=1).to_pandas().iloc[0]
    assert (row.risk, row.bit_error_rate) == pytest.approx((design.risk(), design.bit_error_rate()))
    assert row.bit_information == pytest.approx(design.bit_information())
