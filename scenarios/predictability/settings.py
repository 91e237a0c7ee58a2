"""What a driver asks of a model, and what it gets back."""

from dataclasses import dataclass
from typing import NamedTuple, Self

from ibnumba.kernels.arrays import Floats
from ibnumba.scenarios import checks
from ibnumba.scenarios.models.quantizer import Quantizer
from ibnumba.scenarios.progress import Progress

MAX_LEVELS = 1024


@dataclass(frozen=True)
class Settings:
    levels: int
    tol: float
    max_iterations: int
    seed: int
    restarts: int | None = None  # Given for the paper's solver only.
    progress: Progress = False

    @classmethod
    def checked(cls, levels: int, tol: float, max_iterations: int, rng: checks.Seed, *, most: int = MAX_LEVELS) -> Self:
        return cls(
            checks.count("levels", levels, high=most),
            checks.number("tol", tol, low=0),
            checks.count("max_iterations", max_iterations, high=10**6),
            checks.seed(rng),
        )


class Found(NamedTuple):
    encoder: Quantizer
    history: Floats
    converged: bool
