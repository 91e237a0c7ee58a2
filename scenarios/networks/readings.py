"""All of a network's readings together, unquantized: the most that any design can learn."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ibnumba.kernels.arrays import Floats
from ibnumba.scenarios.bottleneck.side import Side
from ibnumba.scenarios.core import checks
from ibnumba.scenarios.core.information import entropy
from ibnumba.scenarios.core.progress import track
from ibnumba.scenarios.models.channel import Channel
from ibnumba.scenarios.models.network import Network
from ibnumba.scenarios.networks.chain import FEWEST_LEVELS, Chain, Scheme
from ibnumba.scenarios.networks.scoring import warn_if_wide

CERTAIN = 1e-9
MAX_COPIES = 16
MAX_PAIRED_LEVELS = 512


def chain_of_readings(prior: Floats, channels: Sequence[Channel], max_loss: float) -> Chain:
    """All readings, or as many as it takes to leave no doubt about X."""
    contents = {channel: channel.pmf.tobytes() for channel in dict.fromkeys(channels)}
    tables = {content: channel.pmf for channel, content in contents.items()}
    parts = [
        part
        for content, copies in Counter(contents[channel] for channel in channels).items()
        for part in _paired(prior, tables[content], copies, max_loss / 2 * copies / len(channels))
    ]
    chain, most = Chain.start(Scheme(max_loss=max_loss), prior, len(parts)), entropy(prior)
    chain = replace(chain, lost=sum(lost for _, lost in parts))
    for table, _ in track(parts, len(parts), "reading", True):
        if most - chain.known.relevance < min(max_loss, CERTAIN):
            return replace(chain, lost=most - chain.known.relevance)
        _, chain = chain.then(table)
    return chain


def _paired(prior: Floats, table: Floats, copies: int, allowed: float) -> Iterator[tuple[Floats, float]]:
    """Few tables that stand for many equal ones, by compressing pairs again and again; with the bits that each lost."""
    lost, rounds = 0.0, copies.bit_length()
    while copies > MAX_COPIES:
        copies, odd = divmod(copies, 2)
        if odd:
            yield table, lost
        pair = Side.of(prior, table).joined(table)
        kept = pair.compressed(FEWEST_LEVELS, MAX_PAIRED_LEVELS, allowed / rounds / copies)
        table, lost = kept.table, 2 * lost + max(pair.relevance - kept.relevance, 0.0)
    yield from [(table, lost)] * copies


def ceiling(network: Network, max_loss: float) -> tuple[float, float]:
    channels, max_loss = [sensor.channel for sensor in network.sensors], checks.number("max_loss", max_loss, low=0)
    bounds = chain_of_readings(network.source.pmf, channels, max_loss).bounds
    warn_if_wide(bounds, max_loss)
    return bounds
