"""The steps that sum over a network's messages, with each message listed only until its last hearer has it.

Step t takes one or two tables, and leaves table t. Each table is taken once, and the last one lists no messages.
Branches that have not met are independent given the state, so a wide tree keeps a table for each.
"""

import functools
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ibnumba.kernels.cooperation.gates import Wiring
from ibnumba.scenarios.core import checks
from ibnumba.scenarios.networks.cooperation.hearing import Hears

OWN, BLANK = -1, -2  # The tables of the receiver's own reading, and of nothing at all.
JOIN = -1  # In place of a node: the step multiplies two tables.
FEW_LISTS = 64
MAX_LISTS = 2**14


class Step(NamedTuple):
    node: int
    base: int
    other: int  # The second table of a join.
    wiring: Wiring
    lists: int  # Combinations of messages after the step.
    hears_all: bool  # The base lists just what the node hears, in its order.


class Outline(NamedTuple):
    node: int
    base: int
    other: int
    before: tuple[int, ...]  # The nodes whose messages the base lists,
    added: tuple[int, ...]  # those that the step brings,
    after: tuple[int, ...]  # and those that are left.


@dataclass(frozen=True)
class Plan:
    """For nodes that read these `inputs` and send messages of these `sizes`. The first ones are the `sensors`."""

    sensors: int
    inputs: Hears
    sizes: Sequence[int]

    def combinations(self, nodes: Sequence[int]) -> int:
        return math.prod(self.sizes[node] for node in nodes)

    def heard(self, node: int) -> int:
        return self.combinations(self.inputs[node])

    @functools.cached_property
    def turns(self) -> list[int]:
        """For each node, the last sensor that it has to wait for."""
        turns = list(range(self.sensors))
        for read in self.inputs[self.sensors :]:
            turns.append(max(turns[node] for node in read))
        return turns

    @functools.cached_property
    def order(self) -> list[int]:
        """The sensors in turn, with each summary as early as it can be made."""
        return sorted(range(len(self.turns)), key=self.turns.__getitem__)

    @functools.cached_property
    def steps(self) -> list[Step]:
        outlines = self._outlines(True, MAX_LISTS)
        if outlines is None:
            raise checks.TooLarge(
                f"hears leaves over {MAX_LISTS:,} combinations of linked messages waiting for their hearers at once; "
                "use fewer message_levels, or fewer paths between any two sensors"
            )
        widest = max(self.combinations(each.after) for each in outlines)
        return [self._step(each) for each in self._outlines(False, max(widest, FEW_LISTS)) or outlines]

    @functools.cached_property
    def takers(self) -> dict[int, int]:
        """The step that takes each table."""
        return {table: t for t, step in enumerate(self.steps) for table in (step.base, step.other)}

    def _outlines(self, apart: bool, most: int) -> list[Outline] | None:
        outlines = []
        for outline in self._walk(apart):
            if self.combinations(outline.after) > most:
                return None
            outlines.append(outline)
        return outlines

    def _walk(self, apart: bool) -> Iterator[Outline]:
        """With branches kept `apart`, or all in one table."""
        inputs = [[node for node in read if self.sizes[node] > 1] for read in self.inputs]
        waiting, homes = Counter(node for read in inputs for node in read), dict[int, int]()
        listed: dict[int, tuple[int, ...]] = {OWN: (), BLANK: ()}
        trunk = OWN

        def outline(node: int, base: int, other: int = BLANK) -> Outline:
            added = listed[other] if node == JOIN else (node,)
            after = tuple(each for each in listed[base] + added if waiting[each])
            homes.update(dict.fromkeys(after, last() + 1))
            listed[last() + 1] = after
            return Outline(node, base, other, listed[base], added, after)

        def last() -> int:
            return len(listed) - 3

        for node in self.order:
            base, *others = dict.fromkeys(homes[each] for each in inputs[node]) or [BLANK if apart else trunk]
            for other in others:
                yield outline(JOIN, base, other)
                base = last()
            waiting.subtract(inputs[node])
            yield outline(node, base)
            if apart and not listed[last()]:
                yield outline(JOIN, trunk, last())
            trunk = last() if not (apart and listed[last()]) else trunk

    def _step(self, outline: Outline) -> Step:
        nodes = outline.before + outline.added
        read = () if outline.node == JOIN else self.inputs[outline.node]
        heard, kept = (tuple(nodes.index(each) for each in part if each in nodes) for part in (read, outline.after))
        wiring = _wiring(tuple(self.sizes[each] for each in nodes), len(outline.before), heard, kept)
        hears_all = heard == tuple(range(len(outline.before)))
        return Step(outline.node, outline.base, outline.other, wiring, self.combinations(outline.after), hears_all)


@functools.lru_cache(maxsize=256)
def _wiring(shape: tuple[int, ...], before: int, heard: tuple[int, ...], kept: tuple[int, ...]) -> Wiring:
    digits = np.indices(shape).reshape(len(shape), math.prod(shape[:before]), math.prod(shape[before:]))
    numbers = np.zeros((2, *digits.shape[1:]), np.int64)
    for number, axes in zip(numbers, (heard, kept), strict=True):
        for axis in axes:
            number[:] = number * shape[axis] + digits[axis]
    return Wiring(numbers[0, :, 0].copy(), numbers[1])
