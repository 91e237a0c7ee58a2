"""The best intervals within a limit on the entropy, by dynamic programming over the entropy spent so far."""

import numpy as np

from ibnumba.kernels.arrays import IntVector, Matrix
from ibnumba.kernels.jit import kernel
from ibnumba.kernels.lookups.moves import SLACK, Rules
from ibnumba.kernels.lookups.worth import cell_worth, fill_features


@kernel()
def limited_intervals(joint: Matrix, rules: Rules, levels: int, steps: int) -> IntVector:
    """Rising labels for the columns of p(w, y). Of all splits whose entropy rounds to one of `steps`, the best is kept.

    The entropy of a split is counted with all later bins as one more cell, which can only rise as they are split.
    """
    (states, bins), size = joint.shape, rules.side.shape[1]
    features, masses, scratch = np.empty(len(rules.loss.weights) * size + states), np.empty(states), np.empty(size)
    figures = np.empty((bins + 1, bins + 1, 2))  # The worth and the entropy of the cell [first, end).
    for first in range(bins + 1):
        figures[first, first, 0] = figures[first, first, 1] = 0.0
        for end in range(first + 1, bins + 1):
            for w in range(states):
                masses[w] = joint[w, end - 1] + (masses[w] if end > first + 1 else 0.0)
            fill_features(rules.loss, masses, rules.side, size, features)
            figures[first, end, 0], figures[first, end, 1] = cell_worth(rules.loss, features, size, scratch)
    # For the cuts so far, by their number, the last one's place, and the step of their entropy:
    worths, entropies = np.empty((levels, bins, steps + 1)), np.empty((levels, bins, steps + 1))
    origins, flat = np.empty((levels, bins, steps + 1), np.int64), worths.reshape(-1)
    for i in range(len(flat)):
        flat[i] = -np.inf
    worths[0, 0, 0], least = figures[0, bins, 0], figures[0, bins, 1]
    limit = least + rules.capacities[1] + SLACK
    entropies[0, 0, 0], scale, best = least, steps / max(limit - least, 1e-300), (0, 0, 0)
    for cuts in range(levels):
        for first in range(bins):
            highest = -np.inf
            for step in range(steps + 1):
                if worths[cuts, first, step] <= highest:  # Less entropy gave as much.
                    continue
                highest, spent = worths[cuts, first, step], entropies[cuts, first, step]
                best = (cuts, first, step) if highest > worths[best] + 1e-14 else best
                for end in range(first + 1, bins * (cuts + 1 < levels)):
                    entropy = spent + figures[first, end, 1] + figures[end, bins, 1] - figures[first, bins, 1]
                    worth = highest + figures[first, end, 0] + figures[end, bins, 0] - figures[first, bins, 0]
                    reached = min(int(max(entropy - least, 0.0) * scale), steps) if entropy <= limit else -1
                    if reached >= 0 and worth > worths[cuts + 1, end, reached]:
                        worths[cuts + 1, end, reached], entropies[cuts + 1, end, reached] = worth, entropy
                        origins[cuts + 1, end, reached] = first * (steps + 1) + step
    labels, end = np.empty(bins, np.int64), bins
    cuts, first, step = best
    for cell in range(cuts, -1, -1):
        for y in range(first, end):
            labels[y] = cell
        end, origin = first, origins[cell, first, step] if cell else 0
        first, step = origin // (steps + 1), origin % (steps + 1)
    return labels
