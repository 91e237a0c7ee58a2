import matplotlib
import pytest

from ibnumba.figures import common
from ibnumba.sweeps.workers import Workers


@pytest.fixture(scope="package")
def workers():
    with Workers(2) as shared:
        yield shared


@pytest.fixture
def computed(workers):
    """A figure's table, which must be whole and must draw."""

    def compute(script):
        table = script.compute(workers)
        assert "error" not in table
        with matplotlib.rc_context(common.STYLE):
            script.draw(table).draw_without_rendering()
        return table

    return compute
