"""What a sensor observes: p(y|x) over bins of its reading."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ibnumba.kernels.arrays import Floats
from ibnumba.scenarios.core import checks
from ibnumba.scenarios.core.records import Record
from ibnumba.scenarios.models.bins import checked_edges
from ibnumba.scenarios.models.grids import Grid
from ibnumba.scenarios.models.laws import AdditiveLaw, Distribution, GaussianLaw, Law, Noise, table_of
from ibnumba.scenarios.models.source import Source

MAX_DECIBELS = 300


class Channel(Record):
    """A measurement channel.

    Args:
        pmf: p(y|x), shape (states, bins).
        edges: the bins - 1 rising boundaries between bins, in the reading's units; the end bins are unbounded.
            For complex readings, one row for each part, and the imaginary part runs fastest through the bins.
            Without edges, a reading is a bin index.

    Example:
        >>> ib.Channel([[0.9, 0.1], [0.2, 0.8]], edges=[0.5])
        Channel(2 states, 2 bins)
    """

    pmf: Floats
    edges: Floats | None

    def __init__(self, pmf: ArrayLike, *, edges: ArrayLike | None = None) -> None:
        self._set(pmf=checks.pmf("pmf", pmf, ndim=2, conditional=True))
        self._set(edges=checked_edges(edges, self.bins))

    def __repr__(self) -> str:
        return f"Channel({len(self.pmf)} states, {self.bins} bins)"

    @property
    def bins(self) -> int:
        """Their number; for complex readings, that of the cells."""
        return int(self.pmf.shape[1])

    @classmethod
    def awgn(
        cls, source: Source, snr_db: ArrayLike, *, gain: complex = 1, bins: int | None = None,
        edges: ArrayLike | None = None,
    ) -> Self:  # fmt: skip
        """Y = gain X + Gaussian noise, which is circular if the reading is complex.

        Args:
            source: with real or complex points.
            snr_db: the variance of X over that of the noise, before the gain: one number, or one for each state.
            gain: real or complex.
            bins: the number of equal bins, on each part, across the range and 4 sigma more on each side. By default
                there are 64, or as many more as the noise needs.
            edges: in place of `bins`, the inner boundaries. For complex readings, one list serves both parts; two
                rows, or complex numbers, give each part its own.

        Returns:
            The channel, with the density integrated over each bin and the tails in the end bins.

        Example:
            >>> ib.Channel.awgn(ib.Source.ask(2), snr_db=0, edges=[0]).pmf.round(3)
            array([[0.841, 0.159],
                   [0.159, 0.841]])
        """
        means, decibels = _means(source, gain), checks.finite_array("snr_db", snr_db, ndim=(0, 1))
        if decibels.ndim and len(decibels) != source.states:
            raise ValueError(
                f"snr_db has {len(decibels)} entries; give one, or one for each of the {source.states} states"
            )
        checks.number(
            "snr_db", snr_db if decibels.ndim == 0 else np.abs(decibels).max(), low=-MAX_DECIBELS, high=MAX_DECIBELS
        )
        sigmas = np.sqrt(source.variance / 10 ** (decibels.reshape(-1, 1) / 10) / (1 + np.iscomplexobj(means)))
        if not (sigmas.min() > 0 and sigmas.max() < np.inf):
            raise ValueError("source has no finite, positive variance, so snr_db sets no noise; use Channel.additive")
        weights = np.ones(means.shape)
        return cls._of(GaussianLaw(means, sigmas * weights, weights), Grid.checked(bins, edges))

    @classmethod
    def additive(
        cls, source: Source, noise: Distribution | Sequence[Distribution], *, gain: complex = 1,
        bins: int | None = None, edges: ArrayLike | None = None,
    ) -> Self:  # fmt: skip
        """Y = gain X + noise of a SciPy law, continuous or discrete. A complex reading gets it on each part.

        Args:
            source: with real or complex points.
            noise: such as `scipy.stats.laplace(scale=0.3)`; or a list with one law for each state.
            gain, bins, edges: as for `awgn`. The bins reach the noise's quantiles at a Gaussian's 4 sigma, but at most
                4 interquartile ranges. With discrete noise, each possible reading gets its own bin by default.

        Returns:
            The channel.

        Example:
            >>> from scipy import stats
            >>> ib.Channel.additive(ib.Source([0.5, 0.5], points=[0, 1]), stats.bernoulli(0.25)).pmf
            array([[0.75, 0.25, 0.  ],
                   [0.  , 0.75, 0.25]])
        """
        means, laws = _means(source, gain), noise if isinstance(noise, Sequence) else [noise]
        if len(laws) not in (1, source.states):
            raise ValueError(f"noise has {len(laws)} laws; give one, or one for each of the {source.states} states")
        return cls._of(AdditiveLaw(means, [Noise("noise", law) for law in laws]), Grid.checked(bins, edges))

    @classmethod
    def _of(cls, law: Law, grid: Grid, edges: Floats | None = None) -> Self:
        """On the `grid` that the user asked for, which a changed law gets again; or for once on other `edges`."""
        edges = grid.edges_for(law) if edges is None else edges
        if isinstance(law, GaussianLaw) and law.means.shape[1] == 1:  # Then the table needs no checks.
            channel, edges = cls.__new__(cls), checks.rising("edges", edges, ndim=(1, 2))
            channel._set(pmf=checks.read_only(np.ascontiguousarray(table_of(law, edges))), edges=edges)
        else:
            channel = cls(table_of(law, edges), edges=edges)
        channel._set(_origin=(law, grid))
        return channel

    @property
    def _law(self) -> Law | None:
        """That of the continuous reading, if it is known."""
        return vars(self).get("_origin", [None])[0]  # type: ignore[no-any-return]

    @property
    def _grid(self) -> Grid:
        return vars(self)["_origin"][1]  # type: ignore[no-any-return]

    def _fields(self) -> dict[str, Any]:
        """A Gaussian law is saved too. A SciPy law is code, which no file holds."""
        if not isinstance(self._law, GaussianLaw):
            return super()._fields()
        return super()._fields() | vars(self._law) | {"grid": self._grid.bins if self._grid.edges is None else "edges"}

    @classmethod
    def _from_fields(cls, fields: dict[str, Any]) -> Self:
        channel = cls(fields.pop("pmf"), edges=fields.pop("edges"))
        if fields:
            asked = fields.pop("grid", None)
            law, grid = (
                GaussianLaw(**fields),
                Grid(edges=channel.edges) if asked == "edges" else Grid.checked(asked, None),
            )
            if {np.shape(each) for each in fields.values()} != {(len(channel.pmf), law.means.shape[1])}:
                raise ValueError("a channel's law does not fit its table")
            channel._set(_origin=(law, grid))
        return channel


def checked_gain(name: str, gain: object) -> complex:
    if isinstance(gain, complex | np.complexfloating) and gain.imag:
        return complex(checks.number(name, gain.real), checks.number(name, gain.imag))
    return checks.number(name, gain.real if isinstance(gain, complex | np.complexfloating) else gain)


def _means(source: Source, gain: complex) -> NDArray[Any]:
    checks.instance("source", source, Source)
    if source.points is None or source.points.ndim != 1:
        raise ValueError("source needs real or complex points; give them as Source(pmf, points=...)")
    return np.asarray(checked_gain("gain", gain) * source.points[:, None])
