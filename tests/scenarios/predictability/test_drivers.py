import numpy as np
import pytest

import ibnumba as ib

PAIR = ib.AgentPair.gaussian(snr1_db=20, snr2_db=10)
PMF, SIGN = np.full((2, 3, 4), 1 / 24), ib.Quantizer.from_thresholds([0])


@pytest.fixture(scope="module")
def curve():
    return ib.PCQ(PAIR, 8).curve()


def test_the_curve_is_convex_and_supports_every_weight(curve):
    slopes = np.diff(curve.distortions) / np.diff(curve.error_probabilities)
    assert curve.converged and curve.error_probabilities[0] == 0 and slopes.max() < 0 and (np.diff(slopes) > 0).all()
    for weight in np.geomspace(1e-3, 50, 25):
        on_curve = (curve.distortions + weight * curve.error_probabilities).min()
        assert on_curve == pytest.approx(ib.PCQ(PAIR, 8).run(weight=weight).lagrangian, rel=1e-3)


@pytest.mark.parametrize("error", [0, 0.003, 0.1, 0.25, 1])
def test_time_sharing_and_max_error_meet_any_error(curve, error):
    mix, design = curve.at(error), ib.PCQ(PAIR, 8).run(max_error=error)
    assert 0 <= mix.share <= 1 and mix.error_probability == pytest.approx(min(error, curve.error_probabilities[-1]))
    assert mix.distortion == pytest.approx(np.interp(error, curve.error_probabilities, curve.distortions))
    assert design.error_probability <= error and design.distortion == pytest.approx(mix.distortion, rel=2e-3)


def test_plq_chooses_among_lloyd_quantizers_and_never_beats_pcq(curve):
    driver = ib.PLQ(PAIR, 8)
    designs = driver.designs()
    assert [design.levels for design in designs] == list(range(1, 9))
    assert all(curve.at(design.error_probability).distortion <= design.distortion * 1.001 for design in designs)
    assert driver.run(max_error=designs[2].error_probability + 1e-9).levels == 3
    assert driver.run(weight=1).lagrangian == min(d.distortion + d.error_probability for d in designs)
    assert driver.curve().at(0.05).distortion > 1.02 * curve.at(0.05).distortion


def test_the_seed_alone_decides_the_papers_starts():
    first, again, other = (ib.PCQ(PAIR, 8, solver="paper", restarts=1, rng=s).run(weight=0.3) for s in (1, 1, 2))
    assert first.history.tolist() == again.history.tolist() != other.history.tolist()


def test_progress_rises_to_its_total():
    calls = []
    ib.PCQ(PAIR, 3, progress=lambda done, total: calls.append(done / total)).curve()
    assert calls == sorted(calls) and calls[-1] == 1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ib.PCQ(PAIR, 4).run(), "give weight or max_error"),
        (lambda: ib.PLQ(PAIR, 4).run(weight=1, max_error=0.1), "not both"),
        (lambda: ib.PCQ(PAIR, 4).run(weight=-1), "weight must be"),
        (lambda: ib.PCQ(PAIR, 4).run(max_error=5), "max_error must be"),
        (lambda: ib.PCQ(PAIR, 10**6), "levels must be"),
        (lambda: ib.PCQ(PMF, 4), "pair must be"),
        (lambda: ib.PCQ(PAIR, 4, restarts=3), "solver='paper'"),
        (lambda: ib.PCQ(PAIR, 1, init=SIGN), "raise levels"),
        (lambda: ib.AgentPair.gaussian(snr1_db=np.nan, snr2_db=0), "snr1_db"),
        (lambda: ib.AgentPair(PMF, distortion="square"), "did you mean 'squared'"),
        (lambda: ib.AgentPair(PMF, distortion=np.ones((3, 2))), "3 rows"),
        (lambda: ib.AgentPair(PMF, distortion=-np.ones((2, 2))), "costs from 0"),
        (lambda: ib.AgentPair(PMF, distortion=np.ones((2, 2)), points=[0, 1]), "leave them out"),
        (lambda: ib.AgentPair(PMF, points=[0, 1, 2]), "points has 3"),
        (lambda: ib.AgentPair(PMF, points=[0, 1e200]), "rescale"),
        (lambda: ib.AgentPair(PMF, edges2=[0, 1]), "edges2"),
        (lambda: ib.AgentPair(PMF).evaluate(ib.Quantizer.from_labels([0, 1])), "maps 2 bins"),
        (lambda: ib.AgentPair.from_samples([1, 2], [1, 2], [1]), "every sample"),
        (lambda: ib.AgentPair.from_samples([1, 2], [1, np.nan], [1, 2]), "y1 holds NaN"),
        (lambda: ib.AgentPair.from_samples([1, 2], [1, 2], [1, 2], held_out=1), "held_out"),
        (lambda: ib.AgentPair.from_samples([1], [1], [1]), "at least two"),
        (lambda: ib.AgentPair.from_samples([0, 2], [1, 2], [1, 2], distortion=np.eye(2)), "row numbers"),
        (lambda: PAIR.evaluate(ib.Quantizer([[0.5, 0.5]])), "deterministic"),
        (lambda: PAIR.evaluate(ib.Quantizer.from_labels([0, 1])), "from_thresholds"),
        (lambda: PAIR.evaluate(SIGN, codebook=[1]), "codebook has 1"),
        (lambda: PAIR.evaluate(SIGN, estimator=ib.Quantizer.from_thresholds([0, 1])), "estimator has 3"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
