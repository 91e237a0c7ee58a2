from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure

import ibnumba as ib
from ibnumba.scenarios.core.storage import encode

SAVED = Path(__file__).parents[2] / "saved"
PAIR = ib.AgentPair.gaussian(snr1_db=30, snr2_db=20)
PMF = np.random.default_rng(0).dirichlet(np.full(60, 0.2)).reshape(3, 5, 4)
KINDS = {
    "PCQDesign": lambda: ib.PCQ(PAIR, 4).run(weight=1),
    "PCQCurve": lambda: ib.PLQ(PAIR, 3).curve(),
    "TimeShare": lambda: ib.PLQ(PAIR, 3).curve().at(0.04),
    "LloydMaxDesign": lambda: ib.LloydMax(ib.Source.ask(8), 4).run(),
    "LloydMaxCurve": lambda: ib.LloydMax(ib.Source.ask(4), 2).curve(),
}
OTHERS = {
    "one codeword": lambda: ib.PCQ(PAIR, 1).run(weight=1),
    "vectors": lambda: ib.PCQ(ib.AgentPair(PMF, points=np.eye(3, 6)), 3).run(weight=0.1),
    "cost matrix": lambda: ib.PCQ(ib.AgentPair(PMF, distortion=1 - np.eye(3)), 3).run(max_error=0.3),
    "samples": lambda: ib.PCQ(ib.AgentPair.from_samples(*[np.arange(50.0)] * 3), 3).run(weight=1),
    "complex": lambda: ib.LloydMax(ib.Source.psk(8), 4).run(),
}


@pytest.mark.parametrize("name", KINDS | OTHERS)
def test_results_print_plot_and_survive_saving(name, tmp_path):
    result = (KINDS | OTHERS)[name]()
    result.save(tmp_path / "result.json")
    loaded = ib.load(tmp_path / "result.json")
    assert encode(loaded) == encode(result) and repr(loaded) == repr(result) and "codeword" in repr(result)
    assert loaded.converged and len(loaded.history) and loaded.plot(Figure().subplots()).has_data()
    with pytest.raises(AttributeError):
        loaded.converged = False


@pytest.mark.parametrize("kind", KINDS)
def test_version_1_files_still_open(kind):
    saved = ib.load(SAVED / f"{kind}.json")
    assert type(saved).__name__ == kind and saved.history[-1] == pytest.approx(KINDS[kind]().history[-1])
