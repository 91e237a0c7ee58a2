"""Drawing quantizers, for the results that hold them."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ibnumba.scenarios.models.quantizer import Quantizer

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_DRAWN_BINS = 2048
MAX_LEGEND_LEVELS = 10


def draw_quantizers(ax: "Axes", quantizers: Sequence[Quantizer], names: Sequence[str] = ()) -> None:
    """One band for each quantizer, in which the colours share each bin's height as p(z|y) does."""
    from matplotlib import colormaps

    grids = [quantizer.edges for quantizer in quantizers]
    spans = [np.ptp(grid) for grid in grids if grid is not None and grid.ndim == 1 and len(grid) > 1]
    in_units = len(spans) == len(grids) and max(spans) < 5 * min(spans)
    levels = max(quantizer.levels for quantizer in quantizers)
    colours = colormaps["viridis"].resampled(max(levels, 2))
    for row, (quantizer, grid) in enumerate(zip(quantizers, grids, strict=True)):
        bounds = np.arange(quantizer.bins + 1.0)
        if in_units and grid is not None:
            bounds = np.concatenate([[2 * grid[0] - grid[1]], grid, [2 * grid[-1] - grid[-2]]])
        stride = -(-quantizer.bins // MAX_DRAWN_BINS)
        bounds, mapping = np.append(bounds[:-1:stride], bounds[-1]), quantizer.mapping[::stride]
        top = np.full(len(mapping), row - 0.45)
        for level in np.unique(mapping) if quantizer.deterministic else range(quantizer.levels):
            bottom, top = top, top + 0.9 * (mapping == level if quantizer.deterministic else mapping[:, level])
            ax.stairs(top, bounds, baseline=bottom, fill=True, color=colours(level), linewidth=0)
    if levels <= MAX_LEGEND_LEVELS:
        patches = [ax.fill([], [], color=colours(level))[0] for level in range(levels)]
        ax.legend(patches, map(str, range(levels)), title="index", loc="upper left", bbox_to_anchor=(1, 1))
    ax.set_yticks(range(len(names)), names, parse_math=False)
    ax.set(xlabel="reading" if in_units else "bin", ylabel="p(index | reading)" + ", by sensor" * bool(names))
