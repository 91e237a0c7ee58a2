"""Fig. 4 of the PCQ paper: distortion against the other agent's error probability, with at most 32 levels."""

from concurrent.futures import Executor

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from numpy.typing import NDArray

import ibnumba as ib
from ibnumba.figures import common
from ibnumba.styles import BLUE, ORANGE, VERMILION

LOOKS = {
    "plq": ("PLQ", VERMILION, "s"),
    "paper": ("PCQ, 20 random starts", BLUE, "o"),
    "default": ("PCQ, designed starts (ours)", ORANGE, "none"),
}


def point(method: str) -> list[dict[str, float]]:
    pair = ib.AgentPair.gaussian(snr1_db=30, snr2_db=20)
    designs = ib.PLQ(pair, 32).designs() if method == "plq" else ib.PCQ(pair, 32, solver=method).curve().designs
    return [
        {"error_probability": each.error_probability, "over_mmse": each.distortion / pair.floor, "levels": each.levels}
        for each in designs
    ]


def compute(executor: Executor | None = None) -> pd.DataFrame:
    return ib.sweep(point, {"method": list(LOOKS)}, executor=executor).to_pandas()


def distortions_at(errors: NDArray[np.float64], table: pd.DataFrame, method: str) -> NDArray[np.float64]:
    """What time sharing between neighbouring designs reaches."""
    rows = table[table.method == method]
    return np.asarray(np.interp(errors, rows.error_probability, rows.over_mmse))


def draw(table: pd.DataFrame) -> Figure:
    figure, (absolute, relative) = common.panels(2)
    for method, (label, colour, marker) in LOOKS.items():
        designs = table[table.method == method].error_probability
        errors = np.union1d(designs, np.linspace(0, designs.max(), 400))
        reached, marked = distortions_at(errors, table, method), np.isin(errors, designs).tolist()
        for ax, heights in ((absolute, reached), (relative, reached / distortions_at(errors, table, "plq"))):
            ax.plot(errors, heights, color=colour, marker=marker, ms=2.5, markevery=marked, label=label)
            ax.set_xlabel("error probability $\\epsilon$")
    absolute.axhspan(0.7, 1, color="0.85", label="unreachable")
    absolute.set(ylabel="distortion $D$ / MMSE", yscale="log", ylim=(0.7, None))
    relative.set_ylabel("distortion $D$ / that of PLQ")
    common.legend_below(figure, 4)
    return figure


if __name__ == "__main__":
    common.write(compute(), draw, "pcq4")
