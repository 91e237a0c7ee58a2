"""A trained receiver's units on many rows, to judge it by."""

from ibnumba.kernels.arrays import IntMatrix
from ibnumba.kernels.jit import kernel
from ibnumba.kernels.learning.lanes import LaneRows, OutLaneRows, load, store


@kernel()
def add_rows(table: LaneRows, places: IntMatrix, sums: OutLaneRows) -> None:
    """Add the table's rows `places` [sensor, row] to each row of `sums`. In both, a row's banks follow each other."""
    banks = len(sums) // places.shape[1]
    for row in range(places.shape[1]):
        for bank in range(banks):
            units = load(sums, row * banks + bank)
            for m in range(len(places)):
                units = units + load(table, places[m, row] * banks + bank)
            store(sums, row * banks + bank, units)
