import numba
import numpy as np
import pytest

from ibnumba.kernels import jit
from ibnumba.kernels.gaussian import bin_masses
from ibnumba.kernels.tables import row_entropies
from ibnumba.profiling import alone


def test_the_polynomial_log_vectorises_and_calls_to_erfc_do_not():
    assert alone.vector_lanes(row_entropies) > 1
    assert alone.vector_lanes(bin_masses) == 1


def test_a_parallel_kernel_is_timed_on_each_number_of_threads():
    most = numba.get_num_threads()
    timings = alone.time_kernels("bin_masses", ["small"], [most]).timings
    assert [each.threads for each in timings] == sorted({1, most})
    assert timings[-1].speedup == timings[0].seconds / timings[-1].seconds
    assert numba.get_num_threads() == most
    assert not jit.inspectors


def test_each_replay_gets_the_arguments_as_they_were():
    seen = []

    def add_one(array):
        seen.append(array[0])
        array += 1

    alone._best_seconds(add_one, [np.zeros(1)])
    assert len(seen) >= 3
    assert not any(seen)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"match": "nothing"}, "they are .*bin_masses"), ({"sizes": ["huge"]}, "size"), ({"threads": [0]}, "threads")],
)
def test_bad_choices(options, message):
    with pytest.raises(ValueError, match=message):
        alone.time_kernels(**options)
