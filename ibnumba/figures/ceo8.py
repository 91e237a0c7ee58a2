"""Fig. 8 of the CEO paper: relevance against the total capacity of five sensors."""

from concurrent.futures import Executor

import pandas as pd
from matplotlib.figure import Figure

import ibnumba as ib
from ibnumba.figures import common

GRID = {
    "snr_db": [3, 8],
    "method": ["independent", "greedy", "central", "ceiling"],
    "total": [half / 2 for half in range(25)],
}


def point(snr_db: float, method: str, total: float) -> dict[str, float]:
    return common.relevance(method, common.equal_sensors(5, snr_db, total))


def compute(executor: Executor | None = None) -> pd.DataFrame:
    return ib.sweep(point, GRID, executor=executor).to_pandas()


def draw(table: pd.DataFrame) -> Figure:
    figure, axes = common.panels(table.snr_db.nunique(), sharey=True)
    for ax, (snr_db, rows) in zip(axes, table.groupby("snr_db"), strict=True):
        common.draw_methods(ax, rows, "total")
        ax.set(title=f"SNR {snr_db} dB, 5 sensors", xlabel=common.TOTAL, ylim=(0, None))
    axes[0].set_ylabel(common.RELEVANCE)
    common.legend_below(figure, 4)
    return figure


if __name__ == "__main__":
    common.write(compute(), draw, "ceo8")
