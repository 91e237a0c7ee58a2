from ibnumba.figures import cooperation


def test_larger_messages_close_the_gap_from_greedy_to_central_design(computed, monkeypatch):
    monkeypatch.setitem(cooperation.GRID, "sensors", [3])
    monkeypatch.setitem(cooperation.GRID, "snr_db", [8])
    table = computed(cooperation).pivot_table("relevance", "snr_db", "method")
    assert (table[["greedy", "2", "4", "8", "16", "central"]].diff(axis=1).iloc[:, 1:] > 0).all(axis=None)
    assert (table.central - table["16"] < (table.central - table.greedy) / 3).all()
