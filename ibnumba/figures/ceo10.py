"""Fig. 10 of the CEO paper: the side information of the last of ten sensors, through its compression steps."""

from concurrent.futures import Executor

import pandas as pd
from matplotlib.figure import Figure

import ibnumba as ib
from ibnumba.figures import common

SENSORS = 10
GRID: list[dict[str, object]] = [
    {"side_info": "exact"},
    {"side_info": ["one-step", "sequential"], "side_levels": [2, 4, 8, 12]},
]


def point(side_info: str, side_levels: int | None = None) -> list[dict[str, float]]:
    network = common.equal_sensors(SENSORS, 8, 2.5)
    kept = ib.GreedyIB(network, side_info=side_info, side_levels=side_levels).run().side_relevances
    # Only the sequential scheme has steps; the others take all nine outputs at once.
    return [{"step": n, "side_relevance": kept[n if side_info == "sequential" else -1]} for n in range(1, SENSORS)]


def compute(executor: Executor | None = None) -> pd.DataFrame:
    return ib.sweep(point, GRID, executor=executor).to_pandas()


def draw(table: pd.DataFrame) -> Figure:
    figure, (ax,) = common.panels()
    common.draw_schemes(ax, table, "step", "side_relevance")
    ax.set(xlabel="compression step $n$", ylabel="side information $I(X; Z^*_{1:n})$ (bit)")
    return figure


if __name__ == "__main__":
    common.write(compute(), draw, "ceo10")
