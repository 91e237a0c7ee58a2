"""With NUMBA_DISABLE_JIT=1, which is how Numba's users debug, every driver runs and finds what it finds compiled."""

import inspect
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import ibnumba as ib

TABLE = np.random.default_rng(0).dirichlet(np.ones(24)).reshape(3, 8)


def network(capacity=0.6, sensors=2):
    source = ib.Source.ask(2)
    return ib.Network(source, [ib.Sensor(ib.Channel.awgn(source, 3, bins=6), 2, capacity)] * sensors)


def pair():
    return ib.AgentPair.gaussian(snr1_db=10, snr2_db=10)


def finite_pair(distortion):
    return ib.AgentPair(np.random.default_rng(0).dirichlet(np.ones(48)).reshape(3, 4, 4), distortion=distortion)


def samples():
    states = np.arange(60) % 2
    return states, states[:, None] + np.random.default_rng(0).normal(size=(60, 2))


def measured():
    states, readings = samples()
    design = ib.GreedyIB(ib.Network.from_samples(states, readings, levels=2)).run()
    design.simulate(20)
    return design.fuse(design.encode(readings))[:, 0].mean()


def learned():
    states, readings = samples()
    design = ib.LearnedIB(states[:40], readings[:40] + 9 * states[:40, None], effort=0).run()
    return design.score(states, readings + 9 * states[:, None]).error_rate


def vectors():
    points = np.random.default_rng(0).normal(size=(12, 2))
    return ib.LloydMax(ib.Source(np.full(12, 1 / 12), points=points), 3).run().distortion


# Each is named after its driver.
JOBS = {
    "ScalarIB": lambda: ib.ScalarIB(TABLE, 3).run(rate=0.5).relevance,
    "ScalarIB, lookup": lambda: ib.ScalarIB(TABLE, 3).run().relevance,
    "ScalarIB, merge": lambda: ib.ScalarIB(TABLE, 3, clustering="merge").run().relevance,
    "ScalarIB, bound": lambda: ib.ScalarIB(TABLE[:2] / TABLE[:2].sum(), 3).bound(rate=0.5),
    "ScalarIB, symmetric": lambda: ib.ScalarIB([[4, 3, 2, 1], [1, 2, 3, 4]], 4, symmetric=True).run(rate=1).relevance,
    "RateDistortion": lambda: ib.RateDistortion(np.eye(2) / 2, 1 - np.eye(2)).run(rate=0.5).distortion,
    "GreedyIB": lambda: ib.GreedyIB(network()).run().relevance,
    "GreedyIB, paper": lambda: ib.GreedyIB(network(), solver="paper").run(beta=0.1).relevance,
    "GreedyIB, comparators": lambda: ib.GreedyIB(network(None), contiguous=True).run().relevance,
    "GreedyIB, measured": measured,
    "LearnedIB": learned,
    "IndependentIB": lambda: ib.IndependentIB(network()).run().relevance,
    "CentralIB": lambda: ib.CentralIB(network()).run().relevance,
    "JointIB": lambda: ib.JointIB(network()).run().relevance,
    "MinimumRisk": lambda: ib.MinimumRisk(network(None), effort=0.01).run().risk(),
    "CooperativeIB": lambda: ib.CooperativeIB(network(), message_levels=2).run().risk("error"),
    "LloydMax": lambda: ib.LloydMax(ib.Source.gaussian(16), 3).run().distortion,
    "LloydMax, vectors": vectors,
    "PLQ": lambda: ib.PLQ(pair(), 2).run().distortion,
    "PCQ": lambda: ib.PCQ(pair(), 3).run(weight=0.1).distortion,
    "PCQ, squared": lambda: ib.PCQ(finite_pair("squared"), 2).run(weight=0.1).distortion,
    "PCQ, absolute": lambda: ib.PCQ(finite_pair("absolute"), 2).run(weight=0.1).distortion,
}


@pytest.fixture(scope="module")
def uncompiled():
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1", "PYTHONPATH": str(Path(__file__).parents[2])}
    done = subprocess.run([sys.executable, "-W", "error", __file__], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize("name", JOBS)
def test_plain_python_finds_the_same(uncompiled, name):
    assert uncompiled[name] == pytest.approx(JOBS[name](), abs=1e-4)


def test_every_driver_has_a_job():
    drivers = {name for name in ib.__all__ if inspect.isclass(found := getattr(ib, name)) and hasattr(found, "run")}
    assert drivers == {name.partition(",")[0] for name in JOBS}


if __name__ == "__main__":
    print(json.dumps({name: job() for name, job in JOBS.items()}))
