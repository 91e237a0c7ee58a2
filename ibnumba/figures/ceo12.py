"""Fig. 12 of the CEO paper: relevance of seven sensors with compressed side information, against their SNR."""

from concurrent.futures import Executor

import pandas as pd
from matplotlib.figure import Figure

import ibnumba as ib
from ibnumba.figures import common

SNRS_DB = range(0, 17)


def point(side_info: str, snr_db: float, side_levels: int | None = None) -> dict[str, float]:
    network = common.equal_sensors(7, snr_db, 2.5)
    return {"relevance": ib.GreedyIB(network, side_info=side_info, side_levels=side_levels).run().relevance}


def compute(executor: Executor | None = None) -> pd.DataFrame:
    compressed = {"side_info": ["one-step", "sequential"], "side_levels": [2, 4, 8, 12], "snr_db": SNRS_DB}
    return ib.sweep(point, [compressed, {"side_info": "exact", "snr_db": SNRS_DB}], executor=executor).to_pandas()


def draw(table: pd.DataFrame) -> Figure:
    figure, (ax,) = common.panels()
    common.draw_schemes(ax, table, "snr_db", "relevance")
    ax.set(xlabel="SNR (dB)", ylabel=common.RELEVANCE)
    return figure


if __name__ == "__main__":
    common.write(compute(), draw, "ceo12")
