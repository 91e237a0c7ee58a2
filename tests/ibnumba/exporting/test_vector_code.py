import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

import ibnumba as ib

X, *NOISES = np.random.default_rng(0).normal(size=(4, 600, 4))
Y1, Y2, Y3 = (X + 0.1 * noise for noise in NOISES)
ASK = ib.Source.ask(4)
PROGRAM = """
#include "unit.h"
#include <stdio.h>
int main(void)
{
    double y[4];
    while (scanf("%%lf %%lf %%lf %%lf", y, y + 1, y + 2, y + 3) == 4) {
        int indices[UNIT_SENSORS] = {%s};
        for (int sensor = 0; sensor < UNIT_SENSORS; sensor++) printf("%%d ", indices[sensor]);
    }
    return UNIT_TOTAL_BITS != 2;
}
"""
# How an agent reads the four numbers, in Python and in C.
VECTOR, REAL = (lambda y: y, "y"), (lambda y: y[:, 0], "y[0]")
COMPLEX, COMPLEX_VECTOR = (lambda y: y.view(complex)[:, 0], "y"), (lambda y: y.view(complex), "y")
DESIGNS = {
    "mixed team": (
        lambda: ib.PCQ(ib.AgentTeam.from_samples(X[:, :2], [Y1, COMPLEX[0](Y2), Y3[:, 0]]), 4).run(weight=0.1),
        [VECTOR, COMPLEX, REAL],
    ),
    "real team": (
        lambda: ib.PCQ(ib.AgentTeam.from_channels(ASK, [ib.Channel.awgn(ASK, s) for s in (20, 9, 3)]), 4).run(
            weight=0.1
        ),
        [REAL] * 3,
    ),
    "codebook": (lambda: ib.LloydMax(X.view(complex), 4).run(), [COMPLEX_VECTOR]),
}


@pytest.mark.parametrize("compiler", [("cc", "-std=c99"), ("c++", "-xc++")])
@pytest.mark.parametrize("name", DESIGNS)
def test_c_encodes_and_guesses_as_python_does(name, compiler, tmp_path):
    if not shutil.which(compiler[0]):
        pytest.skip(f"needs {compiler[0]}")
    design, forms = DESIGNS[name][0](), DESIGNS[name][1]
    ib.export(design, tmp_path, name="unit")
    calls = ", ".join(f"unit_encode_{sensor}({argument})" for sensor, (_, argument) in enumerate(forms))
    (tmp_path / "main.c").write_text(PROGRAM % calls)
    flags = "-Wall", "-Wextra", "-pedantic", "-Wshadow", "-Werror"
    subprocess.run([*compiler, *flags, "main.c", "-o", "main"], cwd=tmp_path, check=True)
    readings = np.vstack((1.5 * NOISES[0], [np.nan, 0, 0, 0]))
    text = " ".join(map(repr, readings.ravel().tolist()))
    printed = subprocess.run([tmp_path / "main"], input=text.encode(), capture_output=True, check=True).stdout
    rules = design.encoder, *getattr(design, "estimators", ())
    expected = np.column_stack([rule.encode(form(readings)) for rule, (form, _) in zip(rules, forms, strict=True)])
    np.testing.assert_array_equal(np.array(printed.split(), int).reshape(expected.shape), expected)


def test_the_tables_hold_the_same_rules(tmp_path):
    design = DESIGNS["mixed team"][0]()
    ib.export(design, tmp_path, name="unit")
    table = pd.read_csv(tmp_path / "unit_sites.csv")
    for name, readings, expected in (
        ("encoder", X, design.encode(X)),
        ("estimator 0", X[:, :2], design.estimate(COMPLEX[0](X), 0)),
    ):
        rows = table[table.sensor == name].dropna(axis=1, how="all")
        sites, axes = rows.dropna(), rows[rows.offset.isna()].filter(like="value").to_numpy()
        distances = np.square((readings[:, None] - sites.filter(like="value").to_numpy()) @ axes).sum(axis=2)
        np.testing.assert_array_equal(
            sites["index"].to_numpy()[(distances + sites.offset.to_numpy()).argmin(axis=1)], expected
        )
    assert set(pd.read_csv(tmp_path / "unit_thresholds.csv").sensor) == {"estimator 1"}


def test_a_codebook_of_complex_vectors_lists_each_real_part_first(tmp_path):
    ib.export(ib.LloydMax([[1 + 2j, 3 + 4j]], 1).run(), tmp_path, name="unit")
    assert pd.read_csv(tmp_path / "unit_codebook.csv").iloc[0].tolist() == [0, 1, 2, 3, 4]
