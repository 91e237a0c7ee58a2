import itertools

import numpy as np
import pytest

import ibnumba as ib
from ibnumba.scenarios.core.storage import encode

ASK, QAM = ib.Source.ask(4), ib.Source.qam(16)
CHANNELS = [ib.Channel.awgn(ASK, snr, bins=bins) for snr, bins in ((18, 16), (12, 12), (6, 8))]
TEAM = ib.AgentTeam.from_channels(ASK, CHANNELS)
X = np.random.default_rng(0).normal(size=400)


@pytest.mark.parametrize("seed", range(6))
def test_runs_curves_and_limits_match_brute_force(seed):
    rng = np.random.default_rng(seed)
    pmf, cost = rng.dirichlet(np.full(3 * 6 * 4 * 3 * 2, 0.03)).reshape(3, 6, 4, 3, 2), rng.random((3, 4))
    encoders = np.eye(3)[list(itertools.product(range(3), repeat=6))]
    distortions = np.einsum("xyabc,xz,eyi->eiz", pmf, cost, encoders, optimize=True).min(axis=2).sum(axis=1)
    hits = [np.einsum(f"xyabc,eyi->ei{own}", pmf, encoders, optimize=True).max(axis=1).sum(axis=1) for own in "abc"]
    errors, driver = 1 - np.mean(hits, axis=0), ib.PCQ(ib.AgentTeam(pmf, distortion=cost), 3)
    curve = driver.curve(resolution=1e-9)
    for weight in (0.05, 0.3):
        design, best = driver.run(weight=weight), (distortions + weight * errors).min()
        assert (
            design.lagrangian == pytest.approx(best) == (curve.distortions + weight * curve.error_probabilities).min()
        )
        index, *guesses = np.ix_(*(rule.labels for rule in (design.encoder, *design.estimators)))
        wrong = np.broadcast_arrays(*(index != guess for guess in guesses))
        np.testing.assert_allclose(design.predictor_errors, [np.sum(pmf * each) for each in wrong])
        assert design.any_error_probability == pytest.approx(np.sum(pmf * np.any(wrong, axis=0)))
    assert driver.run(max_error=0.2).distortion == pytest.approx(distortions[errors <= 0.2].min())


def test_a_team_of_one_predictor_gives_the_pairs_design():
    pmf = np.random.default_rng(0).dirichlet(np.full(4 * 9 * 7, 0.1)).reshape(4, 9, 7)
    plane = X[::2] + 1j * X[1::2]
    for pair, team in (
        (ib.AgentPair(pmf), ib.AgentTeam(pmf)),
        (ib.AgentPair.from_channels(ASK, *CHANNELS[:2]), ib.AgentTeam.from_channels(ASK, CHANNELS[:2])),
        (ib.AgentPair.from_samples(X, X, X.round()), ib.AgentTeam.from_samples(X, [X, X.round()])),
        (
            ib.AgentPair.from_samples(plane, plane, plane.round()),
            ib.AgentTeam.from_samples(plane, [plane, plane.round()]),
        ),
    ):
        assert encode(ib.PCQ(pair, 3).run(weight=0.3)) == encode(ib.PCQ(team, 3).run(weight=0.3))


@pytest.mark.parametrize("driver", [ib.PCQ, ib.PLQ])
def test_channels_give_what_their_joint_table_gives(driver):
    pmf = np.einsum("x,xa,xb,xc->xabc", ASK.pmf, *(channel.pmf for channel in CHANNELS))
    table = ib.AgentTeam(pmf, points=ASK.points, edges=[channel.edges for channel in CHANNELS])
    expected, design = (driver(team, 4).run(weight=0.5) for team in (table, TEAM))
    assert design.lagrangian == pytest.approx(expected.lagrangian) and TEAM.floor == pytest.approx(table.floor)
    scored = table.evaluate(design.encoder, estimators=design.estimators)
    np.testing.assert_allclose(design.predictor_errors, scored.predictor_errors)
    assert design.any_error_probability == pytest.approx(scored.any_error_probability)


def test_hundreds_of_like_predictors_give_the_design_for_one():
    one, many = (ib.AgentTeam.from_channels(ASK, CHANNELS[:1] + CHANNELS[1:2] * count) for count in (1, 300))
    expected, design = (ib.PCQ(team, 4).run(weight=0.5) for team in (one, many))
    assert design.lagrangian == pytest.approx(expected.lagrangian) and design.any_error_probability > 0.99


def test_complex_channels_give_figures_that_simulation_confirms():
    snrs, rng = (16, 14, 10), np.random.default_rng(0)
    team = ib.AgentTeam.from_channels(QAM, [ib.Channel.awgn(QAM, snr, bins=40) for snr in snrs])
    x = rng.choice(QAM.points, 200_000)
    y1, *others = (x + rng.normal(size=(len(x), 2)) @ [1, 1j] * np.sqrt(10 ** (-snr / 10) / 2) for snr in snrs)
    free, safe = ib.PCQ(team, 16).run(weight=0.2), ib.PCQ(team, 16).run(max_error=0.1)
    assert free.levels == 16 and safe.error_probability <= 0.1 and safe.distortion < 0.25
    for design in (free, safe, ib.PCQ(team, 16, init=free).run(weight=0.5)):
        wrong = np.array([design.encode(y1) != design.estimate(y, place) for place, y in enumerate(others)])
        assert design.distortion == pytest.approx(np.mean(abs(x - design.codebook[design.encode(y1)]) ** 2), rel=0.03)
        np.testing.assert_allclose(design.predictor_errors, wrong.mean(axis=1), atol=0.004)
        assert design.any_error_probability == pytest.approx(wrong.any(axis=0).mean(), abs=0.004)


def test_a_team_from_samples_reports_on_the_held_out_ones():
    x, *noises = np.random.default_rng(0).normal(size=(4, 6000))
    readings = [x + scale * noise for scale, noise in zip((0.05, 0.1, 0.4), noises, strict=True)]
    team = ib.AgentTeam.from_samples(
        x[1000:], [y[1000:] for y in readings], held_out=[a[:1000] for a in (x, *readings)]
    )
    for design in (ib.PCQ(team, 4).run(weight=0.3), team.evaluate(ib.Quantizer.from_thresholds([0.123]))):
        wrong = [design.encode(readings[0][:1000]) != design.estimate(readings[k + 1][:1000], k) for k in range(2)]
        assert design.predictor_errors.tolist() == np.mean(wrong, axis=1).tolist()
        assert design.predictor_errors[0] < design.predictor_errors[1] < 0.4
        assert design.any_error_probability == np.any(wrong, axis=0).mean()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ib.AgentTeam(np.eye(2) / 2), "two or more agents"),
        (lambda: ib.AgentTeam([[[1], [0, 0]]]), "rectangular"),
        (lambda: ib.AgentTeam(np.full((2, 2, 2), 1 / 8), edges=[[0]]), "edges must be a list of 2"),
        (lambda: ib.AgentTeam(np.full((2, 2, 2), 1 / 8), centres=[None, [1, 1]]), "centres2 must hold a different"),
        (lambda: ib.AgentTeam(np.full((2, 2, 2), 1 / 8), edges=[[0], None], centres=[[0, 1], None]), "both edges"),
        (lambda: ib.AgentTeam.from_channels(ASK, CHANNELS[:1]), "two or more"),
        (lambda: ib.AgentTeam.from_channels(QAM, CHANNELS), r"channels\[0\] has 4 states"),
        (lambda: ib.AgentTeam.from_channels(ib.Source(ASK.pmf), CHANNELS), "no points"),
        (lambda: ib.AgentPair.from_channels(ASK, CHANNELS[0], 10), "channel2 must be"),
        (lambda: ib.AgentPair.gaussian(10, 10, correlation=1.1), "correlation"),
        (lambda: ib.AgentTeam.from_samples(X, np.ones((400, 3))), "readings must be a list"),
        (lambda: ib.AgentTeam.from_samples(X, [X, X, X], held_out=(X, X, X)), "4 arrays"),
        (lambda: TEAM.evaluate(ib.Quantizer.from_thresholds([0]), estimators=[]), "estimators must be a list of 2"),
        (lambda: TEAM.evaluate(ib.VectorQuantizer([1j, 1])), "does not fit the bins of y1"),
        (lambda: ib.PCQ(TEAM, 2).run(weight=1).estimate([0.0]), "predictor must be"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
