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
def swap_labels(labels: Ints, places: Floats, low: float, first: int, second: int) -> None:
    for y in range(len(labels)):
        if places[y] >= low and labels[y] in (first, second):
            labels[y] = first + second - labels[y]


@helper
def redraw_cells(labels: Ints, levels: int, places: Floats, likeliest: Ints, deal: Ints, generator: Ints) -> None:
    """Change a table whose cells may be any sets. `deal` has room for a label of each state."""
    kind, first, second, low = draw(generator), pick(generator, levels), pick(generator, levels), draw(generator)
    if kind < 0.25:  # Equally likely intervals, dealt out in turn.
        period = levels if draw(generator) < 0.7 else 1 + pick(generator, levels)
        count = period + draw(generator) ** 2 * 2 * len(deal)
        for y in range(len(labels)):
            labels[y] = int(places[y] * count + low + first) % period
    elif kind < 0.7:  # All states, or a few, get new labels.
        share = 1.0 if kind < 0.45 else 1.5 / len(deal)
        for w in range(len(deal)):
            deal[w] = pick(generator, levels) if draw(generator) < share else -1
        for y in range(len(labels)):
            labels[y] = labels[y] if deal[likeliest[y]] < 0 else deal[likeliest[y]]
    elif kind < 0.85:  # A stretch of the reading gets one label.
        width = 0.5 * draw(generator) ** 2
        for y in range(len(labels)):
            labels[y] = first if abs(places[y] - low) < width else labels[y]
    else:  # Two labels trade places, everywhere or from some reading on.
        swap_labels(
            labels, places, low if kind < 0.93 else 0.0, first, (first + 1 + second % max(levels - 1, 1)) % levels
        )


@helper
def redraw_intervals(labels: Ints, levels: int, places: Floats, generator: Ints) -> None:
    """Change a table whose cells are intervals: swap two labels, or move one label's interval elsewhere."""
    first, second, cut = pick(generator, levels), pick(generator, levels), draw(generator)
    if draw(generator) < 0.15:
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
    if draw(generator) < 0.9:
        for y in range(len(labels)):
            labels[y] = freed if labels[y] == split and (places[y] > cut) == above else labels[y]
