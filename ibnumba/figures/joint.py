"""Independent, greedy, joint and central designs of four sensors, against their total capacity."""

from concurrent.futures import Executor

import pandas as pd
from matplotlib.figure import Figure

import ibnumba as ib
from ibnumba.figures import common

SNRS_DB = [2, 4, 6, 8]
GRID = {
    "method": ["joint", "independent", "greedy", "central", "ceiling"],
    "total": [0, 0.5, 1, 1.5, 2, 2.5, 3, 4, 5, 6],
}


def point(method: str, total: float) -> dict[str, float]:
    """Joint design chooses each link's rate; the other network designs split the total equally."""
    source = ib.Source.ask(4)
    sensors = [ib.Sensor(ib.Channel.awgn(source, snr_db), levels=4) for snr_db in SNRS_DB]
    return common.relevance(method, ib.Network(source, sensors, total_capacity=total))


def compute(executor: Executor | None = None) -> pd.DataFrame:
    return ib.sweep(point, GRID, executor=executor).to_pandas()


def draw(table: pd.DataFrame) -> Figure:
    figure, (absolute, relative) = common.panels(2)
    common.draw_methods(absolute, table, "total")
    absolute.set(xlabel=common.TOTAL, ylabel=common.RELEVANCE, ylim=(0, None))
    curves = table.pivot_table("relevance", "total", "method")
    for method in ("joint", "greedy", "independent"):
        relative.plot(curves[method] - curves.greedy, clip_on=False, **common.LOOKS[method])
    relative.set(xlabel=common.TOTAL, ylabel="gain over greedy design (bit)")
    common.legend_below(figure, 5)
    return figure


if __name__ == "__main__":
    common.write(compute(), draw, "joint")
