from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure

import ibnumba as ib
from ibnumba.scenarios.core.storage import encode

SAVED = Path(__file__).parents[2] / "saved"
PAIR = ib.AgentPair.gaussian(snr1_db=30, snr2_db=20)
PMF = np.random.default_rng(0).dirichlet(np.full(60, 0.2)).reshape(3, 5, 4)
QAM, PLANE = ib.Source.qam(4), np.random.default_rng(0).normal(size=(200, 2)) @ [1, 1j]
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
    "team": lambda: ib.PCQ(ib.AgentTeam.from_channels(QAM, [ib.Channel.awgn(QAM, 10, bins=4)] * 3), 4).run(weight=0.1),
    "centres": lambda: ib.PCQ(ib.AgentPair(PMF, centres1=np.eye(5, 4), centres2=np.arange(4)), 3).run(weight=0.1),
    "plane": lambda: ib.PCQ(ib.AgentTeam.from_samples(PLANE, [PLANE, PLANE, PLANE.real]), 3).run(weight=0.1),
    "a column": lambda: ib.PCQ(ib.AgentPair.from_samples(*[PLANE.real[:, None]] * 3), 3).run(weight=0.1),
    "silence in the plane": lambda: ib.PCQ(ib.AgentPair.from_samples(PLANE, PLANE, PLANE), 1).run(weight=0.1),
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


def test_a_saved_team_of_complex_and_real_readings_still_works():
    design = ib.load(SAVED / "PCQDesign.team.json")
    indices = design.encode(design.codebook)
    assert indices.tolist() == design.estimate(design.codebook, 0).tolist() == [0, 1, 2]
    assert len(design.estimators) == 2 and design.error_probability == pytest.approx(design.predictor_errors.mean())


def test_a_saved_pair_has_the_fields_of_a_team():
    design = ib.load(SAVED / "PCQDesign.json")
    assert design.estimators == (design.estimator,)
    assert design.predictor_errors.tolist() == [design.any_error_probability] == [design.error_probability]


def test_the_plot_shows_each_cell_in_the_plane():
    image = OTHERS["plane"]().plot(Figure().subplots()).images[0].get_array()
    assert len(np.unique(image.reshape(-1, 4), axis=0)) == 3
