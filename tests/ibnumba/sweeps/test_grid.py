import copy

import numpy as np
import pytest

import ibnumba as ib
from ibnumba.sweeps.grid import points_of, scenarios_at

BASE = {
    "method": "greedy",
    "source": {"ask": 4},
    "sensors": [{"snr_db": 2, "levels": 2}, {"noise": {"law": "laplace"}, "levels": 4}],
}


def at(point, base=BASE):
    before = copy.deepcopy(base)
    (settings,) = scenarios_at(base, [point])
    assert base == before
    return settings


def test_grids_multiply_their_axes_and_follow_one_another():
    grids = [{"a": np.array([1, 2]), "b": ["x", "y"]}, {"a": 3, "b": "text"}]
    assert [tuple(point.values()) for point in points_of(grids)] == [
        (1, "x"),
        (1, "y"),
        (2, "x"),
        (2, "y"),
        (3, "text"),
    ]


@pytest.mark.parametrize("grid", [{}, [], {"a": []}, 3, [3], {1: [2]}, {"a": range(10**4), "b": range(10**9)}])
def test_empty_and_huge_grids_are_refused(grid):
    with pytest.raises(ValueError, match=r"at least one|limit"):
        points_of(grid)


def test_a_bare_name_finds_its_table():
    assert [table["levels"] for table in at({"levels": 8})["sensors"]] == [8, 8]
    assert [table["count"] for table in at({"sensors": 3})["sensors"]] == [3, 3]
    assert at({"ask": 8})["source"] == {"ask": 8}
    assert at({"beta": 0.1})["beta"] == 0.1
    assert at({"levels": 8}, {"method": "scalar"})["levels"] == 8


def test_a_path_picks_one_table_and_a_table_replaces_one():
    assert [table["levels"] for table in at({"sensors.1.levels": 8})["sensors"]] == [2, 8]
    assert at({"sensors.1.noise.scale": 0.3})["sensors"][1]["noise"] == {"law": "laplace", "scale": 0.3}
    assert at({"source": {"psk": 8}})["source"] == {"psk": 8}


@pytest.mark.parametrize(
    ("point", "message"),
    [
        ({"snr": 1}, "did you mean 'snr_db'"),
        ({"rate": 1}, "'capacity'"),
        ({"sensors.levls": 1}, "did you mean 'levels'"),
        ({"sensors.2.levels": 1}, "from 0 to 1"),
        ({"source.ask.more": 1}, "no table"),
    ],
)
def test_a_wrong_name_is_refused_before_any_point_runs(point, message):
    with pytest.raises(ValueError, match=message):
        at(point)


def test_each_method_gets_the_options_that_it_takes():
    points = points_of({"method": ["greedy", "independent"], "side_levels": [4, 8]})
    scenarios = scenarios_at(BASE | {"side_info": "sequential"}, points)
    assert [each.get("side_levels") for each in scenarios] == [4, 8, None, None]
    assert ["side_info" in each for each in scenarios] == [True, True, False, False]
    with pytest.raises(ValueError, match="not for method 'independent'"):
        at({"method": "independent"}, BASE | {"side_info": "sequential"})


def test_dotted_keys_and_several_grids_in_a_file(tmp_path, scratch):
    (tmp_path / "s.toml").write_text(
        'method = "scalar"\nlevels = 2\n[source]\nask = 2\n[channel]\nnoise.law = "laplace"\n'
        "[[sweep]]\nnoise.scale = [0.5, 1]\n[[sweep]]\nlevels = 1"
    )
    table = ib.sweep(tmp_path / "s.toml", workers=1)
    assert table.axes == ("noise.scale", "levels")
    crossover = np.exp(-1 / np.array([0.5, 1])) / 2
    capacity = 1 + crossover * np.log2(crossover) + (1 - crossover) * np.log2(1 - crossover)
    np.testing.assert_allclose(table["relevance"], [*capacity, 0], atol=1e-9)


@pytest.mark.parametrize("order", [1, -1])
def test_the_more_specific_path_wins_in_any_order(order):
    def both(*axes):
        return at(dict(axes[::order]))

    assert [table["snr_db"] for table in both(("sensors.0.snr_db", 0), ("snr_db", 10))["sensors"]] == [0, 10]
    assert both(("sensors.0", {"snr_db": 1, "levels": 2}), ("levels", 8))["sensors"][0] == {"snr_db": 1, "levels": 8}
    for axes in (
        [("sensors.0.snr_db", 0), ("sensors.1.snr_db", 1), ("snr_db", 10)],
        [("source", {"ask": 2}), ("ask", 8)],
        [("ask", 2), ("source.ask", 8)],
    ):
        with pytest.raises(ValueError, match="other axes replace"):
            both(*axes)


def test_files_label_their_rows_or_list_an_axis(tmp_path, scratch):
    for name, text in {"clean": "1,0\n0,1", "deaf": "0.5,0.5\n0.5,0.5", "sizes": "1,2"}.items():
        (tmp_path / f"{name}.csv").write_text(text)
    (tmp_path / "s.toml").write_text(
        'method = "scalar"\nlevels = 2\n[source]\nask = 2\n[sweep]\n'
        'channel.pmf = [{ file = "clean.csv" }, { file = "deaf.csv" }]\nrate = { file = "sizes.csv" }'
    )
    table = ib.sweep(tmp_path / "s.toml", workers=1)
    assert [row[:2] for row in table.rows] == [("clean.csv", 1), ("clean.csv", 2), ("deaf.csv", 1), ("deaf.csv", 2)]
    np.testing.assert_allclose(table["relevance"], [1, 1, 0, 0], atol=1e-9)


def test_an_axis_counts_if_any_of_it_is_left_at_any_point():
    sources = [{"pmf": np.array([0.5, 0.5])}, {"pmf": np.array([0.5, 0.5]), "points": np.array([0, 1])}]
    points = points_of({"source": sources, "source.pmf": [np.array([0.1, 0.9])]})
    assert [list(each["source"]) for each in scenarios_at(BASE, points)] == [["pmf"], ["pmf", "points"]]
    with pytest.raises(ValueError, match="replace all that 'source' sets"):
        scenarios_at(BASE, points[:1])
    assert at({"source": {}, "ask": 2})["source"] == {"ask": 2}
