"""Fig. 3 of the PCQ paper: agent 1's quantizer of at most 8 levels, without and with a weight on predictability."""

from concurrent.futures import Executor

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import ibnumba as ib
from ibnumba.figures import common
from ibnumba.styles import BLACK, BLUE, VERMILION

SNR1_DB, SNR2_DB = 30, 20
REACH = 4


def point(weight: float) -> list[dict[str, float]]:
    design = ib.PCQ(ib.AgentPair.gaussian(snr1_db=SNR1_DB, snr2_db=SNR2_DB), levels=8).run(weight=weight)
    figures = {"distortion": design.distortion, "error_probability": design.error_probability}
    return [
        {"from": low, "codeword": design.codebook[index], "probability": design.probabilities[index], **figures}
        for index, low in enumerate([-np.inf, *design.thresholds])
    ]


def compute(executor: Executor | None = None) -> pd.DataFrame:
    return ib.sweep(point, {"weight": [0, 10]}, executor=executor).to_pandas()


def draw(table: pd.DataFrame) -> Figure:
    figure, axes = common.panels(table.weight.nunique(), sharey=True)
    readings, variance = np.linspace(-REACH, REACH, 400), 1 + 10 ** (-SNR1_DB / 10)
    density = np.exp(-(readings**2) / (2 * variance)) / np.sqrt(2 * np.pi * variance)
    for ax, (weight, cells) in zip(axes, table.groupby("weight"), strict=True):
        ax.plot(readings, density, color=BLUE, label="density of $Y_1$")
        ax.vlines(cells["from"].iloc[1:], 0, 1, BLACK, "dashed", linewidth=0.8, label="thresholds")
        codewords = cells.codeword[cells.codeword.abs() < REACH]
        ax.plot(codewords, np.zeros(len(codewords)), "o", color=VERMILION, ms=5, clip_on=False, label="codewords")
        distortion, error = cells.distortion.max(), cells.error_probability.max()
        title = f"$\\lambda$ = {weight}: $D$ = {distortion:.3f}, $P_e$ = {error:.3f}"
        ax.set(title=title, xlabel="reading $y_1$", xlim=(-REACH, REACH), ylim=(0, 0.43))
        ax.grid(False)
    axes[0].set_ylabel("probability density")
    common.legend_below(figure, 3)
    return figure


if __name__ == "__main__":
    common.write(compute(), draw, "pcq3")
