"""Every example in the manual runs, and every link and path in it leads somewhere."""

import re
import shlex
import shutil
from pathlib import Path

import matplotlib
import pytest
from click.testing import CliRunner

from ibnumba.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# Commands that take a minute or more, and have tests of their own.
SLOW = ("ibnumba figures", "ibnumba profile --kernels")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    matplotlib.use("agg")
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    namespace, commands = {"__name__": "__main__"}, []
    for language, block in re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL):
        if language == "python":
            exec(compile(block, str(page), "exec"), namespace)
        elif language == "toml" and "method =" in block:
            Path("scenario.toml").write_text(block)
            commands = ["ibnumba run scenario.toml"]
        elif language == "sh":
            commands = block.replace("\\\n", "").replace("python run.py run", "ibnumba run").splitlines()
        while commands:
            command = commands.pop(0)
            if command.startswith("ibnumba ") and not command.startswith(SLOW):
                result = CliRunner().invoke(main, shlex.split(command, comments=True)[1:], catch_exceptions=False)
                assert result.exit_code == 0, f"{command}\n{result.output}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_paths_exist(page):
    text = re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)
    links = [page.parent / target for target in re.findall(r"\]\((?!https?:)([^)#]+)", text)]
    paths = [ROOT / path for path in re.findall(r"`((?:kernels|scenarios|ibnumba|tests|benchmarks)/[\w/.]*)`", text)]
    assert [path for path in links + paths if not path.exists()] == []
