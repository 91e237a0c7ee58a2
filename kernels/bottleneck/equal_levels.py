"""At a low rate several levels end up saying the same. Joining them keeps the relevance and lowers H(Z)."""

from ibnumba.kernels.arrays import Floats
from ibnumba.kernels.bottleneck.anderson import FLOOR
from ibnumba.kernels.elementary import xlogx
from ibnumba.kernels.jit import helper

EQUAL_LOSS = 1e-7  # Levels are equal if joining them loses this share of the merit.


@helper
def joining_loss(prior: Floats, first: Floats, second: Floats) -> float:
    loss = first_mass = second_mass = 0.0
    for x in range(len(prior)):
        a, b = prior[x] * first[x], prior[x] * second[x]
        loss += xlogx(a) + xlogx(b) - xlogx(a + b)
        first_mass += a
        second_mass += b
    return loss - xlogx(first_mass) - xlogx(second_mass) + xlogx(first_mass + second_mass)


@helper
def join_equal_levels(prior: Floats, allowed: float, table: Floats) -> None:
    """In p(z|x), as [z, x], move a level into an earlier one if that loses less than `allowed` nats."""
    for z in range(len(table)):
        for earlier in range(z):
            if joining_loss(prior, table[earlier], table[z]) < allowed:
                for x in range(len(prior)):
                    table[earlier, x] += table[z, x]
                    table[z, x] = FLOOR
                break
