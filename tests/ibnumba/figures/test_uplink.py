from ibnumba.figures import uplink


def test_designed_tables_lie_between_the_baselines_and_the_unquantized_limit(monkeypatch, computed):
    monkeypatch.setattr(uplink, "GRID", {"snr_db": [18]})
    rates = computed(uplink).set_index("method").error_rate
    assert rates.unquantized < rates.minimum_risk < rates.joint < 0.5 * min(rates.uniform, rates.lloyd_max)
