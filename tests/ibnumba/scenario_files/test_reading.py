import numpy as np
import pytest

from ibnumba.scenario_files.reading import read


@pytest.fixture
def parsed(tmp_path):
    def parse(content):
        (tmp_path / "s.toml").write_bytes(content if isinstance(content, bytes) else content.encode())
        return read(tmp_path / "s.toml")

    return parse


def test_a_file_from_windows_reads_like_a_clean_one(parsed):
    assert parsed(b'\xef\xbb\xbfmethod = "greedy"\r\n[source]\r\nask = 4\r\n') == {
        "method": "greedy",
        "source": {"ask": 4},
    }


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("start = 0, stop = 0.3, step = 0.1", [0.0, 0.1, 0.2, 0.3]),
        ("start = 1, stop = 3", [1, 2, 3]),
        ("start = 5, stop = 0, step = -2", [5, 3, 1]),
    ],
)
def test_ranges_include_their_stop_and_keep_whole_numbers_whole(parsed, text, values):
    assert repr(parsed(f"a = {{ {text} }}")["a"]) == repr(values)


def test_tables_come_from_files_beside_the_scenario(parsed, tmp_path):
    np.save(tmp_path / "p.npy", [[0.1, 0.2], [0.3, 0.4]])
    (tmp_path / "p.CSV").write_bytes(b'\xef\xbb\xbf0.1, 0.2\r\n\r\n"0.3",0.4\r\n')
    settings = parsed('a = { file = "p.npy" }\nb = { file = "p.CSV" }')
    assert settings["a"].tolist() == settings["b"].tolist() == [[0.1, 0.2], [0.3, 0.4]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a = 1\ncapacity = 0,5\nb = 2", "'capacity = 0,5' is not valid TOML.*line 2"),
        ("a = 1".encode("utf-16"), "save it with the encoding UTF-8"),
        ("a = " + "[" * 5000, "not valid TOML"),
        ("a = " + "[" * 30 + "]" * 30, "nested too deeply"),
        ("a = { start = 0, stop = 1e12 }", "a: step must lead"),
        ("a = { start = 1, stop = 0 }", "step must lead"),
        ("a = { start = 0, stop = 1, steps = 2 }", "did you mean 'step'"),
        ("a = { start = 0 }", "stop must be"),
        ('a = { file = "p.xlsx" }', "ending must be one of"),
        ('a = { file = "p.csv" }', "comma-separated numbers"),
        ('a = { file = "gaps.csv" }', "#N/A"),
        ('a = { file = "p.npy" }', "numpy.save"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_mistakes_are_named(parsed, tmp_path, content, message):
    (tmp_path / "p.csv").write_text("0,5;0,5")
    (tmp_path / "gaps.csv").write_text("1,0\n#N/A,1\n0,1")
    np.save(tmp_path / "p.npy", np.array([{"pickled": "object"}]))
    with pytest.raises(ValueError, match=f"s.toml: .*{message}"):
        parsed(content)
