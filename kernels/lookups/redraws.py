"""Random changes that take a table out of its local optimum."""

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.kernels.jit import helper

MODULUS = 2**31 - 1


@helper
def draw(generator: Ints) -> float:
    """Lehmer's generator. Each start has its own, so that threads change nothing."""
    generator[0] = generator[0] * 48271 % MODULUS
    return float(generator[0] / MODULUS)


@helper
def pick(generator: Ints, count: int) -> int:
    return int(draw(generator) * count)


@helper
def pick_label(labels: Ints, levels: int, generator: Ints) -> int:
    """Mostly one in use, since under a limit on the entropy most levels are spare."""
    return int(labels[pick(generator, len(labels))]) if draw(generator) < 0.5 else pick(generator, levels)


@helper
def swap_labels(labels: Ints, places: Floats, low: float, first: int, second: int) -> None:
    for y in range(len(labels)):
        if places[y] >= low and labels[y] in (first, second):
            labels[y] = first + second - labels[y]


@helper
def redraw_cells(labels: Ints, levels: int, places: Floats, likeliest: Ints, deal: Ints, generator: Ints) -> None:
    """Change a table whose cells may be any sets. `deal` has room for a label of each state."""
    kind, low = draw(generator), draw(generator)
    first, second = pick_label(labels, levels, generator), pick(generator, levels)
    period = levels if draw(generator) < 0.5 else min(2 + int(draw(generator) ** 2 * levels), levels)
    if kind < 0.2:  # Equally likely intervals, dealt out in turn.
        count = period + draw(generator) ** 2 * 2 * len(deal)
        for y in range(len(labels)):
            labels[y] = int(places[y] * count + low + first) % period
    elif kind < 0.65:  # All states, or a few, get new labels.
        for w in range(len(deal)):
            deal[w] = pick(generator, period) if kind < 0.4 else -1
        for _ in range((1 + pick(generator, 2)) * (kind >= 0.4)):
            deal[pick(generator, len(deal))] = pick_label(labels, levels, generator)
        for y in range(len(labels)):
            labels[y] = labels[y] if deal[likeliest[y]] < 0 else deal[likeliest[y]]
    elif kind < 0.82:  # A stretch of the reading gets one label.
        width = 0.5 * draw(generator) ** 2
        for y in range(len(labels)):
            labels[y] = first if abs(places[y] - low) < width else labels[y]
    elif kind < 0.89:  # Two cells become one.
        gone = labels[pick(generator, len(labels))]
        for y in range(len(labels)):
            labels[y] = first if labels[y] == gone else labels[y]
    else:  # Two labels trade places, everywhere or from some reading on.
        swap_labels(
            labels, places, low if kind < 0.94 else 0.0, first, (first + 1 + second % max(levels - 1, 1)) % levels
        )


@helper
def redraw_intervals(labels: Ints, levels: int, places: Floats, generator: Ints) -> None:
    """Change a table whose cells are intervals: swap two labels, or move one label's interval elsewhere."""
    first, second, cut = pick_label(labels, levels, generator), pick(generator, levels), draw(generator)
    if draw(generator) < 0.1:
        swap_labels(labels, places, 0.0, first, second)
        return
    heir = first  # A neighbour takes the interval over.
    for y in range(1, len(labels)):
        if (labels[y - 1] == first) != (labels[y] == first) and (heir == first or draw(generator) < 0.5):
            heir = labels[y - 1] + labels[y] - first
    split = -1
    for y in range(len(labels)):
        labels[y] = heir if labels[y] == first else labels[y]
        split = labels[y] if places[y] <= cut or y == 0 else split
    freed, above = first if split != first else (first + 1) % levels, draw(generator) < 0.5
    if draw(generator) < 0.75:
        for y in range(len(labels)):
            labels[y] = freed if labels[y] == split and (places[y] > cut) == above else labels[y]
