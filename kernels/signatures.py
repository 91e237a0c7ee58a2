"""From a kernel's annotations to Numba's types, and the same conversions in Python for NUMBA_DISABLE_JIT=1."""

import functools
from collections.abc import Callable
from typing import Any, get_type_hints

import numba
import numpy as np

SCALARS = {int: numba.int64, float: numba.float64, bool: numba.boolean}


def signature_of(function: Callable[..., Any]) -> tuple[Any, ...]:
    return tuple(map(_numba_type, _annotations(function).values()))


def interpreted(function: Callable[..., Any]) -> Callable[..., Any]:
    """The function in plain Python, with a kernel's arithmetic: 1 / 0 is infinite, and nothing warns."""
    annotations = _annotations(function)

    def call(*args: Any, **kwargs: Any) -> Any:
        given = dict(zip(annotations, args, strict=False)) | kwargs
        with np.errstate(all="ignore"):
            return _returned(function(**{name: _passed(value, annotations[name]) for name, value in given.items()}))

    return call


def _annotations(owner: Any) -> dict[str, Any]:
    return {name: hint for name, hint in get_type_hints(owner, include_extras=True).items() if name != "return"}


def _numba_type(annotation: Any) -> Any:
    if annotation in SCALARS:
        return SCALARS[annotation]
    if hasattr(annotation, "_fields"):
        members = signature_of(annotation)
        named = numba.types.BaseTuple.from_types(members, annotation)
        named.can_convert_from = functools.partial(_conversion, annotation._fields, members)
        return named
    (layout,) = annotation.__metadata__
    return numba.types.Array(numba.from_dtype(np.dtype(layout.dtype)), layout.ndim, "C", readonly=not layout.writable)


def _conversion(fields: tuple[str, ...], members: tuple[Any, ...], context: Any, given: Any) -> Any:
    """Let a field take what an argument takes, such as a writable array to read. Numba wants named tuples exact."""
    if getattr(given, "fields", None) != fields:
        return None
    conversions = [context.can_convert(*pair) for pair in zip(given, members, strict=True)]
    if None in conversions:
        return None
    worst = max(conversions)
    return max(worst, type(worst).safe)  # Numba keeps "exact" for one and the same class.


def _passed(value: Any, annotation: Any) -> Any:
    if annotation in SCALARS:
        return np.float64(value) if annotation is float else annotation(value)
    if hasattr(annotation, "_fields"):
        return annotation(*map(_passed, value, _annotations(annotation).values()))
    return value.view(np.recarray) if value.dtype.names else value


def _returned(value: Any) -> Any:
    if isinstance(value, tuple):
        return getattr(value, "_make", tuple)(map(_returned, value))
    return value.item() if isinstance(value, np.number | np.bool_) else value
