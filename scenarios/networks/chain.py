"""The side information as it grows sensor by sensor, exact or compressed to some Z*.

For any such compression, I(X; Z*_{<M}, Z_M) <= I(X; Z_1..Z_M) <= sum_m I(X; Z_m | Z*_{<m}). The two bounds differ by
the information that the compressions lost, and I(Y_m; Z_m | Z*_{<m}) bounds the true rate from above.
"""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from ibnumba.kernels.arrays import Floats
from ibnumba.scenarios.bottleneck.side import Side
from ibnumba.scenarios.clustering.items import Items
from ibnumba.scenarios.clustering.search import Search
from ibnumba.scenarios.core import checks
from ibnumba.scenarios.core.information import ROUNDING, entropy, pooled
from ibnumba.scenarios.models.network import MAX_LOSS

SCHEMES = ("auto", "exact", "one-step", "sequential")
DEFAULT_SIDE_LEVELS = 12
CHEAP_LEVELS = 1024  # "auto" is exact up to here,
FEWEST_LEVELS = 256  # then compresses to this many levels or more,
MOST_LEVELS = 4096  # but not to more than this.
MAX_CLUSTERED_LEVELS = 128  # Beyond this, splitting alone is nearly as good as clustering, and far quicker.
MAX_SCORED_OUTCOMES = 4**12
MAX_EXACT_OUTCOMES = 4**15


@dataclass(frozen=True)
class Scheme:
    """How side information is kept: one of SCHEMES, with the `levels` or the `max_loss` that it needs."""

    name: str = "auto"
    levels: int = DEFAULT_SIDE_LEVELS
    max_loss: float = MAX_LOSS

    @classmethod
    def checked(cls, side_info: str, side_levels: int | None, max_loss: float) -> Self:
        name, max_loss = checks.choice("side_info", side_info, SCHEMES), checks.number("max_loss", max_loss, low=0)
        if side_levels is None:
            return cls(name, max_loss=max_loss)
        if name in ("auto", "exact"):
            raise ValueError(f"side_levels has no effect with side_info={name!r}; use 'sequential' or 'one-step'")
        return cls(name, checks.count("side_levels", side_levels, high=MOST_LEVELS), max_loss)

    def check_size(self, states: int, symbols: Sequence[int], stores_side: bool) -> None:
        """Refuse a network whose outcomes this scheme would have to list, if they are too many."""
        stored = checks.MAX_TABLE_ENTRIES // states * min(symbols)
        limit = {"exact": min(stored, MAX_EXACT_OUTCOMES) if stores_side else MAX_EXACT_OUTCOMES, "one-step": stored}
        if self.name in limit and not has_at_most(limit[self.name], symbols):
            raise checks.TooLarge(
                f"side_info={self.name!r} lists all 10^{sum(map(math.log10, symbols)):.1f} outcomes of these "
                f"{len(symbols)} sensors, over its limit of {limit[self.name]:,}; use 'auto' or 'sequential'"
            )


def has_at_most(outcomes: int, symbols: Sequence[int]) -> bool:
    return sum(map(math.log2, symbols)) <= math.log2(outcomes) + 1e-9


@dataclass(frozen=True)
class Chain:
    """The outputs so far: what is `known` of them, what was `lost`, and how many are `left` to follow."""

    scheme: Scheme
    known: Side
    left: int
    lost: float = 0.0

    @classmethod
    def start(cls, scheme: Scheme, prior: Floats, sensors: int) -> Self:
        return cls(scheme, Side.none(prior), sensors)

    @property
    def bounds(self) -> tuple[float, float]:
        """On I(X; all outputs so far)."""
        low = self.known.relevance
        return (low, low) if self.lost <= ROUNDING else (low, max(min(low + self.lost, entropy(self.known.prior)), low))

    @functools.cached_property
    def side(self) -> Side:
        """The side information that the next sensor is designed with."""
        scheme, known = self.scheme, self.known
        if scheme.name == "exact" or known.size <= (CHEAP_LEVELS if scheme.name == "auto" else scheme.levels):
            return known
        if scheme.name == "auto":
            return known.compressed(FEWEST_LEVELS, MOST_LEVELS, (scheme.max_loss - self.lost) / self.left)
        if scheme.levels > MAX_CLUSTERED_LEVELS:
            return known.compressed(scheme.levels, scheme.levels)
        items = Items.alone(known.prior[:, None] * known.table, scheme.levels)
        return Side.of(known.prior, pooled(known.table, Search(quick=True).labels(items)))

    def then(self, output: Floats) -> tuple[float, Self]:
        """The relevance that an output p(z|x) adds, or an upper bound on it, and the chain with that output."""
        base = self.known if self.scheme.name == "one-step" else self.side
        known, lost = base.joined(output), self.lost + max(self.known.relevance - base.relevance, 0.0)
        return known.relevance - base.relevance, replace(self, known=known, left=self.left - 1, lost=lost)
