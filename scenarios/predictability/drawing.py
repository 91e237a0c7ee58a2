"""How designs show their codewords and cells."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.scenarios.models.quantizer import Quantizer
from ibnumba.scenarios.predictability.distortion import coordinates, shaped_like
from ibnumba.scenarios.predictability.sites import Rule, has_thresholds

if TYPE_CHECKING:
    from matplotlib.axes import Axes

PIXELS = 400
MOST_DRAWN = 4  # Estimators.
SHOWN_COORDINATES = 4


def point_texts(points: NDArray[Any], digits: int = 5) -> list[str]:
    """Numbers or vectors, with as many more digits as it takes to tell the different ones apart."""
    shown = points.reshape(len(points), -1)[:, :SHOWN_COORDINATES].tolist()
    different, whole = len(set(map(tuple, shown))), np.abs(points[np.isfinite(points)]).max(initial=0)
    digits = max(digits, min(len(f"{whole:.0f}") + 1, 12) if whole >= 10**digits else 0)
    while len(set(texts := [", ".join(f"{value:.{digits}g}" for value in row) for row in shown])) < different:
        digits += 1
    return (
        texts if points.ndim == 1 else [f"({text}{', ...' * (points.shape[1] > SHOWN_COORDINATES)})" for text in texts]
    )


def draw_steps(ax: Axes, rules: Sequence[Rule], codebook: NDArray[Any]) -> None:
    """The encoder and those estimators that have thresholds, as staircases."""
    is_scalar = codebook.ndim == 1 and codebook.dtype.kind != "c"
    heights = codebook if is_scalar else np.arange(len(codebook))
    drawn = {agent: rule for agent, rule in enumerate(rules[: MOST_DRAWN + 1], 1) if has_thresholds(rule)}
    cuts = np.concatenate([rule.thresholds for rule in drawn.values()])
    low, high = (cuts.min(), cuts.max()) if len(cuts) else (0.0, 0.0)
    margin = (high - low) / len(codebook) or 1.0
    for agent, rule in drawn.items():
        ends = (low - margin, high + margin) if rule.edges is not None else (0, rule.bins)
        edges = np.concatenate(([ends[0]], rule.thresholds, [ends[1]]))
        role, style = ("encoder", "-") if agent == 1 else ("estimator", "--")
        ax.stairs(heights[rule.cell_labels], edges, baseline=None, label=f"agent {agent}: {role}", linestyle=style)
    ax.set(xlabel="reading", ylabel="codeword" if is_scalar else "index")
    ax.legend()


def draw_plane(ax: Axes, rules: Sequence[Rule], codebook: NDArray[Any]) -> None:
    """The encoder's cells in colour, and the borders of estimators of like readings, over the first two coordinates.

    Further coordinates are held at the middle of the cells.
    """
    from matplotlib import colormaps

    marks = _landmarks(rules[0])
    places = coordinates(marks)
    low, high = places.min(axis=0), places.max(axis=0)
    margins = np.where(high > low, high - low, 1.0) * (0.0 if isinstance(rules[0], Quantizer) else 0.3)
    margins = np.maximum(margins, 0.3 * margins[:2].max()) + (high == low)
    sides = [np.linspace(*ends, PIXELS) for ends in zip((low - margins)[:2], (high + margins)[:2], strict=True)]
    across, up = np.meshgrid(sides[0], sides[1] if len(sides) > 1 else np.arange(2.0))
    plane = np.tile(np.median(places, axis=0), (across.size, 1))
    plane[:, :2] = np.column_stack((across.ravel(), up.ravel()))[:, : len(sides)]
    readings, colours = shaped_like(plane, marks), colormaps["tab20"]
    cells = rules[0].encode(readings).reshape(across.shape)
    ax.imshow(
        colours(cells % colours.N, alpha=0.6),
        extent=(across.min(), across.max(), up.min(), up.max()),
        origin="lower",
        aspect="auto",
    )
    ax.plot(*_borders(across, up, cells), ",", color="white")
    for agent, rule in enumerate(rules[1 : MOST_DRAWN + 1], 2):
        if not has_thresholds(rule) and _is_like(_landmarks(rule), marks):
            borders = _borders(across, up, rule.encode(readings).reshape(across.shape))
            ax.plot(
                *borders,
                ".",
                ms=0.8,
                color=("black", "navy", "darkred", "darkgreen")[agent - 2],
                label=f"agent {agent}: borders of its guesses",
            )
    if _is_like(codebook, marks) and len(sides) > 1:
        ax.plot(*coordinates(codebook).T[:2], "k+", label="codewords")
    parts = ("real part", "imaginary part") if marks.dtype.kind == "c" else ("first coordinate", "second coordinate")
    ax.set(xlabel=parts[0], ylabel=parts[1], xlim=(across.min(), across.max()), ylim=(up.min(), up.max()))
    if ax.get_legend_handles_labels()[0]:
        ax.legend(loc="upper right", fontsize="small")


def _landmarks(rule: Rule) -> NDArray[Any]:
    """Readings that span the cells."""
    if isinstance(rule, Quantizer):
        real, imaginary = np.atleast_2d(np.asarray(rule.edges))
        return np.asarray(real + 1j * imaginary) if len(real) else np.zeros(1, complex)
    return rule.sites


def _is_like(points: NDArray[Any], others: NDArray[Any]) -> bool:
    return (points.shape[1:], points.dtype) == (others.shape[1:], others.dtype)


def _borders(across: Floats, up: Floats, cells: Ints) -> tuple[Floats, Floats]:
    changes = (np.diff(cells, axis=0, append=cells[-1:]) != 0) | (np.diff(cells, axis=1, append=cells[:, -1:]) != 0)
    return across[changes], up[changes]
