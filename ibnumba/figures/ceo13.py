"""Fig. 13 of the CEO paper: what twelve sensors lose by compressing their side information."""

from concurrent.futures import Executor

import pandas as pd
from matplotlib.figure import Figure

import ibnumba as ib
from ibnumba.figures import common

ASKS = [8, 4, 2]
SIDE_LEVELS = [2, 4, 6, 8, 12, 16]


def point(ask: int, side_info: str, side_levels: int | None = None) -> dict[str, float]:
    network = common.equal_sensors(12, 8, 2.5, ask)
    return {"relevance": ib.GreedyIB(network, side_info=side_info, side_levels=side_levels).run().relevance}


def compute(executor: Executor | None = None) -> pd.DataFrame:
    compressed = {"side_info": ["one-step", "sequential"], "ask": ASKS, "side_levels": SIDE_LEVELS}
    table = ib.sweep(point, [{"side_info": "exact", "ask": ASKS}, compressed], executor=executor).to_pandas()
    exact = table[table.side_info == "exact"].set_index("ask").relevance
    return table.assign(loss=table.ask.map(exact) - table.relevance)


def draw(table: pd.DataFrame) -> Figure:
    figure, (ax,) = common.panels()
    common.draw_schemes(ax, table[table.side_info != "exact"], "side_levels", "loss", by="ask", name="{}-ASK")
    ax.set_xticks(SIDE_LEVELS)
    ax.set(xlabel="side levels $|Z^*|$", ylabel="loss of relevance (bit)")
    return figure


if __name__ == "__main__":
    common.write(compute(), draw, "ceo13")
