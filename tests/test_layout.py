import ast
import graphlib
import subprocess
import sys
from pathlib import Path

import pytest

import ibnumba as ib

ROOT = Path(__file__).parents[1]


def imported(path):
    pending = [ast.parse(path.read_text())]
    while pending:
        node = pending.pop()
        if not (is_convenience(node) and path.parent.name == "models"):
            pending += ast.iter_child_nodes(node)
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


# A folder of scenarios imports only from those of a lower rank.
RANKS = {"core": 0, "models": 1, "clustering": 2, "bottleneck": 3, "receivers": 4, "networks": 5, "measured": 6}
RANKS["predictability"] = 7


def is_convenience(node):
    """A documented method of a model that only imports a function and returns its result."""
    kinds = [type(statement) for statement in node.body] if isinstance(node, ast.FunctionDef) else []
    return kinds == [ast.Expr, ast.ImportFrom, ast.Return]


def import_graph():
    """The package's modules that each one imports, wherever in the file, but for the conveniences of models."""
    paths = [path for layer in ("ibnumba", "kernels", "scenarios") for path in (ROOT / layer).rglob("*.py")]
    names = (".".join(("ibnumba", *path.relative_to(ROOT).with_suffix("").parts)) for path in paths)
    modules = {name.replace("ibnumba.ibnumba", "ibnumba"): path for name, path in zip(names, paths, strict=True)}
    return {
        module: {each for name in imported(path) for each in (name, name.rpartition(".")[0]) if each in modules}
        for module, path in modules.items()
    }


def test_no_imports_form_a_cycle():
    graph = import_graph()
    assert "ibnumba.scenarios.core.checks" in graph["ibnumba.scenarios.models.network"]
    graphlib.TopologicalSorter(graph).prepare()


def test_folders_import_only_from_those_above_them():
    for module, needs in import_graph().items():
        for need in needs:
            (_, layer, own, *_), (_, other_layer, other, *rest) = (f"{each}.".split(".") for each in (module, need))
            if layer == other_layer == "scenarios":
                assert RANKS[other] <= RANKS[own], f"{module} imports {need}"
            if layer == other_layer == "kernels":  # The cache's key relies on this.
                assert other == own or rest == [""], f"{module} imports {need}"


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
