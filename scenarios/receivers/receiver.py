"""The rule at the receiver: from the symbols of all sensors to a posterior of the target."""

from abc import ABC, abstractmethod

import numpy as np

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.kernels.measured.lookup import MISSING
from ibnumba.scenarios.core import checks
from ibnumba.scenarios.models.source import Source


class Receiver(ABC):
    """A rule that designs, scores and the export all use.

    Attributes:
        target: what it estimates, with the names and values of its states.
        starts: where each sensor's symbols begin when all are laid end to end, and where the last ones end.
    """

    target: Source
    starts: Ints

    def fuse(self, symbols: Ints) -> Floats:
        """p(target | symbols) as [row, state], for `symbols` [row, sensor] with MISSING for a silent sensor."""
        sizes = np.diff(self.starts)
        checks.table_size("indices", len(symbols) * self.target.states, "fuse fewer rows in one call")
        posteriors, strays = self._posteriors(np.ascontiguousarray(symbols, np.int64))
        if strays:
            row, m = np.argwhere((symbols < MISSING) | (symbols >= sizes))[0]
            raise ValueError(
                f"indices of sensor {m} must be from 0 to {sizes[m] - 1}, or -1 if missing, not {symbols[row, m]}"
            )
        return posteriors

    @abstractmethod
    def _posteriors(self, symbols: Ints) -> tuple[Floats, int]:
        """The posteriors, and how many symbols their sensors cannot deliver."""
