import ast
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import ibnumba as ib

ROOT = Path(__file__).parents[1]


def imported(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize(
    ("layer", "allowed"), [("kernels", ("ibnumba.kernels",)), ("scenarios", ("ibnumba.kernels", "ibnumba.scenarios"))]
)
def test_imports_run_one_way(layer, allowed):
    own = {name for path in (ROOT / layer).rglob("*.py") for name in imported(path) if name.startswith("ibnumba")}
    assert own
    assert not {name for name in own if not name.startswith(allowed)}


def test_every_package_is_shipped():
    found = {
        ".".join(("ibnumba", *path.parent.relative_to(ROOT).parts)).replace("ibnumba.ibnumba", "ibnumba")
        for layer in ("ibnumba", "kernels", "scenarios")
        for path in (ROOT / layer).rglob("__init__.py")
    }
    assert found == set(tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"])


def test_importing_loads_nothing_heavy_and_the_drivers_compile_nothing():
    program = """
import sys, ibnumba
assert not {"numba", "numpy", "matplotlib"} & set(sys.modules)
ibnumba.GreedyIB, ibnumba.JointIB, ibnumba.PCQ
from ibnumba.kernels.jit import registry
assert not any(kernel._twins for kernel in registry)
assert not {"matplotlib", "pandas", "scipy.optimize", "scipy.stats"} & set(sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", program], cwd=ROOT).returncode == 0


@pytest.mark.parametrize("name", ib.__all__)
def test_every_public_name_is_documented(name):
    assert getattr(ib, name).__doc__
    assert f"`{name}" in (ROOT / "docs" / "api.md").read_text()
