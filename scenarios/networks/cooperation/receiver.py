"""Bayes' rule for indices that depend on each other through messages which the receiver never sees."""

import numpy as np

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.kernels.cooperation.gates import carry_rows
from ibnumba.kernels.measured.lookup import MISSING
from ibnumba.scenarios.core.information import floored_log
from ibnumba.scenarios.models.bins import starts_of
from ibnumba.scenarios.networks.cooperation.plan import BLANK, JOIN, OWN
from ibnumba.scenarios.networks.cooperation.team import Rule, Team
from ibnumba.scenarios.receivers.receiver import Receiver

UNLIKELY = 1e-100  # Stands for a probability of 0, so that contradictory symbols leave a posterior.
BATCH_ENTRIES = 2**16


class RelayReceiver(Receiver):
    """The forward algorithm along a team's plan, for each state.

    Attributes:
        gates: for each node, p(message, symbol | state, heard) as [x, h, u, 1 + z]. Column 0 is for a missing symbol.
    """

    def __init__(self, team: Team, rules: dict[int, Rule]) -> None:
        network = team.designer.network
        self.team, self.target, self.starts = team, network.wanted, starts_of(network._symbols)
        self.gates = [with_missing(node.linked(node.gate(rules[m]))) for m, node in enumerate(team.nodes)]

    def _posteriors(self, symbols: Ints) -> tuple[Floats, int]:
        posteriors = np.empty((len(symbols), self.target.states))
        if strays := np.count_nonzero((symbols < MISSING) | (symbols >= np.diff(self.starts))):
            return posteriors, int(strays)
        widest = len(self.team.prior) * max(step.lists for step in self.team.plan.steps)
        stride = max(BATCH_ENTRIES // widest, 64)
        for first in range(0, len(symbols), stride):
            logs = self._log_joint(np.ascontiguousarray(symbols[first : first + stride].T - MISSING))
            joint = self.team.of_target(np.exp(logs - logs.max(axis=0)))
            posteriors[first : first + stride] = (joint / joint.sum(axis=0)).T
        return posteriors, 0

    def _log_joint(self, columns: Ints) -> Floats:
        """ln p(x, symbols) as [x, row]."""
        team, side, rows = self.team, self.team.designer.network.side, columns.shape[1]
        logs, none = floored_log(team.prior)[:, None].repeat(rows, axis=1), np.zeros(rows, np.int64)
        if side is not None:
            logs += floored_log(with_missing(side.pmf))[:, columns[-1]]
        certain, beliefs = np.ones((len(logs), 1, rows)), dict[int, Floats]()
        for t, step in enumerate(team.plan.steps):
            base, other = (certain if each in (OWN, BLANK) else beliefs.pop(each) for each in (step.base, step.other))
            if step.node == JOIN:
                beliefs[t] = (base[:, :, None] * other[:, None]).reshape(len(logs), -1, rows)
            else:
                gate, beliefs[t] = self.gates[step.node], np.zeros((len(logs), step.lists, rows))
                own = columns[step.node] if step.node < team.plan.sensors else none
                carry_rows(step.wiring, base, gate.reshape(*gate.shape[:2], -1), own, beliefs[t], logs)
        return logs


def with_missing(table: Floats) -> Floats:
    """A table whose last axis is the symbol, with a first entry for any symbol."""
    anything = table.sum(axis=-1, keepdims=True)
    return np.concatenate([anything, table + UNLIKELY * anything], axis=-1)
