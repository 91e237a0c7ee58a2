import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy.stats import entropy

import ibnumba as ib
from ibnumba.cli import main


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
    assert report["guessing"]["accuracy"] == pytest.approx(truths.mean()) and report["better_than_guessing"]
    assert report["recalls"] == pytest.approx([np.mean(posteriors.argmax(axis=1)[truths == x] == x) for x in (0, 1)])
    assert (report["training_rows"], report["held_out_rows"], list(report["skipped_columns"])) == (800, 300, ["date"])
    assert report["sensors"][0]["name"] == "Light" and 290 < report["sensors"][0]["thresholds"][0] < 360


def test_the_printed_report(fit):
    text = fit().stdout
    assert (
        "Skipped columns: 'date'" in text
        and "always guessing" in text
        and "recall" in text
        and text.startswith("Target")
    )
    assert f"{ib.load('d.json').quantizers[0].thresholds[0]:g}" in text
    assert "training rows" in fit("--holdout", 0).stdout


@pytest.mark.parametrize(
    ("options", "names"),
    [(["--columns", "co2,2"], ("CO2", "Light")), (["--exclude", "Light"], ("CO2",)), ([], ("Light", "CO2"))],
)
def test_the_choice_of_columns(fit, options, names):
    fit(*options)
    assert ib.load("d.json").names == names


def test_levels_and_capacities_give_deterministic_quantizers(fit):
    assert fit("--levels", "4,3", "--capacity", 0.6, "--holdout", 0).exit_code == 0
    design = ib.load("d.json")
    for indices, levels in zip(design.encode(log(800, 0)).T, (4, 3), strict=True):
        assert indices.max() < levels and 0.3 < entropy(np.bincount(indices), base=2) <= 0.6 + 1e-9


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
    assert out["p(busy)"][1] == pytest.approx(ib.load("d.json").fuse([-1, -1])[0])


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
        (["--cost", "busy", "shut", "3"], "--cost names 'shut'"),
        (["--weights", "date"], "column 'date'"),
        (["--total-bits", "0"], "total_bits"),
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


def test_the_report_shows_every_sensor_and_says_first_if_it_only_guesses(fit):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(400, 20))).add_prefix("s")
    frame.assign(Room=log(400, 0)["Room"]).to_csv("noise.csv", index=False)
    text = fit("--total-bits", 3, "--effort", 0.2, data="noise.csv").stdout
    assert text.startswith("No better than guessing") and all(f" {name} " in text for name in frame)
    assert ib.load("d.json").total_bits <= 3 and "not used" in text


def test_a_rare_state_is_caught_once_it_has_a_cost(fit):
    rng = np.random.default_rng(0)
    fails = rng.random(6000) < 0.04
    pd.DataFrame({"heat": rng.normal(1.3 * fails), "Room": np.where(fails, "fails", "ok")}).to_csv("m.csv", index=False)
    assert fit(data="m.csv").stdout.startswith("Its decisions are no better than guessing 'ok'")
    report = json.loads(fit("--cost", "fails", "ok", 30, "--json", data="m.csv").stdout)
    assert report["recalls"][0] > 0.6 and report["held_out"]["mean_cost"] < 0.7 * report["guessing"]["mean_cost"]


def test_apply_reads_as_fit_did(fit, invoke):
    frame = log(800, 0).assign(Light=lambda frame: frame["Light"].mask(frame.index % 9 == 0))
    frame.to_csv("clean.csv", index=False)
    Path("odd.csv").write_text("A title\n" + frame.fillna(-200).to_csv(index=False, sep=";", decimal=","))
    fit("--missing", "-200", "--decimal", ",", "--skip-rows", 1, data="odd.csv")
    odd, clean = (invoke("apply", "d.json", name).stdout for name in ("odd.csv", "clean.csv"))
    assert odd == clean and (pd.read_csv(io.StringIO(odd))["z(Light)"] == -1).tolist() == frame["Light"].isna().tolist()


def test_standard_input(fit, invoke):
    text, arguments = Path("log.csv").read_text(), ["fit", "-", "--target", "Room", "--save", "d.json"]
    assert CliRunner().invoke(main, arguments, input=text).stdout == fit().stdout
    assert (
        CliRunner().invoke(main, ["apply", "d.json", "-"], input=text).stdout
        == invoke("apply", "d.json", "log.csv").stdout
    )


def test_text_codes_and_weights(fit, invoke):
    frame = log(800, 0).assign(code=np.random.default_rng(0).integers(6, size=800), w=1)
    frame["door"] = np.where(frame["Room"] == "busy", "open", "shut")
    frame.loc[:99, ["door", "w"]] = "open", 0
    frame.to_csv("more.csv", index=False)
    options = ["--exclude", "Light", "--categorical", "code", "--weights", "w", "--json"]
    sensors = json.loads(fit(*options, data="more.csv").stdout)["sensors"]
    assert [list(each.get("categories", "")) for each in sensors] == [[], list("012345"), ["open", "shut"]]
    Path("few.csv").write_text("CO2,code,door\n500,1,open\n500,1,shut\n500,1,ajar\n")
    result = invoke("apply", "d.json", "few.csv")
    out = pd.read_csv(io.StringIO(result.stdout))
    assert out["z(door)"].tolist() == [0, 1, -1] and out["p(busy)"][0] > 0.95 and "'ajar'" in result.stderr


def test_apply_needs_only_the_sensors_in_use(fit, invoke):
    fit("--total-bits", 1)
    Path("few.csv").write_text("Light,other\n500,1\n3,1\n")
    assert pd.read_csv(io.StringIO(invoke("apply", "d.json", "few.csv").stdout))["decision"].tolist() == [
        "busy",
        "free",
    ]


def test_a_percentage_gets_an_estimate(invoke):
    rng = np.random.default_rng(0)
    share = rng.integers(101, size=2000)
    pd.DataFrame({"a": rng.normal(share, 3), "share": share}).to_csv("p.csv", index=False)
    text = invoke("fit", "p.csv", "--target", "share", "--levels", 8, "--save", "d.json").stdout
    assert "mean squared error" in text and "--state-bins" in text
    assert np.mean((pd.read_csv(io.StringIO(invoke("apply", "d.json", "p.csv").stdout))["estimate"] - share) ** 2) < 30
