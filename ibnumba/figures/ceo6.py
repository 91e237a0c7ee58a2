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
    return common.methods_by_snr(table, "sensors", common.SENSORS, f"{table.total.max():g} bit in all", bottom=0.6)


if __name__ == "__main__":
    common.write(compute(), draw, "ceo6")
