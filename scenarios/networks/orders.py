"""The search for the best design order (section V-D of the CEO paper)."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from ibnumba.kernels.arrays import Floats
from ibnumba.scenarios.bottleneck.side import Side
from ibnumba.scenarios.core import checks
from ibnumba.scenarios.core.progress import Progress, track
from ibnumba.scenarios.core.results import Result, text_table
from ibnumba.scenarios.networks.scoring import Walk
from ibnumba.scenarios.networks.turns import Turns

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_LISTED = 40_320
MAX_EXHAUSTIVE = 720
SEARCH_TURNS = 4000  # The most sensor designs that the local search spends.
MAX_MOVE = 8
MAX_LABELLED = 24


class Orders(Result):
    """Every distinct design order with its relevance in bits. Equal sensors keep their relative order."""

    orders: tuple[tuple[int, ...], ...]
    relevances: Floats

    @property
    def best(self) -> tuple[int, ...]:
        return self.orders[int(self.relevances.argmax())]

    def __len__(self) -> int:
        return len(self.orders)

    def __iter__(self) -> Iterator[tuple[tuple[int, ...], float]]:
        return zip(self.orders, self.relevances.tolist(), strict=True)

    def _describe(self) -> str:
        rows = sorted(self, key=lambda row: -row[1])
        return f"{len(self)} design order(s), best first\n{text_table(['order', 'relevance'], rows)}"

    def _draw(self, ax: Axes) -> None:
        ax.plot(self.relevances, "o")
        if len(self) <= MAX_LABELLED:
            ax.set_xticks(range(len(self)), [" ".join(map(str, order)) for order in self.orders], rotation=90)
        ax.set(xlabel="design order", ylabel="relevance (bit)")


def log_distinct_orders(kinds: Sequence[int]) -> float:
    return math.lgamma(len(kinds) + 1) - sum(math.lgamma(equal + 1) for equal in Counter(kinds).values())


def has_few_orders(kinds: Sequence[int], most: int = MAX_EXHAUSTIVE) -> bool:
    return log_distinct_orders(kinds) <= math.log(most + 0.5)


def every_walk(turns: Turns, start: Walk, progress: Progress) -> Iterator[Walk]:
    """The finished walk of each distinct order, in lexicographic order, designing each common beginning once."""
    size = log_distinct_orders(turns.kinds)
    if not has_few_orders(turns.kinds, MAX_LISTED):
        raise checks.TooLarge(
            f"these {len(turns.kinds)} sensors have 10^{size / math.log(10):.1f} distinct orders, over the limit of "
            f"{MAX_LISTED:,} for listing them; use order='best', which then searches heuristically"
        )
    return track(_finish(turns, start), round(math.exp(size)), "order", progress)


def _finish(turns: Turns, start: Walk) -> Iterator[Walk]:
    pending: list[tuple[Walk, int | None, tuple[int, ...]]] = [(start, None, tuple(range(len(turns.kinds))))]
    while pending:
        walk, sensor, left = pending.pop()
        walk = walk if sensor is None else turns.take(walk, sensor)
        pending += [(walk, m, _without(left, m)) for m in reversed(_one_of_each_kind(turns, left))]
        if not left:
            yield walk


def good_walks(turns: Turns, start: Walk, progress: Progress) -> list[Walk]:
    """Finished walks in the network's own order, in two sorted ones, and after a local search from the best."""
    everyone = tuple(range(len(turns.kinds)))
    nothing = Side.none(turns.network.source.pmf)
    alone = {turns.kinds[m]: turns.take(start, m).steps[0] for m in _one_of_each_kind(turns, everyone)}
    strengths = [nothing.joined(observation.channel).relevance for observation in turns.observations]
    entropies = [alone[kind].output.entropy - alone[kind].gain - alone[kind].output.noise_rate for kind in turns.kinds]
    orders = {everyone, *(tuple(np.argsort(key, kind="stable").tolist()) for key in (strengths, entropies))}
    walks = [turns.take_all(start, order, progress) for order in sorted(orders)]
    return [*walks, _improved(turns, start, max(walks, key=relevance_of), progress)]


def relevance_of(walk: Walk) -> float:
    return walk.chain.known.relevance


def _improved(turns: Turns, start: Walk, best: Walk, progress: Progress) -> Walk:
    """Move one sensor at a time to another place, nearest places first, while that gains and the budget lasts."""
    sensors, spent = len(turns.kinds), 0
    order, tried = [step.sensor for step in best.steps], set()
    moves = [
        (i, i + sign * gap) for gap in range(1, min(sensors, MAX_MOVE)) for i in range(sensors) for sign in (1, -1)
    ]
    moves = [(source, target) for source, target in moves if 0 <= target < sensors]
    prefixes, idle = [start], 0
    while idle < len(moves) and spent < SEARCH_TURNS:
        source, target = moves[0]
        moves, idle, trial = [*moves[1:], moves[0]], idle + 1, order.copy()
        trial.insert(target, trial.pop(source))
        tried.add(tuple(turns.kinds[m] for m in order))
        if (kinds := tuple(turns.kinds[m] for m in trial)) in tried:
            continue
        tried.add(kinds)
        shared = min(source, target)
        while len(prefixes) <= shared:
            prefixes.append(turns.take(prefixes[-1], order[len(prefixes) - 1]))
        walks = prefixes[: shared + 1]
        for m in trial[shared:]:
            walks.append(turns.take(walks[-1], m))
        spent += sensors - shared
        if relevance_of(walks[-1]) > relevance_of(best):
            best, order, prefixes, idle = walks[-1], trial, walks, 0
    return best


def _one_of_each_kind(turns: Turns, sensors: tuple[int, ...]) -> list[int]:
    return sorted({turns.kinds[m]: m for m in reversed(sensors)}.values())


def _without(sensors: tuple[int, ...], m: int) -> tuple[int, ...]:
    place = sensors.index(m)
    return sensors[:place] + sensors[place + 1 :]
