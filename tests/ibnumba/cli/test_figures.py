import os
import pkgutil
import subprocess
import sys

import pandas as pd

from ibnumba import figures


def test_a_figure_gives_three_files_and_a_script_that_makes_them_again(invoke, examples, tmp_path):
    out = tmp_path / "new" / "folder"
    assert invoke("figures", "ceo9", "--out", out, "--scripts").exit_code == 0
    assert (out / "ceo9.png").read_bytes().startswith(b"\x89PNG")
    pdf = (out / "ceo9.pdf").read_bytes()
    assert pdf.startswith(b"%PDF")
    assert b"/Subtype /Image" not in pdf
    checkout = os.environ | {"PYTHONPATH": str(examples.parent)}
    subprocess.run([sys.executable, out / "ceo9.py"], cwd=tmp_path, env=checkout, check=True)
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "ceo9.csv"), pd.read_csv(out / "ceo9.csv"))


def test_a_changed_script_is_not_overwritten(invoke, tmp_path, monkeypatch):
    monkeypatch.setattr("ibnumba.figures.ceo9.compute", lambda executor: pd.DataFrame())
    monkeypatch.setattr("ibnumba.figures.common.write", lambda *arguments: None)
    (tmp_path / "ceo9.py").write_text("mine")
    assert invoke("figures", "ceo9", "--out", tmp_path, "--scripts").exit_code == 0
    assert (tmp_path / "ceo9.py").read_text() == "mine"


def test_a_figure_with_a_failed_point_is_not_drawn(invoke, tmp_path, monkeypatch):
    monkeypatch.setattr("ibnumba.figures.ceo9.compute", lambda executor: pd.DataFrame({"error": ["out of memory"]}))
    assert "ceo9 is incomplete" in invoke("figures", "ceo9", "--out", tmp_path).stderr
    assert not list(tmp_path.glob("ceo9*"))


def test_an_unknown_name_lists_the_known_ones(invoke):
    assert "'ceo6', 'ceo7'" in invoke("figures", "ceo5").stderr


def test_every_script_is_listed_and_in_the_gallery(examples):
    assert {module.name for module in pkgutil.iter_modules(figures.__path__)} == {*figures.FIGURES, "common"}
    docs = examples.parent / "docs"
    for name in figures.FIGURES:
        assert f"(gallery/{name}.png)" in (docs / "gallery.md").read_text(encoding="utf-8")
        assert (docs / "gallery" / f"{name}.png").exists()
