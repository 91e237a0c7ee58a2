import numpy as np
import pytest
from scipy import stats

import ibnumba as ib
from tests import reference


def information(source, channel):
    return reference.information(source.pmf[:, None] * channel.pmf)


@pytest.mark.parametrize("source", [ib.Source.ask(8), ib.Source.psk(8), ib.Source.qam(16), ib.Source.gaussian(20)])
def test_sources_have_unit_power(source):
    assert source.variance == pytest.approx(1)


@pytest.mark.parametrize("snr_db", [-10, 0, 7])
def test_qpsk_carries_twice_what_bpsk_does(snr_db):
    bpsk, qpsk = ib.Source.psk(2), ib.Source.psk(4)
    once, twice = (information(source, ib.Channel.awgn(source, snr_db, bins=40)) for source in (bpsk, qpsk))
    assert twice == pytest.approx(2 * once, abs=1e-12)


def test_bpsk_has_half_a_bit_at_the_shannon_limit_of_rate_one_half():
    source = ib.Source.ask(2)
    assert information(source, ib.Channel.awgn(source, 0.187, bins=2000)) == pytest.approx(0.5, abs=1e-4)


def test_a_scipy_normal_law_gives_the_gaussian_channel():
    source = ib.Source.ask(4)
    additive, gaussian = ib.Channel.additive(source, stats.norm(scale=0.1)), ib.Channel.awgn(source, 20)
    np.testing.assert_allclose(additive.pmf, gaussian.pmf, rtol=1e-8)


def test_heavy_tails_leave_bins_for_the_signal():
    source = ib.Source.ask(2)
    assert information(source, ib.Channel.additive(source, stats.cauchy(scale=0.1))) > 0.75


def test_float32_rounding_is_accepted_and_removed():
    table = np.random.default_rng(0).dirichlet(np.ones(50), 3).astype(np.float32)
    np.testing.assert_allclose(ib.Channel(table).pmf.sum(1), 1, atol=1e-15)


@pytest.mark.parametrize(
    "table", [[[np.nan, 1]], [[np.inf, 0]], [[-0.1, 1.1]], [[]], [0.5, 0.5], [[0.5, 0.4]], [[1], [0.5, 0.5]], "1", None]
)
def test_bad_tables_name_the_argument(table):
    with pytest.raises(ValueError, match="pmf"):
        ib.Channel(table)
    with pytest.raises(ValueError, match="p_xy"):
        ib.ScalarIB(table, levels=2)


@pytest.mark.parametrize(
    ("options", "name"),
    [
        ({"levels": 0}, "levels"),
        ({"levels": 2.5}, "levels"),
        ({"levels": 2, "capacity": -1}, "capacity"),
        ({"levels": 2, "capacity": np.nan}, "capacity"),
        ({"levels": 3, "link": np.eye(2)}, "link has 2 rows"),
        ({"levels": 2, "link": np.eye(2), "capacity": 1}, "capacity or a link"),
    ],
)
def test_impossible_sensors_name_the_argument(options, name):
    with pytest.raises(ValueError, match=name):
        ib.Sensor(ib.Channel(np.eye(2)), **options)


def test_a_grid_past_the_limit_is_refused():
    with pytest.raises(ValueError, match="bins needs a table of"):
        ib.Channel.awgn(ib.Source.qam(16), 10, bins=10**6)
