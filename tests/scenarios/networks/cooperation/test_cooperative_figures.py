"""What a cooperative design reports and does, against an enumeration of every case."""

import functools

import numpy as np
import pytest
from matplotlib.figure import Figure

import ibnumba as ib
from ibnumba.scenarios.networks.cooperation import hearing, plan, scoring
from tests.scenarios.networks.cooperation import naive
from tests.scenarios.networks.cooperation.naive import network

TREE = [[], [], [], [0, 1], [2, 3]]
SIDE = ib.Channel([[0.8, 0.2], [0.5, 0.5], [0.1, 0.9]])
CASES = {
    "chain": (network([2, 3, 2], 0.25), {"message_levels": 3}),
    "broadcast": (network([2, 2, 2, 2], 0.2), {"hears": "broadcast", "message_levels": 2}),
    "diamond": (network([2, 1, 2, 2], 0.3), {"hears": [[], [0], [0], [2, 1]], "message_levels": 2}),
    "relay tree": (network([1, 1, 1, 1, 3]), {"hears": TREE, "message_levels": 3}),
    "forest": (network([2, 2, 2, 2, 2], 0.2, side=SIDE), {"hears": [[], [], [], [0], [1]], "message_levels": 2}),
    "tables": (network([3, 3, 3], 0.6), {"deterministic": True, "message_levels": 2}),
    "links": (network([2, 2, 2], 0.3, links=[0, 2]), {"message_levels": 2}),
    "hidden": (network([2, 2, 2], 0.2, target=[0, 1, 0], side=SIDE), {"message_levels": 2}),
    "overhear": (network([3, 2, 3], 0.7, seed=1), {"overhear": True}),
    "overhear noisy": (network([2, 1, 2, 2], links=[0, 2]), {"overhear": True, "hears": [[], [], [0, 1], [2]]}),
    "no capacity": (network([2, 2], 0.0), {}),
}
CASES |= {f"{name}, apart": CASES[name] for name in ("relay tree", "forest")}
CASES |= {"summaries": CASES["broadcast"], "overheard summaries": (network([2] * 4, 0.7), {"overhear": True})}


@functools.cache
def solved(name):
    net, options = CASES[name]
    with pytest.MonkeyPatch.context() as patch:
        if "apart" in name:
            patch.setattr(plan, "FEW_LISTS", 1)
        if "summaries" in name:
            patch.setattr(hearing, "MAX_HEARD", 4)
            patch.setattr(hearing, "SUMMARY_LEVELS", 4)
        design = ib.CooperativeIB(net, **options).run()
        assert bool(design.summaries) == ("summaries" in name)
        assert any(step.node == plan.JOIN for step in design._team.plan.steps) == ("apart" in name)
    return design, *naive.figures(design)


@pytest.mark.parametrize("name", CASES)
def test_the_figures_are_true_and_within_the_capacities(name):
    design, joint, rates, spent = solved(name)
    assert design.relevance_bounds == pytest.approx((naive.relevance(joint),) * 2, abs=1e-10)
    assert design.rates == pytest.approx(rates, abs=1e-10)
    assert (rates <= design.network.capacities + 1e-10).all()
    assert design.message_entropies == pytest.approx(spent * (not design.overhear), abs=1e-10)
    assert design.exchanged == pytest.approx(design.message_entropies.sum())
    assert design.risk("error") == pytest.approx(sum(p.sum() - p.max() for p in joint.values()), abs=1e-10)
    assert [each is None for each in design.messages] == [all(m not in h for h in design.hears) for m in design.order]


@pytest.mark.parametrize("name", [name for name in CASES if name not in ("no capacity", "overhear noisy")])
def test_cooperation_gains(name):
    design = solved(name)[0]
    is_table = design.overhear or name == "tables"
    assert design.relevance > ib.GreedyIB(design.network, deterministic=is_table).run().relevance + 1e-4
    assert not is_table or all(each.deterministic for each in design.quantizers)


@pytest.mark.parametrize("name", CASES)
def test_fuse_is_bayes_rule_also_with_a_missing_index(name):
    design, joint, *_ = solved(name)
    outcomes, masses = (
        np.array(each) for each in zip(*[each for each in joint.items() if each[1].sum() > 1e-12], strict=True)
    )
    rows = np.roll(outcomes, -1, axis=1)[:, : len(design._names)]
    assert design.fuse(rows) == pytest.approx(masses / masses.sum(axis=1, keepdims=True), abs=1e-9)
    summed = masses[(rows[:, 1:] == rows[0, 1:]).all(axis=1)].sum(axis=0)
    assert design.fuse([-1, *rows[0, 1:]]) == pytest.approx(summed / summed.sum(), abs=1e-6)


@pytest.mark.parametrize("name", CASES)
def test_simulation_and_encoded_rows_confirm_the_relevance(name):
    design, joint, *_ = solved(name)
    net, rng = design.network, np.random.default_rng(1)
    doubt = sum(naive.entropy(p) - naive.entropy([p.sum()]) for p in joint.values())
    states = rng.choice(net.source.states, 20_000, p=net.source.pmf)
    channels = [each.channel for each in net.sensors] + [net.side] * (net.side is not None)
    readings = np.array(
        [(rng.random(len(states)) > each.pmf.cumsum(axis=1)[states, :-1].T).sum(axis=0) for each in channels]
    )
    for score in (
        design.simulate(20_000),
        design.score(states if net.target is None else net.target[states], readings.T),
    ):
        assert score.log_loss == pytest.approx(doubt, abs=4 * score.log_loss_se + 1e-9)


@pytest.mark.parametrize("name", CASES)
def test_it_is_saved_printed_and_drawn(name, tmp_path):
    design = solved(name)[0]
    design.save(tmp_path / "design.json")
    loaded, readings = ib.load(tmp_path / "design.json"), np.arange(9 * len(design._names)).reshape(9, -1) % 2
    assert loaded.fuse(loaded.encode(readings)) == pytest.approx(design.fuse(design.encode(readings)))
    assert repr(loaded) == repr(design)
    assert design.overhear or f"{design.exchanged:.4f} bit to each other" in repr(design)
    assert loaded.plot(Figure().subplots()).has_data()


def test_a_sensor_without_a_reading_sends_no_index_and_its_likeliest_message():
    design = solved("chain")[0]
    net = design.network
    tables = ib.CooperativeIB(network([2, 3, 2]), message_levels=3).run()
    likeliest = (net.source.pmf @ net.sensors[0].channel.pmf @ tables.messages[0].pmf).argmax()
    stand_in = tables.messages[0].labels.tolist().index(likeliest)
    rows = np.array([[np.nan, y, z] for y in range(6) for z in range(6)])
    indices = tables.encode(rows)
    assert (indices[:, 0] == -1).all()
    assert (indices[:, 1:] == tables.encode(np.nan_to_num(rows, nan=stand_in))[:, 1:]).all()
    assert (design.encode([[1, np.nan, 2]]) >= 0).tolist() == [[True, False, True]]


def test_indices_that_cannot_occur_leave_a_posterior_and_strays_are_refused():
    design = solved("no capacity")[0]
    assert design.fuse([1, 1]) == pytest.approx(design.network.source.pmf)
    with pytest.raises(ValueError, match="indices of sensor 1 must be from 0 to 1"):
        design.fuse([0, 2])


@pytest.mark.parametrize("hears", ["chain", [[], [], [], [], [0, 1], [2, 3], [4, 5]]])
def test_compressed_bounds_hold_the_truth(hears, monkeypatch):
    monkeypatch.setattr(plan, "FEW_LISTS", 1)
    design = ib.CooperativeIB(network([3] * 7, 0.15), hears=hears, message_levels=2).run()
    flow = scoring.Flow(design._team, scoring.Detail(5, 5, 2**20), is_final=True).scored(design._rules)
    low, high = flow.bounds
    assert low + 1e-3 < design.relevance < high < low + 0.5
    assert (flow.rates >= design.rates - 1e-12).all() and flow.rates.sum() > design.rates.sum() + 1e-3
