"""Fig. 9 of the CEO paper: every design order of four unequal sensors."""

from concurrent.futures import Executor

import pandas as pd
from matplotlib.figure import Figure

import ibnumba as ib
from ibnumba.figures import common
from ibnumba.styles import BLUE, VERMILION

SNRS_DB = [2, 4, 6, 8]
LINKS = [(4, 1.0), (4, 1.5), (8, 2.0), (8, 2.5)]  # Levels and capacity, which the paper does not print.
CASES = {"matched": LINKS, "reversed": LINKS[::-1]}


def point(case: str) -> list[dict[str, object]]:
    source = ib.Source.ask(4)
    channels = [ib.Channel.awgn(source, snr_db) for snr_db in SNRS_DB]
    network = ib.Network(source, [ib.Sensor(each, *link) for each, link in zip(channels, CASES[case], strict=True)])
    orders = ib.GreedyIB(network, side_info="exact").orders()
    return [{"snrs_db": " ".join(str(SNRS_DB[m]) for m in order), "relevance": kept} for order, kept in orders]


def compute(executor: Executor | None = None) -> pd.DataFrame:
    return ib.sweep(point, {"case": list(CASES)}, executor=executor).to_pandas()


def draw(table: pd.DataFrame) -> Figure:
    figure, (ax,) = common.panels()
    figure.set_figwidth(7.1)
    for (case, rows), colour, marker in zip(table.groupby("case"), (BLUE, VERMILION), "os", strict=True):
        capacities = ", ".join(f"{capacity:g}" for _, capacity in CASES[str(case)])
        ax.plot(rows.snrs_db, rows.relevance, marker, color=colour, label=f"{case}: {capacities} bit")
    ax.tick_params("x", rotation=90)
    ax.set(xlabel="design order, by the sensors' SNRs (dB)", ylabel=common.RELEVANCE, xmargin=0.02)
    common.legend_below(figure, 2)
    return figure


if __name__ == "__main__":
    common.write(compute(), draw, "ceo9")
