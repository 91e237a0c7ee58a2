"""A network estimated from rows of readings with their true states."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.kernels.measured.lookup import tally
from ibnumba.scenarios.core import checks
from ibnumba.scenarios.measured.discount import Pilot, discounted
from ibnumba.scenarios.measured.rows import MAX_BINS, Samples, per_sensor
from ibnumba.scenarios.measured.smoothing import Estimate, positions, smooth
from ibnumba.scenarios.measured.splits import FOLDS, folds_of
from ibnumba.scenarios.models.binning import fine_edges
from ibnumba.scenarios.models.bins import Grids, starts_of
from ibnumba.scenarios.models.channel import Channel
from ibnumba.scenarios.models.network import Network
from ibnumba.scenarios.models.sensor import Sensor
from ibnumba.scenarios.networks.greedy import GreedyIB

BINS_A_LEVEL = 16
MIN_DEFAULT_BINS = 64
PILOT_SIDE_LEVELS = 256
SMOOTHING_TABLES = 128  # About as many tables [state, bin] are alive while one sensor is smoothed.


def network_from_samples(
    states: ArrayLike, readings: ArrayLike, levels: int | Sequence[int], capacity: Any,
    names: Sequence[str] | None, bins: int | None, state_bins: int | None, discount: bool,
) -> Network:  # fmt: skip
    """See `Network.from_samples`."""
    samples = Samples.checked(states, readings, names, state_bins)
    sensors, prior, discount = len(samples.names), samples.source.pmf, checks.flag("discount", discount)
    sizes = [checks.count("levels", each, high=MAX_BINS) for each in per_sensor("levels", levels, sensors)]
    capacities = per_sensor("capacity", capacity, sensors)
    if bins is None:
        bins = min(max(BINS_A_LEVEL * max(sizes), MIN_DEFAULT_BINS), MAX_BINS)
    bins = checks.count("bins", bins, low=2, high=MAX_BINS)
    tables = max(3 * FOLDS * sensors, SMOOTHING_TABLES)
    checks.table_size("readings", tables * len(prior) * bins, "use fewer sensors, states or bins")
    grids, layouts = [], []
    for distinct, shares in samples.distributions():
        grids.append(edges := fine_edges(distinct, shares, bins))
        layouts.append(positions(distinct, shares, edges) if len(edges) else (np.zeros(1), edges))
    found, folds = Grids(grids).bins(samples.readings), folds_of(samples.truths, samples.readings)
    estimates = _estimates(samples, found, folds, layouts)

    def network_of(weights: Floats, limits: Sequence[float | None]) -> Network:
        parts = zip(estimates, weights, grids, sizes, limits, samples.names, strict=True)
        members = (
            Sensor(Channel(discounted(prior, estimate.pmf, weight), edges=edges), size, limit, name=name)
            for estimate, weight, edges, size, limit, name in parts
        )
        return Network(samples.source, members)

    plain = network_of(np.ones(sensors), capacities)
    if sensors == 1 or not discount:
        return plain
    unlimited = network_of(np.ones(sensors), [None] * sensors)
    pilot = GreedyIB(unlimited, side_info="sequential", side_levels=PILOT_SIDE_LEVELS).run()
    weights = Pilot(prior, estimates, pilot.quantizers, found, samples.truths, folds).best_weights()
    return network_of(weights, capacities)


def _estimates(samples: Samples, bins: Ints, folds: Ints, layouts: Sequence[tuple[Floats, Floats]]) -> list[Estimate]:
    starts, states = starts_of(len(centres) for centres, _ in layouts), samples.source.states
    counts = np.zeros((FOLDS, states, starts[-1]), np.int64)
    tally(bins, folds * states + samples.truths, starts, counts.reshape(-1, starts[-1]))
    tables, ones = np.split(counts, starts[1:-1], axis=2), np.ones((FOLDS, states, 1))
    return [
        smooth(table.astype(np.float64), *layout) if table.shape[2] > 1 else Estimate(ones[0], ones)
        for table, layout in zip(tables, layouts, strict=True)
    ]
