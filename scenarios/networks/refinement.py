"""The lookup tables of a whole network, refined together from a list of starts, for any loss.

Where the outcomes are too many, blocks of a few sensors take turns. All the others are then side information: the
outputs before a block and those after it are each compressed once, and joined.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.kernels.lookups.worth import Loss
from ibnumba.scenarios.bottleneck.lookups import Budget, Refinement, Tables
from ibnumba.scenarios.bottleneck.side import Side
from ibnumba.scenarios.core.progress import Progress, track
from ibnumba.scenarios.networks.designer import Designer
from ibnumba.scenarios.networks.prefix import has_at_most

BUDGET = Budget(3000, 1.5e9)
MAX_WHOLE_ENTRIES = 2**17  # States times outcomes, to refine all sensors at once.
MAX_FINISHED_ENTRIES = 2**23  # The same, to finish them at once.
MAX_BLOCK_OUTCOMES = 16
SIDE_LEVELS = 64
ROUNDS = 3


def refined(
    designer: Designer,
    starts: Sequence[Tables],
    loss: Loss,
    progress: Progress = False,
    capacities: Floats | None = None,
) -> Tables:
    """The best tables found. In blocks, only the first start is refined, and the subsets' `capacities` are ignored."""
    settings, side, sensors = designer.options.settings, designer.own_side, designer.network.sensors
    budget = Budget(*(settings.effort * each for each in BUDGET))
    if is_refined_whole(designer):
        return replace(_refinement(designer, range(len(sensors)), loss, 0), capacities=capacities).best(
            starts, side, side.sketch, budget
        )
    tables, rng = list(starts[0]), np.random.default_rng(settings.seed)
    for turn in track(range(ROUNDS), ROUNDS, "round", progress):
        blocks = list(_blocks(designer, rng.permutation(len(sensors)).tolist()))
        share = Budget(*(each / ROUNDS / len(blocks) for each in budget))
        after = [Side.none(side.target)]
        for block in blocks[:0:-1]:
            after.append(_with_block(designer, after[-1], block, tables))
        before = side
        for block in blocks:
            others = before.joined(after.pop().table).compressed(4 * SIDE_LEVELS, 4 * SIDE_LEVELS)
            found = _refinement(designer, block, loss, turn).best(
                [[tables[m] for m in block]], others, others.sketch, share
            )
            for m, labels in zip(block, found, strict=True):
                tables[m] = labels
            before = _with_block(designer, before, block, tables)
    if not has_at_most(MAX_FINISHED_ENTRIES / len(side.inner), designer.network._symbols):
        return tables
    # What the compressions lost may matter, above all to an error rate.
    return _refinement(designer, range(len(sensors)), loss, 0).best([tables, starts[0]], side, side, Budget(0, 0))


def is_refined_whole(designer: Designer) -> bool:
    side, symbols = designer.own_side, [sensor.symbols for sensor in designer.network.sensors]
    return has_at_most(MAX_WHOLE_ENTRIES / len(side.inner) / side.sketch.size, symbols)


def _refinement(designer: Designer, block: Sequence[int], loss: Loss, turn: int) -> Refinement:
    problems = [designer.problem(m) for m in block]
    return Refinement(problems, loss, designer.options.contiguous, designer.options.settings.seed + turn)


def _blocks(designer: Designer, order: list[int]) -> Iterator[list[int]]:
    block, outcomes = list[int](), 1
    for m in order:
        outcomes *= (symbols := designer.network.sensors[m].symbols)
        if block and outcomes > MAX_BLOCK_OUTCOMES:
            yield block
            block, outcomes = [], symbols
        block.append(m)
    yield block


def _with_block(designer: Designer, side: Side, block: list[int], tables: list[Ints]) -> Side:
    for m in block:
        side = side.joined(designer.output(m, designer.problem(m).quantizer(tables[m])).table)
    return side.compressed(SIDE_LEVELS, SIDE_LEVELS)
