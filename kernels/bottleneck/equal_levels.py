"""At a low rate several levels end up saying the same. Joining them keeps the relevance and lowers H(Z)."""

from ibnumba.kernels.arrays import Floats, OutCube, Vector
from ibnumba.kernels.bottleneck.anderson import FLOOR
from ibnumba.kernels.elementary import xlogx
from ibnumba.kernels.jit import helper, kernel


@helper
def joining_loss(prior: Floats, first: Floats, second: Floats) -> float:
    loss = first_mass = second_mass = 0.0
    for x in range(len(prior)):
        a, b = prior[x] * first[x], prior[x] * second[x]
        loss += xlogx(a) + xlogx(b) - xlogx(a + b)
        first_mass += a
        second_mass += b
    return loss - xlogx(first_mass) - xlogx(second_mass) + xlogx(first_mass + second_mass)


@kernel()
def join_equal_levels(prior: Vector, allowed: Vector, tables: OutCube) -> None:
    """In each table p(z|x), as [z, x], move a level into an earlier one if that loses less than its `allowed` nats."""
    for i in range(len(tables)):
        for z in range(tables.shape[1]):
            for earlier in range(z):
                if joining_loss(prior, tables[i, earlier], tables[i, z]) < allowed[i]:
                    for x in range(len(prior)):
                        tables[i, earlier, x] += tables[i, z, x]
                        tables[i, z, x] = FLOOR
                    break
