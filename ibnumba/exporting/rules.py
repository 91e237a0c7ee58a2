"""What the devices of a design need to know, whatever its kind."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.scenarios.core.information import floored_log
from ibnumba.scenarios.core.results import Result
from ibnumba.scenarios.measured.design import LearnedDesign
from ibnumba.scenarios.models.source import StateName, real_coordinates, state_names
from ibnumba.scenarios.networks.cooperation.design import CooperativeDesign
from ibnumba.scenarios.predictability.sites import Rule, VectorQuantizer
from ibnumba.scenarios.receivers.bayes import BayesReceiver
from ibnumba.scenarios.receivers.columns import Categories, listed
from ibnumba.scenarios.receivers.deployment import Deployable

EXACT_IN_FLOAT = 2**24  # Up to here, 32 bits of floating point hold every integer.


@dataclass(frozen=True)
class Encoder:
    """Cells between thresholds on the real and the imaginary part, which runs fastest through `labels`.

    Attributes:
        bits: of a fixed-length code.
        sends: whether its index is part of the payload. Not so that of an estimator, or of the receiver's own reading.
        categories: words whose places are its readings, if it has any.
        vectors: the rule, in place of thresholds, if it reads vectors.
    """

    name: str
    levels: int
    real: Floats
    imaginary: Floats
    labels: Ints
    bits: int
    sends: bool = True
    categories: Categories = None
    vectors: VectorQuantizer | None = None

    @classmethod
    def of(cls, name: str, quantizer: Rule, sends: bool = True) -> Self:
        levels, bits = quantizer.levels, (quantizer.levels - 1).bit_length()
        if isinstance(quantizer, VectorQuantizer):
            return cls(name, levels, np.empty(0), np.empty(0), quantizer.labels, bits, sends, vectors=quantizer)
        if not quantizer.deterministic:
            raise ValueError(
                f"the quantizer of sensor {name!r} is random, and rounding it would change its rate and relevance; "
                "design with deterministic=True"
            )
        if quantizer.edges is not None and quantizer.edges.ndim == 2:
            return cls(name, levels, quantizer.edges[0], quantizer.edges[1], quantizer.labels, bits, sends)
        return cls(name, levels, quantizer.thresholds, np.empty(0), quantizer.cell_labels, bits, sends)

    @property
    def is_wide(self) -> bool:
        """Whether a 32-bit float could round an integer reading across a threshold."""
        return bool((np.abs(self.real) >= EXACT_IN_FLOAT).any())


@dataclass(frozen=True)
class Receiver:
    """Sums of `biases` and one row of each encoder's table, whose first row stands for a missing index.

    The first sums are scores in nats. Any others are hidden units, which add to those through `outputs` [score, unit]
    where they are above 0. Each score belongs to a state, or to a hidden state whose state `wanted` gives.

    Attributes:
        costs: [state, decision], if the decision is not the most probable state.
        is_learnt: else the scores are Bayes' rule, and the tables hold logarithms of p(symbol | state).
    """

    states: tuple[StateName, ...]
    biases: Floats
    tables: list[Floats]
    outputs: Floats
    wanted: Ints | None = None
    costs: Floats | None = None
    is_learnt: bool = False

    @classmethod
    def of(cls, design: Deployable) -> Self:
        own = design._receiver
        if isinstance(design, LearnedDesign):
            tables = np.split(design.table, (own.starts + np.arange(len(own.starts)))[1:-1])
            return cls(state_names(own.target), design.biases, tables, design.outputs, None, design.costs, True)
        if isinstance(design, CooperativeDesign):  # Its scores are no sums of rows; `relay_code` writes them.
            biases = floored_log(design.network.source.pmf)
            return cls(state_names(own.target), biases, [], np.empty((len(biases), 0)), design.network.target)
        assert isinstance(own, BayesReceiver)
        outputs = np.empty((len(own.log_prior), 0))
        tables = [np.vstack([np.zeros(len(own.log_prior)), table]) for table in np.split(own.logs, own.starts[1:-1])]
        return cls(state_names(own.target), own.log_prior, tables, outputs, own.wanted, design.costs)

    @property
    def leanings(self) -> Floats | None:
        """What to add to the scores so that the highest is the decision; None if that takes the posterior."""
        if self.costs is None:
            return None if self.wanted is not None else np.zeros(len(self.states))
        if self.wanted is not None or self.costs.shape[1] != len(self.states):
            return None
        regrets = self.costs - self.costs.diagonal()[:, None]
        stakes = regrets.max(axis=1)
        is_by_state = stakes.min() > 0 and np.array_equal(regrets, stakes[:, None] * (1 - np.eye(len(stakes))))
        return np.log(stakes) if is_by_state else None


@dataclass(frozen=True)
class Rules:
    """The encoders, with a network's receiver, and the `points` [state or index, dimension] that are estimated."""

    encoders: list[Encoder]
    receiver: Receiver | None = None
    points: Floats | None = None

    @classmethod
    def of(cls, design: Any) -> Self:
        if isinstance(design, Deployable):
            return cls(_network_encoders(design), Receiver.of(design), _as_vectors(design._receiver.target.points))
        roles = [role for role in ("quantizer", "encoder") if hasattr(design, role)]
        if not (isinstance(design, Result) and roles):
            hint = "; in Python, export one of its designs" if hasattr(design, "designs") else ""
            raise ValueError(f"export needs a single design, not a {type(design).__name__}{hint}")
        encoders, guessers = [Encoder.of(roles[0], getattr(design, roles[0]))], getattr(design, "estimators", ())
        names = ["estimator"] if len(guessers) == 1 else [f"estimator {place}" for place in range(len(guessers))]
        encoders += [Encoder.of(name, rule, sends=False) for name, rule in zip(names, guessers, strict=True)]
        return cls(encoders, None, _as_vectors(getattr(design, "codebook", None)))

    @property
    def is_complex(self) -> bool:
        return any(len(encoder.imaginary) for encoder in self.encoders)

    @property
    def has_vectors(self) -> bool:
        return any(encoder.vectors for encoder in self.encoders)

    @property
    def total_bits(self) -> int:
        return sum(encoder.bits for encoder in self.encoders if encoder.sends)

    @property
    def cost(self) -> str:
        sizes = [each.bits for each in self.encoders if each.sends and each.bits] or [0]
        each = f"{sizes[0]}" if min(sizes) == max(sizes) else f"{min(sizes)} to {max(sizes)}"
        return (
            f"Each reading is sent as a plain index of {each} bit(s), {self.total_bits} for all sensors together. "
            "No entropy coder or Wyner-Ziv coder is implied, so a design's rates may be lower than this."
        )

    @property
    def advice(self) -> str | None:
        """For thresholds that lie too close together, or too far out, for a processor whose double has 32 bits."""
        names = [
            each.name
            for each in self.encoders
            if each.is_wide or (np.diff(each.real) < 256 / EXACT_IN_FLOAT * np.abs(each.real[1:])).any()
        ]
        advice = (
            "Where double has 32 bits, as on an AVR, it would round the readings of {}; hand them over as integers."
        )
        return advice.format(listed(names)) if names else None


def _network_encoders(design: Deployable) -> list[Encoder]:
    """One for each column of readings. Those beyond the design's quantizers are the receiver's own."""
    encoders = [
        Encoder.of(str(m) if name is None else name, quantizer, m < len(design.quantizers))
        for m, (name, quantizer) in enumerate(zip(design._names, design._lookups, strict=True))
    ]
    if isinstance(design, LearnedDesign):
        parts = zip(encoders, design.bits.tolist(), design.categories, strict=True)
        return [replace(encoder, bits=bits, categories=categories) for encoder, bits, categories in parts]
    if isinstance(design, CooperativeDesign):  # These give a reading's cell, and the index depends on what is heard.
        cells = (Encoder.of(each.name, own, each.sends) for each, own in zip(encoders, design._cells, strict=True))
        return [replace(own, levels=each.levels, bits=each.bits) for each, own in zip(encoders, cells, strict=True)]
    return encoders


def intervals(thresholds: Floats) -> Iterator[tuple[float | None, float | None]]:
    """An open end is None, since a spreadsheet would take -inf for a formula."""
    return itertools.pairwise([None, *thresholds.tolist(), None])


def _as_vectors(points: NDArray[Any] | None) -> Floats | None:
    return None if points is None else real_coordinates(points)
