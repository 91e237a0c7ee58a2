"""Argument checks. Each returns the clean value, or raises a ValueError that names the argument and the cure."""

import difflib
import math
import numbers
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ibnumba.kernels.arrays import Floats, Ints

Seed = int | np.random.Generator | np.random.SeedSequence | None

MAX_TABLE_ENTRIES = 2**27
SUM_SLACK = 1e-5  # Wide enough for float32 and for six printed digits.


@contextmanager
def located(where: object) -> Iterator[None]:
    """Say where a mistake was made."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{where}: {error}") from None


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    array.setflags(write=False)
    return array


def finite_array(name: str, value: ArrayLike, *, ndim: int | tuple[int, ...], empty: bool = False) -> Floats:
    """A C-ordered float64 copy."""
    try:
        given = np.asarray(value)
        if given.dtype.kind not in "biufO":
            raise TypeError
        table_size(name, given.size)
        array = np.array(given, dtype=np.float64, order="C")
    except TooLarge:
        raise
    except (TypeError, ValueError, OverflowError):
        raise ValueError(f"{name} must be a rectangular array of real numbers") from None
    allowed = (ndim,) if isinstance(ndim, int) else ndim
    if array.ndim not in allowed:
        raise ValueError(f"{name} must have {' or '.join(map(str, allowed))} dimension(s), not shape {array.shape}")
    if array.size == 0 and not empty:
        raise ValueError(f"{name} is empty; give at least one value along each axis")
    if not np.isfinite(array).all():
        raise ValueError(f"{name} holds NaN or infinity; give finite numbers")
    return array


def points(name: str, value: ArrayLike) -> NDArray[Any]:
    """Real or complex numbers, or real vectors in rows."""
    with suppress(ValueError):  # Ragged lists get their message below.
        value = np.asarray(value)
    if isinstance(value, np.ndarray) and value.dtype.kind == "c":
        return finite_array(name, value.real, ndim=1) + 1j * finite_array(name, value.imag, ndim=1)
    return finite_array(name, value, ndim=(1, 2))


def pmf(name: str, value: ArrayLike, *, ndim: int, conditional: bool = False) -> Floats:
    """A read-only table that sums to 1, as a whole or, if `conditional`, in each row."""
    table = finite_array(name, value, ndim=ndim)
    if table.min() < 0:
        raise ValueError(f"{name} holds a negative entry, {table.min():g}; probabilities must be at least 0")
    with np.errstate(over="ignore"):
        sums = table.sum(axis=-1 if conditional else None, keepdims=True)
    misses = np.abs(sums - 1).ravel()
    worst = int(misses.argmax())
    if misses[worst] > SUM_SLACK:
        part = f"row {worst} of {name}" if conditional else name
        cure = "index it [condition, outcome] and divide each row by its sum" if conditional else "divide it by its sum"
        raise ValueError(f"{part} sums to {sums.flat[worst]:.8g}, not 1; {cure}")
    if misses[worst] > 1e-13:  # Leaves a normalised table bit for bit as it is.
        table /= sums
    return read_only(table)


def rising(name: str, value: ArrayLike, *, ndim: int | tuple[int, ...] = 1) -> Floats:
    """Read-only boundaries, strictly increasing along the last axis; there may be none."""
    array = finite_array(name, value, ndim=ndim, empty=True)
    if (array[..., 1:] <= array[..., :-1]).any():
        raise ValueError(f"{name} must be strictly increasing; sort them and drop repeats")
    return read_only(array)


def indices(name: str, value: ArrayLike) -> Ints:
    """A read-only vector of whole numbers from 0 up."""
    array = finite_array(name, value, ndim=1)
    if array.min() < 0 or array.max() >= MAX_TABLE_ENTRIES or (array != np.floor(array)).any():
        raise ValueError(f"{name} must be whole numbers from 0 to {MAX_TABLE_ENTRIES - 1}")
    return read_only(array.astype(np.int64))


def count(name: str, value: object, *, low: int = 1, high: int = MAX_TABLE_ENTRIES) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or not low <= int(value) <= high:
        raise ValueError(f"{name} must be a whole number from {low} to {high:,}, not {value!r}")
    return int(value)


def number(name: str, value: object, *, low: float = -math.inf, high: float = math.inf, cure: str = "") -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not abs(_widened(value)) < 1e300:
        raise ValueError(f"{name} must be a finite number, not {value!r}{cure}")
    if not low <= float(value) <= high:
        span = f"at least {low:g}" if high == math.inf else f"from {low:g} to {high:g}"
        raise ValueError(f"{name} must be {span}, not {value!r}")
    return float(value)


def limit(name: str, value: object) -> float | None:
    """A capacity or a rate in bits; None for no limit."""
    return None if value is None else number(name, value, low=0, cure="; leave it out for no limit")


def _widened(value: object) -> float:
    """NumPy would compare a float32 with a bound in its own, narrow range."""
    return cast(float, value.item() if isinstance(value, np.generic) else value)


def flag(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be true or false, not {value!r}")
    return bool(value)


def choice(name: str, value: object, options: Iterable[str]) -> str:
    known = list(options)
    if not isinstance(value, str) or value not in known:
        nearest = difflib.get_close_matches(str(value).lower(), known, n=1)
        hint = f"; did you mean {nearest[0]!r}?" if nearest else ""
        raise ValueError(f"{name} must be one of {', '.join(map(repr, known))}, not {value!r}{hint}")
    return value


def instance(name: str, value: object, kind: type) -> None:
    if not isinstance(value, kind):
        raise ValueError(f"{name} must be an ibnumba.{kind.__name__}, not {type(value).__name__}")


def seed(rng: Seed) -> int:
    """The seed that a driver keeps, so that each of its runs draws the same starts. None is a fixed seed."""
    if rng is None:
        return 0
    try:
        return int(np.random.default_rng(rng).integers(1, 2**63))
    except (TypeError, ValueError):
        raise ValueError(f"rng must be a whole number from 0 up or a NumPy Generator, not {rng!r}") from None


class TooLarge(ValueError):
    """A request past a stated limit."""


def table_size(name: str, entries: int, cure: str = "use fewer states, bins or levels") -> None:
    if entries > MAX_TABLE_ENTRIES:
        raise TooLarge(f"{name} needs a table of {entries:,} entries, over the limit of {MAX_TABLE_ENTRIES:,}; {cure}")
