"""Under a limit on the entropy, filling it exactly is a knapsack problem. Annealing trades bins between two cells."""

import numpy as np

from ibnumba.kernels.arrays import Ints
from ibnumba.kernels.elementary import exp, log
from ibnumba.kernels.jit import helper
from ibnumba.kernels.lookups.moves import Rules, Scratch, Sensors, fill_cells, shifted, take_out
from ibnumba.kernels.lookups.redraws import draw, pick
from ibnumba.kernels.lookups.worth import fill_features

STEPS_A_BIN = 6
HOTTEST, COLDEST = -3.5, -8.5  # Logarithms of the temperature, in nats.


@helper
def anneal(sensors: Sensors, rules: Rules, labels: Ints, best: Ints, generator: Ints, scratch: Scratch) -> None:
    """Walk from the `labels` of a single sensor, and leave the best table met within the limit, but for the start."""
    bins, levels, joint, link = sensors.bins[0], sensors.levels[0], sensors.joints[0], sensors.links[0]
    fill_cells(sensors, rules, 0, labels, scratch)
    size, worth, entropy = take_out(sensors, rules, 0, scratch)
    steps, record, first = STEPS_A_BIN * bins, -np.inf, COLDEST + (HOTTEST - COLDEST) * draw(generator)
    penalty = 0.3 + draw(generator)
    for step in range(steps):
        y, other = pick(generator, bins), pick(generator, bins)
        source, goal, is_swap = labels[y], labels[other], draw(generator) < 0.5
        goal = goal if is_swap or draw(generator) < 0.8 else pick(generator, levels)
        if source == goal:
            continue
        for w in range(len(rules.prior)):
            scratch.masses[w] = joint[w, y] - is_swap * joint[w, other]
        fill_features(rules.loss, scratch.masses, scratch.others, size, scratch.item)
        gain, added = shifted(rules, link, source, goal, size, False, scratch)
        excess, done = max(entropy + added - rules.limit, 0.0) - max(entropy - rules.limit, 0.0), step / steps
        if gain - (penalty + done) * excess > exp(first - 3 * done) * log(draw(generator)):
            shifted(rules, link, source, goal, size, True, scratch)
            worth, entropy, labels[y] = worth + gain, entropy + added, goal
            labels[other] = source if is_swap else labels[other]
            if entropy <= rules.limit and worth > record:
                record = worth
                for i in range(bins):
                    best[i] = labels[i]
    for i in range(bins * (record > -np.inf)):
        labels[i] = best[i]
