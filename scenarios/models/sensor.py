"""One device of a network."""

from __future__ import annotations

from numpy.typing import ArrayLike

from ibnumba.kernels.arrays import Floats
from ibnumba.scenarios.core import checks
from ibnumba.scenarios.core.records import Record
from ibnumba.scenarios.models.channel import Channel
from ibnumba.scenarios.models.quantizer import Quantizer


class Sensor(Record):
    """A measurement channel, a quantizer's size and the way to the receiver.

    Args:
        channel: how the sensor sees the source.
        levels: the number of indices that it can send.
        capacity: its link's rate in bits a reading; None for no limit.
        link: in place of a capacity, a noisy link p(received | sent), shape (levels, received symbols).
        name: shown in results.

    Example:
        >>> ib.Sensor(ib.Channel.awgn(ib.Source.ask(4), snr_db=8), levels=4, capacity=0.5)
        Sensor(64 bins, 4 levels, capacity=0.5)
    """

    channel: Channel
    levels: int
    capacity: float | None
    link: Floats | None
    name: str | None

    def __init__(
        self,
        channel: Channel,
        levels: int,
        capacity: float | None = None,
        *,
        link: ArrayLike | None = None,
        name: str | None = None,
    ) -> None:
        checks.instance("channel", channel, Channel)
        if name is not None and not isinstance(name, str):
            raise ValueError(f"name must be text, not {name!r}")
        self._set(
            channel=channel,
            levels=checks.count("levels", levels),
            capacity=checks.limit("capacity", capacity),
            link=None if link is None else checks.pmf("link", link, ndim=2, conditional=True),
            name=name,
        )
        if self.link is not None and capacity is not None:
            raise ValueError("give a sensor a capacity or a link, not both")
        if self.link is not None and len(self.link) != levels:
            raise ValueError(f"link has {len(self.link)} rows; give one for each of the {levels} levels")

    def __repr__(self) -> str:
        way = "noisy link" if self.link is not None else f"capacity={self.capacity}"
        return f"Sensor({self.channel.bins} bins, {self.levels} levels, {way})"

    @property
    def symbols(self) -> int:
        """The number of symbols that the receiver may get."""
        return self.levels if self.link is None else int(self.link.shape[1])

    def _received(self, quantizer: Quantizer) -> Floats:
        """p(received symbol | state) with this quantizer."""
        sent = quantizer.push(self.channel.pmf)
        return sent if self.link is None else sent @ self.link
