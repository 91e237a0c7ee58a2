"""The clustering methods, and the default search that combines them.

The search groups the items into a few atoms. On those it tries intervals along the principal axis, agglomerative
merging and the caller's starts, then kicks the best result out of its local optimum for as long as that helps.
The finalists are refined on the items themselves.
"""

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.kernels.clustering.reassign import UNASSIGNED
from ibnumba.scenarios.clustering.items import Items, principal_order

METHODS = ("auto", "merge", "reassign", "intervals")

ATOMS = 128
MAX_ATOM_STATES = 64  # With more states, similar items are too far apart to be grouped blindly.
MAX_MERGED = 2048
MAX_EXACT_INTERVALS = 2**22  # Items times levels, for two states.
MAX_AXIS_ITEMS = 2**14
MAX_SEARCHED = 2**16
MAX_SEARCHED_ENTRIES = 2**22
MAX_REASSIGNED = 2**18
RESTARTS = 4
KICKS = 8
KICK_ROUNDS = 12
KICK_WORK = 20_000_000  # Summed over the first passes of all kicks.
FINALISTS = 3
SAME = 1e-12


@dataclass
class Search:
    """One clustering run. `history` is the best worth after each stage, in nats and up to a constant."""

    seed: int = 0
    passes: int = 1000
    quick: bool = False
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
            return in_order_of_use(self._best(items, self._random(items, 10) if starts is None else starts.copy()))
        if method == "intervals":
            return in_order_of_use(self._along_axis(items))
        return in_order_of_use(self._search(items, starts))

    def _search(self, items: Items, starts: Ints | None) -> Ints:
        if is_binary(items) and items.size * items.levels <= MAX_EXACT_INTERVALS:
            return self._along_axis(items)
        searched = max(min(MAX_SEARCHED, MAX_SEARCHED_ENTRIES // len(items.weights)), 4 * items.levels)
        if items.size > searched:
            sample = items.sample(searched // 2, np.random.default_rng(self.seed))
            cells = sample.cells(replace(self, history=[]).labels(sample))
            return self._refine(items, [cells, *([] if starts is None else map(items.cells, starts))], tol=1e-7)
        few_states = len(items.joint) <= MAX_ATOM_STATES
        atoms, groups = items.atoms(max(ATOMS, 4 * items.levels) if few_states else items.size)
        found, on_axis = self._explore(atoms, None if starts is None else starts[:, last_members(groups)])
        if atoms is items:
            return np.asarray(found[0])
        if on_axis and items.size <= MAX_AXIS_ITEMS:
            return self._best(items, self._along_axis(items)[None])
        return self._refine(items, [atoms.cells(labels) for labels in found], tol=1e-7)

    def _explore(self, items: Items, starts: Ints | None) -> tuple[Ints, bool]:
        """The best distinct local optima, and whether the first is simply the best intervals of the principal axis."""
        intervals = self._along_axis(items)
        others = [items.merged()] if items.size <= max(ATOMS, min(4 * items.levels, MAX_MERGED)) else []
        others += [] if others else list(self._random(items, RESTARTS))
        found = np.array([intervals, *others, *([] if starts is None else starts)])
        worths, moves = items.reassigned(found, self.passes)
        on_axis = bool(worths[0] >= worths.max() - SAME and (found[0] == intervals).all())
        self.history.append(worths.max())
        if not (self.quick or (on_axis and is_ordered(items, intervals))):
            rng, idle = np.random.default_rng(self.seed), 0
            for _ in range(min(KICK_ROUNDS, KICK_WORK // (KICKS * items.pass_work))):
                kicked = kick(found[worths.argmax()], items, rng)
                new_worths, new_moves = items.reassigned(kicked, self.passes)
                idle = 0 if new_worths.max() > worths.max() + SAME else idle + 1
                on_axis = on_axis and idle > 0
                found = np.concatenate([found, kicked])
                worths, moves = np.append(worths, new_worths), np.append(moves, new_moves)
                self.history.append(worths.max())
                if idle == 3:
                    break
        ranks = np.argsort(-worths, kind="stable")
        self.converged = bool(moves[ranks[0]] == 0)
        distinct = np.concatenate([[True], worths[ranks[1:]] < worths[ranks[:-1]] - SAME])
        return found[ranks[distinct][: 1 if self.quick else FINALISTS]], on_axis

    def _refine(self, items: Items, candidates: list[Floats], tol: float) -> Ints:
        labels, worth, self.converged = max((items.nearest(cells, tol) for cells in candidates), key=lambda run: run[1])
        self.history.append(worth)
        return labels if items.size > MAX_REASSIGNED else self._best(items, labels[None])

    def _best(self, items: Items, starts: Ints) -> Ints:
        worths, moves = items.reassigned(starts, self.passes)
        best = int(worths.argmax())
        self.converged = bool(moves[best] == 0)
        self.history.append(worths[best])
        return np.asarray(starts[best])

    def _random(self, items: Items, count: int) -> Ints:
        return np.random.default_rng(self.seed).integers(items.levels, size=(count, items.size))

    def _along_axis(self, items: Items) -> Ints:
        atoms, groups = items.atoms(max(MAX_EXACT_INTERVALS // items.levels, items.levels))
        monotone = is_binary(items) or atoms.size > ATOMS
        return atoms.intervals(principal_order(atoms.joint), monotone=monotone)[groups]


def is_binary(items: Items) -> bool:
    """Whether intervals of the likelihood ratio are known to be optimal (Kurkoski and Yagi)."""
    return len(items.joint) == 2 and items.side.shape[1] == 1 and items.beta == 0


def is_ordered(items: Items, labels: Ints) -> bool:
    """Whether the best cells are few runs of the items as given, as for a scalar reading with monotone likelihoods."""
    return items.side.shape[1] == 1 and items.size > 2 * items.levels and runs(items, labels) <= items.levels


def runs(items: Items, labels: Ints) -> int:
    return int(np.count_nonzero(labels[1:] != labels[:-1])) + 1


def kick(labels: Ints, items: Items, rng: np.random.Generator) -> Ints:
    """Copies of a clustering with one cell dissolved and seeded anew; in half of them, random items are freed too."""
    cells = rng.integers(items.levels, size=KICKS)
    freed = (labels == cells[:, None]) | (rng.random((KICKS, items.size)) < np.resize([0, 0.3], KICKS)[:, None])
    kicked = np.where(freed, UNASSIGNED, labels)
    running = np.sqrt(items.joint.sum(axis=0)).cumsum()
    kicked[np.arange(KICKS), running[:-1].searchsorted(rng.random(KICKS) * running[-1])] = cells
    return kicked


def last_members(groups: Ints) -> Ints:
    members = np.zeros(int(groups.max()) + 1, np.int64)
    members[groups] = np.arange(len(groups))
    return members


def in_order_of_use(labels: Ints) -> Ints:
    """The same cells, numbered as they first appear."""
    first = np.full(int(labels.max()) + 1, len(labels))
    np.minimum.at(first, labels, np.arange(len(labels)))
    return first.argsort().argsort()[labels]


def nearest_possible(possible: NDArray[np.bool_]) -> Ints:
    """For each item, the rank among the possible items of the nearest one, so that a threshold halves a gap."""
    places = np.flatnonzero(possible)
    return ((places[1:] + places[:-1]) / 2).searchsorted(np.arange(len(possible)))
