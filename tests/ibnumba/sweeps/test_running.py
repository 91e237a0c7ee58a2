import json
import math
import os
import subprocess
import sys
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
import threadpoolctl

import ibnumba as ib
from ibnumba.kernels import jit
from ibnumba.sweeps.workers import one_core

pytestmark = pytest.mark.usefixtures("scratch")

SCENARIO = {"method": "greedy", "source": {"ask": 4}, "sensors": {"count": 2, "levels": 4, "capacity": 0.5}}
GRID = {"snr_db": [2, 8], "sensors": range(1, 4)}


def design(snr_db, sensors):
    source = ib.Source.ask(4)
    return ib.GreedyIB(ib.Network(source, [ib.Sensor(ib.Channel.awgn(source, snr_db), 4, 0.5)] * sensors)).run()


def points_run(*arguments, stop_after=None, **options):
    """How many points a sweep computes, pressing Ctrl-C after some if asked."""
    done = []

    def report(count, total):
        done.append(count)
        if count == stop_after:
            raise KeyboardInterrupt

    try:
        ib.sweep(*arguments, progress=report, **{"workers": 1} | options)
    except KeyboardInterrupt:
        assert stop_after
    return len(done)


def test_a_scenario_and_a_function_give_the_drivers_own_numbers():
    expected = [design(snr_db, sensors).relevance for snr_db in (2, 8) for sensors in (1, 2, 3)]
    for scenario in (SCENARIO, design):
        table = ib.sweep(scenario, GRID, workers=1)
        assert table["relevance"].tolist() == expected
        assert table["sensors"].tolist() == [1, 2, 3] * 2
        np.testing.assert_allclose(table["rate"], 0.5 * table["sensors"], atol=1e-6)


@pytest.mark.filterwarnings("ignore:.*use of fork")
def test_processes_and_threads_give_the_same_numbers():
    alone = ib.sweep(SCENARIO, GRID, workers=1).rows
    assert ib.sweep(SCENARIO, GRID).rows == alone
    for kind in (ThreadPoolExecutor, ProcessPoolExecutor):
        with kind(2) as executor:
            assert ib.sweep(SCENARIO, GRID, executor=executor).rows == alone


@pytest.mark.filterwarnings("ignore")  # Dask's own, about ports and shutting down.
def test_a_dask_cluster_gives_the_same_numbers_on_one_core_a_worker():
    from distributed import Client, LocalCluster

    def threads(n):
        blas = [pool["num_threads"] for pool in threadpoolctl.threadpool_info() if pool["user_api"] == "blas"]
        return {"blas": max(blas, default=1), "kernels": jit.threads_allowed.get(), "pid": os.getpid()}

    def draw(n):
        return np.random.default_rng().random()

    options = {"host": "127.0.0.1", "dashboard_address": None, "n_workers": 2, "threads_per_worker": 1}
    with LocalCluster(**options) as cluster, Client(cluster) as client:
        assert ib.sweep(SCENARIO, GRID, executor=client.get_executor()).rows == ib.sweep(SCENARIO, GRID, workers=1).rows
        table = ib.sweep(threads, {"n": range(4)}, executor=client.get_executor())
        # Dask would take these for one call, made six times.
        draws = [ib.sweep(draw, {"n": [0, 0, 0]}, executor=client.get_executor())["value"] for _ in range(2)]
    assert len(set(np.ravel(draws))) == 6
    assert os.getpid() not in table["pid"]
    assert set(table["blas"]) == {1}
    assert not table["kernels"].any()


def test_the_first_thread_to_finish_does_not_lift_the_blas_limit_of_another():
    def limits():
        return {pool["num_threads"] for pool in threadpoolctl.threadpool_info() if pool["user_api"] == "blas"}

    first, second = one_core(), one_core()
    with ThreadPoolExecutor(1) as setter:  # Else this thread would own the limit.
        original = setter.submit(threadpoolctl.threadpool_limits, 2, "blas").result()
    with ThreadPoolExecutor(1) as other:
        before = limits()
        first.__enter__()
        other.submit(second.__enter__).result()
        first.__exit__(None, None, None)
        during = other.submit(limits).result()
        other.submit(second.__exit__, None, None, None).result()
    after = limits()
    original.restore_original_limits()
    assert during <= {1}
    assert after == before


def test_workers_end_when_their_parent_is_killed(examples):
    program = """
import time, ibnumba
ibnumba.sweep(lambda n: print("started", flush=True) or time.sleep(90), {"n": [0, 1]}, workers=2)
"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-c", program], cwd=examples.parent, **pipes) as parent:
        assert b"started" in parent.stdout.readline()
        parent.kill()
        parent.communicate(timeout=45)  # A worker that lived on would keep the pipe open.


def test_stored_points_are_strict_json_and_keep_nan_and_infinity(tmp_path):
    def point(n):
        return {"low": -math.inf, "none": math.nan, "text": "inf"}

    ib.sweep(point, {"n": 1}, store=tmp_path)
    json.loads(next(tmp_path.glob("*.json")).read_text(), parse_constant=pytest.fail)
    assert points_run(point, {"n": 1}, store=tmp_path) == 0
    np.testing.assert_equal(ib.sweep(point, {"n": 1}, store=tmp_path).rows, ((1, -math.inf, math.nan, "inf"),))


def test_threads_are_limited_during_a_point_and_free_after_it(monkeypatch):
    monkeypatch.setattr(
        jit, "numba", SimpleNamespace(config=SimpleNamespace(NUMBA_NUM_THREADS=2), get_num_threads=lambda: 2)
    )
    before, together = threadpoolctl.threadpool_info(), threading.Barrier(2, timeout=30)
    kernel = jit.Kernel(lambda: None, lambda: 1e12)
    jit.registry.remove(kernel)
    kernel._twins = {False: lambda: "serial", True: lambda: "parallel"}

    def point(n):
        together.wait()
        blas = [pool["num_threads"] for pool in threadpoolctl.threadpool_info() if pool["user_api"] == "blas"]
        return {"blas": max(blas, default=1), "twin": kernel()}

    with ThreadPoolExecutor(2) as threads:
        assert ib.sweep(point, {"n": [0, 1]}, executor=threads).rows == ((0, 1, "serial"), (1, 1, "serial"))
        assert threads.submit(kernel).result() == "parallel"
    assert threadpoolctl.threadpool_info() == before


def test_a_point_that_raises_or_kills_its_worker_loses_no_other(caplog):
    table = ib.sweep(lambda n: os._exit(1) if n == 2 else 1 / n, {"n": range(5)}, workers=2)
    np.testing.assert_array_equal(table["value"], [np.nan, 1, np.nan, 1 / 3, 1 / 4])
    assert table.failures[0].startswith("n = 0: ZeroDivisionError")
    assert "n = 2: RuntimeError: the worker process died" in table.failures[1]
    assert "2 of 5 points failed" in caplog.text


def test_a_sweep_of_nothing_but_failures_raises():
    with pytest.raises(ValueError, match=r"every point failed.*levels = 0"):
        ib.sweep(SCENARIO, {"snr_db": [1, 2], "levels": 0}, workers=1)


@pytest.mark.parametrize("workers", [1, 2])
def test_an_interrupted_scenario_resumes_unasked_and_leaves_nothing_behind(scratch, workers):
    assert points_run(SCENARIO, GRID, stop_after=4, workers=workers) == 4
    assert points_run(SCENARIO, GRID) == 2
    assert not list(scratch.iterdir())


def test_a_store_serves_only_points_with_the_same_settings(tmp_path):
    first = ib.sweep(SCENARIO, GRID, store=tmp_path, workers=1)
    assert points_run(SCENARIO, GRID, store=tmp_path) == 0
    assert ib.sweep(SCENARIO, GRID, store=tmp_path).rows == first.rows
    assert points_run(SCENARIO, GRID | {"snr_db": [2, 5, 8]}, store=tmp_path) == 3
    assert points_run(SCENARIO | {"source": {"ask": 2}}, GRID, store=tmp_path) == 6


def test_a_changed_table_file_is_a_changed_setting(tmp_path):
    (tmp_path / "s.toml").write_text('method = "scalar"\np_xy = { file = "p.csv" }\n[sweep]\nlevels = [1, 2]')
    for table, relevance in (("0.5,0\n0,0.5", 1), ("0.25,0.25\n0.25,0.25", 0)):
        (tmp_path / "p.csv").write_text(table)
        found = ib.sweep(tmp_path / "s.toml", store=tmp_path / "store", workers=1)
        assert found["relevance"][1] == pytest.approx(relevance)


def test_failed_and_damaged_points_are_computed_again(tmp_path):
    grid = {"snr_db": 8, "levels": [0, 2, 3]}
    assert [points_run(SCENARIO, grid, store=tmp_path) for _ in range(2)] == [3, 1]
    next(tmp_path.glob("*.json")).write_text('[{"relev')
    assert points_run(SCENARIO, grid, store=tmp_path) == 2


def test_a_function_resumes_from_a_store_until_its_values_change(tmp_path):
    def scaled(factor):
        return lambda n: factor * n

    assert points_run(scaled(2), {"n": range(5)}, store=tmp_path, stop_after=3) == 3
    assert points_run(scaled(2), {"n": range(5)}, store=tmp_path) == 2
    assert ib.sweep(scaled(3), {"n": range(5)}, store=tmp_path, workers=1)["value"].tolist() == [0, 3, 6, 9, 12]


def test_a_cache_that_cannot_be_written_stops_nothing(tmp_path):
    (tmp_path / "cache").write_text("a file where the folder should be")
    assert len(ib.sweep(SCENARIO, GRID, workers=1)) == 6


@pytest.mark.parametrize(
    ("scenario", "grid", "options", "message"),
    [
        (3, GRID, {}, "scenario must be"),
        (design, None, {}, "at least one setting"),
        (SCENARIO, GRID, {"workers": 0}, "workers must be"),
        (SCENARIO, GRID, {"executor": "dask"}, "executor must be"),
        (lambda n: None, {"n": 1}, {}, "must return a result"),
    ],
)
def test_bad_arguments(scenario, grid, options, message):
    with pytest.raises(ValueError, match=message):
        ib.sweep(scenario, grid, **options)
