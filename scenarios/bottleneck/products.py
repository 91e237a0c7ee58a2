"""A constellation that factors, such as QAM in circular noise, as two problems on the line."""

import math

import numpy as np

from ibnumba.scenarios.bottleneck.problem import Problem
from ibnumba.scenarios.bottleneck.side import Side, Target
from ibnumba.scenarios.core.information import factorise, pooled
from ibnumba.scenarios.models.quantizer import Quantizer


def part_problems(problem: Problem) -> list[Problem]:
    """Those of the real and the imaginary part, each with what the side information says of it; or none."""
    parts, side = problem.observation.parts_for(problem.side.target.labels), problem.side
    if parts is None:
        return []
    side, labels = side.compressed(4 * len(side.target.pmf), 4 * len(side.target.pmf)), side.target.labels
    joint = side.target.prior[:, None] * side.table
    joint = (joint if labels is None else pooled(joint.T.copy(), labels).T).reshape(
        len(parts[0].prior), len(parts[1].prior), -1
    )
    return [
        Problem(part, Side.of(Target(part.prior), factorise(np.ascontiguousarray(joint.sum(axis=other)))[1]), 1)
        for part, other in zip(parts, (1, 0), strict=True)
    ]


def splits(levels: int) -> list[tuple[int, int]]:
    """The ways to share the levels between the parts: the most even, and the most even that uses all."""
    root = math.isqrt(levels)
    exact = max(size for size in range(1, root + 1) if levels % size == 0)
    return sorted({pair for size in (root, exact) for pair in ((levels // size, size), (size, levels // size))})


def product_of(problem: Problem, real: Quantizer, imaginary: Quantizer) -> Quantizer:
    if real.deterministic and imaginary.deterministic:
        return problem.quantizer(np.add.outer(real.labels * imaginary.levels, imaginary.labels).ravel())
    return problem.quantizer(np.kron(real.pmf, imaginary.pmf))
