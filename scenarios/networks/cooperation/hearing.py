"""Who hears whom, and the summaries that stand in for many messages.

A *node* is a sensor or, numbered after the sensors, a summary: a function of earlier messages and summaries.
"""

import graphlib
import math
import numbers
from collections.abc import Iterable, Sequence

from ibnumba.scenarios.core import checks

PATTERNS = ("chain", "broadcast")
MAX_PAIRS = 2**21
MAX_HEARD = 1024  # Combinations of messages that a table lists in full,
MAX_INPUTS = 2**18  # and those times the bins.
SUMMARY_LEVELS = 32

Hears = tuple[tuple[int, ...], ...]


def checked_hears(hears: str | Iterable[Iterable[int]], sensors: int) -> Hears:
    """For each sensor, its senders in rising order."""
    if isinstance(hears, str):
        if checks.choice("hears", hears, PATTERNS) == "chain":
            return ((), *((m,) for m in range(sensors - 1)))
        _check_pairs(sensors * (sensors - 1) // 2)
        everyone = tuple(range(sensors))
        return tuple(everyone[:m] for m in everyone)
    try:
        lists = [list(senders) for senders in hears]
    except TypeError:
        raise ValueError(
            "hears must be 'chain', 'broadcast', or a list of senders for each sensor: [[], [0]]"
        ) from None
    if len(lists) != sensors:
        raise ValueError(f"hears has {len(lists)} lists; give one for each of the {sensors} sensors, [] for no sender")
    _check_pairs(sum(map(len, lists)))
    for m, senders in enumerate(lists):
        for sender in senders:
            if isinstance(sender, bool) or not isinstance(sender, numbers.Integral) or not 0 <= int(sender) < sensors:
                raise ValueError(f"hears[{m}] must list sensors by their numbers, 0 to {sensors - 1}, not {sender!r}")
    found = tuple(tuple(sorted(set(map(int, senders)))) for senders in lists)
    _check_order(found)
    return found


def _check_pairs(pairs: int) -> None:
    if pairs > MAX_PAIRS:
        raise checks.TooLarge(f"hears has {pairs:,} pairs of sensors, over the limit of {MAX_PAIRS:,}; use a chain")


def _check_order(hears: Hears) -> None:
    early = next((m for m, senders in enumerate(hears) if senders and senders[-1] >= m), None)
    if early is None:
        return
    try:
        graphlib.TopologicalSorter(dict(enumerate(hears))).prepare()
    except graphlib.CycleError as error:
        path = " hears ".join(map(str, reversed(error.args[1])))
        raise ValueError(f"hears has a cycle: sensor {path}; drop one of these, so that one can speak first") from None
    raise ValueError(
        f"hears[{early}] names sensor {hears[early][-1]}, which comes later; list each sensor after those that it hears"
    )


def with_summaries(hears: Hears, levels: Sequence[int], bins: Sequence[int]) -> tuple[Hears, list[int]]:
    """The nodes that each node reads, and the size of its message, for senders of these `levels`.

    If any sensor hears too much, all fold what they hear into a running summary. Equal beginnings share theirs.
    """
    senders = set().union(*hears)
    sizes = [size if m in senders else 1 for m, size in enumerate(levels)]
    bits = [math.log2(size) for size in sizes]
    if all(
        len(heard) < 2 or sum(map(bits.__getitem__, heard)) <= math.log2(min(MAX_HEARD, MAX_INPUTS / own)) + 1e-9
        for heard, own in zip(hears, bins, strict=True)
    ):
        return hears, sizes
    most, summaries = max(SUMMARY_LEVELS, 2 * max(sizes)), dict[tuple[int, ...], int]()
    inputs: list[tuple[int, ...]] = []
    for m, heard in enumerate(hears):
        done = len(hears[m - 1]) if m and heard[: len(hears[m - 1])] == hears[m - 1] else 0
        read = inputs[-1] if done else ()
        for sender in heard[done:]:
            read = (*read, sender)
            if math.prod(sizes[node] for node in read) > most:
                if read not in summaries:
                    summaries[read] = len(sizes)
                    sizes.append(most)
                read = (summaries[read],)
        inputs.append(read)
    return (*inputs, *summaries), sizes
