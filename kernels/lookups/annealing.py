"""Under a limit on the entropy, filling it exactly is a knapsack problem. Annealing trades bins between two cells."""

import numpy as np

from ibnumba.kernels.arrays import Ints
from ibnumba.kernels.elementary import exp, log
from ibnumba.kernels.jit import helper
from ibnumba.kernels.lookups.moves import Rules, Scratch, Sensors, entropy_limit, fill_cells, shifted, take_out
from ibnumba.kernels.lookups.redraws import draw, pick
from ibnumba.kernels.lookups.worth import fill_features

STEPS_A_BIN = 6
RARE = 3e-3
HOTTEST, COLDEST = -3.5, -8.5  # Logarithms of the temperature, in nats.


@helper
def pick_bin(sensors: Sensors, m: int, generator: Ints) -> int:
    """Seldom one that is next to impossible, as most bins of a clean reading are."""
    y = 0
    for _ in range(8):
        y = pick(generator, sensors.bins[m])
        if sensors.joints[m, sensors.likeliest[m, y], y] * sensors.bins[m] > RARE:
            break
    return y


@helper
def anneal(sensors: Sensors, rules: Rules, m: int, tables: Ints, best: Ints, generator: Ints, scratch: Scratch) -> None:
    """Walk from the table of sensor m, and leave the best other table met within its limit."""
    labels = tables[m]
    bins, levels, joint, link = sensors.bins[m], sensors.levels[m], sensors.joints[m], sensors.links[m]
    for each in range(len(tables)):
        fill_cells(sensors, rules, each, tables[each], scratch)
    size, worth, entropy = take_out(sensors, rules, m, scratch)
    steps, record, first = STEPS_A_BIN * bins, -np.inf, COLDEST + (HOTTEST - COLDEST) * draw(generator)
    penalty, limit = 0.3 + draw(generator), entropy_limit(sensors, rules, m, size, scratch)
    for step in range(steps):
        y, other = pick_bin(sensors, m, generator), pick_bin(sensors, m, generator)
        source, goal, is_swap = labels[y], labels[other], draw(generator) < 0.5
        goal = goal if is_swap or draw(generator) < 0.8 else pick(generator, levels)
        if source == goal:
            continue
        for w in range(len(rules.prior)):
            scratch.masses[w] = joint[w, y] - is_swap * joint[w, other]
        fill_features(rules.loss, scratch.masses, scratch.others, size, scratch.item)
        gain, added = shifted(rules, link, source, goal, size, False, scratch)
        excess, done = max(entropy + added - limit, 0.0) - max(entropy - limit, 0.0), step / steps
        if gain - (penalty + done) * excess > exp(first - 3 * done) * log(draw(generator)):
            shifted(rules, link, source, goal, size, True, scratch)
            worth, entropy, labels[y] = worth + gain, entropy + added, goal
            labels[other] = source if is_swap else labels[other]
            if entropy <= limit and worth > record:
                record = worth
                for i in range(bins):
                    best[i] = labels[i]
    for i in range(bins * (record > -np.inf)):
        labels[i] = best[i]
