"""Lookup-table decoding of the (3,6) LDPC code, designed by density evolution.

Every message is an index of a few bits. A variable node is one table, and a check node a chain of tables with two
inputs. A message's density is p(x, index) for the code bit x. Each table is the symmetric quantizer that keeps most of
what its inputs say of that bit.
"""

from functools import reduce

import numpy as np

import ibnumba as ib

VARIABLE_DEGREE, CHECK_DEGREE = 3, 6
MAX_ITERATIONS = 150


def quantized(density: np.ndarray, levels: int) -> np.ndarray:
    """The density behind the best table. A decoder would store `table.labels`."""
    density = density / density.sum()
    table = ib.ScalarIB(density, levels, symmetric=True).run().quantizer
    return table.push(density)


def at_check(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Two messages about different bits, and the sum of those bits."""
    return np.array([sum(np.kron(first[bit], second[bit ^ x]) for bit in (0, 1)) for x in (0, 1)])


def at_variable(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Two messages about the same bit."""
    return np.array([np.kron(first[x], second[x]) for x in (0, 1)])


def iterations_needed(sigma: float, bits: int) -> int | None:
    """Until a message is wrong once in a million times, for BPSK in noise `sigma`; None if that is not reached."""
    levels = 2**bits
    message = channel = quantized(ib.Channel.awgn(ib.Source.ask(2), -20 * np.log10(sigma), bins=2000).pmf, levels)
    for iteration in range(1, MAX_ITERATIONS + 1):
        reply = message
        for _ in range(CHECK_DEGREE - 2):
            reply = quantized(at_check(reply, message), levels)
        message = quantized(reduce(at_variable, [reply] * (VARIABLE_DEGREE - 1), channel), levels)
        if 2 * message[0, levels // 2 :].sum() < 1e-6:  # The top bit is the sign.
            return iteration
    return None


if __name__ == "__main__":
    for bits, sigma in [(3, 0.8463), (3, 0.86), (4, 0.8701), (4, 0.88)]:
        needed = iterations_needed(sigma, bits)
        print(f"{bits} bits, sigma {sigma}:", f"decodes in {needed} iterations" if needed else "fails")
