"""exp and log as branch-free polynomials, which LLVM vectorises; the library's versions stay scalar calls."""

import math
from typing import Any

import numpy as np
from numba import config, types
from numba.extending import intrinsic

from ibnumba.kernels.jit import inline

TINY = 1e-300
LN2 = math.log(2)
LN2_HIGH = 0.693147180369123816490  # Ends in 21 zero bits, so its products with exponents are exact.
LN2_LOW = 1.90821492927058770002e-10
ROUNDER = 1.5 * 2.0**52  # Adding it leaves the nearest integer in the low bits.
ROUNDER_BITS = 0x4338000000000000
ONE_BITS = 0x3FF0000000000000
SQRT_HALF_BITS = 0x3FE6A09E667F3BCD
EXP_SERIES = tuple(1 / math.factorial(power) for power in range(14))


def _reinterpret(source: Any, target: Any) -> Any:
    if config.DISABLE_JIT:
        return lambda value: np.dtype(source.name).type(value).view(target.name)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(target))

    return intrinsic(lambda typing_context, value: (target(source), generate))


_to_bits = _reinterpret(types.float64, types.int64)
_from_bits = _reinterpret(types.int64, types.float64)


@inline
def exp(x: float) -> float:
    """e^x for x <= 709; exactly 0 below -690, which keeps slow subnormals out of the loops."""
    shifted = x * (1 / LN2) + ROUNDER
    k = shifted - ROUNDER
    r = x - k * LN2_HIGH - k * LN2_LOW
    c, r2 = EXP_SERIES, r * r
    even = c[2] + r2 * (c[4] + r2 * (c[6] + r2 * (c[8] + r2 * (c[10] + r2 * c[12]))))
    odd = c[3] + r2 * (c[5] + r2 * (c[7] + r2 * (c[9] + r2 * (c[11] + r2 * c[13]))))
    scale: float = _from_bits((_to_bits(shifted) << 52) + ONE_BITS)
    value = (1.0 + (r + r2 * (even + r * odd))) * scale
    return value if x > -690.0 else 0.0


@inline
def log(x: float) -> float:
    """ln x, with x raised to at least TINY, so that 0 * log(0) is 0."""
    bits = _to_bits(x if x > TINY else TINY)
    biased = (bits + (ONE_BITS - SQRT_HALF_BITS)) >> 52 & 0x7FF
    mantissa: float = _from_bits(bits - (biased << 52) + ONE_BITS)
    exponent: float = _from_bits(biased + ROUNDER_BITS) - (ROUNDER + 1023)
    s = (mantissa - 1.0) / (mantissa + 1.0)  # ln m = 2 artanh s
    s2 = s * s
    s4 = s2 * s2
    even = 2 / 3 + s4 * (2 / 7 + s4 * (2 / 11 + s4 * (2 / 15 + s4 * (2 / 19))))
    odd = 2 / 5 + s4 * (2 / 9 + s4 * (2 / 13 + s4 * (2 / 17)))
    return exponent * LN2 + s * (2.0 + s2 * (even + s2 * odd))


@inline
def xlogx(x: float) -> float:
    return x * log(x)
