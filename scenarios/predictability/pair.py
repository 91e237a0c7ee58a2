"""Two agents that observe one state: the system model of the PCQ paper (section 2)."""

from __future__ import annotations

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ibnumba.scenarios.core import checks
from ibnumba.scenarios.models.quantizer import Quantizer
from ibnumba.scenarios.predictability.design import PCQDesign
from ibnumba.scenarios.predictability.distortion import measure_for
from ibnumba.scenarios.predictability.finite import PmfModel
from ibnumba.scenarios.predictability.gaussian import GaussianModel
from ibnumba.scenarios.predictability.model import Model
from ibnumba.scenarios.predictability.samples import MAX_BINS, SampleModel, Samples


class AgentPair:
    """Agent 1 quantizes its reading y1 to describe the state x; agent 2 guesses the index from its own reading y2.

    Args:
        pmf: p(x, y1, y2), shape (states, bins of y1, bins of y2).
        distortion: "squared" or "absolute" error, summed over the dimensions, or a matrix cost[x, candidate], in which
            case a codebook holds candidates' numbers.
        points: each state's value: real or complex, shape (states,), or vectors, shape (states, dimensions). By
            default 0, 1, 2, ... Not for a cost matrix.
        edges1, edges2: the boundaries between each agent's bins. Without them, a reading is a bin's number.
    """

    def __init__(
        self,
        pmf: ArrayLike,
        *,
        distortion: str | ArrayLike = "squared",
        points: ArrayLike | None = None,
        edges1: ArrayLike | None = None,
        edges2: ArrayLike | None = None,
    ) -> None:
        table = checks.pmf("pmf", pmf, ndim=3)
        if not isinstance(distortion, str):
            if points is not None:
                raise ValueError("points mean nothing to a cost matrix; leave them out, or name the distortion")
            if (rows := len(checks.finite_array("distortion", distortion, ndim=2))) != len(table):
                raise ValueError(f"distortion has {rows} rows but pmf has {len(table)} states; index it [x, candidate]")
        points = np.arange(len(table)) if points is None else points
        measure, states = measure_for(distortion, "points", points, table.sum(axis=(1, 2)))
        edges = [None if e is None else checks.rising(name, e) for name, e in (("edges1", edges1), ("edges2", edges2))]
        for agent, bounds in enumerate(edges, 1):
            if bounds is not None and len(bounds) != table.shape[agent] - 1:
                raise ValueError(f"edges{agent} must hold the {table.shape[agent] - 1} inner boundaries of the bins")
        self._model: Model = PmfModel(table, measure, states, edges)

    @classmethod
    def gaussian(cls, snr1_db: float, snr2_db: float) -> Self:
        """X ~ N(0, 1) in independent Gaussian noise at each agent, under squared error; evaluated with no grid."""
        snrs = ("snr1_db", snr1_db), ("snr2_db", snr2_db)
        return cls._of(GaussianModel(*(checks.number(name, snr, low=-100, high=300) for name, snr in snrs)))

    @classmethod
    def from_samples(
        cls,
        x: ArrayLike,
        y1: ArrayLike,
        y2: ArrayLike,
        *,
        distortion: str | ArrayLike = "squared",
        bins: int | None = None,
        held_out: float | tuple[ArrayLike, ArrayLike, ArrayLike] = 0.25,
        rng: checks.Seed = None,
    ) -> Self:
        """A pair learnt from samples. Its designs report distortion and error on samples that they were not fitted to.

        Args:
            x: the states, shape (samples,) or (samples, dimensions); for a cost matrix, its row numbers.
            y1, y2: the agents' readings, shape (samples,).
            distortion: as for the constructor.
            bins: the most bins for each reading; by default the square root of the training samples, up to 256.
            held_out: the share of the samples to hold out at random, or separate samples (x, y1, y2).
            rng: a seed or generator for that split. The default is a fixed seed.
        """
        samples, seed = Samples.checked(x, y1, y2), checks.seed(rng)
        bins = None if bins is None else checks.count("bins", bins, high=MAX_BINS)
        if not isinstance(held_out, tuple | list):
            parts = samples.split(checks.number("held_out", held_out), seed)
        elif len(held_out) == 3:
            parts = samples, Samples.checked(*held_out, prefix="held_out ")
        else:
            raise ValueError("held_out must be a share between 0 and 1, or three arrays (x, y1, y2)")
        return cls._of(SampleModel(*parts, distortion, bins))

    @classmethod
    def _of(cls, model: Model) -> Self:
        pair = cls.__new__(cls)
        pair._model = model
        return pair

    def __repr__(self) -> str:
        return f"AgentPair({self._model.description})"

    @property
    def floor(self) -> float:
        """The distortion that no quantizer of y1 avoids: the MMSE, for squared error. From samples, it errs low."""
        return self._model.floor

    def evaluate(
        self, encoder: Quantizer, *, estimator: Quantizer | None = None, codebook: ArrayLike | None = None
    ) -> PCQDesign:
        """The figures of any deterministic encoder, with the best estimator and codebook for it unless given."""
        estimator = None if estimator is None else checked_map("estimator", estimator)
        design = self._model.evaluate(checked_map("encoder", encoder), estimator, codebook)
        if estimator is not None and estimator.levels > encoder.levels:
            raise ValueError(
                f"estimator has {estimator.levels} levels, but can guess only the encoder's {encoder.levels}"
            )
        return design


def checked_map(name: str, quantizer: Quantizer) -> Quantizer:
    checks.instance(name, quantizer, Quantizer)
    if not quantizer.deterministic:
        raise ValueError(f"{name} must be deterministic; build it with Quantizer.from_thresholds or from_labels")
    if quantizer.edges is not None and quantizer.edges.ndim == 2:
        raise ValueError(f"{name} takes complex readings, but the agents' are real; give thresholds or labels")
    return quantizer
