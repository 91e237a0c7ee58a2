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
    return common.methods_by_snr(table, "total", common.TOTAL, "5 sensors", bottom=0)


if __name__ == "__main__":
    common.write(compute(), draw, "ceo8")
