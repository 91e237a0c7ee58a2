"""Named tuples and structured arrays as a kernel's arguments, compiled and in plain Python."""

from typing import Annotated, NamedTuple

import numpy as np
import pytest

from ibnumba.kernels import jit
from ibnumba.kernels.arrays import Layout, Matrix, OutVector
from ibnumba.kernels.signatures import interpreted
from ibnumba.profiling.alone import _entries, copies

TALLY = np.dtype([("calls", np.int64), ("last", np.float64)])
Tallies = Annotated[np.ndarray, Layout(TALLY, 1, writable=True)]


class Rows(NamedTuple):
    table: Matrix
    divisor: float
    sums: OutVector


@jit.kernel(work=lambda rows, tallies: 0)
def add_rows(rows: Rows, tallies: Tallies) -> float:
    for row in jit.prange(len(rows.table)):
        for entry in rows.table[row]:
            rows.sums[row] += entry
        tallies[row].calls += 1
        tallies[row].last = rows.sums[row]
    return 1.0 / rows.divisor


def arguments(**changes):
    return [Rows(np.arange(6.0).reshape(2, 3), 0, np.zeros(2))._replace(**changes), np.zeros(2, TALLY)]


@pytest.mark.parametrize(
    "form", [lambda: add_rows, lambda: add_rows.twin(True), lambda: interpreted(add_rows.function)]
)
@pytest.mark.parametrize("writable", [False, True])
def test_fields_convert_as_arguments_do(form, writable):
    rows, tallies = arguments()
    rows.table.flags.writeable = writable
    result = form()(rows, tallies=tallies)
    assert (type(result), result) == (float, np.inf)
    assert rows.sums.tolist() == [3, 12]
    assert tallies.tolist() == [(1, 3), (1, 12)]


@pytest.mark.parametrize(
    "change",
    [{"table": np.ones((3, 2)).T}, {"table": np.ones((2, 3), int)}, {"sums": np.frombuffer(bytes(16))}],
    ids=["order", "dtype", "read-only"],
)
def test_a_field_of_the_wrong_kind_is_refused(change):
    with pytest.raises(TypeError, match="No matching definition"):
        add_rows(*arguments(**change))


def test_the_profiler_copies_and_counts_within_them():
    original = arguments()
    add_rows(*copies(original))
    assert not original[0].sums.any()
    assert not original[1]["calls"].any()
    assert _entries(original) == 6 + 2 + 4


class Wrapped(NamedTuple):
    rows: Rows
    firsts: OutVector


@jit.kernel(work=lambda wrapped: 0)
def copy_columns(wrapped: Wrapped) -> None:
    for row in jit.prange(len(wrapped.firsts)):
        wrapped.firsts[row] = wrapped.rows.table[row, 0]
        wrapped.rows.sums[row] = wrapped.rows.table[row, 1]


def test_a_parallel_loop_reads_and_writes_through_tuples():
    wrapped = Wrapped(arguments()[0], np.zeros(2))
    compiled = copy_columns.twin(True)
    compiled(wrapped)
    assert compiled.targetoptions["parallel"] is not False
    assert (wrapped.firsts.tolist(), wrapped.rows.sums.tolist()) == ([0, 3], [1, 4])


def test_without_the_repairs_no_loop_goes_parallel(monkeypatch):
    monkeypatch.delattr("numba.parfors.parfor.Parfor.get_shape_classes")
    assert copy_columns.compile(True, cache=False).targetoptions["parallel"] is False
