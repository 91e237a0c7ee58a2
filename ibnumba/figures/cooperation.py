"""Relevance against sensors in a chain that share 2.5 bit, for several message sizes."""

from concurrent.futures import Executor

import pandas as pd
from matplotlib import colormaps
from matplotlib.figure import Figure

import ibnumba as ib
from ibnumba.figures import common

TOTAL = 2.5
MESSAGE_LEVELS = [2, 4, 8, 16]
GRID = {"snr_db": [3, 8], "method": ["central", *map(str, MESSAGE_LEVELS), "greedy"], "sensors": range(2, 11)}


def point(snr_db: float, method: str, sensors: int) -> dict[str, float]:
    """A method that is a number stands for a chain with so many message levels."""
    network = common.equal_sensors(sensors, snr_db, TOTAL)
    if not method.isdigit():
        return common.relevance(method, network)
    design = ib.CooperativeIB(network, message_levels=int(method), effort=3).run()
    return {"relevance": design.relevance, "exchanged": design.exchanged}


def compute(executor: Executor | None = None) -> pd.DataFrame:
    return ib.sweep(point, GRID, executor=executor).to_pandas()


def draw(table: pd.DataFrame) -> Figure:
    figure, axes = common.panels(table.snr_db.nunique())
    for ax, (snr_db, rows) in zip(axes, table.groupby("snr_db"), strict=True):
        curves = rows.pivot_table("relevance", "sensors", "method")
        ax.plot(curves.central, clip_on=False, **common.LOOKS["central"])
        for rank, levels in reversed(list(enumerate(MESSAGE_LEVELS))):
            colour = colormaps["Oranges"](0.4 + 0.6 * rank / len(MESSAGE_LEVELS))
            ax.plot(curves[str(levels)], marker="vsDP"[rank % 4], color=colour, label=f"{levels} levels", clip_on=False)
        ax.plot(curves.greedy, clip_on=False, **common.LOOKS["greedy"])
        ax.set(title=f"SNR {snr_db} dB, {TOTAL} bit in all", xlabel=common.SENSORS)
        ax.locator_params("x", integer=True)
    axes[0].set_ylabel(common.RELEVANCE)
    common.legend_below(figure, 6)
    return figure


if __name__ == "__main__":
    common.write(compute(), draw, "cooperation")
