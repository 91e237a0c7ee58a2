"""What the devices of a design need to know, whatever its kind."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.scenarios.core.results import Result
from ibnumba.scenarios.models.quantizer import Quantizer
from ibnumba.scenarios.models.source import StateName, real_coordinates, state_names
from ibnumba.scenarios.networks.design import NetworkDesign


@dataclass(frozen=True)
class Encoder:
    """Cells between thresholds on the real and the imaginary part, which runs fastest through `labels`."""

    name: str
    levels: int
    real: Floats
    imaginary: Floats
    labels: Ints

    @classmethod
    def of(cls, name: str, quantizer: Quantizer) -> Self:
        if not quantizer.deterministic:
            raise ValueError(
                f"the quantizer of sensor {name!r} is random, and rounding it would change its rate and relevance; "
                "design with deterministic=True"
            )
        if quantizer.edges is not None and quantizer.edges.ndim == 2:
            return cls(name, quantizer.levels, quantizer.edges[0], quantizer.edges[1], quantizer.labels)
        return cls(name, quantizer.levels, quantizer.thresholds, np.empty(0), quantizer.cell_labels)

    @property
    def bits(self) -> int:
        """Of a fixed-length code."""
        return (self.levels - 1).bit_length()


@dataclass(frozen=True)
class Receiver:
    """log2 p(x), and for each sensor log2 p(received symbol | x) as [symbol, state]."""

    states: tuple[StateName, ...]
    log_prior: Floats
    log_likelihoods: list[Floats]


@dataclass(frozen=True)
class Rules:
    """The encoders, with a network's receiver, and the `points` [state or index, dimension] that are estimated."""

    encoders: list[Encoder]
    receiver: Receiver | None = None
    points: Floats | None = None

    @classmethod
    def of(cls, design: Any) -> Self:
        if isinstance(design, NetworkDesign):
            network, bayes = design.network, design._receiver
            tables = np.split(bayes.logs / math.log(2), bayes.starts[1:-1])
            receiver = Receiver(state_names(network.source), bayes.log_prior / math.log(2), tables)
            encoders = list(map(Encoder.of, network.names, design.quantizers))
            return cls(encoders, receiver, _as_vectors(network.source.points))
        roles = [role for role in ("quantizer", "encoder", "estimator") if hasattr(design, role)]
        if not (isinstance(design, Result) and roles):
            hint = "; in Python, export one of its designs" if hasattr(design, "designs") else ""
            raise ValueError(f"export needs a single design, not a {type(design).__name__}{hint}")
        encoders = [Encoder.of(role, getattr(design, role)) for role in roles]
        return cls(encoders, None, _as_vectors(getattr(design, "codebook", None)))

    @property
    def is_complex(self) -> bool:
        return any(len(encoder.imaginary) for encoder in self.encoders)

    @property
    def total_bits(self) -> int:
        """Outside a network only the first encoder sends; a second one guesses its index."""
        return sum(encoder.bits for encoder in (self.encoders if self.receiver else self.encoders[:1]))

    @property
    def cost(self) -> str:
        low, high = min(each.bits for each in self.encoders), max(each.bits for each in self.encoders)
        each = f"{low}" if low == high else f"{low} to {high}"
        return (
            f"Each reading is sent as a plain index of {each} bit(s), {self.total_bits} for all sensors together. "
            "No entropy coder or Wyner-Ziv coder is implied, so a design's rates may be lower than this."
        )


def _as_vectors(points: NDArray[Any] | None) -> Floats | None:
    return None if points is None else real_coordinates(points)
