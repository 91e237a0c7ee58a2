"""Fig. 6 of the CEO paper: relevance against the number of sensors, which share 2.5 bit."""

from concurrent.futures import Executor

import pandas as pd
from matplotlib.figure import Figure

import ibnumba as ib
from ibnumba.figures import common

GRID = {"snr_db": [3, 8], "method": ["independent", "greedy", "central", "ceiling"], "sensors": range(1, 13)}


def point(total: float, snr_db: float, method: str, sensors: int) -> dict[str, float]:
    return common.relevance(method, common.equal_sensors(sensors, snr_db, total))


def compute(executor: Executor | None = None, total: float = 2.5) -> pd.DataFrame:
    return ib.sweep(point, {"total": total, **GRID}, executor=executor).to_pandas()


def draw(table: pd.DataFrame) -> Figure:
    figure, axes = common.panels(table.snr_db.nunique(), sharey=True)
    for ax, (snr_db, rows) in zip(axes, table.groupby("snr_db"), strict=True):
        common.draw_methods(ax, rows, "sensors")
        ax.set(title=f"SNR {snr_db} dB, {rows.total.max():g} bit in all", xlabel=common.SENSORS, ylim=(0.6, None))
    axes[0].set_ylabel(common.RELEVANCE)
    common.legend_below(figure, 4)
    return figure


if __name__ == "__main__":
    common.write(compute(), draw, "ceo6")
