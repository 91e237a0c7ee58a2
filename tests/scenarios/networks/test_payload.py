import itertools
from dataclasses import replace

import numpy as np
import pytest

import ibnumba as ib
from tests import reference
from tests.reference import ask_network, network_of


def sent_bits(design):
    return [(sensor.levels - 1).bit_length() for sensor in design.network.sensors]


@pytest.mark.parametrize(
    "case", [("gaussian", 12, 32, [15, 15, 12]), ("ask", 8, 32, [18, 6, 11]), ("ask", 4, 32, [3, 3, 3])]
)
def test_the_share_of_the_bits_is_as_good_as_the_best_of_all_shares(case):
    design = ib.JointIB(network_of(*case, 8), total_bits=4, effort=0.3).run()
    shares = (np.array(bits) for bits in itertools.product(range(4), repeat=3) if sum(bits) == 4)
    assert (
        design.relevance
        >= max(ib.JointIB(network_of(*case, 2**bits), effort=0.1).run().relevance for bits in shares) - 0.003
    )
    assert design.relevance == pytest.approx(reference.relevance(design.network, design.quantizers))
    assert sum(sent_bits(design)) == 4


def test_a_useless_sensor_is_silenced_and_own_levels_still_limit():
    assert (
        sent_bits(ib.JointIB(ask_network([12, -20, 12], None, levels=[3, 8, 8], order=8), total_bits=4).run())[1] == 0
    )
    plenty = ib.JointIB(ask_network([8, 8], None, levels=[3, 2]), total_bits=50).run()
    assert [sensor.levels for sensor in plenty.network.sensors] == [3, 2]
    assert ib.JointIB(ask_network([8, 8], None), total_bits=0).run().relevance == 0


def test_a_link_carries_all_of_its_levels_or_none():
    network = ask_network([20, 5], None)
    network = replace(network, sensors=[replace(network.sensors[0], link=0.96 * np.eye(4) + 0.01), network.sensors[1]])
    assert [sent_bits(ib.JointIB(network, total_bits=bits, effort=0.1).run()) for bits in (1, 2, 3)] == [
        [0, 1],
        [2, 0],
        [2, 1],
    ]


def test_capacities_hold_beside_a_payload():
    design = ib.JointIB(ask_network([8, 5, 2], 0.5), total_bits=3).run()
    assert sum(sent_bits(design)) <= 3
    assert design.network.region(design.quantizers).feasible


@pytest.mark.parametrize("bits", [-1, 2.5, "4"])
def test_a_bad_payload_is_named(bits):
    with pytest.raises(ValueError, match="total_bits must be a whole number"):
        ib.JointIB(ask_network([8], None), total_bits=bits)
