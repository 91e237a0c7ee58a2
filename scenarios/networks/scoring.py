"""Scoring a network's quantizers in a decoding order. Every driver and `Network.evaluate` report through `report`."""

import inspect
import itertools
import math
import traceback
import warnings
from collections.abc import Sequence

import numpy as np

from ibnumba.scenarios.bottleneck.problem import Solution
from ibnumba.scenarios.core import checks
from ibnumba.scenarios.core.progress import Progress, track
from ibnumba.scenarios.models.network import Network
from ibnumba.scenarios.models.quantizer import Quantizer
from ibnumba.scenarios.networks.design import NetworkDesign
from ibnumba.scenarios.networks.designer import Designer, checked_order, where_they_are
from ibnumba.scenarios.networks.prefix import MAX_SCORED_OUTCOMES, Compression, Prefix, has_at_most


def is_enumerable(network: Network) -> bool:
    return has_at_most(MAX_SCORED_OUTCOMES, network._symbols)


def scored(
    designer: Designer, solutions: Sequence[Solution], order: Sequence[int], max_loss: float, progress: Progress = False
) -> Prefix:
    """Finished quantizers in this order, exactly if their outcomes can be enumerated."""
    prefix = designer.start(Compression("exact" if is_enumerable(designer.network) else "auto", max_loss=max_loss))
    for m in track(order, len(order), "sensor", progress):
        prefix = designer.extended(prefix, m, solutions[m])
    return prefix


def warn_if_wide(bounds: tuple[float, float], max_loss: float) -> None:
    if (width := bounds[1] - bounds[0]) > max_loss:
        modules = (frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_stack(inspect.currentframe()))
        own_frames = len(list(itertools.takewhile(lambda name: name.startswith("ibnumba."), modules)))
        message = f"the relevance is known only to {width:.2g} bit, not to max_loss = {max_loss:g}"
        warnings.warn(message, RuntimeWarning, stacklevel=own_frames + 1)


def report(method: str, designer: Designer, prefix: Prefix, progress: Progress = False) -> NetworkDesign:
    """The design of a complete prefix. If that compressed its side information, it is scored again, more closely."""
    entries, compression = prefix.entries, prefix.compression
    order, by_sensor = prefix.order, sorted(entries, key=lambda entry: entry.sensor)
    (low, high), rates = prefix.bounds, np.array([entry.rate for entry in by_sensor])
    if low < high and ((is_exact := is_enumerable(designer.network)) or compression.scheme != "auto"):
        # Fixed side levels promise a cost linear in the sensors, so the levels for scoring do not grow either.
        again = scored(designer, [entry.solution for entry in by_sensor], order, math.inf, progress)
        entries, low, high = again.entries, max(low, again.bounds[0]), min(high, again.bounds[1])
        low, high = again.bounds if is_exact else (low, max(low, high))
        rates[list(order)] = np.minimum(rates[list(order)], [entry.rate for entry in entries])
    max_loss = compression.max_loss if compression.scheme == "auto" else None
    warn_if_wide((low, high), math.inf if max_loss is None else max_loss)
    return NetworkDesign(
        method=method,
        network=designer.network,
        quantizers=tuple(entry.solution.quantizer for entry in by_sensor),
        order=order,
        relevance=low,
        relevance_bounds=(low, high),
        max_loss=max_loss,
        rates=rates,
        entropies=np.array([entry.output.entropy for entry in by_sensor]),
        betas=np.array([entry.solution.beta for entry in by_sensor]),
        side_levels=tuple(entry.side_levels for entry in by_sensor),
        side_relevances=np.array([entry.side_relevance for entry in by_sensor]),
        schedule=((order, 1.0),),
        converged=all(entry.solution.converged for entry in entries),
        history=np.array([entry.relevance for entry in entries]),
    )


def evaluate(
    network: Network, quantizers: Sequence[Quantizer], order: Sequence[int] | None, max_loss: float
) -> NetworkDesign:
    network, quantizers = where_they_are(network, quantizers)
    solutions = [Solution.given(each) for each in quantizers]
    designer, order = Designer(network), checked_order(order, len(network.sensors))
    return report(
        "given", designer, scored(designer, solutions, order, checks.number("max_loss", max_loss, low=0), True)
    )
