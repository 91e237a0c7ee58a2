import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import ibnumba as ib
from ibnumba.cli import main


@pytest.fixture
def five(examples):
    return examples / "five_sensors.toml"


def test_five_sensors_give_the_known_relevance(invoke, five):
    result = invoke("run", five)
    assert result.exit_code == 0
    assert "relevance 1.51" in result.stdout


def test_json_save_and_plot_describe_one_design(invoke, five, tmp_path):
    result = invoke("run", five, "--json", "--save", tmp_path / "d.json", "--plot", tmp_path / "d.png")
    printed, design = json.loads(result.stdout), ib.load(tmp_path / "d.json")
    assert printed.keys() >= design._fields().keys()
    assert printed["relevance"] == design.relevance
    assert printed["rates"] == design.rates.tolist()
    np.testing.assert_array_equal(printed["quantizers"][2]["pmf"], design.quantizers[2].pmf)
    assert (tmp_path / "d.png").read_bytes().startswith(b"\x89PNG")


def test_json_of_a_lookup_table_has_its_thresholds(invoke, tmp_path):
    (tmp_path / "s.toml").write_text('method = "scalar"\nlevels = 2\n[source]\nask = 2\n[channel]\nsnr_db = 0')
    assert json.loads(invoke("run", tmp_path / "s.toml", "--json").stdout)["quantizer"]["thresholds"] == [0]


def test_every_example_runs_as_text_json_and_picture(invoke, examples, tmp_path):
    files = sorted(examples.glob("*.toml"))
    assert files
    for file in files:
        options = ["--workers", 1] if "[sweep]" in file.read_text() else []
        result = invoke("run", file, "--json", "--plot", tmp_path / "p.svg", "--save", tmp_path / "r.json", *options)
        assert result.exit_code == 0, (file, result.output)
        assert json.loads(result.stdout)
        assert repr(ib.load(tmp_path / "r.json"))


def test_a_sweep_prints_every_row_and_fails_with_its_points(invoke, five, tmp_path):
    (tmp_path / "s.toml").write_text(five.read_text() + "[sweep]\nsensors = 1\nlevels = { start = 0, stop = 19 }")
    result = invoke("run", tmp_path / "s.toml", "--workers", 1, "--save", tmp_path / "t.csv")
    assert result.exit_code == 1
    assert result.stdout.count("True") == 19
    assert "Failed at sensors = 1, levels = 0" in result.stdout
    assert pd.read_csv(tmp_path / "t.csv").relevance.notna().tolist() == [False] + [True] * 19


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--save", "missing/d.json"], "not a folder"),
        (["--save", "d.toml"], "must end in .json or .csv"),
        (["--save", "d.csv"], "need a [sweep] table"),
        (["--plot", "d.doc"], "must end in .png"),
        (["--workers", 2], "need a [sweep] table"),
    ],
)
def test_bad_options_are_refused_before_the_work(invoke, five, tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    result = invoke("run", five, *options)
    assert result.exit_code != 0
    assert message in result.stderr
    assert not result.stdout


def test_a_mistake_names_the_file_and_the_key(invoke, five, tmp_path):
    (tmp_path / "s.toml").write_text(five.read_text().replace("levels", "levles"))
    result = invoke("run", tmp_path / "s.toml")
    assert result.exit_code == 1
    assert "s.toml: [[sensors]] table 1: unknown key 'levles'; did you mean 'levels'?" in result.stderr


def test_a_missing_table_file_is_named(invoke, tmp_path):
    (tmp_path / "s.toml").write_text('method = "scalar"\nlevels = 2\np_xy = { file = "gone.npy" }')
    assert "gone.npy: No such file" in invoke("run", tmp_path / "s.toml").stderr


def test_profile_of_a_file(invoke, five):
    times = json.loads(invoke("profile", five, "--warm", "--json").stdout)
    calls = {kernel["name"]: kernel["calls"] for kernel in times["kernels"]}
    assert calls["gaussian.bin_masses"] == 1
    assert "Python" in invoke("profile", five).stdout


def test_profile_of_a_sweep_sees_every_point(invoke, five, tmp_path):
    (tmp_path / "s.toml").write_text(five.read_text() + "[sweep]\nsnr_db = [1, 2, 3]")
    times = json.loads(invoke("profile", tmp_path / "s.toml", "--warm", "--json").stdout)
    assert {kernel["name"]: kernel["calls"] for kernel in times["kernels"]}["gaussian.bin_masses"] == 3


def test_profile_of_kernels_as_table_json_and_plot(invoke, tmp_path):
    options = ["profile", "--kernels", "--match", "row_entropies", "--size", "small"]
    assert "tables.row_entropies" in invoke(*options, "--plot", tmp_path / "k.pdf").stdout
    assert (tmp_path / "k.pdf").read_bytes().startswith(b"%PDF")
    (timing,) = json.loads(invoke(*options, "--json").stdout)["timings"]
    assert timing["throughput"] == timing["entries"] / timing["seconds"]


def test_profile_needs_a_file_or_the_kernels(invoke, five):
    for options in ([], [five, "--kernels"], [five, "--size", "small"], ["--kernels", "--warm"]):
        assert invoke("profile", *options).exit_code == 2


def test_version(invoke):
    assert invoke("--version").stdout == f"ibnumba, version {ib.__version__}\n"


def imported_by(examples, *arguments):
    command = [sys.executable, "-X", "importtime", "-m", "ibnumba", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, check=True, cwd=examples.parent)
    return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


def test_help_loads_nothing_heavy(examples):
    loaded = imported_by(examples, "--help")
    assert "click" in loaded
    assert not loaded & {"numba", "numpy", "pandas", "matplotlib"}


def test_a_run_loads_only_what_it_needs(examples, five):
    loaded = imported_by(examples, "run", five)
    assert "numba" in loaded
    assert not loaded & {"pandas", "matplotlib", "scipy.stats", "scipy.optimize", "loky", "tqdm"}


@pytest.mark.parametrize(
    "place", ['[channel]\npmf = { file = "c.csv" }\n[sweep]\nrate = [1]', '[sweep]\nchannel.pmf = [{ file = "c.csv" }]']
)
def test_run_does_not_replace_its_input(invoke, tmp_path, place):
    (tmp_path / "c.csv").write_text("1,0\n0,1\n")
    (tmp_path / "s.toml").write_text(f'method = "scalar"\nlevels = 2\n[source]\nask = 2\n{place}')
    assert "replace an input" in invoke("run", tmp_path / "s.toml", "--save", tmp_path / "c.csv").stderr
    assert (tmp_path / "c.csv").read_text() == "1,0\n0,1\n"


def test_a_name_that_the_output_cannot_encode_loses_no_report(five, tmp_path):
    (tmp_path / "s.toml").write_text(five.read_text() + 'name = "ΔT é"', encoding="utf-8")
    result = CliRunner(charset="cp1252").invoke(main, ["run", str(tmp_path / "s.toml")])
    assert result.exit_code == 0
    assert r"\u0394T é" in result.stdout


def test_the_examples_are_handed_out_and_replace_nothing(invoke, examples, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert invoke("examples").exit_code == 0
    copied = {path.name: path.read_bytes() for path in (tmp_path / "examples").iterdir()}
    assert copied == {path.name: path.read_bytes() for path in examples.iterdir() if not path.name.startswith("__")}
    (tmp_path / "examples" / "sweep.toml").write_text("mine")
    assert "Wrote" not in invoke("examples").stdout
    assert (tmp_path / "examples" / "sweep.toml").read_text() == "mine"
