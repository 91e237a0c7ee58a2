"""A design carried over to messages with more levels, with no loss."""

import numpy as np

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.kernels.clustering.split import split_cells
from ibnumba.kernels.tables import pool_columns, row_entropies
from ibnumba.scenarios.networks.cooperation.flow import Place
from ibnumba.scenarios.networks.cooperation.plan import Plan
from ibnumba.scenarios.networks.cooperation.team import Rule


class Growth:
    """The `rules` of a `plan`, for larger messages. Each new level takes a part of an old one, and is heard alike."""

    def __init__(self, plan: Plan, rules: dict[int, Rule]) -> None:
        self.plan, self.rules, self.origins = plan, rules, dict[int, Ints]()

    def __call__(self, place: Place) -> Rule:
        m, node, old = place.step.node, place.node, np.zeros(1, np.int64)
        for sender in self.plan.inputs[m]:
            old = np.add.outer(old * self.plan.sizes[sender], self.origins[sender]).ravel()
        rule, bins = self.rules[m], node.channel.shape[1]
        rows = np.add.outer(old * bins, np.arange(bins)).ravel()
        messages, origins = rule.messages[rows], np.arange(node.sent) % self.plan.sizes[m]
        for level in range(self.plan.sizes[m], node.sent):
            unmerged = np.bincount(messages, _equivocations(place.seen.joint), node.sent)
            parted = (_equivocations(pool_columns(place.seen.joint, messages, node.sent)) - unmerged).argmax()
            members = np.flatnonzero(messages == parted)
            messages[members[split_cells(place.seen.joint.take(members, axis=1), 2, 2, 0.0) == 1]] = level
            origins[level] = origins[parted]
        self.origins[m] = origins
        return Rule(messages, rule.indices.take(rows, axis=1), rule.g)


def _equivocations(joint: Floats) -> Floats:
    """Each column's share of H(row | column)."""
    return row_entropies(joint.T.copy()) - row_entropies(joint.sum(axis=0)[:, None])
