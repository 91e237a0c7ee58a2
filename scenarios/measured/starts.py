"""The cells that training starts from, each with the noise that it starts with."""

import itertools
from collections.abc import Iterator

from ibnumba.scenarios.measured.cells import CLEAR_GAIN, Cells, best_cells, cheapest_cells, even_cells, free_cells
from ibnumba.scenarios.measured.payload import bits_of
from ibnumba.scenarios.measured.trainer import Trainer

NEAR, FAR, ANYWHERE = JITTERS = (0.05, 0.12, 0.3)  # How far a start's thresholds may roam.
Start = tuple[dict[int, Cells], float]


def starts_of_training(trainer: Trainer, levels: list[int], contiguous: bool | None, count: int) -> Iterator[Start]:
    """So many from the sensors' own best cells and from even ones in turn, and one more for free cells or for costs.

    A sensor of 0 `levels`, or with nothing to send, is left out.
    """
    columns, capacities, objective = trainer.data.columns, trainer.capacities, trainer.objective
    best = {m: best_cells(columns[m], size, capacities[m]) for m, size in enumerate(levels) if size}
    best = {m: own for m, own in best.items() if bits_of(own.levels, columns[m])} or best
    even = {m: even_cells(columns[m], levels[m], capacities[m]) for m in best}
    if not contiguous:
        factor = CLEAR_GAIN if contiguous is None else 1
        tried = {m: free_cells(columns[m], own, capacities[m], factor) for m, own in best.items()}
        free = {m: own for m, own in tried.items() if own is not best[m]}
        if contiguous is False:
            best, even = best | free, even | free
        elif free:
            yield best | free, NEAR
    if objective.costs is not None:
        yield {m: cheapest_cells(columns[m], own, capacities[m], objective.regrets) for m, own in best.items()}, NEAR
    for jitter in itertools.islice(itertools.cycle(JITTERS), count):
        yield best if jitter == NEAR else even, jitter
