import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

import ibnumba as ib
from ibnumba.scenarios.networks.cooperation import hearing, plan

# Each sensor is a device of its own, which knows only the messages that it is to hear.
PROGRAM = """
#include "unit.h"
#include <stdio.h>
static const int hears[UNIT_SENSORS][UNIT_SENSORS] = HEARS;
int main(void)
{
    for (;;) {
        int indices[UNIT_SENSORS], said[UNIT_SENSORS];
        for (int sensor = 0; sensor < UNIT_SENSORS; sensor++) {
            int messages[UNIT_MESSAGES] = {0};
            double real, imag;
            if (scanf("%lf %lf", &real, &imag) != 2) return 0;
            for (int sender = 0; sender < sensor; sender++)
                if (hears[sensor][sender]) unit_hear(sender, said[sender], messages);
            unit_hear(-1, 0, messages);
            unit_hear(0, 1000, messages);
            printf("%d ", indices[sensor] = unit_encode(sensor, READING, messages));
            said[sensor] = sensor < UNIT_MESSAGES ? messages[sensor] : 0;
        }
        double posterior[UNIT_STATES];
        unit_fuse(indices, posterior);
        for (int state = 0; state < UNIT_STATES; state++) printf("%.17g ", posterior[state]);
    }
}
"""
ASK, QAM = ib.Source.ask(4), ib.Source.qam(4)
REAL, COMPLEX = ib.Channel.awgn(ASK, 5, bins=16), ib.Channel.awgn(QAM, 3, bins=6)
CASES = {
    "chain": (ib.Network(ASK, [ib.Sensor(REAL, 3, 0.8, name='*/ "x')] * 3), {"deterministic": True}),
    "tree": (
        ib.Network(ASK, [ib.Sensor(REAL, size) for size in (1, 2, 1, 1, 2, 4)], target=[0, 1, 1, 2], side=REAL),
        {"hears": [[], [], [], [0, 1], [], [2, 3]], "message_levels": 3},
    ),
    "summaries": (ib.Network(ASK, [ib.Sensor(REAL, 2)] * 6), {"hears": "broadcast", "message_levels": 2}),
    "overhear": (ib.Network(QAM, [ib.Sensor(COMPLEX, 2, link=[[0.9, 0.1], [0.2, 0.8]])] * 3), {"overhear": True}),
    "no messages": (ib.Network(ASK, [ib.Sensor(REAL, 2)] * 2), {"message_levels": 1}),
}


@pytest.mark.parametrize("name", CASES)
def test_devices_in_c_encode_and_fuse_as_python_does(name, tmp_path, monkeypatch):
    if not shutil.which("cc"):
        pytest.skip("needs cc")
    monkeypatch.setattr(plan, "FEW_LISTS", 1)
    monkeypatch.setattr(hearing, "MAX_HEARD", 9)
    monkeypatch.setattr(hearing, "SUMMARY_LEVELS", 4)
    network, options = CASES[name]
    design, columns = ib.CooperativeIB(network, effort=0.3, **options).run(), len(network._symbols)
    paths = ib.export(design, tmp_path, name="unit")
    assert (tmp_path / "unit_summaries.csv" in paths) == (name == "summaries")
    rng = np.random.default_rng(0)
    readings = rng.normal(size=(400, columns)) + (1j * rng.normal(size=(400, columns)) if name == "overhear" else 0)
    readings[rng.random(readings.shape) < 0.1] = np.nan
    hears = [[int(sender in heard) for sender in range(columns)] for heard in (*design.hears, ())[:columns]]
    program = PROGRAM.replace("HEARS", str(hears).replace("[", "{").replace("]", "}"))
    (tmp_path / "main.c").write_text(program.replace("READING", "real, imag" if name == "overhear" else "real"))
    language = ["-x", "c++"] if name == "chain" and shutil.which("c++") else ["-std=c99"]
    flags = ["-Wall", "-Wextra", "-pedantic", "-Wshadow", "-Werror"]
    subprocess.run(["cc", *language, *flags, "main.c", "-o", "main"], cwd=tmp_path, check=True)
    text = " ".join(f"{value.real!r} {value.imag!r}" for value in readings.ravel().tolist())
    printed = subprocess.run([tmp_path / "main"], input=text, capture_output=True, check=True, text=True).stdout
    table, indices = np.array(printed.split(), float).reshape(len(readings), -1), design.encode(readings)
    assert (table[:, :columns] == indices).all()
    np.testing.assert_allclose(table[:, columns:], design.fuse(indices), rtol=1e-9, atol=1e-200)


def test_the_table_of_thresholds_encodes_alike(tmp_path):
    design = ib.CooperativeIB(ib.Network(ASK, [ib.Sensor(REAL, 2)] * 3), effort=0).run()
    table = pd.read_csv(ib.export(design, tmp_path)[1]).fillna({"from": -np.inf, "below": np.inf})
    for readings in np.random.default_rng(0).normal(size=(20, 3)):
        heard = 0
        for m, (reading, index) in enumerate(zip(readings, design.encode(readings), strict=True)):
            rows = table[(table.sensor == m) & (table.heard == heard)]
            (row,) = rows[(rows["from"] <= reading) & (reading < rows.below)].to_dict("records")
            assert row["index"] == index
            heard = row["message"]


def test_it_replaces_the_export_of_a_design_without_cooperation(tmp_path):
    network = ib.Network(ASK, [ib.Sensor(REAL, 2)] * 2)
    ib.export(ib.GreedyIB(network).run(), tmp_path)
    assert "heard" in pd.read_csv(ib.export(ib.CooperativeIB(network, effort=0).run(), tmp_path)[1])


def test_random_quantizers_are_refused(tmp_path):
    design = ib.CooperativeIB(ib.Network(ASK, [ib.Sensor(REAL, 4, 0.5)] * 2)).run()
    with pytest.raises(ValueError, match="deterministic=True"):
        ib.export(design, tmp_path)
