"""What the figures share: the CEO paper's symmetric network, one look, and the files that each writes."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import matplotlib
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

import ibnumba as ib
from ibnumba.styles import BLACK, BLUE, COLOURS, GREEN, MARKERS, ORANGE, VERMILION

RELEVANCE = "relevance $I(X; Z_1 \\ldots Z_M)$ (bit)"
SENSORS = "sensors $M$"
TOP = 2.05  # Just above the entropy of 4-ASK.
TOTAL = "total capacity (bit)"

LOOKS: dict[str, dict[str, Any]] = {
    "central": {"label": "central (CIB)", "color": GREEN, "marker": "^"},
    "joint": {"label": "joint (ours)", "color": ORANGE, "marker": "D"},
    "greedy": {"label": "greedy (GDIB)", "color": BLUE, "marker": "o"},
    "independent": {"label": "independent (IB)", "color": VERMILION, "marker": "s"},
}
SCHEME_DASHES: dict[str, Any] = {"exact": ":", "one-step": "-", "sequential": "--"}
SCHEME_NAMES = {"exact": "uncompressed", "one-step": "one-step", "sequential": "sequential"}

STYLE: dict[Any, Any] = {
    "font.size": 9, "axes.titlesize": 9, "legend.fontsize": 8, "legend.frameon": False, "legend.handlelength": 2.8,
    "lines.linewidth": 1.3, "lines.markersize": 3.5, "axes.grid": True, "grid.alpha": 0.3, "grid.linewidth": 0.5,
    "axes.xmargin": 0, "figure.constrained_layout.use": True,
    "pdf.fonttype": 42,  # Journals refuse Type 3 fonts.
}  # fmt: skip


def equal_sensors(sensors: int, snr_db: float, total: float, ask: int = 4) -> ib.Network:
    """Sensors of 64 bins and 4 levels that share `total` bits equally."""
    source = ib.Source.ask(ask)
    return ib.Network(source, [ib.Sensor(ib.Channel.awgn(source, snr_db), 4, total / sensors)] * sensors)


def relevance(method: str, network: ib.Network) -> dict[str, float]:
    """What a method keeps, with uncompressed side information as in the paper; or the "ceiling" on all methods."""
    if method == "ceiling":  # Neither the readings nor the links hold more.
        total = network.total_capacity or sum(sensor.capacity or 0.0 for sensor in network.sensors)
        return {"relevance": min(network.ceiling(max_loss=1e-3)[1], total)}
    drivers: dict[str, Callable[..., Any]] = {
        "independent": ib.IndependentIB,
        "greedy": lambda network: ib.GreedyIB(network, side_info="exact"),
        "joint": ib.JointIB,
        "central": ib.CentralIB,
    }
    return {"relevance": drivers[method](network).run().relevance}


def panels(columns: int = 1, **options: Any) -> tuple[Figure, list[Axes]]:
    figure = Figure((5.2 if columns == 1 else 7.1, 3.3))
    return figure, list(figure.subplots(1, columns, squeeze=False, **options)[0])


def draw_methods(ax: Axes, table: pd.DataFrame, x: str) -> None:
    """A line for each method, under the shaded region that no quantizers can reach."""
    ceiling = table[table.method == "ceiling"]
    ax.fill_between(ceiling[x], ceiling.relevance, TOP, color="0.85", label="unreachable")
    for method, look in LOOKS.items():
        if len(rows := table[table.method == method]):
            ax.plot(rows[x], rows.relevance, clip_on=False, **look)
    ax.set_ylim(top=TOP)


def methods_by_snr(table: pd.DataFrame, x: str, xlabel: str, setting: str, bottom: float) -> Figure:
    """A panel of all methods for each SNR."""
    figure, axes = panels(table.snr_db.nunique(), sharey=True)
    for ax, (snr_db, rows) in zip(axes, table.groupby("snr_db"), strict=True):
        draw_methods(ax, rows, x)
        ax.set(title=f"SNR {snr_db} dB, {setting}", xlabel=xlabel, ylim=(bottom, None))
    axes[0].set_ylabel(RELEVANCE)
    legend_below(figure, 5)
    return figure


def legend_below(figure: Figure, columns: int) -> None:
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=columns)


def draw_schemes(ax: Axes, table: pd.DataFrame, x: str, y: str, by: str = "side_levels", name: str = "") -> None:
    """A colour for each value of `by` and a dash for each scheme of side information, with a legend of both."""
    compressed = table[table.side_info.isin(["one-step", "sequential"])]
    key = []
    for (value, group), colour, marker in zip(compressed.groupby(by), COLOURS, MARKERS, strict=False):
        for scheme, rows in group.groupby("side_info"):
            look, face = marker + SCHEME_DASHES[str(scheme)], colour if scheme == "one-step" else "none"
            ax.plot(rows[x], rows[y], look, color=colour, markerfacecolor=face, clip_on=False)
        key.append(Line2D([], [], color=colour, marker=marker, label=(name or "$|Z^*|$ = {:g}").format(value)))
    if len(exact := table[table.side_info == "exact"]):
        ax.plot(exact[x], exact[y], ":", color=BLACK, zorder=3)
    for scheme in SCHEME_DASHES:
        if scheme in table.side_info.to_numpy():
            key.append(Line2D([], [], color=BLACK, linestyle=SCHEME_DASHES[scheme], label=SCHEME_NAMES[scheme]))
    ax.locator_params("x", integer=True)
    ax.legend(handles=[*key, *ax.get_legend_handles_labels()[0]], loc="upper left", bbox_to_anchor=(1, 1))


def write(table: pd.DataFrame, draw: Callable[[pd.DataFrame], Figure], stem: str | os.PathLike[str]) -> None:
    """Write STEM.csv, STEM.png and STEM.pdf."""
    table.to_csv(Path(f"{stem}.csv"), index=False)
    with matplotlib.rc_context(STYLE):
        figure = draw(table)
        figure.savefig(f"{stem}.png", dpi=200)
        figure.savefig(f"{stem}.pdf", metadata={"CreationDate": None})
