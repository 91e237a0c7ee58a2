from ibnumba.figures import joint


def test_each_step_of_cooperation_gains(computed, monkeypatch):
    monkeypatch.setitem(joint.GRID, "total", [1, 2.5])
    table = computed(joint).pivot_table("relevance", "total", "method")
    assert (table[["independent", "greedy", "joint", "central"]].diff(axis=1).iloc[:, 1:] > 0.02).all(axis=None)
    assert (table.central <= table.ceiling).all()
    assert table.joint[2.5] > 1.355
