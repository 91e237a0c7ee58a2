"""Tables through gates: forwards for probabilities, backwards for what they are worth."""

from typing import NamedTuple

import numpy as np

from ibnumba.kernels.arrays import Cube, IntMatrix, IntVector, Matrix, OutCube, OutMatrix
from ibnumba.kernels.elementary import log
from ibnumba.kernels.jit import kernel

# What `carry` adds to.
LATER, EARLIER, GATE = range(3)


class Wiring(NamedTuple):
    heard: IntVector  # h for each l
    after: IntMatrix  # the next l for each l and u


@kernel()
def fill_gate(channel: Matrix, messages: IntVector, indices: Matrix, gate: OutCube) -> None:
    """Add up a gate from the message [i] and p(z|i) as [z, i] of each input i = (h, y)."""
    (states, bins), levels = channel.shape, len(indices)
    for h in range(gate.shape[1]):
        first = 0
        for end in range(1, bins + 1):  # Run by run of one message, so that the sums vectorise.
            if end == bins or messages[h * bins + end] != messages[h * bins + first]:
                for x in range(states):
                    for z in range(levels):
                        likelihoods, shares, total = channel[x, first:end], indices[z, h * bins + first :], 0.0
                        for y in range(end - first):
                            total += likelihoods[y] * shares[y]
                        gate[x, h, messages[h * bins + first] * levels + z] += total
                first = end


@kernel()
def carry(wiring: Wiring, task: int, earlier: OutCube, gate: OutCube, later: OutCube) -> None:
    """Add to one of the three the slope in it of sum earlier[x, l, s] gate[x, h, (u, z)] later[x, l', (z, s)]."""
    (states, lists, size), sent = earlier.shape, wiring.after.shape[1]
    symbols = gate.shape[2] // sent
    for x in range(states):
        for live in range(lists):
            before, shares = earlier[x, live], gate[x, wiring.heard[live]]
            for u in range(sent):
                for z in range(symbols):
                    behind, share = later[x, wiring.after[live, u], z * size :], shares[u * symbols + z]
                    if task == GATE:
                        for s in range(size):
                            share += before[s] * behind[s]
                        shares[u * symbols + z] = share
                    elif share != 0.0 and task == LATER:
                        for s in range(size):
                            behind[s] += share * before[s]
                    elif share != 0.0:
                        for s in range(size):
                            before[s] += share * behind[s]


@kernel()
def carry_rows(wiring: Wiring, earlier: Cube, gate: Cube, symbols: IntVector, later: OutCube, logs: OutMatrix) -> None:
    """Beliefs p(l | x, row) as [x, l, row] through a gate, given each row's symbol z.

    The gate's first symbol stands for any. Adds ln p(z | x, earlier symbols) to `logs` [x, row].
    """
    (states, lists, rows), sent = earlier.shape, wiring.after.shape[1]
    width = gate.shape[2] // sent
    for x in range(states):
        for live in range(lists):
            for u in range(sent):
                before, behind = earlier[x, live], later[x, wiring.after[live, u]]
                shares = gate[x, wiring.heard[live], u * width :]
                for row in range(rows if shares[0] > 0.0 else 0):
                    behind[row] += before[row] * shares[np.uint64(symbols[row])]
        for row in range(rows):
            total = 0.0
            for live in range(later.shape[1]):
                total += later[x, live, row]
            logs[x, row] += log(total)
            for live in range(later.shape[1]):
                later[x, live, row] /= total
