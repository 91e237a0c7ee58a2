"""What the PCQ paper says about each figure, set against the figure's own table. docs/gallery.md lists the same."""

import numpy as np

from ibnumba.figures import pcq3, pcq4, pcq_team

MAX_THRESHOLDS = [-1.748, -1.050, -0.5006, 0, 0.5006, 1.050, 1.748]  # Max (1960), 8 levels of N(0, 1).


def test_no_weight_gives_lloyd_and_a_weight_gives_fewer_and_heavier_cells(computed):
    table = computed(pcq3)
    free, weighted = table[table.weight == 0], table[table.weight == 10]
    np.testing.assert_allclose(free["from"].iloc[1:] / np.sqrt(1.001), MAX_THRESHOLDS, atol=1e-3)
    assert weighted.probability.nlargest(3).sum() > 0.99
    assert weighted.error_probability.max() < free.error_probability.max() / 3


def test_pcq_beats_plq_and_random_starts_do_so_only_in_the_middle(computed):
    table, errors = computed(pcq4), np.linspace(0.005, 0.48, 96)
    plq, paper, default = (pcq4.distortions_at(errors, table, method) for method in ("plq", "paper", "default"))
    assert (np.diff(default) < 0).all()
    assert (default > 1).all()
    assert (default <= 1.001 * np.minimum(plq, paper)).all()
    middle = (errors > 0.12) & (errors < 0.3)
    assert (default[middle] < 0.85 * plq[middle]).all()
    assert (paper[middle] < plq[middle]).all()
    assert (paper[errors < 0.05] > plq[errors < 0.05]).any()


def test_predictability_pays_where_one_link_is_stronger_but_not_where_they_are_equal(computed):
    table = computed(pcq_team)
    equal, unequal = (table[table.links == links] for links in pcq_team.MEANS_DB)
    assert (table.pcq < table.shared - 0.2).all()
    assert equal.pcq.max() < equal.naive.max() + 0.02 and equal.pcq.iloc[-1] < equal.pcq.iloc[0]
    assert unequal.pcq.max() > max(unequal.naive.max(), unequal.fixed.max()) + 0.04
