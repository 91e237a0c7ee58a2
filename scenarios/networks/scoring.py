"""Scoring a network's quantizers in a decoding order. Every driver and `Network.evaluate` report through `report`."""

import inspect
import itertools
import math
import traceback
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ibnumba.scenarios.bottleneck.problem import Observation, Output, Solution
from ibnumba.scenarios.core import checks
from ibnumba.scenarios.core.progress import Progress, track
from ibnumba.scenarios.models.fitting import on_bins
from ibnumba.scenarios.models.network import Network
from ibnumba.scenarios.models.quantizer import Quantizer
from ibnumba.scenarios.networks.chain import MAX_SCORED_OUTCOMES, Chain, Scheme, has_at_most
from ibnumba.scenarios.networks.design import NetworkDesign


@dataclass(frozen=True, slots=True)
class Step:
    """One sensor's turn."""

    sensor: int
    solution: Solution
    output: Output
    gain: float  # I(X; Z_m | side information)
    side_levels: int
    side_relevance: float
    relevance: float  # Of the outputs up to here, or its lower bound.
    previous: "Step | None"


@dataclass(frozen=True)
class Walk:
    """Sensors taken in some order. Walks share their common beginning."""

    chain: Chain
    last: Step | None = None

    def then(self, sensor: int, solution: Solution, output: Output) -> Self:
        side, (gain, chain) = self.chain.side, self.chain.then(output.table)
        step = Step(sensor, solution, output, gain, side.size, side.relevance, chain.known.relevance, self.last)
        return type(self)(chain, step)

    @property
    def steps(self) -> list[Step]:
        return list(self._backwards())[::-1]

    def _backwards(self) -> Iterator[Step]:
        step = self.last
        while step is not None:
            yield step
            step = step.previous


def observations(network: Network) -> list[Observation]:
    """Each sensor's view of the source; sensors with one channel share it."""
    channels = dict.fromkeys(sensor.channel for sensor in network.sensors)
    shared = {channel: Observation(network.source.pmf, channel.pmf, channel.edges) for channel in channels}
    return [shared[sensor.channel] for sensor in network.sensors]


def checked_order(order: Sequence[int] | None, sensors: int) -> tuple[int, ...]:
    if order is None:
        return tuple(range(sensors))
    permutation = tuple(checks.indices("order", list(order) if isinstance(order, Iterator) else order).tolist())
    if sorted(permutation) != list(range(sensors)):
        raise ValueError(f"order must list each sensor from 0 to {sensors - 1} once, not {list(permutation)}")
    return permutation


def checked_quantizers(name: str, network: Network, quantizers: Sequence[Quantizer]) -> list[Quantizer]:
    """One quantizer for each sensor, on that sensor's bins."""
    if not isinstance(quantizers, Sequence) or len(quantizers) != len(network.sensors):
        raise ValueError(f"{name} must be a list of {len(network.sensors)} quantizers, one for each sensor")
    return [
        on_bins(f"{name}[{m}]", quantizer, sensor.channel.bins, sensor.channel.edges, sensor.levels)
        for m, (sensor, quantizer) in enumerate(zip(network.sensors, quantizers, strict=True))
    ]


def scoring_scheme(network: Network, max_loss: float) -> Scheme:
    enumerable = has_at_most(MAX_SCORED_OUTCOMES, [sensor.symbols for sensor in network.sensors])
    return Scheme("exact" if enumerable else "auto", max_loss=max_loss)


def walk_through(
    network: Network, solutions: Sequence[Solution], order: Sequence[int], max_loss: float, progress: Progress = False
) -> Walk:
    """Score finished quantizers, exactly if their outcomes can be enumerated."""
    seen, walk = (
        observations(network),
        Walk(Chain.start(scoring_scheme(network, max_loss), network.source.pmf, len(order))),
    )
    for m in track(order, len(order), "sensor", progress):
        walk = walk.then(m, solutions[m], seen[m].output(solutions[m].quantizer, network.sensors[m].link))
    return walk


def warn_if_wide(bounds: tuple[float, float], max_loss: float) -> None:
    if (width := bounds[1] - bounds[0]) > max_loss:
        modules = (frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_stack(inspect.currentframe()))
        own_frames = len(list(itertools.takewhile(lambda name: name.startswith("ibnumba."), modules)))
        message = f"the relevance is known only to {width:.2g} bit, not to max_loss = {max_loss:g}"
        warnings.warn(message, RuntimeWarning, stacklevel=own_frames + 1)


def report(method: str, network: Network, walk: Walk, progress: Progress = False) -> NetworkDesign:
    """The design at the end of a walk. If that compressed its side information, it is scored again, more closely."""
    steps, scheme = walk.steps, walk.chain.scheme
    order = tuple(step.sensor for step in steps)
    by_sensor = sorted(steps, key=lambda step: step.sensor)
    (low, high), gains = walk.chain.bounds, np.array([step.gain for step in by_sensor])
    scoring = scoring_scheme(network, scheme.max_loss)
    if low < high and (scoring.name == "exact" or scheme.name != "auto"):
        # Fixed side levels promise a cost linear in the sensors, so the levels for scoring do not grow either.
        again = walk_through(network, [step.solution for step in by_sensor], order, math.inf, progress)
        steps = again.steps
        low, high = max(low, again.chain.bounds[0]), min(high, again.chain.bounds[1])
        low, high = again.chain.bounds if scoring.name == "exact" else (low, max(low, high))
        gains[list(order)] = np.minimum(gains[list(order)], [step.gain for step in steps])
    max_loss = scheme.max_loss if scheme.name == "auto" else None
    warn_if_wide((low, high), math.inf if max_loss is None else max_loss)
    return NetworkDesign(
        method=method,
        network=network,
        quantizers=tuple(step.solution.quantizer for step in by_sensor),
        order=order,
        relevance=low,
        relevance_bounds=(low, high),
        max_loss=max_loss,
        rates=gains + [step.output.noise_rate for step in by_sensor],
        entropies=np.array([step.output.entropy for step in by_sensor]),
        betas=np.array([step.solution.beta for step in by_sensor]),
        side_levels=tuple(step.side_levels for step in by_sensor),
        side_relevances=np.array([step.side_relevance for step in by_sensor]),
        schedule=((order, 1.0),),
        converged=all(step.solution.converged for step in steps),
        history=np.array([step.relevance for step in steps]),
    )


def evaluate(
    network: Network, quantizers: Sequence[Quantizer], order: Sequence[int] | None, max_loss: float
) -> NetworkDesign:
    solutions = [Solution.given(each) for each in checked_quantizers("quantizers", network, quantizers)]
    order, max_loss = checked_order(order, len(network.sensors)), checks.number("max_loss", max_loss, low=0)
    return report("given", network, walk_through(network, solutions, order, max_loss, progress=True))
