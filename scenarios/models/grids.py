"""The bins of a continuous reading."""

import math
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from ibnumba.kernels.arrays import Floats
from ibnumba.scenarios.core import checks
from ibnumba.scenarios.models.bins import midpoints
from ibnumba.scenarios.models.laws import AdditiveLaw, Law, parts_of

FEWEST_BINS = 64
MOST_ENTRIES = 2**23  # Of a table whose bins follow the noise.
MOST_BINS = 4096
# For real and for complex readings: a bin's width in sigmas, unless the gap between points has this many bins already.
SIGMAS_A_BIN, BINS_A_GAP = {1: 0.25, 2: 0.5}, {1: 16, 2: 8}


class Grid(NamedTuple):
    """What the user asked for: a number of equal bins, edges, or neither."""

    bins: int | None = None
    edges: Floats | None = None

    @classmethod
    def checked(cls, bins: int | None, edges: ArrayLike | None) -> Self:
        if edges is not None and np.iscomplexobj(edges := checks.points("edges", edges) if np.size(edges) else edges):
            edges = parts_of(np.asarray(edges))
        return cls(
            None if bins is None else checks.count("bins", bins),
            None if edges is None else checks.rising("edges", edges, ndim=(1, 2)),
        )

    def edges_for(self, law: Law, prior: Floats | None = None) -> Floats:
        parts = 1 + np.iscomplexobj(law.means)
        if self.edges is not None:
            if self.edges.ndim == 2 and (parts == 1 or len(self.edges) != 2):
                raise ValueError("edges must be one list; only complex readings take two rows, one for each part")
            return self.edges if parts == 1 else np.broadcast_to(self.edges, (2, self.edges.shape[-1])).copy()
        extents, most = law.extents(prior), min(int((MOST_ENTRIES / len(law.means)) ** (1 / parts)), MOST_BINS)
        if self.bins is None and (between := _between_values(law, most)) is not None:
            return between if parts == 1 else np.stack([between] * 2)
        bins, widths = (
            self.bins or FEWEST_BINS,
            [(each.high - each.low) / (self.bins or FEWEST_BINS) for each in extents],
        )
        if self.bins is None and max(widths) > SIGMAS_A_BIN[parts] * extents[0].sigma and most > FEWEST_BINS:
            span = max(widths) * bins
            width = max(_fine_width(law, extents[0].sigma, max(widths)), span / most)
            bins, widths = 2 * math.ceil(span / width / 2 - 1e-9), [width] * parts
        checks.table_size("bins", len(law.means) * bins**parts)
        steps = np.arange(1, bins) - bins / 2
        rows = [(each.low + each.high) / 2 + width * steps for each, width in zip(extents, widths, strict=True)]
        return rows[0] if parts == 1 else np.stack(rows)


def _fine_width(law: Law, sigma: float, widest: float) -> float:
    """Fine against the noise. Between evenly spaced points it puts an edge just where a slicer has one."""
    parts = parts_of(law.means)
    gaps = np.concatenate([np.diff(np.unique(part.round(12))) for part in parts])
    width = SIGMAS_A_BIN[len(parts)] * sigma
    if len(gaps) == 0:
        return width or widest
    if np.ptp(gaps) > 1e-9 * gaps.max() or gaps.min() < 2 * width:
        return min(max(width, gaps.min() / 2 / BINS_A_GAP[len(parts)]), widest)
    gap = float(gaps.mean())
    return gap / (2 * math.ceil(gap / min(max(width, gap / BINS_A_GAP[len(parts)]), widest) / 2 - 1e-9))


def _between_values(law: Law, most: int) -> Floats | None:
    """With discrete noise, an edge between each two readings that can occur, unless they are too many."""
    if not (isinstance(law, AdditiveLaw) and all(each.is_discrete and np.ptp(each.span) < most for each in law.noises)):
        return None
    listed = [each.values(*each.span) for each in law.noises]
    likely = np.concatenate(
        [own[(own >= each.span[0]) & (own <= each.span[1])] for own, each in zip(listed, law.noises, strict=True)]
    )
    values, means = np.unique(likely), np.unique(parts_of(law.means))
    if len(values) * len(means) > MOST_ENTRIES:
        return None
    readings = np.unique(np.add.outer(means, values).round(9))
    return midpoints(readings) if len(readings) <= most else None
