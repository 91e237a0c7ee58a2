"""All of a network's readings together, unquantized: the most that any design can learn."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from ibnumba.kernels.arrays import Floats
from ibnumba.scenarios.bottleneck.side import Side, Target
from ibnumba.scenarios.core.progress import track
from ibnumba.scenarios.models.network import Network
from ibnumba.scenarios.networks.designer import Designer
from ibnumba.scenarios.networks.prefix import FEWEST_LEVELS, Compression, Prefix
from ibnumba.scenarios.networks.scoring import warn_if_wide

CERTAIN = 1e-9
MAX_COPIES = 16
MAX_PAIRED_LEVELS = 512


def all_readings(designer: Designer, start: Prefix) -> Prefix:
    """The `start` with all readings, or with as many as it takes to leave no doubt about the target."""
    seen, target, max_loss = designer.observations, start.known.target, start.compression.max_loss
    tables = {id(each): each.channel for each in seen}
    parts = [
        part
        for key, copies in Counter(map(id, seen)).items()
        for part in _paired(target, tables[key], copies, max_loss / 2 * copies / len(seen))
    ]
    prefix = replace(start, left=len(parts), lost=sum(lost for _, lost in parts))
    for table, _ in track(parts, len(parts), "reading", True):
        if (doubt := target.entropy - prefix.known.relevance) < min(max_loss, CERTAIN):
            return replace(prefix, lost=doubt)
        prefix = prefix.with_table(table)
    return prefix


def _paired(target: Target, table: Floats, copies: int, allowed: float) -> Iterator[tuple[Floats, float]]:
    """Few tables that stand for many equal ones, by compressing pairs again and again; with the bits that each lost."""
    lost, rounds = 0.0, copies.bit_length()
    while copies > MAX_COPIES:
        copies, odd = divmod(copies, 2)
        if odd:
            yield table, lost
        pair = Side.of(target, table).joined(table)
        kept = pair.compressed(FEWEST_LEVELS, MAX_PAIRED_LEVELS, allowed / rounds / copies)
        table, lost = kept.table, 2 * lost + max(pair.information - kept.information, 0.0)
    yield from [(table, lost)] * copies


def ceiling(network: Network, max_loss: float) -> tuple[float, float]:
    designer = Designer(network, compression=Compression.checked("auto", None, max_loss))
    bounds = all_readings(designer, designer.start()).bounds
    warn_if_wide(bounds, max_loss)
    return bounds
