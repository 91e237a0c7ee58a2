"""The tables of cooperating sensors, with their figures."""

from __future__ import annotations

import functools
import math
import zlib
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from ibnumba.kernels.arrays import Floats, Ints
from ibnumba.kernels.measured.lookup import MISSING
from ibnumba.scenarios.core import checks
from ibnumba.scenarios.core.results import text_table
from ibnumba.scenarios.models.bins import Grids
from ibnumba.scenarios.models.channel import Channel
from ibnumba.scenarios.models.drawing import draw_quantizers
from ibnumba.scenarios.models.encoders import Mappings
from ibnumba.scenarios.models.quantizer import Quantizer
from ibnumba.scenarios.networks.budgets import without_capacities
from ibnumba.scenarios.networks.cooperation.flow import Detail, Flow, Place
from ibnumba.scenarios.networks.cooperation.plan import Plan
from ibnumba.scenarios.networks.cooperation.receiver import RelayReceiver
from ibnumba.scenarios.networks.cooperation.scoring import exact_detail
from ibnumba.scenarios.networks.cooperation.team import Rule, Team
from ibnumba.scenarios.networks.design import NetworkDesign
from ibnumba.scenarios.networks.designer import Designer
from ibnumba.scenarios.receivers.bayes import BayesReceiver
from ibnumba.scenarios.receivers.modelled import Modelled

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_DRAWN_SENSORS, MAX_DRAWN_HEARD = 5, 4
MAX_LISTED = 4


class CooperativeDesign(NetworkDesign):
    """A `NetworkDesign` whose sensors also send messages to later sensors.

    A sensor's *input* is the messages that it hears, by rising sender, and then its own bin, which runs fastest. Its
    quantizer is p(index | input), and its rate I(input; Z_m | earlier outputs).

    Attributes:
        hears: for each sensor, its senders.
        messages: for each sensor, the lookup table from its input to its message; None if no one hears it.
        message_entropies: H(message), the bits that each sensor spends on the others; 0 if they only overhear it.
        exchanged: the sum of those.
        overhear: whether each message is the sender's index. A rate is then H(Z_m | what sensor m hears).
        summaries: lookup tables that condense messages where a sensor hears too many to list. Usually there are none.
        inputs: what each sensor, and then each summary, reads. Number M + k is summary k. With no summaries, `hears`.
        side_levels, side_relevances: how many combinations each sensor tells apart in what it hears, and the
            information that those hold about the target.
        history: the relevance without cooperation, and then after each message size that was tried.
        converged: whether the design without cooperation did. The sweeps from there stop when `effort` is spent.
        method, network, quantizers, order, relevance, relevance_bounds, max_loss, rates, entropies, betas, schedule,
        loss, costs: as in `NetworkDesign`.

    Example:
        >>> source = ib.Source.ask(4)
        >>> network = ib.Network(source, [ib.Sensor(ib.Channel.awgn(source, 8, bins=64), 2)] * 2)
        >>> design = ib.CooperativeIB(network, message_levels=4).run()
        >>> design.messages
        (Quantizer(64 bins to 4 levels, deterministic), None)
        >>> design.quantizers[1].pmf.shape
        (256, 2)
    """

    hears: tuple[tuple[int, ...], ...]
    messages: tuple[Quantizer | None, ...]
    message_entropies: Floats
    exchanged: float
    overhear: bool
    summaries: tuple[Quantizer, ...]
    inputs: tuple[tuple[int, ...], ...]

    @functools.cached_property
    def _team(self) -> Team:
        sizes = [1 if each is None else each.levels for each in self.messages + self.summaries]
        plan = Plan(len(self.quantizers), self.inputs, sizes)
        return Team(Designer(without_capacities(self.network)), plan, overhear=False)

    @functools.cached_property
    def _rules(self) -> dict[int, Rule]:
        indices = [each.pmf for each in self.quantizers] + [np.ones((each.bins, 1)) for each in self.summaries]
        rules = dict(enumerate(Rule.of(pmf, 0.0) for pmf in indices))
        senders = enumerate(self.messages + self.summaries)
        return rules | {m: rules[m]._replace(messages=each.labels) for m, each in senders if each is not None}

    @functools.cached_property
    def _masses(self) -> dict[int, Floats]:
        """p(x, heard) at each node."""
        masses = {}

        def noted(place: Place) -> Rule:
            masses[place.step.node] = place.masses
            return self._rules[place.step.node]

        Flow(self._team, Detail(1, 1, 1)).run(noted)
        return masses

    def _fallback(self, m: int) -> Ints:
        """The message of a sensor that has no reading: the likeliest one for each combination that it may hear."""
        gate = self._team.nodes[m].gate(self._rules[m])
        return np.asarray(np.einsum("xh,xhuz->hu", self._masses[m], gate).argmax(axis=1))

    @functools.cached_property
    def _receiver(self) -> RelayReceiver:  # type: ignore[override]
        return RelayReceiver(self._team, self._rules)

    @functools.cached_property
    def _channels(self) -> list[Channel]:
        """Of each column of readings."""
        network = self.network
        return [sensor.channel for sensor in network.sensors] + ([] if network.side is None else [network.side])

    def _by_heard(self, m: int) -> tuple[Ints, Ints]:
        """The indices and the messages of a column with a lookup table, as [heard, bin]."""
        indices = self._lookups[m].labels.reshape(-1, self._channels[m].bins)
        is_sensor = m < len(self.quantizers)
        return indices, self._rules[m].messages.reshape(indices.shape) if is_sensor else np.zeros_like(indices)

    @functools.cached_property
    def _cells(self) -> list[Quantizer]:
        """For each column, the runs of real bins that none of its lookup tables tells apart."""
        cells = []
        for m, channel in enumerate(self._channels):
            is_complex = channel.edges is not None and channel.edges.ndim == 2
            labels = np.append(0, np.diff(np.vstack(self._by_heard(m))).any(axis=0) | is_complex).cumsum()
            cells.append(Quantizer._of(labels, int(labels[-1]) + 1, channel.edges))
        return cells

    @functools.cached_property
    def _grids(self) -> Grids:
        return Grids([each.bins if each.edges is None else each.edges for each in self._channels])

    @functools.cached_property
    def _mappings(self) -> list[Mappings]:
        return [Mappings([quantizer.mapping]) for quantizer in self.quantizers]

    def _encoded(self, readings: NDArray[Any], rng: checks.Seed) -> Ints:
        seed = zlib.crc32(readings.tobytes()) if rng is None else checks.seed(rng)
        return self._sent(self._grids.bins(readings), np.random.default_rng(seed))

    def _sent(self, bins: Ints, generator: np.random.Generator) -> Ints:
        """The indices for these bins [row, column]."""
        plan, columns, spoken = self._team.plan, bins.T.copy(), dict[int, Ints]()
        for m in plan.order:
            heard = np.zeros(len(bins), np.int64)
            for sender in plan.inputs[m]:
                heard = heard * plan.sizes[sender] + spoken[sender]
            if m >= plan.sensors:
                spoken[m] = self._rules[m].messages[heard]
                continue
            is_missing = columns[m] == MISSING
            columns[m] += heard * self._channels[m].bins
            spoken[m] = self._rules[m].messages[columns[m]]
            if is_missing.any():
                columns[m, is_missing], spoken[m][is_missing] = MISSING, self._fallback(m)[heard[is_missing]]
            self._mappings[m].replace(columns[m, :, None], generator)
        return np.ascontiguousarray(columns.T)

    def _drawn(self, rows: int, generator: np.random.Generator) -> tuple[Ints, Ints]:
        targets, bins = self._unquantized.drawn(rows, generator)
        return targets, Mappings(self._links).replace(self._sent(bins, generator), generator)

    @functools.cached_property
    def _unquantized(self) -> BayesReceiver:
        network = self.network
        return BayesReceiver(network.wanted, network.source.pmf, [each.pmf for each in self._channels], network.target)

    def _sampled_joints(self, rows: int, rng: checks.Seed) -> Iterator[Floats]:
        """Plain draws, since those of near misses need independent indices."""
        return Modelled._sampled_joints(self, rows, rng)

    def _joints(self) -> Iterator[Floats] | None:
        detail = exact_detail(self._team)
        return None if detail is None else iter([Flow(self._team, detail).scored(self._rules).received])

    @classmethod
    def _from_fields(cls, fields: dict[str, Any]) -> Self:
        design, count = cls(**fields), len(fields["network"].sensors)
        senders, team = design.messages + design.summaries, design._team
        if (len(design.quantizers), len(design.messages), len(design.inputs)) != (count, count, len(senders)):
            raise ValueError("its tables do not fit its sensors")
        spoken: set[int] = set()
        for m in team.plan.order:
            node, read, own = team.nodes[m], design.inputs[m], design.quantizers[m : m + 1]
            if len(spoken.intersection(read)) != len(read) or any(each.levels != node.levels for each in own):
                raise ValueError("a sensor hears one that has not spoken, or has a table of other levels")
            if {each.bins for each in (*own, senders[m]) if each is not None} != {node.size}:
                raise ValueError("a table does not fit what its sensor reads")
            spoken.add(m)
        return design

    def _describe(self) -> str:
        names, rates = self.network.names, self.rates.sum()
        if self.overhear:
            return f"{super()._describe()}\nThe sensors overhear each other, and send {rates:.4f} bit to the receiver."
        senders = (
            f"{len(heard)} others" if len(heard) > MAX_LISTED else ",".join(names[m] for m in heard) or None
            for heard in self.hears
        )
        parts = zip(names, senders, self.messages, self.message_entropies, strict=True)
        rows = ((name, heard, message and message.levels, message and bits) for name, heard, message, bits in parts)
        table = text_table(["sensor", "hears", "message levels", "message entropy"], rows)
        spent = f"The sensors send {rates:.4f} bit to the receiver, and {self.exchanged:.4f} bit to each other."
        return f"{super()._describe()}\n{table}\n{spent}"

    def _draw(self, ax: Axes) -> None:
        """For a few sensors, the index by the reading, for each of the likeliest things that they hear."""
        bands, names = [], []
        for m in self.order[:: math.ceil(len(self.order) / MAX_DRAWN_SENSORS)]:
            channel, quantizer, chances = self._channels[m], self.quantizers[m], self._masses[m].sum(axis=0)
            for heard in np.sort(np.argsort(-chances, kind="stable")[:MAX_DRAWN_HEARD]):
                mapping = quantizer.mapping[heard * channel.bins : (heard + 1) * channel.bins]
                bands.append(Quantizer._of(mapping, quantizer.levels, channel.edges))
                names.append(self.network.names[m] + f", on hearing {heard}" * (len(chances) > 1))
        draw_quantizers(ax, bands[::-1], names[::-1])
