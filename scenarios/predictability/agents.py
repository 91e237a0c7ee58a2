"""Agents that observe one state: the system model of the PCQ paper (section 2), with any number of predictors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ibnumba.kernels.arrays import Floats
from ibnumba.scenarios.core import checks
from ibnumba.scenarios.models.bins import checked_edges
from ibnumba.scenarios.models.channel import Channel
from ibnumba.scenarios.models.quantizer import Quantizer
from ibnumba.scenarios.models.source import Source
from ibnumba.scenarios.predictability.design import PCQDesign
from ibnumba.scenarios.predictability.distortion import Distortion, checked_points, measure_for
from ibnumba.scenarios.predictability.model import Model
from ibnumba.scenarios.predictability.samples import MAX_BINS, SampleModel, Samples
from ibnumba.scenarios.predictability.sites import Rule, VectorQuantizer, bins_between
from ibnumba.scenarios.predictability.tables import ChannelModel, PmfModel
from ibnumba.scenarios.predictability.vectors import VectorModel


class Agents:
    """What a pair and a team share."""

    _model: Model

    @classmethod
    def _of(cls, model: Model) -> Self:
        agents = cls.__new__(cls)
        agents._model = model
        return agents

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._model.description})"

    @property
    def floor(self) -> float:
        """The distortion that no quantizer of y1 avoids: the MMSE, for squared error. From samples, an estimate."""
        return self._model.floor

    def _evaluate(self, encoder: Rule, estimators: Sequence[Rule] | None, codebook: ArrayLike | None) -> PCQDesign:
        checked_rule("encoder", encoder)
        for estimator in estimators or ():
            if checked_rule("estimator", estimator).levels > encoder.levels:
                raise ValueError(
                    f"estimator has {estimator.levels} levels, but can guess only the encoder's {encoder.levels}"
                )
        return self._model.evaluate(encoder, estimators, codebook)


def checked_rule(name: str, rule: Rule) -> Rule:
    if not isinstance(rule, Rule):
        raise ValueError(f"{name} must be an ibnumba.Quantizer or VectorQuantizer, not {type(rule).__name__}")
    if isinstance(rule, Quantizer) and not rule.deterministic:
        raise ValueError(f"{name} must be deterministic; build it with Quantizer.from_thresholds or from_labels")
    return rule


def pmf_model(
    table: Floats, distortion: str | ArrayLike, points: ArrayLike | None, edges: Sequence[Any], centres: Sequence[Any]
) -> Model:
    if points is not None and not isinstance(distortion, str):
        raise ValueError("points mean nothing to a cost matrix; leave them out, or name the distortion")
    grids = [_grid(agent, *given) for agent, given in enumerate(zip(table.shape[1:], edges, centres, strict=True), 1)]
    return PmfModel(table, *_measure(distortion, points, len(table)), grids)


def channel_model(source: Source, channels: dict[str, Channel], distortion: str | ArrayLike) -> Model:
    checks.instance("source", source, Source)
    for name, channel in channels.items():
        checks.instance(name, channel, Channel)
        if len(channel.pmf) != source.states:
            raise ValueError(
                f"{name} has {len(channel.pmf)} states, but source has {source.states}; build it from that source"
            )
    if source.points is None and isinstance(distortion, str):
        raise ValueError("source has no points; give it some, or give distortion as a matrix cost[x, candidate]")
    measure, states = _measure(distortion, source.points if isinstance(distortion, str) else None, source.states)
    grids = [bins_between(channel.edges, channel.bins) for channel in channels.values()]
    return ChannelModel(source.pmf, [channel.pmf for channel in channels.values()], measure, states, grids)


def sample_model(
    samples: Samples,
    distortion: str | ArrayLike,
    bins: int | None,
    held_out: float | Sequence[ArrayLike],
    rng: checks.Seed,
) -> Model:
    seed, bins = checks.seed(rng), None if bins is None else checks.count("bins", bins, high=MAX_BINS)
    if not isinstance(held_out, tuple | list):
        parts = samples.split(checks.number("held_out", held_out), seed)
    elif len(held_out) == len(samples.readings) + 1:
        parts = samples, Samples.checked(held_out[0], held_out[1:], "held_out ")
    else:
        raise ValueError(
            f"held_out must be a share between 0 and 1, or {len(samples.readings) + 1} arrays (x, y1, y2, ...)"
        )
    are_real = all(values.ndim == 1 and values.dtype.kind != "c" for values in samples.readings)
    return (SampleModel if are_real else VectorModel)(*parts, distortion, bins)


def _measure(distortion: str | ArrayLike, points: ArrayLike | None, states: int) -> tuple[Distortion, NDArray[Any]]:
    if (
        not isinstance(distortion, str)
        and (rows := len(checks.finite_array("distortion", distortion, ndim=2))) != states
    ):
        raise ValueError(f"distortion has {rows} rows but there are {states} states; index it [x, candidate]")
    return measure_for(distortion, "points", np.arange(states) if points is None else points, states)


def _grid(agent: int, bins: int, edges: ArrayLike | None, centres: ArrayLike | None) -> Rule:
    if centres is None:
        with checks.located(f"edges{agent}"):
            return bins_between(checked_edges(edges, bins), bins)
    if edges is not None:
        raise ValueError(f"y{agent} has both edges and centres; give one of the two")
    sites = checked_points(f"centres{agent}", centres)
    if not len(sites) == len(np.unique(sites, axis=0)) == bins:
        raise ValueError(f"centres{agent} must hold a different reading for each of the {bins} bins")
    return VectorQuantizer(sites)
