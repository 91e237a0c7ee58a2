"""The outputs z_<m of the sensors taken so far, exact or compressed to some Z*, as in section IV of the CEO paper.

For any such compression, I(T; Z*_{<M}, Z_M) <= I(T; Z_1..Z_M), and the two differ by at most what the compressions
lost about the state X. I(Y_m; Z_m | Z*_{<m}) bounds the true rate from above.
"""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from ibnumba.kernels.arrays import Floats
from ibnumba.scenarios.bottleneck.observation import Output
from ibnumba.scenarios.bottleneck.problem import Solution
from ibnumba.scenarios.bottleneck.side import Side
from ibnumba.scenarios.clustering.items import Items
from ibnumba.scenarios.clustering.search import Search
from ibnumba.scenarios.core import checks
from ibnumba.scenarios.core.information import ROUNDING, pooled
from ibnumba.scenarios.core.racing import Settings
from ibnumba.scenarios.models.network import MAX_LOSS

SCHEMES = ("auto", "exact", "one-step", "sequential")
DEFAULT_SIDE_LEVELS = 12
CHEAP_LEVELS = 1024  # "auto" is exact up to here,
FEWEST_LEVELS = 256  # then compresses to this many levels or more,
MOST_LEVELS = 4096  # but not to more than this.
MAX_CLUSTERED_LEVELS = 128  # Beyond this, splitting alone is nearly as good as clustering, and far quicker.
MAX_SCORED_OUTCOMES = 4**12
MAX_EXACT_OUTCOMES = 4**15
QUICK = Settings(0.0, 1000, effort=0)


@dataclass(frozen=True)
class Compression:
    """How side information is kept: one of SCHEMES, with the `levels` or the `max_loss` that it needs."""

    scheme: str = "auto"
    levels: int = DEFAULT_SIDE_LEVELS
    max_loss: float = MAX_LOSS

    @classmethod
    def checked(cls, side_info: str, side_levels: int | None, max_loss: float) -> Self:
        scheme, max_loss = checks.choice("side_info", side_info, SCHEMES), checks.number("max_loss", max_loss, low=0)
        if side_levels is None:
            return cls(scheme, max_loss=max_loss)
        if scheme in ("auto", "exact"):
            raise ValueError(f"side_levels has no effect with side_info={scheme!r}; use 'sequential' or 'one-step'")
        return cls(scheme, checks.count("side_levels", side_levels, high=MOST_LEVELS), max_loss)

    def check_size(self, states: int, symbols: Sequence[int], stores_side: bool) -> None:
        """Refuse a network whose outcomes this scheme would have to list, if they are too many."""
        stored = checks.MAX_TABLE_ENTRIES // states * min(symbols)
        limit = {"exact": min(stored, MAX_EXACT_OUTCOMES) if stores_side else MAX_EXACT_OUTCOMES, "one-step": stored}
        if self.scheme in limit and not has_at_most(limit[self.scheme], symbols):
            raise checks.TooLarge(
                f"side_info={self.scheme!r} lists all 10^{sum(map(math.log10, symbols)):.1f} outcomes of these "
                f"{len(symbols)} sensors, over its limit of {limit[self.scheme]:,}; use 'auto' or 'sequential'"
            )

    def applied(self, known: Side, allowed: float) -> Side:
        """What is kept of the `known` outputs; "auto" tries to lose no more than `allowed` bits."""
        if self.scheme == "exact" or known.size <= (CHEAP_LEVELS if self.scheme == "auto" else self.levels):
            return known
        if self.scheme == "auto":
            return known.compressed(FEWEST_LEVELS, MOST_LEVELS, allowed)
        if self.levels > MAX_CLUSTERED_LEVELS:
            return known.compressed(self.levels, self.levels)
        items = Items(known.target.prior[:, None] * known.table, self.levels)
        return Side.of(known.target, pooled(known.table, Search(QUICK).labels(items)))


def has_at_most(outcomes: float, symbols: Sequence[int]) -> bool:
    return sum(map(math.log2, symbols)) <= math.log2(outcomes) + 1e-9


class Entry(NamedTuple):
    """One sensor of a prefix."""

    sensor: int
    solution: Solution
    output: Output
    rate: float  # Given the side information.
    side_levels: int
    side_relevance: float
    relevance: float  # Of the outputs up to here, or its lower bound.
    previous: "Entry | None"


@dataclass(frozen=True)
class Prefix:
    """What is `known` of the outputs, what was `lost`, and how many are `left` to follow. Prefixes share entries."""

    compression: Compression
    known: Side
    left: int
    given: float  # The relevance of what the receiver sees for itself.
    lost: float = 0.0
    last: Entry | None = None

    @property
    def relevance(self) -> float:
        return max(self.known.relevance - self.given, 0.0)

    @property
    def bounds(self) -> tuple[float, float]:
        low, high = self.relevance, min(self.known.relevance + self.lost, self.known.target.entropy) - self.given
        return low, low if self.lost <= ROUNDING else max(high, low)

    @functools.cached_property
    def side(self) -> Side:
        """The side information that the next sensor is designed with."""
        return self.compression.applied(self.known, (self.compression.max_loss - self.lost) / self.left)

    @property
    def entries(self) -> list[Entry]:
        entries, entry = [], self.last
        while entry is not None:
            entries.append(entry)
            entry = entry.previous
        return entries[::-1]

    @property
    def order(self) -> tuple[int, ...]:
        return tuple(entry.sensor for entry in self.entries)

    def then(self, sensor: int, solution: Solution, output: Output) -> Self:
        base, known, lost = self._joined(output.table)
        rate, side = known.information - base.information + output.noise_rate, self.side
        relevances = (max(each.relevance - self.given, 0.0) for each in (side, known))
        entry = Entry(sensor, solution, output, rate, side.size, next(relevances), next(relevances), self.last)
        return type(self)(self.compression, known, self.left - 1, self.given, lost, entry)

    def with_table(self, table: Floats) -> Self:
        """With one more output p(z|x), which gets no entry."""
        _, known, lost = self._joined(table)
        return type(self)(self.compression, known, self.left - 1, self.given, lost)

    def _joined(self, table: Floats) -> tuple[Side, Side, float]:
        base = self.known if self.compression.scheme == "one-step" else self.side
        return base, base.joined(table), self.lost + max(self.known.information - base.information, 0.0)
