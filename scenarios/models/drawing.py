"""Drawing quantizers, for the results that hold them."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ibnumba.kernels.arrays import Floats
from ibnumba.scenarios.models.quantizer import Quantizer

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_DRAWN_BINS = 2048
MAX_LEGEND_LEVELS = 10
MAX_COLUMNS = 3


def draw_quantizers(
    ax: "Axes", quantizers: Sequence[Quantizer], names: Sequence[str] = (), points: Sequence[NDArray[Any] | None] = ()
) -> None:
    """From the bottom up. Complex ones are drawn in the plane, with their constellation's `points`."""
    if not any(each.edges is not None and each.edges.ndim == 2 and each.edges.shape[1] for each in quantizers):
        _draw_bands(ax, quantizers, names)
        return
    count = len(quantizers)
    columns = min(count, MAX_COLUMNS)
    rows, gap = -(-count // columns), 0.16
    if count > 1:
        ax.plot([], [])
        ax.set_axis_off()
    for place, m in enumerate(reversed(range(count))):
        row, column = divmod(place, columns)
        box = ((column + gap) / columns, 1 - (row + 1 - gap) / rows, (1 - gap) / columns, (1 - 1.6 * gap) / rows)
        panel, edges = ax.inset_axes(box) if count > 1 else ax, quantizers[m].edges
        if edges is not None and edges.ndim == 2 and edges.shape[1]:
            _draw_plane(panel, quantizers[m], edges, points[m] if points else None)
            panel.set(xlabel="in-phase" * (row == rows - 1), ylabel="quadrature" * (column == 0))
        else:
            _draw_bands(panel, [quantizers[m]], ())
        panel.set_title(f"sensor {names[m]}" if names else "", parse_math=False)


def _draw_plane(ax: "Axes", quantizer: Quantizer, edges: Floats, points: NDArray[Any] | None) -> None:
    """A colour for each index; a random quantizer mixes them as p(z|y) does."""
    from matplotlib import colormaps

    palette = colormaps["tab20" if quantizer.levels <= 20 else "turbo"].resampled(max(quantizer.levels, 20))
    colours = palette(np.arange(quantizer.levels) * (2 if quantizer.levels <= 10 else 1))[:, :3]
    image = colours[quantizer.mapping] if quantizer.deterministic else (quantizer.pmf @ colours).clip(0, 1)
    margin = (np.ptp(edges) or 2.0) / edges.shape[1]
    real, imaginary = (np.concatenate([[row[0] - margin], row, [row[-1] + margin]]) for row in edges)
    ax.pcolormesh(real, imaginary, image.reshape(len(real) - 1, -1, 3).swapaxes(0, 1), rasterized=True)
    if points is not None and points.ndim == 1:
        ax.scatter(points.real, points.imag, s=12, color="white", edgecolors="black", linewidths=0.6)
    ax.set_aspect("equal")


def _draw_bands(ax: "Axes", quantizers: Sequence[Quantizer], names: Sequence[str]) -> None:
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
