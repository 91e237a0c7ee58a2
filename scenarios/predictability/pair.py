"""An encoder and one predictor."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Self

from numpy.typing import ArrayLike

from ibnumba.scenarios.core import checks
from ibnumba.scenarios.models.channel import Channel
from ibnumba.scenarios.models.source import Source
from ibnumba.scenarios.predictability.agents import Agents, channel_model, pmf_model, sample_model
from ibnumba.scenarios.predictability.design import PCQDesign
from ibnumba.scenarios.predictability.gaussian import GaussianModel
from ibnumba.scenarios.predictability.samples import Samples
from ibnumba.scenarios.predictability.sites import Rule


class AgentPair(Agents):
    """Agent 1 quantizes its reading y1 to describe the state x; agent 2 guesses the index from its own reading y2.

    Args:
        pmf: p(x, y1, y2), shape (states, bins of y1, bins of y2).
        distortion: "squared" or "absolute" error, summed over the dimensions, or a matrix cost[x, candidate], in which
            case a codebook holds candidates' numbers.
        points: each state's value, real or complex, shape (states,) or (states, dimensions). By default 0, 1, 2, ...
            Not for a cost matrix.
        edges1, edges2: the boundaries between each agent's bins, as in `Channel`: two rows for complex readings.
        centres1, centres2: in their place, a reading for each bin, such as a vector. A new reading falls in the bin
            of the nearest. With neither, a reading is a bin's number.

    Example:
        >>> pmf = np.einsum("x,xa,xb->xab", [0.5, 0.5], np.eye(2), [[0.9, 0.1], [0.1, 0.9]])
        >>> design = ib.PCQ(ib.AgentPair(pmf), levels=2).run(weight=1.0)
        >>> design.distortion, design.error_probability
        (0.0, 0.1)
    """

    def __init__(
        self,
        pmf: ArrayLike,
        *,
        distortion: str | ArrayLike = "squared",
        points: ArrayLike | None = None,
        edges1: ArrayLike | None = None,
        edges2: ArrayLike | None = None,
        centres1: ArrayLike | None = None,
        centres2: ArrayLike | None = None,
    ) -> None:
        self._model = pmf_model(
            checks.pmf("pmf", pmf, ndim=3), distortion, points, (edges1, edges2), (centres1, centres2)
        )

    @classmethod
    def gaussian(cls, snr1_db: float, snr2_db: float, *, correlation: float = 0.0) -> Self:
        """X ~ N(0, 1) in Gaussian noise at each agent, under squared error.

        Args:
            snr1_db, snr2_db: of each agent's reading.
            correlation: between the two noises, from -1 to 1.

        Returns:
            A pair that is evaluated with no grid.

        Example:
            >>> round(ib.AgentPair.gaussian(snr1_db=10, snr2_db=10, correlation=0.5).floor, 4)
            0.0909
        """
        first, second = (
            checks.number(f"snr{agent}_db", snr, low=-100, high=300) for agent, snr in ((1, snr1_db), (2, snr2_db))
        )
        return cls._of(GaussianModel(first, second, checks.number("correlation", correlation, low=-1, high=1)))

    @classmethod
    def from_channels(
        cls, source: Source, channel1: Channel, channel2: Channel, *, distortion: str | ArrayLike = "squared"
    ) -> Self:
        """Two agents whose readings are independent given the state.

        Args:
            source: the state.
            channel1, channel2: what each agent reads, real or complex.
            distortion: as for the constructor, on the source's points.

        Returns:
            A pair whose designs take readings in the channels' units.

        Example:
            >>> source = ib.Source.qam(4)
            >>> pair = ib.AgentPair.from_channels(source, *(ib.Channel.awgn(source, snr, bins=16) for snr in (15, 10)))
            >>> design = ib.PCQ(pair, levels=4).run(weight=1.0)
            >>> design.codebook[design.encode([0.5 - 0.9j])].round(1)
            array([0.7-0.7j])
        """
        return cls._of(channel_model(source, {"channel1": channel1, "channel2": channel2}, distortion))

    @classmethod
    def from_samples(
        cls,
        x: ArrayLike,
        y1: ArrayLike,
        y2: ArrayLike,
        *,
        distortion: str | ArrayLike = "squared",
        bins: int | None = None,
        held_out: float | Sequence[ArrayLike] = 0.25,
        rng: checks.Seed = None,
    ) -> Self:
        """A pair learnt from samples.

        Args:
            x: the states, real or complex, shape (samples,) or (samples, dimensions); for a cost matrix, its rows.
            y1, y2: the agents' readings, in any of the same forms.
            distortion: as for the constructor.
            bins: the most bins for each reading; by default the square root of the training samples, up to 256.
            held_out: the share of the samples to hold out at random, or separate samples (x, y1, y2).
            rng: a seed or generator for that split. The default is a fixed seed.

        Returns:
            A pair whose designs report distortion and error on samples that they were not fitted to.

        Example:
            >>> x, noise1, noise2 = np.random.default_rng(0).normal(size=(3, 4000, 2))
            >>> pair = ib.AgentPair.from_samples(x, x + 0.1 * noise1, x + 0.2 * noise2)
            >>> ib.PCQ(pair, levels=4).run(weight=1.0).codebook.shape
            (4, 2)
        """
        return cls._of(sample_model(Samples.checked(x, (y1, y2)), distortion, bins, held_out, rng))

    def evaluate(self, encoder: Rule, *, estimator: Rule | None = None, codebook: ArrayLike | None = None) -> PCQDesign:
        """Score your own encoder.

        Args:
            encoder: a deterministic `Quantizer` of y1, or a `VectorQuantizer`.
            estimator: the same of y2. By default the best for this encoder.
            codebook: a codeword for each index. By default the best.

        Returns:
            The design, with its figures.

        Example:
            >>> round(ib.AgentPair.gaussian(30, 20).evaluate(ib.Quantizer.from_thresholds([0.0])).distortion, 3)
            0.364
        """
        return self._evaluate(encoder, None if estimator is None else [estimator], codebook)
