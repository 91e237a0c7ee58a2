"""An encoder and any number of predictors."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ibnumba.scenarios.core import checks
from ibnumba.scenarios.models.channel import Channel
from ibnumba.scenarios.models.source import Source
from ibnumba.scenarios.predictability.agents import Agents, channel_model, pmf_model, sample_model
from ibnumba.scenarios.predictability.design import PCQDesign
from ibnumba.scenarios.predictability.samples import Samples
from ibnumba.scenarios.predictability.sites import Rule


class AgentTeam(Agents):
    """Agent 1 quantizes its reading to describe the state x, and each other agent guesses the index from its own.

    A design's `error_probability`, which the weight multiplies, is the mean over the predictors.

    Args:
        pmf: p(x, y1, y2, ..., yK). For many agents, use `from_channels`.
        distortion: "squared" or "absolute" error, summed over the dimensions, or a matrix cost[x, candidate].
        points: each state's value, real or complex, shape (states,) or (states, dimensions). By default 0, 1, 2, ...
        edges: for each agent the boundaries between its bins, as in `Channel`, or None.
        centres: for each agent a reading for each bin, or None. With neither, a reading is a bin's number.

    Example:
        >>> good, poor = [[0.9, 0.1], [0.1, 0.9]], [[0.8, 0.2], [0.2, 0.8]]
        >>> team = ib.AgentTeam(np.einsum("x,xa,xb,xc->xabc", [0.5, 0.5], np.eye(2), good, poor))
        >>> design = ib.PCQ(team, levels=2).run(weight=1.0)
        >>> design.predictor_errors, round(design.any_error_probability, 2)
        (array([0.1, 0.2]), 0.28)
    """

    def __init__(
        self,
        pmf: ArrayLike,
        *,
        distortion: str | ArrayLike = "squared",
        points: ArrayLike | None = None,
        edges: Sequence[ArrayLike | None] | None = None,
        centres: Sequence[ArrayLike | None] | None = None,
    ) -> None:
        agents = 2
        with suppress(ValueError):  # A ragged table gets its message below.
            agents = np.ndim(pmf) - 1
        if agents < 2:
            raise ValueError(
                "pmf must be p(x, y1, y2, ...), with an axis for the state and for each of two or more agents"
            )
        table, bare = checks.pmf("pmf", pmf, ndim=agents + 1), [None] * agents
        bounds, sites = (
            _listed(name, bare if given is None else given, agents)
            for name, given in (("edges", edges), ("centres", centres))
        )
        self._model = pmf_model(table, distortion, points, bounds, sites)

    @classmethod
    def from_channels(
        cls, source: Source, channels: Sequence[Channel], *, distortion: str | ArrayLike = "squared"
    ) -> Self:
        """Agents whose readings are independent given the state.

        Args:
            source: the state.
            channels: what each agent reads, the encoder first.
            distortion: as for the constructor, on the source's points.

        Returns:
            A team whose cost in time and memory grows in proportion to its agents.

        Example:
            >>> source = ib.Source.ask(4)
            >>> team = ib.AgentTeam.from_channels(source, [ib.Channel.awgn(source, snr) for snr in (20, 15, 10)])
            >>> len(ib.PCQ(team, levels=4).run(weight=1.0).estimators)
            2
        """
        named = {f"channels[{agent}]": channel for agent, channel in enumerate(_listed("channels", channels))}
        return cls._of(channel_model(source, named, distortion))

    @classmethod
    def from_samples(
        cls,
        x: ArrayLike,
        readings: Sequence[ArrayLike],
        *,
        distortion: str | ArrayLike = "squared",
        bins: int | None = None,
        held_out: float | Sequence[ArrayLike] = 0.25,
        rng: checks.Seed = None,
    ) -> Self:
        """A team learnt from samples.

        Args:
            x: the states, real or complex, shape (samples,) or (samples, dimensions); for a cost matrix, its rows.
            readings: a list [y1, y2, ...] of each agent's, in any of the same forms, the encoder first.
            distortion: as for the constructor.
            bins: the most bins for each reading; by default the square root of the training samples, up to 256.
            held_out: the share of the samples to hold out at random, or separate samples (x, y1, y2, ...).
            rng: a seed or generator for that split. The default is a fixed seed.

        Returns:
            A team whose designs report distortion and errors on samples that they were not fitted to.

        Example:
            >>> x, *noises = np.random.default_rng(0).normal(size=(4, 4000))
            >>> team = ib.AgentTeam.from_samples(x, [x + 0.1 * noise for noise in noises])
            >>> ib.PCQ(team, levels=4).run(weight=1.0).held_out_samples
            1000
        """
        return cls._of(sample_model(Samples.checked(x, _listed("readings", readings)), distortion, bins, held_out, rng))

    def evaluate(
        self, encoder: Rule, *, estimators: Sequence[Rule] | None = None, codebook: ArrayLike | None = None
    ) -> PCQDesign:
        """Score your own encoder.

        Args:
            encoder: a deterministic `Quantizer` of y1, or a `VectorQuantizer`.
            estimators: the same for each predictor. By default the best for this encoder.
            codebook: a codeword for each index. By default the best.

        Returns:
            The design, with its figures.

        Example:
            >>> source = ib.Source.ask(2)
            >>> team = ib.AgentTeam.from_channels(source, [ib.Channel.awgn(source, 5, edges=[0.0])] * 3)
            >>> team.evaluate(ib.Quantizer.from_thresholds([0.0])).predictor_errors.round(3)
            array([0.073, 0.073])
        """
        given = None if estimators is None else _listed("estimators", estimators, self._model.predictors)
        return self._evaluate(encoder, given, codebook)


def _listed(name: str, values: Sequence[Any], count: int | None = None) -> Sequence[Any]:
    if not isinstance(values, list | tuple) or (len(values) < 2 if count is None else len(values) != count):
        raise ValueError(f"{name} must be a list of {count or 'two or more'}, one for each agent that it concerns")
    return values
