"""Work cut into kernel calls that are short enough for Ctrl-C, which waits for the running one."""

from collections.abc import Iterator

WORK_PER_CALL = 2**28  # Arithmetic operations, roughly.


def per_call(work: float) -> int:
    """How many pieces of this much work one call may take."""
    return max(int(WORK_PER_CALL / max(work, 1)), 1)


def batches(count: int, work: float) -> Iterator[slice]:
    """Slices of `count` pieces of this much work each."""
    stride = per_call(work)
    return (slice(first, first + stride) for first in range(0, count, stride))
