from pathlib import Path

import pytest
from click.testing import CliRunner

from ibnumba.cli import main


@pytest.fixture
def examples():
    return Path(__file__).parents[2] / "examples"


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """Where sweeps without a store keep their points."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache" / "ibnumba" / "sweeps"


@pytest.fixture
def invoke(scratch):
    """Run the command in this process. An exception that it does not turn into a message fails the test."""
    return lambda *arguments: CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
