from dataclasses import replace

import numpy as np
import pytest

import ibnumba as ib
from ibnumba.kernels.joint.descent import MEMORY, descend
from ibnumba.kernels.joint.lagrangian import Forms
from ibnumba.kernels.joint.subsets import subset_entropies
from ibnumba.scenarios.networks.designer import Designer
from ibnumba.scenarios.networks.joint.family import family_of, point_near, quantizers_at
from tests import reference


def test_subset_entropies_by_enumeration():
    rng, levels = np.random.default_rng(0), np.array([3, 1, 2, 4])
    prior, outputs = rng.dirichlet(np.ones(3)), np.zeros((4, 3, 4))
    for m, size in enumerate(levels):
        outputs[m, :, :size] = rng.dirichlet(np.ones(size), 3)
    for mask, found in enumerate(subset_entropies(prior, outputs, levels, np.arange(16))):
        joint = prior[:, None]
        for m in (m for m in range(4) if mask >> m & 1):
            joint = np.einsum("xs,xz->xsz", joint, outputs[m]).reshape(3, -1)
        assert found == pytest.approx(reference.entropy(joint.sum(0)) * np.log(2), abs=1e-13)


def test_the_gradient_is_that_of_the_naive_lagrangian():
    rng = np.random.default_rng(1)
    network = reference.tiny_network(rng, link=True, hidden=True)
    network = replace(network, sensors=(network.sensors[0], replace(network.sensors[1], levels=3, link=None)))
    designer = Designer(network)
    family = family_of(designer)
    start = [ib.Quantizer(rng.dirichlet(np.ones(sensor.levels), 4)) for sensor in network.sensors]
    point = point_near(designer, family, start, 0.0)._replace(features=np.empty(7))
    forms = Forms(np.array([0b0110, 0b0111, 0b1111]), rng.normal(size=(3, 7)), np.array([0, -9, 9.0]), np.ones(3), 2.0)

    def naive(parameters):
        point.parameters[:] = parameters
        descend(family, forms, 0, 0.0, 0, np.empty((MEMORY, 2, len(parameters))), point)
        found, prior = quantizers_at(designer, family, point), network.source.pmf
        joints = [reference.outcomes(network, found, members).sum(0) for members in ([1], [0, 1])]
        features = [reference.entropy(each) for each in (*joints, reference.of_target(network, found))]
        pairs = list(zip(network.sensors, found, strict=True))
        features += [prior @ [*map(reference.entropy, s.channel.pmf @ reference.delivered(s, q))] for s, q in pairs]
        features += [prior @ s.channel.pmf @ [*map(reference.entropy, q.pmf)] for s, q in pairs]
        excesses = forms.matrix @ features * np.log(2) - forms.bounds
        return excesses[0] + (np.maximum(1 + 2 * excesses[1:], 0) ** 2).sum() / 4

    origin = point.parameters.copy()
    slopes = [(naive(origin + step) - naive(origin - step)) / 2e-6 for step in 1e-6 * np.eye(len(origin))]
    naive(origin)
    np.testing.assert_allclose(point.gradient, slopes, atol=1e-6)
