"""The search for the best design order (section V-D of the CEO paper)."""

from __future__ import annotations

import math
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ibnumba.kernels.arrays import Floats
from ibnumba.scenarios.core import checks
from ibnumba.scenarios.core.progress import Progress, track
from ibnumba.scenarios.core.results import Result, text_table
from ibnumba.scenarios.networks.design import NetworkDesign
from ibnumba.scenarios.networks.designer import Designer
from ibnumba.scenarios.networks.prefix import Prefix
from ibnumba.scenarios.networks.spare_levels import or_with_fewer_levels

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_LISTED = 40_320
MAX_EXHAUSTIVE = 720
SEARCHED_DESIGNS = 500  # The most sensor designs that the local search spends.
MAX_MOVE = 8
MAX_LABELLED = 24


class Orders(Result):
    """Every distinct design order. Equal sensors keep their relative order.

    Attributes:
        orders: the sensors' numbers, first to last.
        relevances: of each order's greedy design, in bits.

    Example:
        >>> source = ib.Source.ask(4)
        >>> network = ib.Network(source, [ib.Sensor(ib.Channel.awgn(source, 8), levels=4, capacity=0.5)] * 5)
        >>> len(ib.GreedyIB(network).orders())
        1
    """

    orders: tuple[tuple[int, ...], ...]
    relevances: Floats

    @property
    def best(self) -> tuple[int, ...]:
        """The most relevant order."""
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


def has_few_orders(kinds: Sequence[int], most: float = MAX_EXHAUSTIVE) -> bool:
    return log_distinct_orders(kinds) <= math.log(most + 0.5)


def in_every_order(designer: Designer, progress: Progress) -> Iterator[Prefix]:
    """The design of each distinct order, in lexicographic order, designing each common beginning once."""
    size = log_distinct_orders(designer.kinds)
    if not has_few_orders(designer.kinds, MAX_LISTED):
        raise checks.TooLarge(
            f"these {len(designer.kinds)} sensors have 10^{size / math.log(10):.1f} distinct orders, over the limit of "
            f"{MAX_LISTED:,} for listing them; use order='best', which then searches heuristically"
        )
    return track(_completed(designer), round(math.exp(size)), "order", progress)


def _completed(designer: Designer) -> Iterator[Prefix]:
    pending: list[tuple[Prefix, int | None, tuple[int, ...]]] = [
        (designer.start(), None, tuple(range(len(designer.kinds))))
    ]
    while pending:
        prefix, sensor, left = pending.pop()
        prefix = prefix if sensor is None else designer.extended(prefix, sensor)
        pending += [(prefix, m, _without(left, m)) for m in reversed(_one_of_each_kind(designer, left))]
        if not left:
            yield prefix


def weakest_first(designer: Designer) -> tuple[int, ...]:
    """By what each reading tells alone. Ties go by content, so that the listing of the sensors does not matter."""
    side, sensors = designer.own_side, designer.network.sensors

    def key(m: int) -> tuple[object, ...]:
        channel, link = designer.observations[m].channel, sensors[m].link
        content = zlib.crc32(channel.data), 0 if link is None else zlib.crc32(link.data)
        return round(side.joined(channel).relevance, 9), designer.network.capacities[m], sensors[m].levels, content

    keys = {designer.kinds[m]: key(m) for m in _one_of_each_kind(designer, range(len(sensors)))}
    return tuple(sorted(range(len(sensors)), key=lambda m: keys[designer.kinds[m]]))


def whatever_the_listing(designer: Designer, design: Callable[[Designer], NetworkDesign]) -> NetworkDesign:
    """The `design` of the sensors listed weakest first, with each then put back in its own place."""
    order, network = weakest_first(designer), designer.network
    init = designer.init and [designer.init[m] for m in order]
    found = design(
        replace(designer, network=replace(network, sensors=tuple(network.sensors[m] for m in order)), init=init)
    )
    places = np.argsort(order)
    return replace(
        found,
        network=replace(found.network, sensors=tuple(found.network.sensors[place] for place in places)),
        quantizers=tuple(found.quantizers[place] for place in places),
        side_levels=tuple(found.side_levels[place] for place in places),
        order=tuple(order[m] for m in found.order),
        schedule=tuple((tuple(order[m] for m in own), share) for own, share in found.schedule),
        **{name: getattr(found, name)[places] for name in ("rates", "entropies", "betas", "side_relevances")},
    )


def in_sorted_orders(designer: Designer, progress: Progress, more: Iterable[tuple[int, ...]] = ()) -> list[Prefix]:
    """The designs of some promising orders and of `more`, best first."""
    rising, capacities = weakest_first(designer), designer.network.capacities
    widest_first = tuple(sorted(rising, key=lambda m: -capacities[m]))
    distinct = {tuple(designer.kinds[m] for m in order): order for order in (rising, rising[::-1], widest_first, *more)}
    return by_relevance(designer.in_order(order, progress) for order in distinct.values())


def by_relevance(designs: Iterable[Prefix]) -> list[Prefix]:
    return sorted(designs, key=lambda design: -design.relevance)


def best_order(designer: Designer, start: Prefix | None, progress: Progress, most: float = MAX_EXHAUSTIVE) -> Prefix:
    """The best of all orders if there are at `most` so many; else the best that a search from a good `start` finds."""
    if has_few_orders(designer.kinds, most):
        return or_with_fewer_levels(
            designer, in_every_order(designer, progress), lambda each: in_every_order(each, False)
        )
    start = start or in_sorted_orders(designer, progress, [tuple(range(len(designer.kinds)))])[0]
    return or_with_fewer_levels(designer, [_improved(designer, start)])


def _improved(designer: Designer, best: Prefix) -> Prefix:
    """Move one sensor at a time to another place, nearest places first, while that gains and the budget lasts."""
    kinds, sensors = designer.kinds, len(designer.kinds)
    order, tried = list(best.order), set()
    moves = [
        (i, i + sign * gap) for gap in range(1, min(sensors, MAX_MOVE)) for i in range(sensors) for sign in (1, -1)
    ]
    moves = [(source, goal) for source, goal in moves if 0 <= goal < sensors]
    prefixes, idle, left = [designer.start()], 0, SEARCHED_DESIGNS * designer.options.settings.effort
    while idle < len(moves) and left >= sensors:
        source, goal = moves[0]
        moves, idle, trial = [*moves[1:], moves[0]], idle + 1, order.copy()
        trial.insert(goal, trial.pop(source))
        tried.add(tuple(kinds[m] for m in order))
        if (trial_kinds := tuple(kinds[m] for m in trial)) in tried:
            continue
        tried.add(trial_kinds)
        shared, entries = min(source, goal), best.entries
        for entry in entries[len(prefixes) - 1 : shared]:
            prefixes.append(designer.extended(prefixes[-1], entry.sensor, entry.solution))
        longer = prefixes[: shared + 1]
        for place in range(shared, sensors):
            longer.append(designer.extended(longer[-1], trial[place]))
            left -= 1
            if sensors > MAX_MOVE and place == max(source, goal) and longer[-1].relevance <= entries[place].relevance:
                break  # The same sensors tell less, and the many still to come will hardly make up for it.
        if len(longer) > sensors and longer[-1].relevance > best.relevance:
            best, order, prefixes, idle = longer[-1], trial, longer, 0
    return best


def _one_of_each_kind(designer: Designer, sensors: Sequence[int]) -> list[int]:
    return sorted({designer.kinds[m]: m for m in reversed(sensors)}.values())


def _without(sensors: tuple[int, ...], m: int) -> tuple[int, ...]:
    place = sensors.index(m)
    return sensors[:place] + sensors[place + 1 :]
