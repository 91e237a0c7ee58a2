import numpy as np
import pytest
from scipy.special import logsumexp, softmax

from ibnumba.kernels.bottleneck.response import Stakes, respond
from ibnumba.kernels.cooperation import gates

X, H, U, Z, Y = 3, 2, 3, 4, 7


def test_a_gate_and_its_three_slopes_are_the_plain_sums():
    rng = np.random.default_rng(0)
    channel, messages, indices = rng.random((X, Y)), rng.integers(U, size=H * Y), rng.random((Z, H * Y))
    gate = np.zeros((X, H, U * Z))
    gates.fill_gate(channel, messages, indices, gate)
    full = np.einsum("xy,hyu,zhy->xhuz", channel, np.eye(U)[messages].reshape(H, Y, U), indices.reshape(Z, H, Y))
    assert gate == pytest.approx(full.reshape(gate.shape))
    wiring = gates.Wiring(rng.integers(H, size=5), rng.integers(6, size=(5, U)))
    heard, after = np.eye(H)[wiring.heard], np.eye(6)[wiring.after]
    earlier, later = rng.random((X, 5, 2)), rng.random((X, 6, Z, 2))
    operands = {gates.EARLIER: ("xls", earlier), gates.GATE: ("xhuz", full), gates.LATER: ("xkzs", later)}
    for task, (axes, _) in operands.items():
        (first, a), (second, b) = (each for other, each in operands.items() if other != task)
        tables = {other: each.reshape(*each.shape[:2], -1) * (other != task) for other, (_, each) in operands.items()}
        gates.carry(wiring, task, *tables.values())
        assert tables[task].ravel() == pytest.approx(
            np.einsum(f"lh,luk,{first},{second}->{axes}", heard, after, a, b).ravel()
        )


@pytest.mark.parametrize("is_hard", [False, True])
@pytest.mark.parametrize("capacity", [np.inf, 0.45])
def test_the_response_is_the_best_pair_for_each_input(is_hard, capacity):
    rng = np.random.default_rng(1)
    channel, masses = rng.dirichlet(np.ones(Y), X), rng.dirichlet(np.ones(H * X)).reshape(H, X)
    worths = rng.normal(size=(H, U * Z, X)) * masses[:, None]
    logs = np.log([0.7, 0.15, 0.1, 0.05])[:, None] * masses[:, None]
    messages, mapping = np.zeros(H * Y, np.int64), np.full((Z, H * Y), 1 / Z)
    g = respond(Stakes(channel, masses, worths, logs), is_hard, capacity, 2.0, messages, mapping)
    mass = (masses @ channel).ravel()
    u, v = (np.einsum("hkx,xy->khy", each, channel).reshape(-1, Z, H * Y) / mass for each in (logs, worths))
    assert (messages == (np.max if is_hard else logsumexp)(u + 2.0 * v, axis=1).argmax(axis=0)).all()
    scores = u[0] + g * np.take_along_axis(v, messages[None, None], 0)[0]
    assert mapping == pytest.approx(np.eye(Z)[scores.argmax(axis=0)].T if is_hard else softmax(scores, axis=0))
    rate = mass @ (mapping * (np.log(mapping + 1e-300) - u[0])).sum(axis=0)
    assert g == 2.0 if capacity == np.inf else capacity - 1e-9 < rate <= capacity or is_hard
    if is_hard and capacity < np.inf:  # A slightly lower price would be too low.
        assert (
            rate
            <= capacity
            < -mass @ np.take_along_axis(u[0], (scores + 1e-3 * (scores - u[0])).argmax(axis=0)[None], 0)[0]
        )
