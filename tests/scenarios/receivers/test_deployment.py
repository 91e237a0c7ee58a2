import itertools

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import ibnumba as ib

RANDOM = np.random.default_rng(0)
SOURCE = ib.Source([0.5, 0.3, 0.2], points=[-1, 0, 2])
CHANNELS = RANDOM.dirichlet(np.ones(4), (3, 3))
PMFS = [np.eye(2)[[0, 1, 1, 0]], RANDOM.dirichlet(np.ones(3), 4), np.eye(2)[[0, 0, 1, 1]]]
LINK = np.array([[0.8, 0.15, 0.05], [0.1, 0.1, 0.8]])


@pytest.fixture(scope="module")
def mixed():
    """A deterministic sensor, a random one, and one behind a link with an erasure symbol."""
    parts = zip(CHANNELS, PMFS, [None, None, LINK], "abc", strict=True)
    sensors = [ib.Sensor(ib.Channel(pmf), q.shape[1], link=link, name=name) for pmf, q, link, name in parts]
    return ib.Network(SOURCE, sensors).evaluate([ib.Quantizer(pmf) for pmf in PMFS])


@pytest.fixture(scope="module")
def joint():
    """p(x, received symbols) of `mixed`."""
    return np.einsum("x,xa,xb,xc,ai,bj,cs,sk->xijk", SOURCE.pmf, *CHANNELS, *PMFS, LINK)


def test_fuse_is_bayes_rule_with_missing_sensors_summed_out(mixed, joint):
    rows = list(itertools.product(range(-1, 2), range(-1, 3), range(-1, 3)))
    for row, posterior in zip(rows, mixed.fuse(rows), strict=True):
        masses = joint[:, *(slice(None) if symbol < 0 else symbol for symbol in row)].reshape(3, -1).sum(axis=1)
        assert posterior == pytest.approx(masses / masses.sum(), rel=1e-12)


def test_a_large_batch_equals_its_parts(mixed):
    readings = np.random.default_rng(1).integers(0, 4, (700_001, 3))
    indices = mixed.encode(readings)
    assert (indices[:, 2] == readings[:, 2] // 2).all()
    parts = [mixed.fuse(part) for part in np.array_split(indices, 50)]
    assert np.allclose(mixed.fuse(indices), np.concatenate(parts), rtol=1e-14, atol=0)


def test_simulation_and_measured_rows_agree_with_the_exact_figures(mixed, joint):
    flat, rng = joint.reshape(3, -1), np.random.default_rng(2)
    posteriors = flat / flat.sum(axis=0)
    exact = {
        "relevance": mixed.relevance,
        "log_loss": -(flat * np.log2(posteriors)).sum(),
        "error_rate": 1 - flat.max(axis=0).sum(),
        "mean_squared_error": (flat * (SOURCE.points[:, None] - SOURCE.points @ posteriors) ** 2).sum(),
    }
    states = rng.choice(3, 200_000, p=SOURCE.pmf)
    readings = np.column_stack([rng.multinomial(1, channel[states]).argmax(axis=1) for channel in CHANNELS])
    for score in mixed.simulate(200_000), mixed.score(states, readings):
        assert score.rows == 200_000
        for name, value in exact.items():
            assert abs(getattr(score, name) - value) < 4 * getattr(score, f"{name}_se") < 0.02


def test_standard_errors_match_the_spread_between_runs(mixed):
    scores = [mixed.simulate(500, rng=seed) for seed in range(300)]
    for name in "relevance", "log_loss", "error_rate", "mean_squared_error":
        spread = np.std([getattr(score, name) for score in scores])
        assert getattr(scores[0], f"{name}_se") == pytest.approx(spread, rel=0.2)


def test_complex_readings_reach_the_error_rate_of_qpsk():
    source, rng = ib.Source.qam(4), np.random.default_rng(3)
    design = ib.GreedyIB(ib.Network(source, [ib.Sensor(ib.Channel.awgn(source, 3, bins=8), 4)])).run()
    states = rng.integers(0, 4, 50_000)
    readings = source.points[states] + rng.normal(0, (10**-0.3 / 2) ** 0.5, (50_000, 2)) @ [1, 1j]
    for score in design.score(states, readings), design.simulate(50_000):
        assert abs(score.error_rate - (1 - norm.cdf(10**0.15) ** 2)) < 4 * score.error_rate_se


def test_contradictions_and_many_sensors_leave_a_posterior():
    perfect = ib.Sensor(ib.Channel(np.eye(2)), 2)
    design = ib.Network(ib.Source([0.25, 0.75]), [perfect] * 40).evaluate([ib.Quantizer(np.eye(2))] * 40)
    assert np.allclose(design.fuse([[0, 1] * 20, [0] * 39 + [1]]), [[0.25, 0.75], [1, 0]])
    assert design.simulate(100).mean_squared_error is None


def test_data_frames_are_matched_by_name(mixed):
    frame = pd.DataFrame({"c": [3, 0], "note": ["x", "y"], "b": [np.nan] * 2, "a": pd.array([1, None], "Int64")})
    assert mixed.encode(frame).tolist() == [[1, -1, 1], [-1, -1, 0]]
    assert mixed.encode(frame.iloc[0]).tolist() == [1, -1, 1]
    assert (mixed.fuse(pd.DataFrame({"c": [2], "b": [np.nan], "a": [0]})) == mixed.fuse([[0, -1, 2]])).all()
    with pytest.raises(ValueError, match="no column 'b'"):
        mixed.encode(frame.drop(columns="b"))


def test_one_row_and_no_rows(mixed):
    assert mixed.fuse(mixed.encode([0, 1, 2])).shape == (3,)
    assert mixed.fuse(mixed.encode(np.empty((0, 3)))).shape == (0, 3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda design: design.encode(np.zeros((3, 5))), r"shape \(rows, 3\)"),
        (lambda design: design.fuse([[2, 0, 0]]), "sensor 0 must be from 0 to 1"),
        (lambda design: design.fuse(np.array([[0, -2, 0]])), "sensor 1"),
        (lambda design: design.fuse([[0.5, 0, 0]]), "whole numbers"),
        (lambda design: design.fuse([[np.inf, 0, 0]]), "whole numbers"),
        (lambda design: design.simulate(0), "rows"),
        (lambda design: design.score([7], [[0, 0, 0]]), "state 7 is unknown"),
        (lambda design: design.score([0, 1], [[0, 0, 0]]), "a row for each"),
    ],
)
def test_bad_arguments(mixed, call, message):
    with pytest.raises(ValueError, match=message):
        call(mixed)


def test_a_score_prints_and_plots(mixed):
    from matplotlib.figure import Figure

    score = mixed.simulate(1000)
    assert f"{score.error_rate:.4f}" in repr(score)
    heights = [bar.get_height() for bar in score.plot(Figure().subplots()).patches]
    assert heights @ score.state_rows / 1000 == pytest.approx(score.error_rate)


def test_a_frame_of_indices_without_the_names_is_told_so():
    network = ib.Network.from_samples([0, 1] * 9, np.arange(36).reshape(18, 2) % 4, names=["a", "b"])
    with pytest.raises(ValueError, match="the columns 'a', 'b'"):
        ib.GreedyIB(network).run().fuse(pd.DataFrame([[0, 1]]))
