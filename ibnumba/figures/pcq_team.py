"""Two transmitters that interfere each choose to send or keep silent, knowing the four channel gains only roughly."""

from concurrent.futures import Executor

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from numpy.typing import NDArray

import ibnumba as ib
from ibnumba.figures import common
from ibnumba.styles import BLACK, BLUE, GREEN, VERMILION

Table = NDArray[np.float64]

# The means of the two direct and the two cross gains, over the noise.
MEANS_DB = {"equal links": [20, 20, 15, 15], "one link stronger": [30, 22, 30, 30]}
SPREAD_DB = 8
ERRORS_DB = np.array([1, 2])  # With which each transmitter knows each gain.
WEIGHTS = [0, 2, 4, 6, 8, 10, 12, 16]
PLANS = np.array([[1, 1], [1, 0], [0, 1]])  # Who sends.
SAMPLES = 30_000


def payoffs(gains_db: Table, sending: NDArray[np.int64]) -> Table:
    """The sum rate in bits."""
    gains = 10 ** (gains_db / 10)
    return np.asarray(np.log2(1 + sending * gains[:, :2] / (1 + sending[..., ::-1] * gains[:, 2:])).sum(axis=1))


def plan_payoffs(gains_db: Table) -> Table:
    return np.column_stack([payoffs(gains_db, plan) for plan in PLANS])


def point(links: str) -> list[dict[str, float]]:
    rng, means = np.random.default_rng(0), np.array(MEANS_DB[links])
    gains = rng.normal(means, SPREAD_DB, (6 * SAMPLES, 4))
    readings = rng.normal(gains, ERRORS_DB[:, None, None])

    # A state is a draw of the gains, a codeword is a plan, and the distortion is the rate that the plan forgoes.
    rates = plan_payoffs(gains[:SAMPLES])
    regrets = rates.max(axis=1, keepdims=True) - rates
    pair = ib.AgentPair.from_samples(np.arange(SAMPLES), *readings[:, :SAMPLES], distortion=regrets)
    gains, readings = gains[SAMPLES:], readings[:, SAMPLES:]

    def earned(first: NDArray[np.int64], second: NDArray[np.int64]) -> float:
        """Each transmitter plays its own part of the plan that it believes in."""
        return float(payoffs(gains, np.column_stack((PLANS[first, 0], PLANS[second, 1]))).mean())

    def best_plan(known: list[int]) -> NDArray[np.int64]:
        """For the mean of the gains, given these transmitters' readings."""
        precisions = 1 / ERRORS_DB[known] ** 2
        shift = np.tensordot(precisions, readings[known] - means, 1) / (precisions.sum() + 1 / SPREAD_DB**2)
        return np.asarray(plan_payoffs(means + shift).argmax(axis=1))

    shared, rows = best_plan([0, 1]), []
    rivals = {"naive": earned(best_plan([0]), best_plan([1])), "shared": earned(shared, shared)}
    rivals["fixed"] = float(plan_payoffs(gains).mean(axis=0).max())
    for weight in WEIGHTS:
        design = ib.PCQ(pair, levels=len(PLANS)).run(weight=weight)
        plans = design.codebook[design.encode(readings[0])], design.codebook[design.estimate(readings[1])]
        rows.append({"weight": weight, "pcq": earned(*plans), "error_probability": design.error_probability, **rivals})
    return rows


def compute(executor: Executor | None = None) -> pd.DataFrame:
    return ib.sweep(point, {"links": list(MEANS_DB)}, executor=executor).to_pandas()


def draw(table: pd.DataFrame) -> Figure:
    figure, axes = common.panels(table.links.nunique())
    for ax, (links, rows) in zip(axes, table.groupby("links"), strict=True):
        ax.plot(rows.weight, rows.shared, "--", color=GREEN, label="shared knowledge")
        ax.plot(rows.weight, rows.pcq, "o-", color=BLUE, label="PCQ", clip_on=False)
        ax.plot(rows.weight, rows.naive, "-.", color=VERMILION, label="each trusts its own reading")
        ax.plot(rows.weight, rows.fixed, ":", color=BLACK, label="the best fixed plan")
        ax.set(title=links, xlabel="weight $\\lambda$ (bit)")
    axes[0].set_ylabel("mean sum rate (bit)")
    common.legend_below(figure, 4)
    return figure


if __name__ == "__main__":
    common.write(compute(), draw, "pcq_team")
