"""The random quantizers that a joint design is sought among; see `kernels.joint.lagrangian`."""

from collections.abc import Sequence

import numpy as np

from ibnumba.kernels.arrays import Floats
from ibnumba.kernels.joint.lagrangian import Family, Point
from ibnumba.scenarios.bottleneck.observation import Observation
from ibnumba.scenarios.bottleneck.solver import LEAST_CAPACITY
from ibnumba.scenarios.core.information import stacked
from ibnumba.scenarios.models.quantizer import Quantizer
from ibnumba.scenarios.models.sensor import Sensor
from ibnumba.scenarios.networks.designer import Designer
from ibnumba.scenarios.networks.region import padded_outputs

LEAST_VARIANCE = 1e-12


def family_of(designer: Designer) -> Family:
    seen, sensors = designer.observations, designer.network.sensors
    bases = {id(each): each for each in seen}
    basis_of = {key: _basis(each) for key, each in bases.items()}
    links = [np.eye(_useful_levels(sensor)) if sensor.link is None else sensor.link for sensor in sensors]
    fixed = padded_outputs(designer.own_side, [])[1]
    return Family(
        designer.network.source.pmf,
        stacked([each.channel for each in seen]),
        stacked([each.mass for each in seen]),
        stacked([basis_of[id(each)] for each in seen]),
        links=stacked(links),
        levels=np.array([len(link) for link in links]),
        symbols=np.append([link.shape[1] for link in links], fixed),
    )


def point_near(designer: Designer, family: Family, quantizers: Sequence[Quantizer], softness: float) -> Point:
    """With `softness` added to every probability, so that all can still move."""
    tables = [np.log(each.pmf.T[:levels] + softness) for each, levels in zip(quantizers, family.levels, strict=True)]
    logits = stacked(tables)
    parameters = np.einsum("mzy,mky->mzk", logits * family.masses[:, None], family.bases).ravel()
    outputs = padded_outputs(designer.own_side, [np.zeros((len(family.prior), size)) for size in family.symbols[:-2]])[
        0
    ]
    return Point(parameters, np.zeros(len(parameters)), np.empty(0), logits, outputs)


def quantizers_at(designer: Designer, family: Family, point: Point) -> list[Quantizer]:
    sizes = zip(family.levels, designer.observations, strict=True)
    return [
        designer.problem(m).quantizer(point.mappings[m, :levels, : seen.bins].T.copy())
        for m, (levels, seen) in enumerate(sizes)
    ]


def _useful_levels(sensor: Sensor) -> int:
    is_mute = sensor.capacity is not None and sensor.capacity < LEAST_CAPACITY
    return 1 if is_mute else min(sensor.levels, sensor.channel.bins + 1)


def _basis(observation: Observation) -> Floats:
    """Functions of y, as [component, y], that span the posteriors. They are orthonormal under p(y), which conditions
    the descent well. Gram and Schmidt's method needs no BLAS, whose last digits vary with its threads."""
    rest, mass, basis = observation.posterior.copy(), observation.mass, list[Floats]()
    for _ in range(min(rest.shape)):
        variances = np.einsum("xy,xy,y->x", rest, rest, mass)
        if basis and variances.max() < LEAST_VARIANCE:
            break
        basis.append(rest[variances.argmax()] / np.sqrt(variances.max()))
        rest -= np.einsum("xy,y->x", rest, mass * basis[-1])[:, None] * basis[-1]
    return np.array(basis)
