"""A 16-QAM uplink through three fading radio units that each forward four bits: error rate against SNR."""

from concurrent.futures import Executor

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy import stats

import ibnumba as ib
from ibnumba.figures import common
from ibnumba.styles import BLACK, BLUE, GREEN, ORANGE, VERMILION

UNITS, LEVELS, BINS = 3, 16, 40
RICE_FACTOR = 4  # The power of the line of sight over that of the scattered paths.
CLASSES = 2  # The receiver knows in which of these each unit's amplitude lies.
GRID = {"snr_db": range(6, 23, 2)}
LOOKS = {
    "uniform": ("uniform", VERMILION, "s"),
    "lloyd_max": ("Lloyd-Max", ORANGE, "D"),
    "joint": ("JointIB", GREEN, "^"),
    "minimum_risk": ("MinimumRisk", BLUE, "o"),
    "unquantized": ("unquantized", BLACK, "none"),
}


def uplink(snr_db: float) -> ib.Network:
    source, amplitude = ib.Source.qam(16), stats.rice((2 * RICE_FACTOR) ** 0.5, scale=(2 * RICE_FACTOR + 2) ** -0.5)
    unit = ib.Sensor(ib.Channel.awgn(source, snr_db, bins=BINS), LEVELS)
    return ib.Network(source, [unit] * UNITS).with_fading(amplitude, known=True, classes=CLASSES)


def point(snr_db: float) -> list[dict[str, object]]:
    network = uplink(snr_db)
    joint, channel = ib.JointIB(network).run(), network.sensors[0].channel
    # With every bin sent as it is, the outcomes are too many to list, so that risk is simulated.
    plain = [ib.Sensor(sensor.channel, channel.bins) for sensor in network.sensors]
    bins = [ib.Quantizer.from_labels(np.arange(channel.bins), edges=each.channel.edges) for each in plain]
    designs = {
        "uniform": network.evaluate(network.uniform_quantizers()),
        "lloyd_max": network.evaluate(network.lloyd_max_quantizers()),
        "joint": joint,
        "minimum_risk": ib.MinimumRisk(network, "error", init=joint.quantizers).run(),
        "unquantized": ib.Network(network.source, plain, target=network.target, side=network.side).evaluate(
            bins, max_loss=4
        ),
    }
    risks = {method: design.risk("error") for method, design in designs.items()}
    return [{"method": name, "error_rate": risk, "standard_error": risk.standard_error} for name, risk in risks.items()]


def compute(executor: Executor | None = None) -> pd.DataFrame:
    return ib.sweep(point, GRID, executor=executor).to_pandas()


def draw(table: pd.DataFrame) -> Figure:
    figure, (ax,) = common.panels()
    for method, (label, colour, marker) in LOOKS.items():
        rows = table[table.method == method]
        ax.plot(rows.snr_db, rows.error_rate, color=colour, marker=marker, label=label, clip_on=False)
    ax.set(xlabel="mean SNR at each unit (dB)", ylabel="symbol error rate", yscale="log")
    common.legend_below(figure, 3)
    return figure


if __name__ == "__main__":
    common.write(compute(), draw, "uplink")
