"""The clustering methods, and the default search that combines them.

The search groups the items into a few atoms. On those it tries intervals along the principal axis, agglomerative
merging and the caller's starts, then kicks the best result out of its local optimum for as long as that helps.
The finalists are refined on the items themselves.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.kernels.clustering.reassign import UNASSIGNED
from ibnumba.kernels.elementary import LN2
from ibnumba.scenarios.clustering.columns import (
    has_ordered_posteriors,
    in_order_of_use,
    last_members,
    nearest_possible,
    principal_order,
    sampled,
)
from ibnumba.scenarios.clustering.items import Items
from ibnumba.scenarios.core.information import ROUNDING
from ibnumba.scenarios.core.racing import Settings

METHODS = ("auto", "merge", "reassign", "intervals")

ATOMS = 96
MAX_ATOM_STATES = 48  # With more states, similar items are too far apart to be grouped blindly.
MAX_MERGED = 2048
MAX_SEARCHED = 2**16
MAX_SEARCHED_ENTRIES = 2**21
MAX_REASSIGNED = 2**21  # Entries.
# Each kick of a round frees this share of the items. Items too many to merge get fewer, harder kicks.
FREED, KICK_ROUNDS = (0.0, 0.0, 0.0, 0.0, 0.3, 0.3, 0.3, 0.3), 12
FREED_IF_MANY, KICK_ROUNDS_IF_MANY = (0.5, 0.5), 3
RESTARTS = 2
RANDOM_STARTS = 12
PATIENCE = 2
KICK_WORK = 40_000_000  # Summed over the first passes of all kicks.
FINALISTS = 3
CLEAN = 0.3  # Bits of H(X|Y).


@dataclass
class Search:
    """One clustering run. `history` is the best worth after each stage, in nats and up to a constant."""

    settings: Settings
    converged: bool = True
    history: list[float] = field(default_factory=list)

    def labels(self, items: Items, method: str = "auto", starts: Ints | None = None) -> Ints:
        """Each item's cell. The method "reassign" only improves the `starts`, if there are any; "auto" adds them."""
        possible = items.joint.sum(axis=0) > 0
        if not possible.all():
            kept = replace(items, joint=items.joint.compress(possible, axis=1))
            labels = self.labels(kept, method, None if starts is None else starts.compress(possible, axis=1))
            return labels[nearest_possible(possible)]
        if items.levels == 1 or (items.size <= items.levels and items.beta == 0):
            return np.arange(items.size) % items.levels
        items = replace(items, levels=min(items.levels, items.size))
        if method == "merge":
            atoms, groups = items.atoms(max(MAX_MERGED, items.levels))
            return in_order_of_use(atoms.merged()[groups])
        if method == "reassign":
            return in_order_of_use(
                self._best(items, self._random(items, RANDOM_STARTS) if starts is None else starts.copy())
            )
        if method == "intervals":
            return in_order_of_use(items.intervals(principal_order(items.joint)))
        return in_order_of_use(self._search(items, starts))

    def _search(self, items: Items, starts: Ints | None) -> Ints:
        if items.is_binary:
            return items.intervals(principal_order(items.joint))
        entries = np.count_nonzero(items.joint) / items.size + 1
        searched = max(min(MAX_SEARCHED, int(MAX_SEARCHED_ENTRIES / entries)), 16 * items.levels)
        if items.size > searched:
            sample = replace(
                items, joint=sampled(items.joint, searched // 2, np.random.default_rng(self.settings.seed))
            )
            cells = sample.cells(replace(self, history=[]).labels(sample))
            return self._refine(items, [cells, *([] if starts is None else map(items.cells, starts))])
        few_states = len(items.joint) <= MAX_ATOM_STATES
        finalists = []
        if few_states and starts is None and has_ordered_posteriors(items.joint):
            finalists.append(items.intervals())
            if suits_intervals(items):
                return self._best(items, np.array(finalists))
        atoms, groups = items.atoms(max(ATOMS, 4 * items.levels) if few_states else items.size)
        found = self._explore(atoms, None if starts is None else starts[:, last_members(groups)])
        if atoms is items:
            return np.asarray(found[0])
        return self._refine(items, [*map(atoms.cells, found), *map(items.cells, finalists)])

    def _explore(self, items: Items, starts: Ints | None) -> Ints:
        """The best distinct local optima."""
        first = [items.intervals(principal_order(items.joint))] if len(items.joint) <= MAX_ATOM_STATES else []
        mergeable = items.size <= max(ATOMS, min(4 * items.levels, MAX_MERGED))
        first += [items.merged()] if mergeable else list(self._random(items, RESTARTS))
        found = np.array([*first, *([] if starts is None else starts)])
        worths, settled = items.reassigned(found, self.settings.max_iterations)
        self.history.append(worths.max())
        shares, rounds = (FREED, KICK_ROUNDS) if mergeable else (FREED_IF_MANY, KICK_ROUNDS_IF_MANY)
        idle, effort = 0, self.settings.effort
        for attempt in range(int(effort * min(rounds, KICK_WORK // (len(shares) * items.pass_work)))):
            kicked = kick(found[worths.argmax()], shares, items, np.random.default_rng([self.settings.seed, attempt]))
            new_worths, new_settled = items.reassigned(kicked, self.settings.max_iterations)
            idle = 0 if new_worths.max() > worths.max() + ROUNDING else idle + 1
            found = np.concatenate([found, kicked])
            worths, settled = np.append(worths, new_worths), np.append(settled, new_settled)
            self.history.append(worths.max())
            if idle >= effort * PATIENCE:
                break
        ranks = np.argsort(-worths, kind="stable")
        self.converged = bool(settled[ranks[0]])
        distinct = np.concatenate([[True], worths[ranks[1:]] < worths[ranks[:-1]] - ROUNDING])
        return np.asarray(found[ranks[distinct][: FINALISTS if effort else 1]])

    def _refine(self, items: Items, candidates: list[Floats]) -> Ints:
        labels, worth, self.converged = max((items.nearest(cells) for cells in candidates), key=lambda run: run[1])
        self.history.append(worth)
        return labels if np.count_nonzero(items.joint) > MAX_REASSIGNED else self._best(items, labels[None])

    def _best(self, items: Items, starts: Ints) -> Ints:
        worths, settled = items.reassigned(starts, self.settings.max_iterations)
        best = int(worths.argmax())
        self.converged = bool(settled[best])
        self.history.append(worths[best])
        return np.asarray(starts[best])

    def _random(self, items: Items, count: int) -> Ints:
        return np.random.default_rng(self.settings.seed).integers(items.levels, size=(count, items.size))


def suits_intervals(items: Items) -> bool:
    """For ordered posteriors. Only a clean reading gains by joining distant cells, to spare levels or pack states."""
    equivocation = -replace(items, beta=0.0).worth(items.joint) / LN2
    return equivocation > CLEAN or (
        items.levels <= len(items.joint) and bool(np.ptp(items.joint.sum(axis=1)) < ROUNDING)
    )


def kick(labels: Ints, shares: tuple[float, ...], items: Items, rng: np.random.Generator) -> Ints:
    """Copies of a clustering with one cell dissolved and seeded anew; each also frees a share of the items."""
    cells = rng.integers(items.levels, size=len(shares))
    freed = (labels == cells[:, None]) | (rng.random((len(shares), items.size)) < np.array(shares)[:, None])
    kicked = np.where(freed, UNASSIGNED, labels)
    running = np.sqrt(items.joint.sum(axis=0)).cumsum()
    kicked[np.arange(len(shares)), running[:-1].searchsorted(rng.random(len(shares)) * running[-1])] = cells
    return kicked
