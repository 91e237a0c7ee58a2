import numpy as np
import pytest

import ibnumba as ib
from tests import reference


@pytest.mark.parametrize("source", [ib.Source.ask(4), ib.Source.qam(16)])
def test_a_quantizer_made_for_another_snr_is_scored_by_its_own_edges(source):
    noisy, clean = (ib.Channel.awgn(source, snr_db, bins=48) for snr_db in (5, 20))
    quantizer = ib.GreedyIB(ib.Network(source, [ib.Sensor(noisy, source.states)])).run().quantizers[0]
    own_grid = ib.Channel.awgn(source, 20, edges=np.atleast_2d(noisy.edges)[0])
    exact = reference.information(source.pmf[:, None] * own_grid.pmf @ quantizer.pmf)
    scored = ib.Network(source, [ib.Sensor(clean, source.states)]).evaluate([quantizer])
    assert scored.relevance == pytest.approx(exact, abs=0.03)


def test_a_table_without_edges_reads_bin_numbers():
    driver = ib.ScalarIB(np.eye(4) / 4, 3)
    assert driver.evaluate(ib.Quantizer.from_thresholds([1.5, 3])).quantizer.labels.tolist() == [0, 0, 1, 2]
    with pytest.raises(ValueError, match="give the table its edges="):
        driver.evaluate(ib.Quantizer.from_thresholds([-0.9, 0.9]))


def test_real_thresholds_do_not_fit_complex_readings():
    source = ib.Source.psk(4)
    with pytest.raises(ValueError, match="complex"):
        ib.Network(source, [ib.Sensor(ib.Channel.awgn(source, 5, bins=4), 2)]).evaluate(
            [ib.Quantizer.from_thresholds([0])]
        )
