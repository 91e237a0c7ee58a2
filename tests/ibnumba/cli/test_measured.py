import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ibnumba as ib


def log(rows, seed):
    rng = np.random.default_rng(seed)
    busy = rng.random(rows) < 0.25
    light = np.where(busy, rng.normal(450, 40, rows), rng.uniform(0, 300, rows)).round(1)
    columns = {"Light": light, "CO2": rng.normal(500 + 200 * busy, 150).round(), "Room": np.where(busy, "busy", "free")}
    return pd.DataFrame({"date": [f"day {n}" for n in range(rows)], **columns})


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    log(800, 0).to_csv("log.csv", index_label=False)  # As R writes it: no name above the row numbers.
    log(300, 1).iloc[:, ::-1].to_csv("new.csv", index=False)


@pytest.fixture
def fit(invoke):
    return lambda *options, data="log.csv": invoke("fit", data, "--target", "room", "--save", "d.json", *options)


def test_fit_reports_what_the_saved_design_does_on_the_test_file(fit):
    report, design, new = json.loads(fit("--test", "new.csv", "--json").stdout), ib.load("d.json"), log(300, 1)
    truths = (new["Room"] == "free").to_numpy(int)
    posteriors = design.fuse(design.encode(new))
    assert report["held_out"]["log_loss"] == pytest.approx(-np.log2(posteriors[range(300), truths]).mean())
    assert report["held_out"]["accuracy"] == pytest.approx(np.mean(posteriors.argmax(axis=1) == truths))
    assert report["held_out"]["log_loss"] < report["equal_frequency"]["log_loss"] / 3
    assert report["model"]["information"] == design.relevance
    assert (report["training_rows"], report["held_out_rows"], list(report["skipped_columns"])) == (800, 300, ["date"])
    assert report["sensors"][0]["name"] == "Light" and 290 < report["sensors"][0]["thresholds"][0] < 360


def test_the_printed_report(fit):
    text = fit().stdout
    assert "Skipped columns: 'date'" in text and "equal-frequency" in text
    assert f"{ib.load('d.json').quantizers[0].thresholds[0]:g}" in text
    assert "equal-frequency" not in fit("--holdout", 0).stdout


@pytest.mark.parametrize(
    ("options", "names"),
    [(["--columns", "co2,2"], ("CO2", "Light")), (["--exclude", "Light"], ("CO2",)), ([], ("Light", "CO2"))],
)
def test_the_choice_of_columns(fit, options, names):
    fit(*options)
    assert ib.load("d.json").network.names == names


def test_levels_and_capacities_give_deterministic_quantizers(fit):
    assert fit("--levels", "4,3", "--capacity", 0.6).exit_code == 0
    design = ib.load("d.json")
    assert [(each.levels, each.deterministic) for each in design.quantizers] == [(4, True), (3, True)]
    assert design.rates.max() <= 0.6 + 1e-9


def test_missing_and_mistyped_states_are_named(fit):
    frame = log(100, 0)
    frame.loc[[3, 7, 8], "Room"] = [None, None, "bussy"]
    frame.to_csv("gaps.csv", index=False)
    result = fit("--holdout", 0, data="gaps.csv")
    assert "on line 5, 9" in result.stderr and "Designed on 98 rows" in result.stdout
    assert "typing errors: 'bussy'\n" in result.stdout


def test_apply_matches_columns_by_name(fit, invoke):
    fit()
    design, new = ib.load("d.json"), log(300, 1)
    assert invoke("apply", "d.json", "new.csv", "--keep", "date", "-o", "out.csv").exit_code == 0
    out = pd.read_csv("out.csv")
    assert list(out) == ["date", "z(Light)", "z(CO2)", "decision", "p(busy)", "p(free)"]
    assert (out.iloc[:, 1:3] == design.encode(new)).all(axis=None) and (out["date"] == new["date"]).all()
    np.testing.assert_allclose(out.iloc[:, 4:], design.fuse(design.encode(new)), rtol=1e-10)
    assert (out["decision"] == new["Room"]).mean() > 0.98


def test_apply_with_a_sensor_renamed_or_missing(fit, invoke):
    fit()
    Path("few.csv").write_text("lux\n500\nNA\n")
    assert "no column 'Light', 'CO2'" in invoke("apply", "d.json", "few.csv", "--separator", ",").stderr
    result = invoke("apply", "d.json", "few.csv", "--columns", "lux", "--exclude", "CO2", "--separator", ",")
    out = pd.read_csv(io.StringIO(result.stdout))
    assert out["decision"].tolist() == ["busy", "free"] and out["z(CO2)"].tolist() == [-1, -1]
    assert out["p(busy)"][1] == pytest.approx(ib.load("d.json").network.source.pmf[0])


def test_a_continuous_target_gets_an_estimate(invoke):
    assert "mean squared error" in invoke("fit", "log.csv", "--target", "CO2", "--save", "d.json").stdout
    out, new = pd.read_csv(io.StringIO(invoke("apply", "d.json", "new.csv").stdout)), log(300, 1)
    assert np.mean((out["estimate"] - new["CO2"]) ** 2) < 0.9 * new["CO2"].var()


def test_a_file_without_header_goes_all_the_way(invoke):
    log(200, 0).iloc[:, 1:].to_csv("2 bare.txt", sep="\t", header=False, index=False)
    assert invoke("fit", "2 bare.txt", "--target", 3, "--save", "2 bare.json").exit_code == 0
    assert len(invoke("apply", "2 bare.json", "2 bare.txt").stdout.splitlines()) == 201
    assert "1 bit(s), 2 for all sensors" in invoke("export", "2 bare.json", "-o", "out").stdout
    assert "design_2_bare_encode" in Path("out/design_2_bare.h").read_text()


def test_a_design_from_a_model_takes_its_columns_in_order(invoke):
    source = ib.Source.ask(2)
    ib.GreedyIB(ib.Network(source, [ib.Sensor(ib.Channel.awgn(source, 5), 2)] * 2)).run().save("d.json")
    Path("pairs.csv").write_text("b,a\n-2,-2\n2,2\n")
    assert pd.read_csv(io.StringIO(invoke("apply", "d.json", "pairs.csv").stdout))["decision"].tolist() == [0, 1]
    assert "2 sensor(s), not 4" in invoke("apply", "d.json", "new.csv").stderr


def test_text_from_a_file_does_not_become_a_formula(invoke):
    Path("odd.csv").write_text("=x,s\n" + "-5,=1+1\n9,@b\n" * 20)
    invoke("fit", "odd.csv", "--target", "s", "--save", "d.json")
    lines = invoke("apply", "d.json", "odd.csv", "--keep", "=x", "--keep", "s").stdout.splitlines()
    assert lines[0].startswith("'=x,s,z(=x),") and lines[1].startswith("-5,'=1+1,") and lines[1].count("'=1+1") == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--columns", "Light,Room"], "cannot also be a sensor"),
        (["--columns", "date"], "line 2, column 'date'"),
        (["--columns", "Light,light"], "the name 'Light'"),
        (["--exclude", "Light,CO2"], "no column of readings"),
        (["--levels", "2,2,2"], "levels has 3"),
        (["--levels", "two"], "one number"),
        (["--holdout", "nan"], "--holdout from 0"),
        (["--holdout", "0.1", "--test", "new.csv"], "either --test"),
        (["--test", "other.csv"], "other.csv: the state 'shut' is unknown"),
        (["--separator", "::"], "one character"),
        (["--encoding", "martian"], "unknown"),
    ],
)
def test_fit_refuses(fit, options, message):
    log(9, 0).assign(Room="shut").to_csv("other.csv")
    result = fit(*options)
    assert result.exit_code != 0 and message in result.stderr and not Path("d.json").exists()


def test_apply_does_not_replace_its_input(fit, invoke):
    fit()
    before = Path("new.csv").read_bytes()
    assert "replace an input" in invoke("apply", "d.json", "new.csv", "-o", "./new.csv").stderr
    assert Path("new.csv").read_bytes() == before


def test_help_loads_nothing_heavy():
    script = "import sys, ibnumba.cli as c; c.main(['fit', '-h'], standalone_mode=False); print(*sys.modules)"
    root = Path(ib.__file__).parents[1]
    words = subprocess.run([sys.executable, "-c", script], cwd=root, capture_output=True, text=True).stdout.split()
    assert "--target" in words and not {"numba", "numpy", "pandas"} & set(words)


@pytest.mark.parametrize("order", [["Light", "CO2", "Room"], ["Room", "Light", "CO2"]])
def test_columns_without_a_header_do_not_shift(invoke, order):
    def apply(columns, *options, index=False):
        log(200, 0)[columns].to_csv("bare.csv", header=False, index=index)
        return invoke("apply", "d.json", "bare.csv", *options)

    log(200, 0)[order].to_csv("first.csv", header=False, index=False)
    fit = ["fit", "first.csv", "--target", order.index("Room") + 1]
    invoke(*fit, "--save", "d.json")
    right = apply(order).stdout
    assert len(right.splitlines()) == 201 and apply(["Light", "CO2"]).stdout == right
    assert apply(order, "--row-labels", index=True).stdout == right
    assert "--columns" in apply(order, index=True).stderr
    assert "4 columns where" in invoke(*fit, "--test", "bare.csv").stderr
    numbered = apply(["Light", "CO2"], index=True)
    assert numbered.stdout == right if order[0] == "Room" else "shifted" in numbered.stderr


def test_apply_keeps_an_empty_row_and_takes_names_loosely(fit, invoke):
    fit()
    Path("few.csv").write_text("Light,CO2\n500,700\n,\n3,400\n")
    out = pd.read_csv(
        io.StringIO(invoke("apply", "d.json", "few.csv", "--keep", "light,co2", "--exclude", "co2").stdout)
    )
    assert (out["z(Light)"] == -1).tolist() == [False, True, False] and (out["z(CO2)"] == -1).all()
    assert list(out)[:2] == ["Light", "CO2"]


@pytest.mark.parametrize(
    ("labels", "states", "fate"),
    [(["1.1", "1.10", "2"], ["1.1", "1.10", "2"], "different states"), (["1", "1.0", "2"], [1, 2], "one state")],
)
def test_two_spellings_of_a_number_never_merge_silently(fit, labels, states, fate):
    log(90, 0).assign(Room=labels * 30).to_csv("spelt.csv")
    result = fit("--json", "--test", "spelt.csv", data="spelt.csv")
    assert json.loads(result.stdout)["states"] == states and fate in result.stderr


def test_the_report_names_the_cells_and_the_unlimited_baseline(fit):
    text = fit("--capacity", 0.4).stdout
    assert "Cells: one interval" in text and "(no capacity)" in text
    assert "Cells: free" in fit("--free-cells").stdout


def test_without_the_discount_a_copy_stands_in_for_its_original(fit):
    log(800, 0).assign(Light=lambda frame: frame["CO2"]).to_csv("twins.csv")
    certainty = []
    for option in ("--discount", "--no-discount"):
        fit(option, data="twins.csv")
        design = ib.load("d.json")
        certainty.append(design.fuse(design.encode([np.nan, 900]))[0])
    assert certainty[1] > certainty[0] + 0.05


def test_a_percentage_gets_an_estimate(invoke):
    rng = np.random.default_rng(0)
    share = rng.integers(101, size=2000)
    pd.DataFrame({"a": rng.normal(share, 3), "share": share}).to_csv("p.csv", index=False)
    text = invoke("fit", "p.csv", "--target", "share", "--levels", 8, "--save", "d.json").stdout
    assert "mean squared error" in text and "--state-bins" in text
    assert np.mean((pd.read_csv(io.StringIO(invoke("apply", "d.json", "p.csv").stdout))["estimate"] - share) ** 2) < 30
