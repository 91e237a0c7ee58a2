"""What a driver asks of a model, and what it gets back."""

from dataclasses import dataclass
from typing import NamedTuple

from ibnumba.kernels.arrays import Floats
from ibnumba.scenarios.core.progress import Progress
from ibnumba.scenarios.core.racing import Settings
from ibnumba.scenarios.models.quantizer import Quantizer

MAX_LEVELS = 1024


@dataclass(frozen=True)
class Request(Settings):
    levels: int = 1
    restarts: int | None = None  # Given for the paper's solver only.
    progress: Progress = False


class Found(NamedTuple):
    encoder: Quantizer
    history: Floats
    converged: bool
