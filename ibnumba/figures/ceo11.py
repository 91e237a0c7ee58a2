"""Fig. 11 of the CEO paper: relevance with compressed side information, against the number of sensors."""

from concurrent.futures import Executor

import pandas as pd
from matplotlib.figure import Figure

import ibnumba as ib
from ibnumba.figures import common
from ibnumba.styles import BLACK

SENSORS = range(1, 13)


def point(side_info: str, sensors: int, side_levels: int | None = None) -> dict[str, float]:
    network = common.equal_sensors(sensors, 8, 2.5)
    if side_info == "none":
        return {"relevance": ib.IndependentIB(network).run().relevance}
    return {"relevance": ib.GreedyIB(network, side_info=side_info, side_levels=side_levels).run().relevance}


def compute(executor: Executor | None = None) -> pd.DataFrame:
    plain = {"side_info": ["none", "exact", "auto"], "sensors": SENSORS}
    compressed = {"side_info": ["one-step", "sequential"], "side_levels": [2, 4, 8, 12], "sensors": SENSORS}
    return ib.sweep(point, [compressed, plain], executor=executor).to_pandas()


def draw(table: pd.DataFrame) -> Figure:
    figure, (ax,) = common.panels()
    alone, auto = table[table.side_info == "none"], table[table.side_info == "auto"]
    ax.plot(alone.sensors, alone.relevance, "-.", color=BLACK, label="independent (IB)")
    ax.plot(auto.sensors, auto.relevance, "+", color=BLACK, ms=6, clip_on=False, zorder=4, label="auto (ours)")
    common.draw_schemes(ax, table, "sensors", "relevance")
    ax.set(xlabel=common.SENSORS, ylabel=common.RELEVANCE)
    return figure


if __name__ == "__main__":
    common.write(compute(), draw, "ceo11")
