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
FREED = 0.3  # The share of the items that a kick places anew.
KICKS, KICK_ROUNDS = 8, 12
KICKS_IF_MANY, KICK_ROUNDS_IF_MANY = 2, 3  # With too many items to merge.
SPARE_CELLS, SPARE_PASSES = 2, 12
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
        possible = items.mass > 0
        if not possible.all():
            starts = None if starts is None else starts.compress(possible, axis=1)
            return self.labels(items.only(possible), method, starts)[nearest_possible(possible)]
        if items.levels == 1 or (items.size <= items.levels and items.beta == 0):
            return np.arange(items.size) % items.levels
        items = items if items.levels <= items.size else replace(items, levels=items.size)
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
        if items.is_sparse:
            return np.asarray(self._explore(items, starts)[0])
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
        few_states = items.states <= MAX_ATOM_STATES
        if few_states and starts is None and has_ordered_posteriors(items.joint) and suits_intervals(items):
            return self._best(items, items.intervals()[None])
        atoms, groups = items.atoms(max(ATOMS, 4 * items.levels) if few_states else items.size)
        found = self._explore(atoms, None if starts is None else starts[:, last_members(groups)])
        if atoms is items:
            return np.asarray(found[0])
        return self._refine(items, [*map(atoms.cells, found)])

    def _explore(self, items: Items, starts: Ints | None) -> Ints:
        """The best distinct local optima."""
        mergeable = items.size <= max(ATOMS, min(4 * items.levels, MAX_MERGED)) and not items.is_sparse
        has_axis = items.states <= MAX_ATOM_STATES and not items.is_sparse
        first = [items.intervals(principal_order(items.joint))] if has_axis else []
        first.append(items.merged() if mergeable else self._coarsened(items))
        found = np.array([*first, *([] if starts is None else starts)])
        worths, settled = items.reassigned(found, self.settings.max_iterations)
        self.history.append(worths.max())
        kicks, rounds = (KICKS, KICK_ROUNDS) if mergeable else (KICKS_IF_MANY, KICK_ROUNDS_IF_MANY)
        idle, effort = 0, self.settings.effort
        for attempt in range(int(effort * min(rounds, KICK_WORK // (kicks * items.pass_work)))):
            kicked = kick(found[worths.argmax()], kicks, items, np.random.default_rng([self.settings.seed, attempt]))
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

    def _coarsened(self, items: Items) -> Ints:
        """More cells than wanted, then merged. From a random start with none to spare, true groups often share one."""
        finer = replace(items, levels=min(int(SPARE_CELLS * items.levels) + 1, items.size))
        labels = self._random(finer, 1)
        finer.reassigned(labels, SPARE_PASSES)
        return np.asarray(Items(finer.cells(labels[0]), items.levels, items.beta).merged()[labels[0]])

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
    return equivocation > CLEAN or (items.levels <= items.states and bool(np.ptp(items.joint.sum(axis=1)) < ROUNDING))


def kick(labels: Ints, kicks: int, items: Items, rng: np.random.Generator) -> Ints:
    """Copies of a clustering with one cell dissolved and seeded anew; each also frees a share of the items."""
    cells = rng.integers(items.levels, size=kicks)
    freed = (labels == cells[:, None]) | (rng.random((kicks, items.size)) < FREED)
    kicked = np.where(freed, UNASSIGNED, labels)
    running = np.sqrt(items.mass).cumsum()
    kicked[np.arange(kicks), running[:-1].searchsorted(rng.random(kicks) * running[-1])] = cells
    return kicked
