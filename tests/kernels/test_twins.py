"""Each kernel's parallel twin gives what its serial twin gives, on any number of threads."""

import numba
import numpy as np
import pytest

from ibnumba.profiling.alone import copies, costliest_calls, every_kernel
from ibnumba.profiling.workloads import SCALES

PARALLEL = [kernel for kernel in every_kernel() if kernel.work]


@pytest.fixture(scope="module")
def calls():
    """The arguments of each parallel kernel's largest call in the profiler's workloads."""
    return costliest_calls(PARALLEL, SCALES["medium"])


def effects(function, arguments):
    """All that a call returns or writes."""
    arguments = copies(arguments)
    return leaves((function(*arguments), *arguments))


def leaves(value):
    """The plain arrays and numbers within tuples and structured arrays."""
    if isinstance(value, np.ndarray) and value.dtype.names:
        value = tuple(value[name] for name in value.dtype.names)
    return [leaf for each in value for leaf in leaves(each)] if isinstance(value, tuple) else [value]


@pytest.mark.parametrize("kernel", PARALLEL, ids=lambda kernel: kernel.name)
def test_threads_change_nothing(calls, kernel):
    expected, threads = effects(kernel.twin(False), calls[kernel]), numba.get_num_threads()
    try:
        for count in {1, min(2, numba.config.NUMBA_NUM_THREADS)}:
            numba.set_num_threads(count)
            for found, wanted in zip(effects(kernel.twin(True), calls[kernel]), expected, strict=True):
                np.testing.assert_array_equal(found, wanted)
    finally:
        numba.set_num_threads(threads)
