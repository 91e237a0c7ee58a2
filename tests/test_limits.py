"""Each request past a limit of docs/limits.md is refused within a cap on memory and time."""

import subprocess
import sys
from pathlib import Path

import pytest

CAPPED = """
import os, resource, sys
os.environ["OPENBLAS_NUM_THREADS"] = "1"
import numpy as np
import ibnumba as ib
from tests.reference import ask_network

def network(sensors, levels=4):
    return ask_network(np.linspace(0, 9, sensors), 0.1, levels)

def huge(*shape):
    return np.broadcast_to(1 / np.prod(shape), shape)

source, pair = ib.Source.ask(4), ib.AgentPair.gaussian(snr1_db=10, snr2_db=10)
sensor, sign = network(1).sensors[0], ib.Quantizer.from_thresholds([0])
design = ib.GreedyIB(network(1)).run()
with open("/proc/self/statm") as sizes:
    allowed = int(sizes.read().split()[0]) * resource.getpagesize() + 400 * 2**20
resource.setrlimit(resource.RLIMIT_AS, (allowed, allowed))
for request in sys.argv[1:]:
    try:
        eval(request)
    except (ValueError, MemoryError) as error:
        print(type(error).__name__, str(error).replace("\\n", " "))
    else:
        print("accepted")
"""

# Each request, and the limit that its message must name.
REQUESTS = {
    "ib.ScalarIB(huge(2**14, 2**14), 4)": "134,217,728",
    "ib.Channel(huge(2**14, 2**14))": "134,217,728",
    "ib.Source.ask(10**9)": "1,048,576",
    "ib.Source.qam(4**13)": "1,048,576",
    "ib.Channel.awgn(source, 8, bins=10**8)": "134,217,728",
    "ib.ScalarIB(huge(4, 1000), 10**6).run(rate=1)": "134,217,728",
    "ib.RateDistortion(huge(2, 10_000), huge(2, 10_000))": "134,217,728",
    "ib.ScalarIB(huge(4, 10**5), 10**4).run()": "2,048",
    "ib.Network(source, [sensor] * 100_001)": "100,000",
    "ib.GreedyIB(network(16), side_info='exact')": "1,073,741,824",
    "ib.GreedyIB(network(14), side_info='one-step')": "134,217,728",
    "ib.GreedyIB(network(2), side_info='sequential', side_levels=5000)": "4,096",
    "ib.GreedyIB(network(15), side_info='exact', solver='paper')": "134,217,728",
    "ib.GreedyIB(network(2), max_iterations=10**7)": "1,000,000",
    "ib.GreedyIB(network(9)).orders()": "40,320",
    "network(13).region([sign] * 13)": "16,777,216",
    "network(17, 2).region([sign] * 17)": "16 sensors",
    "ib.PCQ(pair, 1025)": "1,024",
    "pair.evaluate(ib.Quantizer.from_thresholds(np.arange(5000)))": "4,096",
    "ib.AgentPair.from_samples(*np.ones((3, 50)), bins=5000)": "4,096",
    "ib.AgentPair.from_samples(*np.ones((3, 50, 65)))": "64",
    "ib.LloydMax(np.ones((5000, 2)), 5000)": "4,096",
    "ib.LloydMax(np.arange(5000), 5000).curve()": "4,096",
    "ib.Network.from_samples(np.arange(3000).astype(str), np.ones((3000, 1)), levels=2)": "1,024",
    "ib.Network.from_samples([0, 1], np.ones((2, 10_001)), levels=2)": "10,000",
    "ib.Network.from_samples([0, 1], np.ones((2, 1)), levels=2, bins=2000)": "1,024",
    "design.fuse(np.broadcast_to(0, (2**26, 1)))": "134,217,728",
    "design.simulate(10**11)": "10,000,000,000",
    "ib.sweep(print, {'a': range(1001), 'b': range(1000)})": "1,000,000",
}


@pytest.fixture(scope="module")
def answers():
    if sys.platform != "linux":
        pytest.skip("the cap on memory needs Linux")
    command, root = [sys.executable, "-c", CAPPED, *REQUESTS], Path(__file__).parents[1]
    finished = subprocess.run(command, cwd=root, capture_output=True, text=True, timeout=300)
    assert finished.returncode == 0, finished.stderr
    return dict(zip(REQUESTS, finished.stdout.splitlines(), strict=True))


@pytest.mark.parametrize("request_", REQUESTS)
def test_a_request_past_a_limit_is_refused_at_once(answers, request_):
    assert REQUESTS[request_] in answers[request_]
