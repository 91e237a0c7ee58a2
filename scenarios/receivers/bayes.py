"""Bayes' rule on a model: p(state | z) ~ p(state) prod_m p(z_m | state), summed over the states of each target."""

import functools
import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.kernels.elementary import TINY
from ibnumba.kernels.measured import fusion
from ibnumba.kernels.tables import pool_columns
from ibnumba.scenarios.core.batches import batches
from ibnumba.scenarios.core.information import floored_log, one_hot, pooled, product
from ibnumba.scenarios.models.bins import starts_of
from ibnumba.scenarios.models.encoders import Mappings
from ibnumba.scenarios.models.source import Source
from ibnumba.scenarios.receivers.receiver import Receiver

JOINT_ENTRIES = 2**17


class BayesReceiver(Receiver):
    """For sensors that are independent given the state.

    A probability of 0 counts as 1e-300, so symbols that contradict each other leave the states that the fewest of them
    rule out.

    Attributes:
        tables: for each sensor, p(received symbol | state), shape (states, symbols).
        wanted: the target of each state; None if the target is the whole state.
        log_prior, logs: ln p(state), and the logarithms of all tables stacked as [symbol, state].
    """

    def __init__(self, target: Source, prior: Floats, tables: Sequence[Floats], wanted: Ints | None = None) -> None:
        self.target, self.tables, self.wanted = target, tables, wanted
        self.log_prior, self.starts = floored_log(prior), starts_of(table.shape[1] for table in tables)
        self.logs = np.ascontiguousarray(floored_log(np.concatenate(tables, axis=1)).T)

    def joints(self) -> Iterator[Floats]:
        """p(target, outcome) in batches that cover all outcomes."""
        inner, rest = np.exp(self.log_prior)[:, None], sorted(self.tables, key=lambda table: table.shape[1])
        while rest and (inner.shape[1] == 1 or inner.size * rest[-1].shape[1] <= JOINT_ENTRIES):
            inner = product(inner, rest.pop())
        members = None if self.wanted is None else one_hot(self.wanted, self.target.states)
        for columns in itertools.product(*(table.T for table in rest)):
            shares = np.prod([np.ones(len(inner)), *columns], axis=0)
            yield shares[:, None] * inner if members is None else members * shares @ inner

    def sampled_joints(self, rows: int, generator: np.random.Generator) -> Iterator[Floats]:
        """Batches of p(target, outcome) / q(outcome) as [row, target], for outcomes drawn from q.

        Errors may be too rare for the model ever to show one. So half of q is *near misses*: further states, each
        halfway between a state and the one of another target that is most like it.
        """
        prior, roots, count = np.exp(self.log_prior), [np.sqrt(table) for table in self.tables], self.target.states
        wanted = np.arange(count) if self.wanted is None else self.wanted
        likeness = self.log_prior / 2 + sum(floored_log(root @ root.T) for root in roots)
        rivals = np.where(wanted[:, None] == wanted, -np.inf, likeness).argmax(axis=1)
        halfway = (root * root[rivals] + 1e-150 for root in roots)
        tables = [
            np.vstack([table, each / each.sum(axis=1)[:, None]])
            for table, each in zip(self.tables, halfway, strict=True)
        ]
        widened = BayesReceiver(
            Source(np.full(count + 1, 1 / (count + 1))),
            np.tile(prior, 2) / 2,
            tables,
            np.append(wanted, np.full(len(wanted), count)),
        )
        for batch in batches(rows, 256 * (len(tables) + len(prior))):
            yield 2 * widened.fuse(widened.drawn(len(range(rows)[batch]), generator)[1])[:, :count]

    def drawn(self, rows: int, generator: np.random.Generator) -> tuple[Ints, Ints]:
        """The targets of so many rows of the model, and the symbols received."""
        prior, channels = self._samplers
        states = prior.replace(np.zeros((rows, 1), np.int64), generator)
        received = channels.replace(states.repeat(len(self.tables), axis=1), generator)
        return states[:, 0] if self.wanted is None else self.wanted[states[:, 0]], received

    @functools.cached_property
    def _samplers(self) -> tuple[Mappings, Mappings]:
        return Mappings([np.exp(self.log_prior)[None]]), Mappings(self.tables)

    def _posteriors(self, symbols: Ints) -> tuple[Floats, int]:
        if self.wanted is None:
            return self._of_states(symbols)
        posteriors, strays = np.empty((len(symbols), self.target.states)), 0
        for rows in batches(len(symbols), 256 * len(self.log_prior)):  # Small, as the states may be many.
            of_states, own_strays = self._of_states(symbols[rows])
            posteriors[rows], strays = pool_columns(of_states, self.wanted, self.target.states), strays + own_strays
        return posteriors, strays

    def _of_states(self, symbols: Ints) -> tuple[Floats, int]:
        posteriors = np.empty((len(symbols), len(self.log_prior)))
        return posteriors, fusion.fuse(symbols, self.log_prior, self.logs, self.starts, posteriors.reshape(-1))


def merged_outcomes(tables: Sequence[Floats]) -> Floats | None:
    """p(outcome | state) of all tables together, with outcomes of equal likelihood ratios as one; None if too many."""
    merged = tables[0]
    for table in tables[1:]:
        if merged.size * table.shape[1] > 8 * JOINT_ENTRIES:
            return None
        merged = product(merged, table)
        ratios = floored_log(merged / np.maximum(merged.max(axis=0), TINY)).round(8)
        merged = pooled(merged, np.unique(ratios, axis=1, return_inverse=True)[1].ravel())
    return merged
