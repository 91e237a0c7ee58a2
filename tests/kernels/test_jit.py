"""Threads, processes and the disk cache. Each case runs in a process of its own, since a fault may abort it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]

# A call large enough for the parallel twin, checked against the closed form.
PRELUDE = """
import math
import numpy as np
from ibnumba.kernels.gaussian import bin_masses

def work(_=None):
    masses = bin_masses(np.zeros(300), 1.0, np.linspace(1, 2, 1000))
    return bool(np.allclose(masses[:, -1], math.erfc(2 / math.sqrt(2)) / 2))
"""
CONCURRENT = """
import multiprocessing
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

if __name__ == "__main__":
    import numba
    assert work()
    print(numba.threading_layer())
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(work, range(40)))
    for method in {"fork", "spawn"} & set(multiprocessing.get_all_start_methods()):
        with ProcessPoolExecutor(2, mp_context=multiprocessing.get_context(method)) as pool:
            assert all(pool.map(work, range(4)))
"""


def start(script, package=ROOT, **variables):
    environment = os.environ | {"PYTHONPATH": str(package), "NUMBA_NUM_THREADS": "2"} | variables
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, script], env=environment, **pipes)


def finish(process):
    output, messages = process.communicate(timeout=300)
    assert process.returncode == 0, messages
    return output, messages


@pytest.fixture
def script(tmp_path):
    def written(body="assert work()"):
        (tmp_path / "script.py").write_text(PRELUDE + body)
        return tmp_path / "script.py"

    return written


@pytest.fixture
def copy(tmp_path):
    """The package's kernels alone, with nothing compiled."""
    skipped = shutil.ignore_patterns("__pycache__")
    shutil.copytree(ROOT / "kernels", tmp_path / "site" / "ibnumba" / "kernels", ignore=skipped)
    (tmp_path / "site" / "ibnumba" / "__init__.py").touch()
    return tmp_path / "site"


@pytest.mark.parametrize(("layer", "module"), [("workqueue", "workqueue"), ("omp", "omppool"), ("tbb", "tbbpool")])
def test_threads_and_workers_under_each_threading_layer(script, layer, module):
    if subprocess.run([sys.executable, "-c", f"import numba.np.ufunc.{module}"], capture_output=True).returncode:
        pytest.skip(f"this machine has no {layer}")
    assert finish(start(script(CONCURRENT), NUMBA_THREADING_LAYER=layer))[0].strip() == layer


def test_the_cache_is_shared_reused_repaired_and_never_stale(script, copy, tmp_path):
    def run(body="assert work()"):
        return start(script(body), copy, NUMBA_CACHE_DIR=str(tmp_path / "cache"))

    first_runs = [start(path, copy, NUMBA_CACHE_DIR=str(tmp_path / "cache")) for path in [script()] * 3]
    assert max(finish(process)[1].count("compiling") for process in first_runs) == 1
    assert "compiling" not in finish(run())[1]

    (entry,) = (tmp_path / "cache").rglob("*.kernel")
    content = entry.read_bytes()
    for damaged in (content[: len(content) // 2], content[:999] + bytes(99) + content[1098:]):
        entry.write_bytes(damaged)
        assert "compiling" in finish(run())[1]

    source = copy / "ibnumba" / "kernels" / "gaussian.py"
    source.write_text(source.read_text().replace("0.5 * math.erfc", "0.25 * math.erfc"))
    finish(run("assert not work()"))


def test_a_slow_parallel_twin_is_compiled_only_for_enough_work_and_then_always_used(script, tmp_path):
    def twins(calls):
        body = "bin_masses.patience = 2.5 * bin_masses.work(np.zeros(300), 1.0, np.zeros(1000))\n"
        body += f"assert all(map(work, range({calls})))\nprint(list(bin_masses._twins))"
        return finish(start(script(body), NUMBA_CACHE_DIR=str(tmp_path / "cache")))[0].strip()

    assert [twins(2), twins(3), twins(1)] == ["[False]", "[False, True]", "[True]"]


def test_with_nowhere_to_cache_it_still_runs(script, copy, tmp_path):
    # Files stand where the folders would go, which stops even a superuser.
    for blocked in (copy / "ibnumba" / "kernels" / "__pycache__", tmp_path / "home"):
        blocked.touch()
    nowhere = {"HOME": str(tmp_path / "home"), "XDG_CACHE_HOME": str(tmp_path / "home"), "NUMBA_CACHE_DIR": ""}
    assert "compiling" in finish(start(script(), copy, **nowhere))[1]
    assert not list(tmp_path.rglob("*.kernel"))


@pytest.mark.parametrize("name", ["_rebuild", "_reduce"])
def test_if_numbas_private_names_change_it_compiles_in_every_run(script, copy, tmp_path, name):
    cache = {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), "NUMBA_NUM_THREADS": "1"}
    body = f"import numba\ndel numba.core.compiler.CompileResult.{name}\n"
    finish(start(script(body + "assert work()"), copy, **cache))
    assert "compiling" in finish(start(script(body + "assert work()"), copy, **cache))[1]
    assert not list(tmp_path.rglob("*.nb[ic]"))


def test_settings_that_change_the_code_change_the_key_and_names_are_short(script, copy, tmp_path):
    cache = {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), "NUMBA_NUM_THREADS": "1"}
    for setting, is_new in [
        ({}, True),
        ({"NUMBA_LOOP_VECTORIZE": "0"}, True),
        ({"NUMBA_THREADING_LAYER": "omp"}, False),
    ]:
        assert ("compiling" in finish(start(script(), copy, **cache, **setting))[1]) == is_new
    assert max(len(str(path.relative_to(tmp_path / "cache"))) for path in tmp_path.rglob("*.kernel")) < 70


@pytest.mark.parametrize(("threads", "call"), [("1", ""), ("2", "numba.set_num_threads(1)")])
def test_one_thread_compiles_no_parallel_twin(script, threads, call):
    body = f"import numba\n{call}\nassert work()\nassert list(bin_masses._twins) == [False]"
    finish(start(script(body), NUMBA_NUM_THREADS=threads))


def test_helpers_compile_numbas_own_way_in_an_untested_release(script, copy, tmp_path):
    path = script("from ibnumba.kernels.linking import helper_options\nassert not helper_options()\nassert work()")
    path.write_text("import numba\nnumba.version_info = numba.version_info._replace(short=(9, 0))" + path.read_text())
    finish(start(path, copy, NUMBA_CACHE_DIR=str(tmp_path / "cache"), NUMBA_NUM_THREADS="1"))
