import csv
import functools
import io
import re

import numpy as np
import pandas as pd
import pytest

from ibnumba.tables.files import content_of
from ibnumba.tables.grid import Options
from ibnumba.tables.roles import states_in, why_not_sensor
from ibnumba.tables.table import Table

CLEAN = "Temp,Light,Room\n20.5,0,hall\n-21.25,,lab\n22,430,hall\n"
READINGS = [[20.5, 0], [-21.25, np.nan], [22, 430]]


@pytest.fixture
def read():
    def read(content, **options):
        return Table(content if isinstance(content, bytes) else content.encode(), Options(**options))

    return read


def contents(table):
    readings = table.readings([table.place("Temp"), table.place("Light")]).to_numpy()
    return readings, states_in(table, table.place("Room"), None, False)[0].tolist()


def with_each_row(form, header):
    return header + "".join(form.format(n, row) for n, row in enumerate(CLEAN.splitlines()[1:], 1))


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (CLEAN, {}),
        (CLEAN.strip(), {}),
        ("\ufeff" + CLEAN, {}),
        (CLEAN.replace("\n", "\r\n"), {}),
        (CLEAN.replace("\n", "\r"), {}),
        (CLEAN.replace(",", ";"), {}),
        (CLEAN.replace(",", "\t"), {}),
        (CLEAN.replace(",", "|"), {}),
        ("\n \n" + CLEAN, {}),
        (CLEAN.replace("lab", ' "lab"'), {}),
        (CLEAN.replace("Room\n", "Room\ndeg C,lx,\n"), {"units_row": True}),
        (CLEAN + "23,4", {"skip_footer": 1}),
        (CLEAN + "\0\0\0", {"skip_footer": 1}),
        (CLEAN + "\n21.25,430,Total\n7.1,215,Mean:\n", {}),
        (with_each_row("{},{}\n", "driver 'A' speed,Temp,Light,Room\n"), {}),
        (with_each_row("{},{}\n", '"a;b",Temp,Light,Room\n'), {}),
        (with_each_row("{},{}\n", '"a ""b"" c",Temp,Light,Room\n'), {}),
        (with_each_row("{},{}\n", '"a\nnote",Temp,Light,Room\n'), {}),
        (CLEAN.replace(",", " , "), {}),
        (CLEAN.replace(",,", ",NA,").replace(",", "   ").replace("\n", " \n  "), {}),
        (CLEAN.replace(",", ":"), {"separator": ":"}),
        (CLEAN.replace(",", ";").replace(".", ","), {"decimal": ","}),
        (CLEAN.replace("-", "\N{MINUS SIGN}"), {}),
        (CLEAN.replace(",,", ",nan ,"), {}),
        (CLEAN.replace(",,", ",-999.0,"), {"missing": ("-999",)}),
        (CLEAN.replace("Temp,Light,Room", " TEMP,light ,room"), {}),
        (CLEAN.replace("\n", "\n\n,,\n  \n"), {}),
        (CLEAN.replace("\n", ",\n"), {}),
        (re.sub("([^,\n]+)", r'"\1"', CLEAN), {}),
        ('A "title\n\n' + CLEAN, {"skip_rows": 2}),
        (CLEAN.encode("utf-16"), {"encoding": "utf-16"}),
        (with_each_row("{1},\n", "Temp,Light,Room\n"), {"row_labels": False}),
        (with_each_row('"{}",{}\n', "Temp,Light,Room\n"), {}),
        (with_each_row('"{}",{},\n', "Temp,Light,Room,\n"), {}),
        (with_each_row("{},{}\n", ",Temp,Light,Room\n"), {}),
        (with_each_row("row {},{}\n", "Temp,Light,Room\n"), {"row_labels": True}),
        (with_each_row('"two\nlines, {}",{}\n', '"a note",Temp,Light,Room\n'), {}),
    ],
)
def test_a_file_as_people_save_it_reads_like_the_clean_one(read, content, options):
    readings, states = contents(read(content, **options))
    np.testing.assert_array_equal(readings, READINGS)
    assert states == ["hall", "lab", "hall"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no rows"),
        ("Temp,Light,Room\n", "no rows under the header"),
        ("Readings of May\n\n" + CLEAN, "--skip-rows"),
        ("Readings of May,,\n" + CLEAN, "a title; give .*--skip-rows"),
        ("Readings of May,,,\n" + with_each_row("day {},{}\n", "day,Temp,Light,Room\n"), "a title; give .*--skip-rows"),
        (CLEAN + "23,4", "line 5 has 2 field.*cut off.*--skip-footer 1"),
        ("Room,Light,Temp\nhall,1,2\nlab,3,4\nlab,5,-", "line 4.*--skip-footer 1"),
        (CLEAN.replace("Room\n", "Room\ndeg C,lx,\n"), "line 2 has 'deg C', 'lx'.*--units-row"),
        (CLEAN.replace("hall", '"hall'), "quotation mark is stray"),
        ("25\n35\n", "one field.*--separator"),
        (CLEAN.replace(",", ":"), "one field.*--separator"),
        ("1,5;2,5;hall\n3,5;4,5;lab\n", "several kinds of separator"),
        (CLEAN + "1,2,hall,4,5,6\n", "line 5 has 6 field"),
        (CLEAN.replace("430", "4_30"), "line 4.*not a number"),
        (with_each_row("{1},\n", "Temp,Light,Room\n"), "--no-row-labels"),
        (CLEAN.replace(",", ";").replace(".", ","), "line 2, column 'Temp': '20,5' is not a number; give --decimal ,"),
        (CLEAN.replace("430", '"1,430.5"'), "line 4.*thousands"),
        (CLEAN.replace(",,", ",ERR,"), "line 3, column 'Light'.*--missing 'ERR'"),
        (CLEAN.replace(",,", ","), "line 3 has 2 field"),
        (CLEAN + "1,2,hall,4\n", "line 5 has 4 field"),
        (CLEAN.replace("lab", '"lab'), "quotation mark is stray"),
        (CLEAN.replace("lab", "Hall"), "line 3.*--state-case"),
        (CLEAN.replace("Light", "Temp"), "2 columns are named 'Temp'"),
        (CLEAN.replace("Light", "Lihgt"), "no column 'Light' among 'Temp', 'Lihgt'"),
        (CLEAN.replace("lab", "café").encode("cp1252"), "--encoding"),
        (CLEAN.encode("utf-16-le"), "--encoding"),
        (CLEAN.split("\n", 1)[1], "no header"),
        (with_each_row("{1},7\n", "Temp,Light,Room\n"), "3 fields, the others 4"),
        (with_each_row("{},{},\n", "Temp,Light,Room,Note\n"), "--row-labels or --no-row-labels"),
        ("0,1,2\n5,7,1\n6,8,2\n", "--header, --no-header"),
        ("ERR,7,1\n5,7,1\n6,8,2\n", "--header, --no-header"),
    ],
)
def test_a_refusal_names_the_cause(read, content, message):
    with pytest.raises(ValueError, match=message):
        contents(read(content))


@pytest.mark.parametrize("first", ["-64\t-56\t1", "-64\t\tlab", "\t\t1"])
def test_the_first_row_of_a_file_without_header_is_kept(read, first):
    last = first.split("\t")[-1]
    table = read(f"{first}\n-68\t-57\t{last}\n-63\t-60\t{last}\n")
    assert table.names == ["column1", "column2", "column3"] and table.lines.tolist() == [1, 2, 3]
    assert table.place("3") == 2 and not table.has_header


def test_lines_are_counted_from_the_top_of_the_file(read):
    assert read("May\n\na,b\n1,2\n\n3,4\n", skip_rows=2).lines.tolist() == [4, 6]
    with pytest.raises(ValueError, match="line 5 has 4"):
        read("May\n\na,b\n1,2\n3,4,5,6\n", skip_rows=2)


def test_a_point_is_not_read_beside_decimal_commas(read):
    with pytest.raises(ValueError, match=r"line 3.*--decimal \."):
        read("a;b\n1,5;2\n1.234;3\n", decimal=",").readings([0])


@pytest.mark.parametrize("name", ["t[1].csv", "t.csv.gz", "t.csv.bz2", "t.XLSX", "t.parquet"])
def test_each_format_reads_alike_or_is_refused_when_cut_short(tmp_path, name):
    frame, path = pd.read_csv(io.StringIO(CLEAN)), tmp_path / name
    writers = {".XLSX": functools.partial(frame.to_excel, engine="openpyxl"), ".parquet": frame.to_parquet}
    writers.get(path.suffix, frame.to_csv)(path, index=False)
    readings, states = contents(Table(content_of(path, None, print), Options()))
    np.testing.assert_array_equal(readings, READINGS)
    assert states == ["hall", "lab", "hall"]
    if path.suffix != ".csv":
        path.write_bytes(path.read_bytes()[:-30])
        with pytest.raises(ValueError, match="no whole"):
            content_of(path, None, print)


def test_a_row_of_sums_without_a_label_is_left_out(read):
    rows = "".join(f"{n % 7 + 0.5},{n},{n % 2}\n" for n in range(30))
    assert read(f"a,b,s\n{rows}100,435,15\n").summary_lines == [32]
    assert read(f"a,b,s\n{rows}900,200,1\n").summary_lines == []
    assert read("a,s\n" + "1,max\n2,min\n" * 9).summary_lines == []


def test_clocks_that_step_back_and_text_that_is_no_sensor(read):
    n, rng = np.arange(3000), np.random.default_rng(0)
    columns = {
        "unix": 1_700_000_000 + rng.integers(1, 90, 3000).cumsum() - 3600 * (n > 1000),
        "sequence": n % 256,
        "coarse": n // 4,
        "wear": rng.choice([2, 3, 5], 3000, p=[0.6, 0.3, 0.1]).cumsum() % 240,
        "daily": np.sin(n / 100),
        "kind": rng.choice(["L", "M", "H"], 3000),
        "shift": np.array(["Mon", "Tue", "Wed", "Thu", "Fri"])[n // 600],
        "serial": [f"M{each}" for each in n],
    }
    table = read(pd.DataFrame(columns).to_csv(index=False))
    assert [name for place, name in enumerate(columns) if not why_not_sensor(table, place)] == ["wear", "daily", "kind"]


def test_numbers_as_names(read):
    table = read("2,1,400\n5,7,1\n6,8,2\n", header=True)
    assert table.readings([table.place("1")]).to_numpy().tolist() == [[7], [8]]


@pytest.mark.parametrize(
    ("written", "states"),
    [
        (["1", "2.0", "NA", ""], [1, 2]),
        (["1.5", "2"], [1.5, 2.0]),
        (["None", "NA", "leak ", ""], ["None", "NA", "leak"]),
        (["9007199254740992", "9007199254740993"], ["9007199254740992", "9007199254740993"]),
        (["007", "7"], ["007", "7"]),
        (["1", "2", "other"], ["1", "2", "other"]),
        (["True", "False"], ["True", "False"]),
        (["é", "e\N{COMBINING ACUTE ACCENT}"], ["é", "é"]),
    ],
)
def test_states_keep_their_type(read, written, states):
    found, known = states_in(read("x,s\n" + "".join(f"0,{each}\n" for each in written)), 1, None, False)
    assert repr(found.tolist()) == repr(states) and known.tolist() == [n < len(states) for n in range(len(written))]


def test_columns_that_are_no_sensors(read):
    rows = "".join(f"{n},{45000 + n / 9},05.03.2024,,{n / 3},{'ERR' if n == 9 else n % 3}\n" for n in range(30))
    table = read("id,Time,day,spare,sweep,faulty\n" + rows)
    clock, text = "a counter or clock", "a date or time"
    assert [why_not_sensor(table, place) for place in range(6)] == [clock, clock, text, "empty", clock, None]


@pytest.mark.parametrize("seed", range(60))
def test_random_tables_come_back_cell_for_cell(tmp_path, seed):
    rng = np.random.default_rng(seed)
    numbers = rng.normal(size=(12, 2)) * 10.0 ** rng.integers(-30, 30, (12, 2))
    notes = ["x" + "".join(rng.choice(list("a,;\t|\"'\n #\\"), rng.integers(5))) for _ in numbers]
    with (tmp_path / "t.csv").open("w", newline="") as file:
        writer = csv.writer(file, delimiter=",;\t|"[seed % 4], quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(["a", "note", "b"])
        for (a, b), note in zip(numbers.tolist(), notes, strict=True):
            writer.writerows([[]] * rng.integers(2) + [[a, note, b]])
    table = Table((tmp_path / "t.csv").read_bytes(), Options())
    assert (table.readings([0, 2]).to_numpy() == numbers).all() and table.text(1).to_pylist() == notes


def test_damaged_tables_are_read_or_refused(read):
    rng, refused = np.random.default_rng(0), 0
    for _ in range(300):
        characters = list(CLEAN)
        for place in rng.integers(len(characters), size=rng.integers(1, 5)):
            characters[place] = rng.choice(["", *',;\t"\n\r e1.-'])
        try:
            table = read("".join(characters))
            assert len(table.readings([0, 1])) == len(states_in(table, 2, None, False)[1]) == len(table.lines)
        except ValueError as error:
            assert type(error) is ValueError  # Not one of pandas' own.
            refused += 1
    assert 0 < refused < 300


def test_falling_clocks_truth_values_and_mostly_faulty_columns(read):
    table = read(
        "t,on,a,step\n" + "".join(f"{-n / 10},{n % 2 == 1},{'ERR' if n % 3 else n},{n // 9}\n" for n in range(30))
    )
    clock, truths, faulty, step = (why_not_sensor(table, place) for place in range(4))
    assert (clock, truths, step) == ("a counter or clock", None, None) and "--missing 'ERR'" in faulty
    assert table.numbers(1).tolist() == [0, 1] * 15
    with pytest.raises(ValueError, match="not a number"):
        read("a,b\n7,1\nTrue,2\n8,3\n").numbers(0)


@pytest.mark.parametrize(
    ("content", "lines"),
    [
        ("a,b\n,\n1,2\n\n,\n3,4\n,\n\n", [2, 3, 5, 6, 7]),
        (",\n5,2\n3,4\n", [1, 2, 3]),
        (",\na,b\n1,2\n", [3]),
        ("a\n1\n\n3\n\n", [2, 3, 4]),
    ],
)
def test_empty_rows_can_be_kept(content, lines):
    table = Table(content.encode(), Options(separator=","), keep_empty=True)
    assert table.lines.tolist() == lines and len(table.numbers(0)) == len(lines)
