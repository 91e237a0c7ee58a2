"""Each builder's predictions against a simulation of the continuous model."""

import numpy as np
import pytest
from scipy import stats

import ibnumba as ib
from tests import reference
from tests.reference import ask_network, network_of

ROWS = 100_000
RAYLEIGH, SHADOWING = stats.rayleigh(scale=0.5**0.5), stats.norm(0, 4)


def noise(rng, like, columns):
    shape = (ROWS, columns)
    return (
        rng.normal(size=shape)
        if like.dtype.kind != "c"
        else (rng.normal(size=shape) + 1j * rng.normal(size=shape)) / 2**0.5
    )


def common(correlation):
    def draw(rng, x, sigma):
        return x + sigma * (correlation**0.5 * noise(rng, x, 1) + (1 - correlation) ** 0.5 * noise(rng, x, 3))

    return lambda network: network.with_common_noise(correlation), draw


def faded(shared, known):
    def draw(rng, x, sigma):
        gains = RAYLEIGH.rvs((ROWS, 1 if shared else 3), random_state=rng)
        side = gains if shared else (gains > RAYLEIGH.median()) @ np.array([[4], [2], [1]])
        return np.hstack([gains * x + sigma * noise(rng, x, 3), *[side] * known])

    return lambda network: network.with_fading(RAYLEIGH, shared=shared, known=known, classes=2), draw


def shadowed(shared):
    def draw(rng, x, sigma):
        return x + sigma * 10 ** (-SHADOWING.rvs((ROWS, 1 if shared else 3), random_state=rng) / 20) * noise(rng, x, 3)

    return lambda network: network.with_unknown_snr(SHADOWING, shared=shared), draw


def interfered(rng, x, sigma):
    return x + rng.choice([-1, 1], (ROWS, 1)) * [1, -0.5, 0.2] + sigma * noise(rng, x, 3)


def turned(rng, x, sigma):
    return rng.choice([1, 0.5j], (ROWS, 1)) * x + sigma * noise(rng, x + 0j, 3)


ASK, QAM = ("ask", 4, None, [12] * 3, 4), ("qam", 4, 16, [6] * 3, 4)
CASES = {
    "common noise": (ASK, *common(0.8)),
    "nearly all noise common": (ASK, *common(0.98)),
    "common complex noise": (QAM, *common(0.5)),
    "own fading": (ASK, *faded(False, False)),
    "own fading, known": (ASK, *faded(False, True)),
    "own complex fading, known": (QAM, *faded(False, True)),
    "shared fading": (ASK, *faded(True, False)),
    "shared fading, known": (ASK, *faded(True, True)),
    "own SNR": (ASK, *shadowed(False)),
    "shared SNR": (ASK, *shadowed(True)),
    "interferer": (ASK, lambda network: network.with_interferer(ib.Source.ask(2), [1, -0.5, 0.2]), interfered),
    "complex gains": (("ask", 4, 24, [12] * 3, 4), lambda network: network.with_fading([1, 0.5j], shared=True), turned),
}


@pytest.mark.parametrize("case", CASES)
def test_predictions_hold_on_the_continuous_model(case):
    (settings, build, draw), rng = CASES[case], np.random.default_rng(0)
    plain = network_of(*settings)
    design, states = ib.GreedyIB(build(plain), effort=0.2).run(), rng.integers(4, size=ROWS)
    score = design.score(states, draw(rng, plain.source.points[states, None], 10 ** (-settings[3][0] / 20)))
    predicted = reference.information(reference.of_target(design.network, design.quantizers))
    assert score.relevance == pytest.approx(predicted, abs=4 * score.relevance_se + 0.002)
    assert score.error_rate == pytest.approx(design.risk("error"), abs=4 * score.error_rate_se + 0.001)


def test_a_design_for_the_common_noise_beats_one_that_ignores_it():
    plain = ask_network([8] * 4, None, levels=2)
    true = plain.with_common_noise(0.8)
    naive = ib.JointIB(plain, effort=0.2).run()
    assert (
        true.evaluate(naive.quantizers).relevance + 0.02
        < ib.JointIB(true, effort=0.2).run().relevance
        < naive.relevance
    )


def test_conditions_compose_also_after_saving(tmp_path):
    ib.GreedyIB(ask_network([10] * 2, None).with_fading([0.7, 1.2], shared=True, known=True)).run().save(
        tmp_path / "d.json"
    )
    network = ib.load(tmp_path / "d.json").network.with_interferer(ib.Source.ask(2), 0.3)
    assert (network.source.states, network.side.bins) == (16, 2)
    np.testing.assert_array_equal(network.wanted.bits, ib.Source.ask(4).bits)
    np.testing.assert_allclose(network.wanted.points, ib.Source.ask(4).points)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda network: network.with_common_noise(1), "correlation must be from 0 to 0.999"),
        (lambda network: network.with_fading([[1, 2]]), "gains must be a list"),
        (
            lambda network: network.with_fading(stats.rayleigh, shared=True) and network.with_fading(stats.rice),
            "with its parameters",
        ),
        (lambda network: network.with_interferer(ib.Source.ask(2), [1, 2, 3]), "gains has 3 entries"),
        (lambda network: network.with_interferer(ib.Source([0.5, 0.5]), 1), "needs real or complex points"),
        (lambda network: ask_network([8] * 30, None).with_fading([1, 2], known=True), r"2\^30 conditions"),
        (lambda network: reference.tiny_network(np.random.default_rng(0)).with_common_noise(0.5), "from Channel.awgn"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call(ask_network([8, 8], None))


def test_saving_and_scoring_leave_default_bins_free_to_follow_a_condition(tmp_path):
    network = ask_network([15] * 2, None, bins=None)
    ib.GreedyIB(network).run().save(tmp_path / "d.json")
    copies = ib.load(tmp_path / "d.json").network, network.evaluate(network.uniform_quantizers()).network
    edges = [each.with_interferer(ib.Source.ask(2), 3).sensors[0].channel.edges.tolist() for each in (network, *copies)]
    assert edges[0] == edges[1] == edges[2]
