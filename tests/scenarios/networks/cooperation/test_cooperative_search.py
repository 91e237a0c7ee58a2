import itertools

import numpy as np
import pytest

import ibnumba as ib
from ibnumba.scenarios.networks.cooperation import flow, growth, hearing, plan, search, starts, sweeps
from tests.scenarios.networks.cooperation import naive
from tests.scenarios.networks.cooperation.naive import network


def equal(count, snr_db=8, levels=4, capacity=0.5):
    source = ib.Source.ask(4)
    return ib.Network(source, [ib.Sensor(ib.Channel.awgn(source, snr_db, bins=64), levels, capacity)] * count)


# A slightly uneven prior, so that no rounding has a tie to break.
UNEVEN = ib.Source(np.random.default_rng(4).dirichlet(np.full(64, 300)), points=ib.Source.qam(64).points)
QAM = ib.Network(UNEVEN, [ib.Sensor(ib.Channel.awgn(UNEVEN, 16, bins=16), 8, 1.5)] * 3)


def binary_tree(count):
    return [[child for child in (2 * m - count - 1, 2 * m - count) if child >= 0] for m in range(count)]


def first_pass(net, hears, levels, **options):
    driver = ib.CooperativeIB(net, hears=hears, **options)
    team = search.team_of(driver._designer, driver._hears, levels)
    return flow.Flow(team, search.design_detail(team)).run(lambda place: starts.in_turn(place, starts.plain))


@pytest.mark.parametrize("options", [{"message_levels": 1}, {"hears": [[]] * 3}])
@pytest.mark.parametrize("deterministic", [False, True])
def test_no_message_gives_the_greedy_design(options, deterministic):
    greedy = ib.GreedyIB(equal(3), deterministic=deterministic).run()
    design = ib.CooperativeIB(equal(3), deterministic=deterministic, **options).run()
    assert (design.relevance, design.exchanged) == (greedy.relevance, 0)
    assert all(
        (ours.pmf == theirs.pmf).all() for ours, theirs in zip(design.quantizers, greedy.quantizers, strict=True)
    )
    assert design.fuse([[0, 1, 0]]) == pytest.approx(greedy.fuse([[0, 1, 0]]))


@pytest.mark.parametrize(("seed", "hears", "capacity"), [(1, "chain", 0.3), (2, "broadcast", 0.1), (3, "chain", None)])
def test_more_levels_never_give_less(seed, hears, capacity):
    net = network([2, 2, 2], capacity, seed=seed, bins=12)
    found = [ib.CooperativeIB(net, hears=hears, message_levels=size).run() for size in (1, 2, 3, 5, 9, 12)]
    assert all(low.relevance <= high.relevance for low, high in itertools.pairwise(found))
    assert found[-1].history[[0, 1, 2, 4, 7, 8]].tolist() == [each.relevance for each in found]
    assert found[-1].relevance <= net.ceiling()[1]


def test_a_tandem_reaches_the_best_of_all_tables():
    net = network([1, 2], bins=4)
    (first, second), prior = (each.channel.pmf for each in net.sensors), net.source.pmf
    tables = {size: np.eye(2)[list(itertools.product(range(2), repeat=size))] for size in (4, 8)}
    joints = np.einsum("x,xa,mau,xb,qubz->mqzx", prior, first, tables[4], second, tables[8].reshape(-1, 2, 4, 2))
    best = max(naive.relevance({(0, z): p for z, p in enumerate(each)}) for each in joints.reshape(-1, 2, 3))
    assert ib.CooperativeIB(net, message_levels=2).run().relevance == pytest.approx(best, abs=1e-12)


def test_messages_that_carry_the_whole_reading_reach_central_design():
    net = network([1, 3], bins=4)
    both = np.einsum("x,xa,xb->xab", net.source.pmf, *(each.channel.pmf for each in net.sensors)).reshape(3, -1)
    central = ib.ScalarIB(both, 3).run().relevance
    assert ib.CooperativeIB(net, message_levels=4).run().relevance == pytest.approx(central)


def test_messages_are_designed_for_the_receiver():
    """A bit that tells most of the state is the sign, which the receiver soon has anyway."""
    design = ib.CooperativeIB(equal(5), message_levels=2).run()
    assert first_pass(equal(5), "chain", 2).relevance < 1.57
    assert design.relevance > 1.71
    assert np.count_nonzero(np.diff(design.messages[0].labels)) > 1 or design.side_relevances[2:].min() < 0.7


@pytest.mark.parametrize(
    ("net", "options", "floor"),
    [
        (equal(5), {"message_levels": 8}, 1.91),
        (equal(4, capacity=0.6), {"hears": "broadcast"}, 1.82),
        (equal(5), {"deterministic": True}, 1.41),  # 1.40 if prices are not steadied.
        (equal(5), {"overhear": True}, 1.19),
        (QAM, {}, 3.945),  # 3.933 without a message from the solver.
    ],
)
def test_known_levels_are_reached(net, options, floor):
    assert ib.CooperativeIB(net, **options).run().relevance > floor


@pytest.mark.parametrize("hears", ["chain", "broadcast", [[], [], [0], [1, 2]]])
def test_the_pass_back_gives_the_slopes_of_the_merit(hears, monkeypatch):
    monkeypatch.setattr(plan, "FEW_LISTS", 1)
    is_tree = not isinstance(hears, str)  # There the slopes leave out what a branch does to the rates of another.
    start = first_pass(network([2, 3, 2, 2], None if is_tree else 0.2, target=[0, 1, 1], links=[2]), hears, 2)
    team, rng = start.team, np.random.default_rng(0)
    rules = {m: rule._replace(indices=0.8 * rule.indices + 0.2 / len(rule.indices)) for m, rule in start.rules.items()}
    change = rng.normal(size=rules[0].indices.shape) * 1e-6
    moved = rules | {0: rules[0]._replace(indices=rules[0].indices + change - change.mean(axis=0))}
    before, after = (flow.Flow(team, start.detail).scored(each) for each in (rules, moved))
    prices = np.array([0, *(1 / rules[m].g for m in (1, 2, 3))])
    gain = after.relevance - before.relevance - prices @ (after.rates - before.rates)
    place = flow.Place(team, 0, before.traces[0].table, None)
    slopes = sweeps._slopes(place, sweeps.worths_of(before)(0))
    gates = [team.nodes[0].gate(each[0]) for each in (rules, moved)]
    assert np.vdot(slopes, gates[1] - gates[0]) / np.log(2) == pytest.approx(gain, rel=1e-3)


def test_new_message_levels_are_used_and_change_nothing():
    small, large = (first_pass(equal(3), "broadcast", size) for size in (2, 5))
    grown = flow.Flow(large.team, large.detail).run(growth.Growth(small.team.plan, small.rules))
    assert (grown.relevance, *grown.rates) == pytest.approx((small.relevance, *small.rates), abs=1e-12)
    assert set(grown.rules[1].messages) == set(range(5))


def test_a_price_takes_the_place_of_the_capacities():
    greedy, design = (driver(equal(3)).run(beta=0.3) for driver in (ib.GreedyIB, ib.CooperativeIB))
    assert design.relevance - 0.3 * design.rates.sum() > greedy.relevance - 0.3 * greedy.rates.sum() + 0.05
    assert design.betas == pytest.approx([0.3] * 3)


def test_a_curve_rises_and_shares_a_total():
    curve = ib.CooperativeIB(equal(3, capacity=None), message_levels=2).curve([0, 0.6, 1.5])
    assert curve.relevances[0] == 0 and (np.diff(curve.relevances) > 0.3).all()
    assert curve.designs[1].rates == pytest.approx([0.2] * 3, abs=1e-3)


def test_a_seed_repeats_and_effort_gains():
    driver = ib.CooperativeIB(equal(4), rng=np.random.default_rng(3), effort=6)
    assert driver.run().relevance == driver.run().relevance > ib.CooperativeIB(equal(4), effort=0).run().relevance


@pytest.mark.parametrize("hears", ["chain", "broadcast", binary_tree(31)], ids=["chain", "broadcast", "tree"])
def test_simulation_confirms_the_bounds_of_many_sensors(hears):
    net = equal(31, -4, capacity=0.05)
    design = ib.CooperativeIB(net, hears=hears, message_levels=2, max_loss=0.05).run()
    (low, high), score = design.relevance_bounds, design.simulate(10_000)
    assert low < high < low + 0.05 and low > 1.3 * ib.GreedyIB(net).run().relevance_bounds[1]
    assert low - 4 * score.relevance_se < score.relevance < high + 4 * score.relevance_se
    assert (design.rates <= 0.05 + 1e-12).all() and design.risk("error", rows=2000).standard_error > 0


@pytest.mark.parametrize("hears", ["chain", "broadcast", binary_tree(1000), [[]] * 999 + [range(999)]], ids=range(4))
def test_the_plan_of_a_thousand_sensors_is_linear_in_size(hears):
    inputs, sizes = hearing.with_summaries(hearing.checked_hears(hears, 1000), [4] * 1000, [64] * 1000)
    steps = plan.Plan(1000, inputs, sizes).steps
    assert len(steps) <= 2000 and max(step.lists for step in steps) <= 512


def test_wide_bounds_are_warned_of_once():
    with pytest.warns(RuntimeWarning, match="known only to") as caught:
        ib.CooperativeIB(equal(14, 0), message_levels=2, max_loss=0, effort=0).run()
    assert len(caught) == 1


GRID = [[k for k in (m - 20, m - 1) if k >= 0] for m in range(400)]


@pytest.mark.parametrize(
    ("net", "options", "message"),
    [
        (equal(3), {"hears": [[2], [0], [1]]}, "cycle: sensor 0 hears 2 hears 1 hears 0"),
        (equal(2), {"hears": [[], [1]]}, "cycle: sensor 1 hears 1"),
        (equal(2), {"hears": [[1], []]}, r"hears\[0\] names sensor 1, which comes later"),
        (equal(2), {"hears": [[], [-1]]}, r"hears\[1\] must list sensors by their numbers, 0 to 1"),
        (equal(2), {"hears": [[], [0.5]]}, "by their numbers"),
        (equal(2), {"hears": [[]]}, "one for each of the 2 sensors"),
        (equal(2), {"hears": [0, 0]}, "a list of senders for each sensor"),
        (equal(2), {"hears": "chian"}, "did you mean 'chain'"),
        (equal(2), {"message_levels": 0}, "message_levels must be a whole number from 1 to 256"),
        (equal(2), {"message_levels": 2, "overhear": True}, "drop message_levels"),
        (network([2, 2], 0.5, links=[0]), {"overhear": True}, "through a noisy link"),
        (equal(400), {"hears": GRID}, "combinations of linked messages"),
        (equal(3000), {"hears": "broadcast"}, "pairs of sensors"),
        (equal(3000), {"message_levels": 256}, "use fewer message_levels"),
    ],
)
def test_mistakes_are_refused_at_once(net, options, message):
    with pytest.raises(ValueError, match=message):
        ib.CooperativeIB(net, **options)


def test_starts_on_grouped_states_are_small_and_as_good(monkeypatch):
    source, problems, problem = ib.Source.gaussian(80), [], starts._problem
    network = ib.Network(source, [ib.Sensor(ib.Channel.awgn(source, 6, bins=32), 2)] * 3)
    monkeypatch.setattr(starts, "_problem", lambda *given: problems.append(problem(*given)) or problems[-1])
    grouped = ib.CooperativeIB(network, hears=[[], [], [0, 1]], message_levels=2).run()
    assert max(len(each.observation.prior) for each in problems) <= 4 * 32
    monkeypatch.setattr(starts, "STATE_GROUPS", 80)
    assert (
        grouped.relevance > ib.CooperativeIB(network, hears=[[], [], [0, 1]], message_levels=2).run().relevance - 0.01
    )


def test_redraws_find_better_lookup_tables(monkeypatch):
    source = ib.Source([0.22, 0.26, 0.28, 0.24], points=ib.Source.ask(4).points)
    nets = [ib.Network(source, [ib.Sensor(ib.Channel.awgn(source, snr), 2)] * 3) for snr in (6, 7, 8, 9, 10)]
    redrawn = [ib.CooperativeIB(net).run().relevance for net in nets]
    monkeypatch.setattr(search, "LOOKUP_BUDGETS", [each._replace(redraws=0) for each in search.LOOKUP_BUDGETS])
    assert sum(redrawn) > sum(ib.CooperativeIB(net).run().relevance for net in nets) + 0.005
