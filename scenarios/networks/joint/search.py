"""The search for the best design of any network: greedy designs in some orders, then refinement."""

import functools
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ibnumba.kernels.arrays import Floats
from ibnumba.scenarios.bottleneck.losses import log_loss
from ibnumba.scenarios.bottleneck.problem import Solution
from ibnumba.scenarios.bottleneck.products import product_of, splits
from ibnumba.scenarios.bottleneck.solver import labels_of, may_bind
from ibnumba.scenarios.core.information import ROUNDING
from ibnumba.scenarios.core.progress import Progress
from ibnumba.scenarios.core.racing import Settings
from ibnumba.scenarios.models.channel import Channel
from ibnumba.scenarios.models.network import Network
from ibnumba.scenarios.models.quantizer import Quantizer
from ibnumba.scenarios.models.sensor import Sensor
from ibnumba.scenarios.models.source import Source
from ibnumba.scenarios.networks import orders
from ibnumba.scenarios.networks.budgets import without_capacities
from ibnumba.scenarios.networks.design import NetworkDesign
from ibnumba.scenarios.networks.designer import Designer
from ibnumba.scenarios.networks.joint.candidates import Candidate, descended, feasible, redesigned
from ibnumba.scenarios.networks.joint.schedule import schedule_within
from ibnumba.scenarios.networks.joint.shares import with_good_shares
from ibnumba.scenarios.networks.prefix import Prefix
from ibnumba.scenarios.networks.refinement import is_refined_whole, refined
from ibnumba.scenarios.networks.region import has_few_subsets, subset_capacities
from ibnumba.scenarios.networks.scoring import report, scored
from ibnumba.scenarios.networks.spare_levels import has_smooth_design

MAX_SENSORS, MAX_OUTCOMES = 14, 4**10  # Up to here, time sharing is used.
DESCENT = Settings(1e-5, 2000)
MAX_ORDERS = 120
FINALISTS = 3
BISECTIONS = 6


@dataclass(frozen=True)
class JointSearch:
    """`settings` are those of the descent. The sensors should be listed weakest first."""

    designer: Designer
    settings: Settings
    progress: Progress = False

    def most_relevant(self) -> NetworkDesign:
        if not may_bind_anywhere(self.designer):
            return self._unlimited()
        starts = self._greedy_designs()
        if not self._shares_time:
            return self._best_in_order(starts)
        return self._reported(self._best_candidate(starts), starts[0])

    def least_rate(self, relevance: float) -> NetworkDesign:
        best, network = self.most_relevant(), self.designer.network
        if best.relevance < relevance:
            most = math.floor(best.relevance * 1e6) / 1e6
            raise ValueError(f"relevance must be at most {most:.6f} bit, the most found for this network")
        low, high, descends = (
            relevance,
            float(best.rates.sum()),
            self._shares_time and not self.designer.options.deterministic,
        )
        for _ in range(BISECTIONS if descends else 2 * BISECTIONS):  # Greedy design on a bisected budget.
            total = math.sqrt(low * high)
            designer = with_good_shares(
                replace(self.designer, network=replace(network, total_capacity=total), init=None)
            )
            found = orders.in_sorted_orders(designer, False)[0]
            if found.relevance >= relevance:
                high, best = total, _as_joint(report("joint", self.designer, found))
            else:
                low = total
        solutions = [Solution.given(each) for each in best.quantizers]
        if not descends or best.relevance <= ROUNDING or (start := feasible(self.designer, solutions)) is None:
            return best
        rival = descended(self.designer, [best.quantizers], start, relevance, self.settings, self.progress)
        design = best if rival is None else self._reported(rival, None)
        return design if design.relevance >= relevance and design.rates.sum() < best.rates.sum() else best

    @property
    def _shares_time(self) -> bool:
        return has_few_subsets(self.designer.network, MAX_SENSORS, MAX_OUTCOMES)

    def _unlimited(self) -> NetworkDesign:
        designer = self.designer
        rivals = [designer.init] if designer.init else list(self._products())
        starts = [] if designer.init and all(map(designer.options.allows, designer.init)) else self._sorted_designs()
        starts = orders.by_relevance(
            [*starts, *(self._scored(each) for each in rivals if all(map(designer.options.allows, each)))]
        )
        final = self._scored(self._refined([each.quantizer for each in _solutions(start)] for start in starts))
        design = report("joint", designer, max(final, starts[0], key=lambda each: each.relevance))
        return replace(design, history=np.array([starts[0].relevance, design.relevance]))

    @functools.cached_property
    def _greedy(self) -> Designer:
        return with_good_shares(self.designer)

    def _sorted_designs(self) -> list[Prefix]:
        return orders.in_sorted_orders(self._greedy, self.progress)

    def _greedy_designs(self) -> list[Prefix]:
        """Best first. The order is searched for unless a descent will smooth it away."""
        designer, found = self._greedy, self._sorted_designs()
        if self._shares_time and has_smooth_design(found[0]) and not designer.options.deterministic:
            return found
        return [orders.best_order(designer, found[0], self.progress, MAX_ORDERS * self.settings.effort), *found]

    def _best_in_order(self, starts: list[Prefix]) -> NetworkDesign:
        network, best = self.designer.network, report("joint", self.designer, starts[0])
        for rival in (report("joint", self.designer, self._scored(each)) for each in self._rivals()):
            fits = (rival.rates <= network.capacities).all() and rival.rates.sum() <= (network.total_capacity or np.inf)
            best = rival if fits and rival.relevance > best.relevance else best
        return _as_joint(best)

    def _best_candidate(self, starts: list[Prefix]) -> Candidate:
        designer, rivals = self.designer, list(self._rivals(starts[0]))
        distinct = [
            b for a, b in zip([None, *starts], starts, strict=False) if not a or a.relevance > b.relevance + 1e-9
        ]
        given = [*map(_solutions, distinct[:FINALISTS]), *([*map(_unpriced, each)] for each in rivals)]
        found = [each for solutions in given if (each := feasible(designer, solutions))]
        found.sort(key=lambda each: -each.relevance)
        if is_refined_whole(designer) and (designer.options.deterministic or not has_smooth_design(starts[0])):
            tables = self._refined([each.quantizers for each in found], subset_capacities(designer.network))
            if (rival := feasible(designer, [*map(_unpriced, tables)], found[0])) is not None:
                found = sorted([rival, *found], key=lambda each: -each.relevance)
        if not designer.options.deterministic and found[0].relevance > ROUNDING:
            begun = [found[0].quantizers, *rivals, *(each.quantizers for each in found[1:])]
            rival = descended(designer, begun, found[0], None, self.settings, self.progress)
            found = [max(filter(None, [found[0], rival]), key=lambda each: each.relevance)]
        return redesigned(designer, found[0])

    def _refined(self, starts: Iterable[Sequence[Quantizer]], capacities: Floats | None = None) -> list[Quantizer]:
        designer, tables = self.designer, [[*map(labels_of, start)] for start in starts]
        found = refined(designer, tables, log_loss(designer.own_side.target), self.progress, capacities)
        return [designer.problem(m).quantizer(labels) for m, labels in enumerate(found)]

    def _rivals(self, greedy: Prefix | None = None) -> Iterator[Sequence[Quantizer]]:
        """Starts that may break the capacities: the user's, products, and the best tables if some link has room."""
        designer = self.designer
        if designer.init and all(map(designer.options.allows, designer.init)):
            yield designer.init
        yield from self._products()
        if greedy is not None and any(entry.solution.beta == 0 for entry in greedy.entries):
            yield (
                replace(self, designer=replace(designer, network=without_capacities(designer.network)))
                ._unlimited()
                .quantizers
            )

    def _products(self) -> Iterator[list[Quantizer]]:
        """For a constellation that factors, the product of the best networks on the line. Uneven shares alternate."""
        designer, network = self.designer, self.designer.network
        parts = [each for seen in designer.observations if (each := seen.parts_for(network.target)) is not None]
        if len(parts) < len(network.sensors):
            return
        sizes, factors = [splits(each.levels)[-(m % 2)] for m, each in enumerate(network.sensors)], []
        for axis in (0, 1):
            sensors = []
            for sensor, seen, size in zip(network.sensors, parts, sizes, strict=True):
                share = math.log(size[axis]) / math.log(max(math.prod(size), 2))
                capacity = None if sensor.capacity is None else share * sensor.capacity
                sensors.append(Sensor(Channel(seen[axis].channel, edges=seen[axis].edges), size[axis], capacity))
            total = None if network.total_capacity is None else network.total_capacity / 2
            line = Network(Source(parts[0][axis].prior), sensors, total_capacity=total)
            search = JointSearch(Designer(line, designer.options, designer.compression), self.settings)
            factors.append(search.most_relevant().quantizers)
        yield [product_of(designer.problem(m), *pair) for m, pair in enumerate(zip(*factors, strict=True))]

    def _scored(self, quantizers: Sequence[Quantizer]) -> Prefix:
        solutions = [_unpriced(each) for each in quantizers]
        return scored(self.designer, solutions, range(len(solutions)), self.designer.compression.max_loss)

    def _reported(self, best: Candidate, start: Prefix | None) -> NetworkDesign:
        designer, order = self.designer, tuple(range(len(best.solutions)))
        order = order if start is None else start.order
        schedule, rates = schedule_within(best.subset_rates, designer.network.capacities, order)
        design = report("joint", designer, scored(designer, best.solutions, schedule[0][0], math.inf))
        return replace(design, rates=rates, schedule=schedule, history=np.array([*best.history[:-1], design.relevance]))


def may_bind_anywhere(designer: Designer) -> bool:
    total, sensors = designer.network.total_capacity, designer.network.sensors
    if total is not None and total < sum(math.log2(sensor.levels) for sensor in sensors):
        return True
    return any(may_bind(designer.problem(m), designer.goal(m)) for m in range(len(sensors)))


def _solutions(prefix: Prefix) -> list[Solution]:
    return [entry.solution for entry in sorted(prefix.entries, key=lambda entry: entry.sensor)]


def _unpriced(quantizer: Quantizer) -> Solution:
    return Solution.given(quantizer)._replace(beta=0.0 if quantizer.deterministic else np.nan)


def _as_joint(design: NetworkDesign) -> NetworkDesign:
    return replace(design, history=np.array([design.relevance]))
