import json
import os
import stat

import numpy as np
import pytest

import ibnumba as ib
from ibnumba.scenarios.core import storage


@pytest.fixture
def path(tmp_path):
    return tmp_path / "design.json"


@pytest.mark.parametrize(
    "array",
    [
        np.array([5e-324, -0.0, 1 / 3, 1.7976931348623157e308, np.inf, -np.inf, np.nan]),
        np.random.default_rng(0).normal(size=(3, 4)).T,
        np.array([[1 / 3 - 1j, complex(np.inf, -0.0)]]),
        np.array([-(2**63), 2**63 - 1]),
        np.array([True, False]),
        np.empty((2, 0)),
    ],
)
def test_arrays_come_back_bit_for_bit(path, array):
    ib.Curve(budgets=array, designs=(), objective="relevance").save(path)
    stored = json.loads(path.read_text(), parse_constant=pytest.fail)["result"]["budgets"]
    loaded = storage._decode(stored, None)
    assert (loaded.dtype, loaded.shape, loaded.tobytes()) == (array.dtype, array.shape, array.tobytes())


def test_a_failure_leaves_the_old_file_and_no_other(path):
    def pieces():
        yield "half"
        raise KeyboardInterrupt

    path.write_text("old")
    with pytest.raises(KeyboardInterrupt):
        storage.write_text(path, pieces())
    assert path.read_text() == "old" and list(path.parent.iterdir()) == [path]


@pytest.mark.skipif(os.name != "posix", reason="needs links and modes")
def test_a_link_and_a_mode_outlast_the_writing(path):
    link = path.with_name("link.json")
    path.touch(0o600)
    link.symlink_to(path)
    storage.write_text(link, "new")
    assert link.is_symlink() and path.read_text() == "new" and stat.S_IMODE(path.stat().st_mode) == 0o600


@pytest.mark.skipif(os.name != "posix", reason="needs named pipes")
def test_only_a_regular_file_is_replaced(path):
    os.mkfifo(path)
    with pytest.raises(OSError, match="Not a regular file"):
        storage.write_text(path, "new")
    assert path.is_fifo()


def test_an_error_names_the_file_that_was_asked_for(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"design\.json"):
        storage.write_text(tmp_path / "nowhere" / "design.json", "new")
