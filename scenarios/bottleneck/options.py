"""The options that all bottleneck drivers share."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ibnumba.kernels.arrays import Floats
from ibnumba.scenarios.clustering.search import METHODS
from ibnumba.scenarios.core import checks
from ibnumba.scenarios.core.racing import Settings
from ibnumba.scenarios.models.quantizer import Quantizer

SOLVERS = {"default": Settings(1e-8, 2000), "paper": Settings(1e-10, 500)}


@dataclass(frozen=True)
class Options:
    """What kind of quantizer is wanted, and how it is sought. `ScalarIB` documents the fields."""

    deterministic: bool = False
    contiguous: bool = False
    solver: str = "default"
    clustering: str = "auto"
    settings: Settings = SOLVERS["default"]

    @classmethod
    def checked(
        cls, deterministic: bool = False, contiguous: bool = False, solver: str = "default", tol: float | None = None,
        max_iterations: int | None = None, rng: checks.Seed = None, effort: float = 1, clustering: str = "auto",
    ) -> Self:  # fmt: skip
        contiguous, solver = checks.flag("contiguous", contiguous), checks.choice("solver", solver, SOLVERS)
        deterministic = checks.flag("deterministic", deterministic) or contiguous
        if checks.choice("clustering", clustering, METHODS) != "auto" and contiguous:
            raise ValueError("contiguous=True has its own method; drop clustering")
        if solver == "paper" and (deterministic or clustering != "auto"):
            unserved = "contiguous=True" if contiguous else "deterministic=True" if deterministic else "clustering"
            raise ValueError(f"solver='paper' does not handle {unserved}; use the default solver")
        settings = SOLVERS[solver].overridden(tol, max_iterations, rng, effort)
        return cls(deterministic, contiguous, solver, clustering, settings)

    def with_effort(self, effort: float) -> Self:
        return replace(self, settings=replace(self.settings, effort=effort))

    def check(self, edges: Iterable[Floats | None], links: bool = False) -> None:
        """Refuse the channels and links that these options cannot serve."""
        if self.solver == "paper" and links:
            raise ValueError("solver='paper' does not handle a sensor's link; use the default solver")
        if self.contiguous and any(grid is not None and grid.ndim == 2 for grid in edges):
            raise ValueError("contiguous=True needs ordered bins, which complex readings lack; use deterministic=True")

    def allows(self, quantizer: Quantizer) -> bool:
        """Whether a quantizer is of the kind that the options ask for."""
        if not (self.deterministic and quantizer.deterministic):
            return not self.deterministic
        labels = quantizer.labels
        return not self.contiguous or int(np.count_nonzero(np.diff(labels))) + 1 == len(np.unique(labels))
