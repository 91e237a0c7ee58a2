import numpy as np
import pytest

import ibnumba as ib
from ibnumba.kernels import jit
from ibnumba.kernels.tables import row_entropies


def test_calls_are_counted_and_the_parts_add_up():
    with ib.profile() as outer:
        ib.Channel.awgn(ib.Source.ask(4), 8)
        with ib.profile() as inner:
            for _ in range(3):
                row_entropies(np.full((2, 2), 0.5))
    assert {each.name: each.calls for each in inner.kernels} == {"tables.row_entropies": 3}
    assert {each.name: each.calls for each in outer.kernels} == {"tables.row_entropies": 3, "gaussian.bin_masses": 1}
    assert outer.compile_seconds + outer.kernel_seconds + outer.python_seconds == pytest.approx(outer.seconds)
    assert "gaussian.bin_masses" in repr(outer)


def test_compiling_running_and_python_are_told_apart(monkeypatch):
    clock = [0.0]

    def taking(seconds, result=None):
        clock[0] += seconds
        return result

    monkeypatch.setattr("time.perf_counter", lambda: clock[0])
    kernel = jit.Kernel(lambda: None, None)
    jit.registry.remove(kernel)
    kernel.compile = lambda parallel: taking(100, lambda: taking(3))
    with ib.profile() as times:
        kernel(), kernel(), taking(2)
    assert (times.compile_seconds, times.kernel_seconds, times.python_seconds) == (100, 6, 2)
    assert times.kernels[0].share == 0.75


def test_nothing_watches_after_the_block_even_if_it_raises():
    with pytest.raises(ZeroDivisionError), ib.profile():
        _ = 1 / 0
    assert not jit.observers
