import csv
import io

import pandas as pd
import pytest
from matplotlib.figure import Figure

import ibnumba as ib

pytestmark = pytest.mark.usefixtures("scratch")

SCALAR = {"method": "scalar", "levels": 4, "source": {"ask": 4}, "channel": {"snr_db": 8}}


@pytest.fixture
def table():
    return ib.sweep(lambda kind, n: {"third": n / 3, "n": -n}, {"kind": ["a", "b"], "n": [3, 1, 2]}, workers=1)


def test_csv_and_json_are_exact(table, tmp_path):
    table.save(tmp_path / "t.csv")
    table.save(tmp_path / "t.json")
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "t.csv"), table.to_pandas(), rtol=1e-15, atol=0)
    assert ib.load(tmp_path / "t.json").rows == table.rows
    assert table.columns == ("kind", "n", "third", "n_achieved")


def test_it_plots_a_sorted_line_for_each_other_setting(table):
    ax = table.plot(Figure().subplots())
    assert [line.get_label() for line in ax.lines] == ["kind = a", "kind = b"]
    assert ax.lines[0].get_xydata().tolist() == [[1, 1 / 3], [2, 2 / 3], [3, 1]]
    assert len(table.plot(Figure().subplots(), x="kind", y="n_achieved").lines) == 3
    with pytest.raises(ValueError, match="did you mean 'third'"):
        table.plot(Figure().subplots(), y="thrid")


def test_a_curve_gives_a_row_for_each_budget():
    table = ib.sweep(SCALAR | {"task": "curve", "rates": [0.5, 1, 1.5]}, {"snr_db": [0, 10]}, workers=1)
    assert table["budget"].tolist() == [0.5, 1, 1.5] * 2
    ax = table.plot(Figure().subplots())
    assert (ax.get_xlabel(), ax.get_ylabel(), len(ax.lines)) == ("budget (bit)", "relevance (bit)", 2)


def test_text_stays_text(tmp_path):
    table = ib.sweep(lambda name: -1.0, {"name": ["=1+1", r"$\oops$", 'a,"b']}, workers=1)
    table.save(tmp_path / "t.csv")
    with (tmp_path / "t.csv").open(newline="") as file:
        assert list(csv.reader(file))[1:] == [["'=1+1", "-1.0"], [r"$\oops$", "-1.0"], ['a,"b', "-1.0"]]
    table.plot(Figure().subplots()).figure.savefig(io.BytesIO())


def test_minus_infinity_is_no_formula(tmp_path):
    ib.sweep(lambda x: -x, {"x": [2.0, float("inf")]}, workers=1).save(tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text().split() == ["x,value", "2.0,-2.0", "inf,'-inf"]


@pytest.mark.filterwarnings("error")
def test_rows_with_no_place_along_x_are_horizontal_lines():
    grids = [{"a": [1, 2, float("inf")]}, {"b": [7]}]
    ax = ib.sweep(lambda a=0, b=0: min(a, 5) + b, grids, workers=1).plot(Figure().subplots())
    drawn = {line.get_label(): list(line.get_ydata()) for line in ax.lines}
    assert drawn == {"over a": [1, 2], "a = inf": [5, 5], "b = 7": [7, 7]} and len(ax.get_legend().texts) == 3
