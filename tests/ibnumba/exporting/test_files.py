import csv
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

import ibnumba as ib

NAMES = ['"}; int x; /*', "*/ ??/ \\", "=1+1", "Größe\n#error $name ${x}"]
STATES = ["@sum", '"', "-2+3"]
PROGRAM = """
#include "unit.h"
#include "unit.h"
#include <stdio.h>
int main(void)
{
    int indices[UNIT_SENSORS];
    for (int sensor = 0;; sensor = (sensor + 1) % UNIT_SENSORS) {
        double real, imag;
        if (scanf("%lf %lf", &real, &imag) != 2) return 0;
        printf("%d ", indices[sensor] = unit_encode(sensor, READING));
#ifdef UNIT_STATES
        if (sensor < UNIT_SENSORS - 1) continue;
        uint8_t bytes[UNIT_MAX_BYTES];
        int length = unit_pack(indices, bytes);
        for (int m = 0; m < SENDERS; m++) indices[m] = 0;
        unit_unpack(bytes, length, indices);
        double posterior[UNIT_STATES];
        printf("%d ", unit_fuse(indices, posterior));
        printf("%d ", unit_decide(indices));
        for (int state = 0; state < UNIT_STATES; state++) printf("%.17g ", posterior[state]);
#endif
    }
}
"""


@pytest.fixture
def run_in_c(tmp_path):
    def run(design, program, text="", compiler=("cc", "-std=c99")):
        if not shutil.which(compiler[0]):
            pytest.skip(f"needs {compiler[0]}")
        ib.export(design, tmp_path, name="unit")
        (tmp_path / "main.c").write_text(program)
        flags = ["-Wall", "-Wextra", "-pedantic", "-Wshadow", "-Werror"]
        subprocess.run([*compiler, *flags, "main.c", "-o", "main"], cwd=tmp_path, check=True)
        return subprocess.run([tmp_path / "main"], input=text.encode(), capture_output=True, check=True).stdout.decode()

    return run


def table_from_c(run_in_c, design, readings, **options):
    program = PROGRAM.replace("READING", "real, imag" if np.iscomplexobj(readings) else "real")
    program = program.replace("SENDERS", str(len(getattr(design, "quantizers", ()))))
    text = " ".join(f"{value.real!r} {value.imag!r}" for value in readings.ravel().tolist())
    return np.array(run_in_c(design, program, text, **options).split(), float).reshape(len(readings), -1)


def assert_same_in_c(run_in_c, design, readings, **options):
    table, indices = table_from_c(run_in_c, design, readings, **options), design.encode(readings)
    sensors, posteriors = indices.shape[1], design.fuse(indices)
    assert (table[:, :sensors] == indices).all()
    np.testing.assert_allclose(table[:, sensors + 2 :], posteriors, rtol=1e-10, atol=1e-290)
    np.testing.assert_allclose(posteriors[range(len(table)), table[:, sensors].astype(int)], posteriors.max(axis=1))
    risks = 1 - posteriors if design.costs is None else posteriors @ design.costs
    np.testing.assert_allclose(
        risks[range(len(table)), table[:, sensors + 1].astype(int)], risks.min(axis=1), atol=1e-5
    )


@pytest.fixture(scope="module")
def measured():
    rng = np.random.default_rng(0)
    truths = rng.integers(0, 3, 600)
    readings = (truths[:, None] + 0.4 * rng.normal(size=(600, 4))) * [1, 1e-9, -1e9, 0]
    network = ib.Network.from_samples(np.array(STATES)[truths], readings, levels=[2, 5, 3, 1], names=NAMES)
    return ib.GreedyIB(network).run()


@pytest.fixture(scope="module")
def readings(measured):
    """On each threshold, just below it, and far out."""
    cuts = np.concatenate([quantizer.thresholds for quantizer in measured.quantizers])
    values = [*cuts, *np.nextafter(cuts, -np.inf), np.nan, np.inf, -np.inf]
    return np.random.default_rng(1).choice(values, (500, 4))


@pytest.mark.parametrize("compiler", [("cc", "-std=c99"), ("c++", "-std=c++11", "-xc++")])
def test_the_header_agrees_with_python(run_in_c, measured, readings, compiler):
    assert_same_in_c(run_in_c, measured, readings, compiler=compiler)


def test_names_stay_inside_their_strings(run_in_c, measured):
    program = """#include "unit.h"\n#include <stdio.h>\nint main(void) {
        for (int m = 0; m < UNIT_SENSORS; m++) printf("%s|", unit_sensor_names[m]);
        for (int x = 0; x < UNIT_STATES; x++) printf("%s|", unit_state_names[x]);
        printf("%d %d", unit_bits[1], UNIT_TOTAL_BITS); }\n"""
    assert run_in_c(measured, program).split("|") == [*NAMES, *sorted(STATES), "3 6"]


def test_complex_readings_bare_tables_and_links(run_in_c):
    source, rng = ib.Source.qam(4), np.random.default_rng(2)
    link = [[0.9, 0.1], [0.2, 0.8]]
    sensors = [ib.Sensor(ib.Channel.awgn(source, 5, bins=6), 3), ib.Sensor(ib.Channel(np.eye(4)), 2, link=link)]
    quantizers = [ib.Quantizer.from_labels(rng.integers(0, 3, 36)), ib.Quantizer.from_labels([0, 1, 1, 0])]
    readings = np.column_stack([rng.normal(size=(300, 2)) @ [1, 1j], rng.integers(0, 4, 300)])
    assert_same_in_c(run_in_c, ib.Network(source, sensors).evaluate(quantizers), readings)


def test_hidden_states_and_the_receivers_own_reading(run_in_c, tmp_path):
    source = ib.Source.ask(4)
    channel = ib.Channel.awgn(source, 6, bins=8)
    network = ib.Network(source, [ib.Sensor(channel, 3)] * 2, target=[0, 1, 1, 0], side=channel)
    design = network.evaluate([ib.Quantizer.from_labels([0, 0, 1, 1, 1, 2, 2, 2])] * 2)
    assert_same_in_c(run_in_c, design, np.random.default_rng(0).normal(size=(200, 3)))
    assert "#define UNIT_TOTAL_BITS 4" in (tmp_path / "unit.h").read_text()
    assert pd.read_csv(tmp_path / "unit_log_likelihoods.csv")["state"][:4].tolist() == [0, 1, 1, 0]


@pytest.mark.parametrize("costs", [[[0, 1], [10, 0]], [[0, 1, 0.1], [1, 0, 0.1]]], ids=["misses", "abstention"])
def test_a_design_for_costs_decides_by_them(run_in_c, tmp_path, costs):
    source = ib.Source.ask(2)
    network = ib.Network(source, [ib.Sensor(ib.Channel.awgn(source, 0), levels=4)] * 2)
    ib.MinimumRisk(network, costs).run().save(tmp_path / "design.json")
    design, readings = ib.load(tmp_path / "design.json"), np.random.default_rng(0).normal(size=(300, 2))
    indices = design.encode(readings)
    assert np.array_equal(design.decide(indices), (design.fuse(indices) @ costs).argmin(axis=1))
    assert (design.decide(indices) != design.fuse(indices).argmax(axis=1)).any()
    assert_same_in_c(run_in_c, design, readings)


@pytest.fixture(scope="module")
def rows():
    rng = np.random.default_rng(0)
    readings = rng.normal(size=(900, 4))
    states = (readings[:, 0] * readings[:, 1] > 0).astype(int) + (readings[:, 2] > 0.5)
    readings[(states == 2) & (rng.random(900) < 0.5), 3] = np.nan
    readings[rng.random(900) < 0.05, 0] = np.nan
    return states, readings


@pytest.mark.parametrize(
    "options",
    [
        {"receiver": "neural", "levels": [4, 3, 2, 2]},
        {"receiver": "additive", "total_bits": 5, "cost": [[0, 1, 1], [4, 0, 4], [9, 9, 0]]},
        {"receiver": "additive", "cost": [[0, 1, 5], [1, 0, 1], [9, 1, 0]]},
    ],
)
def test_a_learnt_receiver_agrees_with_python(run_in_c, rows, options):
    assert_same_in_c(run_in_c, ib.LearnedIB(*rows, effort=0.2, **options).run(), rows[1])


def test_the_weights_table_alone_reproduces_a_learnt_receiver(rows, tmp_path):
    design = ib.LearnedIB(*rows, receiver="neural", effort=0.2).run()
    weights, indices = pd.read_csv(ib.export(design, tmp_path)[2]), [1, 0, -1, 1]
    is_output = weights["unit"].notna() & weights["state"].notna()
    own = weights[
        ~is_output & (weights["sensor"].isna() | (weights["sensor"].map(dict(enumerate(indices))) == weights["index"]))
    ]
    scores, units = (own.groupby(key)["weight"].sum() for key in ("state", "unit"))
    scores += weights[is_output].pivot(index="state", columns="unit", values="weight") @ units.clip(0)
    assert (np.exp(scores) / np.exp(scores).sum()).to_numpy() == pytest.approx(design.fuse(indices))


def test_words_integers_and_the_estimate(run_in_c):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"door": rng.choice(["op", "open", 'sh"ut'], 600), "count": rng.integers(-50, 50, 600)})
    design = ib.LearnedIB(frame["count"] + 40.5 * (frame["door"] == "open"), frame, levels=[2, 8], effort=0.2).run()
    program = r"""#include "unit.h"
        #include <stdio.h>
        int main(void) {
            const char *words[] = {"op", "open", "sh\"ut", "o", "opens"};
            for (int n = 0; n < 100; n++) {
                int indices[] = {unit_encode_text_0(words[n % 5]), unit_encode_int_1(n - 50)};
                printf("%d %d %.17g ", indices[0], indices[1], unit_estimate(indices));
            }
        }
    """
    table = np.array(run_in_c(design, program).split(), float).reshape(100, 3)
    indices = design.encode(pd.DataFrame({"door": ["op", "open", 'sh"ut', "o", "opens"] * 20, "count": range(-50, 50)}))
    assert (table[:, :2] == indices).all() and table[:, 2] == pytest.approx(design.estimate(indices))


def test_two_agents_get_their_encoders_and_the_codebook(run_in_c, tmp_path):
    design = ib.PCQ(ib.AgentPair.gaussian(snr1_db=20, snr2_db=15), levels=4).run(weight=0.1)
    readings = np.random.default_rng(3).normal(size=(200, 2))
    expected = np.column_stack([design.encoder.encode(readings[:, 0]), design.estimator.encode(readings[:, 1])])
    assert (table_from_c(run_in_c, design, readings) == expected).all()
    assert pd.read_csv(tmp_path / "unit_codebook.csv")["value_0"].to_numpy() == pytest.approx(design.codebook)


def test_the_csv_tables_alone_reproduce_the_design(measured, readings, tmp_path):
    _, cells, logs = ib.export(measured, tmp_path)
    cells, logs = (pd.read_csv(path) for path in (cells, logs))
    for row in readings[np.isfinite(readings).all(axis=1)][:20]:
        scores = logs.loc[logs["sensor"].isna(), "log2_probability"].to_numpy()
        for (name, own), value in zip(cells.groupby("sensor", sort=False), row, strict=True):
            (index,) = own.loc[~(value < own["from"]) & ~(value >= own["below"]), "index"]
            scores = scores + logs.loc[(logs["sensor"] == name) & (logs["index"] == index), "log2_probability"].values
        assert 2**scores / np.sum(2**scores) == pytest.approx(measured.fuse(measured.encode(row)))


def test_names_do_not_become_formulas(measured, tmp_path):
    with ib.export(measured, tmp_path)[2].open(encoding="utf-8", newline="") as file:
        texts = {field for row in csv.reader(file) for field in row[:3]}
    assert {"'=1+1", "'@sum", "'-2+3"} <= texts and not any(text.startswith(("=", "@", "-")) for text in texts)


def test_refusals_write_nothing(measured, tmp_path):
    scalar = ib.ScalarIB(np.array([[0.4, 0.1], [0.1, 0.4]]), levels=2)
    for design, name, message in [
        (scalar.run(rate=0.3), "unit", "deterministic=True"),
        (scalar.curve([0.5, 1]), "unit", "one of its designs"),
        (measured, "../unit", "name must be"),
    ]:
        with pytest.raises(ValueError, match=message):
            ib.export(design, tmp_path / "out", name=name)
    assert not list(tmp_path.iterdir())


def test_only_an_earlier_export_is_replaced(measured, tmp_path):
    assert ib.export(measured, tmp_path) == ib.export(measured, tmp_path)
    (tmp_path / "main.h").write_text("int mine;")
    with pytest.raises(ValueError, match="no earlier export"):
        ib.export(measured, tmp_path, name="main")
    assert (tmp_path / "main.h").read_text() == "int mine;"
