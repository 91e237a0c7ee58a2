"""Channels as users bring them: clean, continuous, discrete, with a gain, or with a noise for each state."""

import copy
import pickle

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import stats

import ibnumba as ib
from tests import reference
from tests.reference import ask_network, network_of


@pytest.mark.parametrize(
    ("kind", "order", "snr_db"), [("ask", 32, 32), ("ask", 4, 20), ("ask", 5, 22), ("ask", 64, 45), ("qam", 256, 28)]
)
def test_default_bins_are_as_good_as_a_slicer_and_make_the_ceiling_one(kind, order, snr_db):
    network, side = network_of(kind, order, None, [snr_db], order), order if kind == "ask" else 16
    wrong = 2 * (1 - 1 / side) * stats.norm.sf((3 / (side**2 - 1) * 10 ** (snr_db / 10)) ** 0.5)
    joint = network.sensors[0].channel.pmf / order
    assert 1 - joint.max(0).sum() == pytest.approx(1 - (1 - wrong) ** (1 + (kind == "qam")), rel=1e-4)
    fine = reference.information(ib.Channel.awgn(ib.Source.ask(side), snr_db, bins=20_000).pmf / side) * (
        1 + (kind == "qam")
    )
    assert network.ceiling()[1] == pytest.approx(fine, abs=0.012)


def test_noisy_readings_keep_64_bins_and_the_cleanest_stay_few():
    assert [ib.Channel.awgn(ib.Source.ask(4), snr_db).bins for snr_db in (-20, 8)] == [64, 64]
    assert ib.Channel.awgn(ib.Source.ask(4), 200).bins < 100


@pytest.mark.parametrize(("snr_db", "levels"), [(25, 4), (30, 16)])
def test_a_design_for_the_gaussian_source_holds_on_real_draws(snr_db, levels):
    source, rng = ib.Source.gaussian(), np.random.default_rng(0)
    design = ib.GreedyIB(ib.Network(source, [ib.Sensor(ib.Channel.awgn(source, snr_db), levels)] * 3)).run()
    x = stats.norm.ppf((np.arange(100_000) + 0.5) / 100_000)
    estimates = (
        design.fuse(design.encode(x[:, None] + rng.normal(size=(len(x), 3)) * 10 ** (-snr_db / 20))) @ source.points
    )
    assert np.mean((estimates - x) ** 2) == pytest.approx(design.risk("squared"), rel=0.1)


@pytest.mark.parametrize("law", ["gaussian", "saved", "laplace"])
def test_thresholds_are_scored_where_they_are(law, tmp_path):
    source, cuts = ib.Source.ask(4), np.array([-0.83, 0.011, 0.9])
    noise = stats.laplace(scale=0.3) if law == "laplace" else stats.norm(scale=10**-0.15)
    channel = ib.Channel.additive(source, noise) if law == "laplace" else ib.Channel.awgn(source, 3)
    network, quantizers = ib.Network(source, [ib.Sensor(channel, 4)]), [ib.Quantizer.from_thresholds(cuts)]
    if law == "saved":
        ib.GreedyIB(network).run().save(tmp_path / "d.json")
        network = ib.load(tmp_path / "d.json").network
    exact = reference.information(np.diff(noise.cdf(cuts - source.points[:, None]), prepend=0, append=1) / 4)
    assert network.evaluate(quantizers).relevance == pytest.approx(exact, abs=1e-12)
    assert network.evaluate(quantizers).quantizers[0].thresholds.tolist() == cuts.tolist()
    assert network.region(quantizers).distortion == pytest.approx(2 - exact, abs=1e-12)


def test_a_complex_design_is_scored_on_its_own_edges_at_another_snr():
    (quantizer,), source = ib.GreedyIB(network_of("psk", 8, 16, [12], 8)).run().quantizers, ib.Source.psk(8)
    exact = reference.information(ib.Channel.awgn(source, 4, edges=quantizer.edges).pmf @ quantizer.pmf / 8)
    assert network_of("psk", 8, 16, [4], 8).evaluate([quantizer]).relevance == pytest.approx(exact, abs=1e-12)


@pytest.mark.parametrize("grid", [{}, {"bins": 7}, {"edges": [0, 1, 2.5, 3, 4, 7]}], ids=str)
@pytest.mark.parametrize("law", ["poisson", "shifted", "listed", "Binomial"])
def test_discrete_noise_gives_what_encoding_its_values_gives(law, grid):
    if not hasattr(stats, "Binomial") and law == "Binomial":
        pytest.skip("this SciPy has no Binomial")
    noise = {
        "poisson": lambda: stats.poisson(2.5),
        "shifted": lambda: stats.binom(6, 0.3, loc=-1),
        "listed": lambda: stats.rv_discrete(values=([-0.5, 0, 1.5], [0.2, 0.5, 0.3])),
        "Binomial": lambda: stats.Binomial(n=6, p=0.3),
    }[law]()
    source, values = ib.Source([0.2, 0.3, 0.5], points=[0, 1, 2.5]), np.arange(-2, 60, 0.5 if law == "listed" else 1)
    channel = ib.Channel.additive(source, noise, **grid)
    bins = ib.Quantizer.from_thresholds(channel.edges).encode(source.points[:, None] + values)
    np.testing.assert_allclose(
        channel.pmf, [np.bincount(row, noise.pmf(values), channel.bins) for row in bins], atol=1e-12
    )
    if not grid:
        readings = (2 * (source.points[:, None] + values) + 4).astype(int)
        whole = np.array([np.bincount(row, noise.pmf(values), 200) for row in readings])
        assert reference.information(source.pmf[:, None] * channel.pmf) == pytest.approx(
            reference.information(source.pmf[:, None] * whole), abs=1e-3
        )


def test_a_gain_changes_the_snr_and_may_turn_the_reading():
    source = ib.Source.ask(2)
    np.testing.assert_allclose(ib.Channel.awgn(source, 0, gain=2, edges=[0]).pmf[0, 1], stats.norm.sf(2))
    turned = ib.Channel.awgn(source, 0, gain=1j, edges=[[5], [0]])
    np.testing.assert_allclose(turned.pmf[0, 1], stats.norm.sf(2**0.5))
    np.testing.assert_array_equal(ib.Channel.awgn(source, 0, gain=1j, edges=[5 + 0j]).pmf, turned.pmf)


def test_each_state_may_have_its_own_noise():
    source = ib.Source.ask(2)
    expected = [stats.norm.sf(1), stats.norm.cdf(10)]
    np.testing.assert_allclose(ib.Channel.awgn(source, [0, 20], edges=[0]).pmf[:, 1], expected)
    np.testing.assert_allclose(
        ib.Channel.additive(source, [stats.norm(), stats.norm(scale=0.1)], edges=[0]).pmf[:, 1], expected
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda source: ib.Channel.awgn(source, [1, 2, 3]), "snr_db has 3 entries"),
        (lambda source: ib.Channel.awgn(source, 1, gain="2"), "gain must be a finite number"),
        (lambda source: ib.Channel.awgn(source, 1, edges=[[0], [1]]), "only complex readings take two rows"),
        (lambda source: ib.Channel.additive(source, [stats.norm()] * 3), "noise has 3 laws"),
        (
            lambda source: ib.Channel.additive(source, stats.norm(scale=[1, 2])),
            "for one law in each state, give a list",
        ),
        (lambda source: ib.Source([0.5, 0.5], bits=[[0], [2]]), "bits must hold only 0 and 1"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call(ib.Source.ask(2))


@pytest.mark.parametrize("source", [ib.Source.ask(16), ib.Source.psk(8), ib.Source.qam(64)], ids=["ask", "psk", "qam"])
def test_nearest_points_differ_in_one_bit(source):
    distances = np.abs(np.subtract.outer(source.points, source.points))
    first, second = np.nonzero(np.isclose(distances, distances[distances > 0].min()))
    assert ((source.bits[first] != source.bits[second]).sum(axis=1) == 1).all()
    assert len(np.unique(source.bits, axis=0)) == source.states


def test_the_baselines_have_maxs_published_thresholds():
    source = ib.Source.gaussian()
    network = ib.Network(source, [ib.Sensor(ib.Channel.awgn(source, 0), 4)])
    np.testing.assert_allclose(network.lloyd_max_quantizers()[0].thresholds / 2**0.5, [-0.9816, 0, 0.9816], atol=6e-3)
    np.testing.assert_allclose(network.uniform_quantizers()[0].thresholds / 2**0.5, [-0.9957, 0, 0.9957], atol=6e-3)


def test_baselines_slice_clean_qam_and_serve_plain_tables():
    for network in (
        network_of("qam", 16, None, [30], 16),
        ib.Network(ib.Source([0.25] * 4), [ib.Sensor(ib.Channel(np.eye(4)), 4)]),
    ):
        assert network.evaluate(network.uniform_quantizers()).risk() < 1e-12
        assert network.evaluate(network.lloyd_max_quantizers()).risk() < 1e-12


@pytest.mark.parametrize("copier", [copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))])
def test_copies_stay_frozen(copier):
    design = ib.GreedyIB(ask_network([8], None)).run()
    assert design.quantizers[0].pmf.any()
    twin = copier(design)
    arrays = twin.rates, twin.quantizers[0].pmf, twin.quantizers[0].labels, twin.network.sensors[0].channel.pmf
    assert not any(array.flags.writeable for array in arrays)


def test_a_complex_quantizer_is_drawn_in_the_plane_with_its_constellation():
    source = ib.Source.qam(4)
    sensor = ib.Sensor(ib.Channel.awgn(source, 10, gain=2j, bins=8), 4)
    ax = ib.GreedyIB(ib.Network(source, [sensor])).run().plot(Figure().subplots(), label="QPSK")
    cells, points = ax.collections
    assert (cells.get_array().shape, ax.get_title(), ax.get_xlabel()) == ((8, 8, 3), "QPSK", "in-phase")
    np.testing.assert_allclose(points.get_offsets() @ [1, 1j], 2j * source.points)
    assert len(ib.GreedyIB(ib.Network(source, [sensor] * 4)).run().plot(Figure().subplots()).child_axes) == 4


def test_plots_take_a_label_and_line_options():
    curve = ib.GreedyIB(ask_network([8], None)).curve([0, 1])
    (line,) = curve.plot(Figure().subplots(), label="greedy", linestyle="--", color="red").lines
    assert (line.get_label(), line.get_linestyle(), line.get_color()) == ("greedy", "--", "red")
    with pytest.raises(ValueError, match="options of a Matplotlib line"):
        curve.plot(Figure().subplots(), colour="red")


def test_the_long_tail_of_discrete_noise_keeps_its_own_bins():
    source = ib.Source([0.5, 0.5], points=[0, 0.5])
    assert ib.Network(source, [ib.Sensor(ib.Channel.additive(source, stats.nbinom(0.3, 0.1)), 2)]).ceiling()[0] > 0.9999
