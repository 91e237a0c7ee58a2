"""A scipy.sparse table as an observation, and its lookup tables. `wide` designs its random quantizers."""

import functools
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ibnumba.kernels.arrays import Floats
from ibnumba.kernels.elementary import LN2, TINY
from ibnumba.scenarios.bottleneck.observation import Observation, Output
from ibnumba.scenarios.bottleneck.options import Options
from ibnumba.scenarios.bottleneck.problem import Goal, Problem, Solution
from ibnumba.scenarios.bottleneck.solver import labels_of, solve
from ibnumba.scenarios.clustering.search import Search
from ibnumba.scenarios.clustering.sparse import SparseItems, pooled_sparse
from ibnumba.scenarios.core import checks
from ibnumba.scenarios.core.information import ROUNDING, conditional_entropy, entropy, settled
from ibnumba.scenarios.models.quantizer import Quantizer

SPARE_ATOMS = 32


@dataclass(frozen=True)
class SparseObservation(Observation):
    """Its `channel`, `joint` and `posterior` are compressed by columns. It has none of the other derived tables."""

    channel: Any

    @classmethod
    def of(cls, joint: Any, edges: Floats | None) -> Self:
        prior = joint.sum(axis=1)
        return cls(prior, _with_values(joint, joint.data / prior[joint.indices]), edges)

    @functools.cached_property
    def joint(self) -> Any:
        return _with_values(self.channel, self.channel.data * self.prior[self.channel.indices])

    @functools.cached_property
    def posterior(self) -> Any:
        masses = np.maximum(self.mass, TINY).repeat(np.diff(self.joint.indptr))
        return _with_values(self.joint, self.joint.data / masses)

    @property
    def parts(self) -> None:
        return None

    def output(self, quantizer: Quantizer, link: Floats | None = None) -> Output:
        if quantizer.deterministic:
            sent, given_reading = pooled_sparse(self.channel, quantizer.labels, quantizer.levels), 0.0
        else:
            sent, given_reading = self.channel @ quantizer.pmf, conditional_entropy(self.mass, quantizer.pmf)
        whole, given_state = entropy(self.prior @ sent), conditional_entropy(self.prior, np.ascontiguousarray(sent))
        return Output(sent, settled(whole - given_state), settled(given_state - given_reading), whole)


def _with_values(table: Any, values: Floats) -> Any:
    return type(table)((values, table.indices, table.indptr), table.shape)


def check_options(options: Options, states: int, levels: int) -> None:
    """Refuse the methods that work on dense tables only."""
    checks.table_size("levels", 4 * states * levels, "use fewer")
    for option, is_dense in {
        "contiguous=True": options.contiguous,
        "solver='paper'": options.solver == "paper",
        f"clustering={options.clustering!r}": options.clustering in ("merge", "intervals"),
    }.items():
        if is_dense:
            raise ValueError(f"{option} needs a dense table; drop it, or give p_xy.toarray()")


def lookup_table(problem: Problem, goal: Goal, options: Options, init: Quantizer | None = None) -> Solution:
    """Within a capacity, the bins are first clustered into a small dense table, which the usual search takes."""
    seen, free = problem.observation, _priced(problem, goal.beta or 0.0, options, init)
    if goal.capacity is None or problem.score(free.quantizer)[1] <= goal.capacity + ROUNDING:
        return free
    finer = replace(problem, levels=min(problem.levels + SPARE_ATOMS, seen.bins))
    atoms = _priced(finer, 0.0, options, free.quantizer).quantizer.labels  # Reassignment fills the spare cells.
    dense = Observation(seen.prior, pooled_sparse(seen.channel, atoms, int(atoms.max()) + 1))
    found = solve(replace(problem, observation=dense), goal, replace(options, deterministic=True))
    return found._replace(quantizer=problem.quantizer(found.quantizer.labels[atoms]))


def _priced(problem: Problem, beta: float, options: Options, init: Quantizer | None) -> Solution:
    items, search = SparseItems(problem.observation.joint, problem.levels, beta), Search(options.settings)
    starts = None if init is None else labels_of(init)[None]
    labels = search.labels(items, options.clustering if init is None else "reassign", starts)
    history = (np.array(search.history or [items.worth(items.cells(labels))]) - items.least_worth) / LN2
    return Solution(problem.quantizer(labels), beta, search.converged, history)
