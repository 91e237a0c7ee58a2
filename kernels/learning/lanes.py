"""A row of 64 single-precision numbers as one value, which stays in vector registers.

A loop of only 64 steps spends most of its time starting and ending. Each function's body says what it does, and runs
when the compiler is off; beside it stands the same for LLVM, which splits it to suit the processor.
"""

import math
import operator
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable
from numpy.typing import NDArray

from ibnumba.kernels.arrays import Layout

F = TypeVar("F", bound=Callable[..., Any])

WIDTH = 64
CACHE_LINE = 64  # Bytes.
Lanes = NDArray[np.float32]
LaneRows = Annotated[Lanes, Layout("float32", 2)]
OutLaneRows = Annotated[Lanes, Layout("float32", 2, writable=True)]
OutLaneBanks = Annotated[Lanes, Layout("float32", 3, writable=True)]

_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)


class _LanesType(types.Type):  # type: ignore[misc]
    pass


_LANES = _LanesType("Lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def lane_rows(*shape: int) -> Lanes:
    """Zeros of shape (*shape, WIDTH) that start on a cache line, so that no load straddles two."""
    size = math.prod(shape) * WIDTH
    spare = np.zeros(size + WIDTH, np.float32)
    return spare[-spare.ctypes.data % CACHE_LINE // spare.itemsize :][:size].reshape(*shape, WIDTH)


def _compiled(result: Any, kinds: tuple[Any, ...], generate: Callable[..., Any]) -> Callable[[F], F]:
    def register(function: F) -> F:
        def typed(*given: Any) -> Any:
            return result if len(given) == len(kinds) and all(map(isinstance, given, kinds)) else None

        typers = [lambda a: typed(a), lambda a, b: typed(a, b), lambda a, b, c: typed(a, b, c)]
        type_callable(function)(lambda context: typers[len(kinds) - 1])
        lower_builtin(function, *kinds)(generate)
        return function

    return register


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    kind, row = signature.args[0], context.cast(builder, arguments[1], signature.args[1], types.intp)
    array = context.make_array(kind)(context, builder, arguments[0])
    if context.enable_boundscheck:
        cgutils.do_boundscheck(context, builder, row, builder.extract_value(array.shape, 0))
    return builder.gep(builder.bitcast(array.data, _VECTOR.as_pointer()), [row], source_etype=_VECTOR)


def _load(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.load(_address(context, builder, signature, arguments), align=4, typ=_VECTOR)


def _store(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)
    return context.get_dummy_value()


def _picked(builder: Any, vector: Any, places: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(ir.IntType(32), len(places)), places))


def _fill(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    value = context.cast(builder, arguments[0], signature.args[0], types.float32)
    return _picked(builder, builder.insert_element(_VECTOR(None), value, ir.IntType(32)(0)), [0] * WIDTH)


def _total(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    (vector,) = arguments
    while half := vector.type.count // 2:
        vector = builder.fadd(*(_picked(builder, vector, list(range(first, first + half))) for first in (0, half)))
    return builder.extract_element(vector, ir.IntType(32)(0))


def _root(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    kind = ir.FunctionType(_VECTOR, [_VECTOR])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.sqrt.v{WIDTH}f32"), arguments)


def _where_above(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", *arguments[:2]), arguments[2], _VECTOR(None))


def _marks_above(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.bitcast(builder.fcmp_ordered(">", *arguments), ir.IntType(WIDTH))


def _lowest_mark(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.cttz(arguments[0], ir.IntType(1)(0))


@_compiled(_LANES, (types.Array, types.Integer), _load)
def load(rows: Lanes, row: int) -> Lanes:
    return np.array(rows[row])


@_compiled(types.none, (types.Array, types.Integer, _LanesType), _store)
def store(rows: Lanes, row: int, values: Lanes) -> None:
    rows[row] = values


@_compiled(_LANES, (types.Number,), _fill)
def fill(value: float) -> Lanes:
    return np.full(WIDTH, value, np.float32)


@_compiled(types.float32, (_LanesType,), _total)
def total(values: Lanes) -> float:
    return float(values.sum())


@_compiled(_LANES, (_LanesType,), _root)
def root(values: Lanes) -> Lanes:
    return np.sqrt(values)


@_compiled(_LANES, (_LanesType,) * 3, _where_above)
def where_above(values: Lanes, floors: Lanes, kept: Lanes) -> Lanes:
    """`kept` where values > floors, and 0 elsewhere."""
    return np.where(values > floors, kept, np.float32(0))


@_compiled(types.int64, (_LanesType,) * 2, _marks_above)
def marks_above(values: Lanes, floors: Lanes) -> int:
    """A bit for each lane in which values > floors."""
    return sum(1 << int(lane) for lane in np.flatnonzero(values > floors))


@_compiled(types.int64, (types.Integer,), _lowest_mark)
def lowest_mark(marks: int) -> int:
    return (marks & -marks).bit_length() - 1


def _arithmetic(name: str) -> Callable[..., Any]:
    return lambda context, builder, signature, arguments: getattr(builder, name)(*arguments, flags=["contract"])


for _operator, _name in {
    operator.add: "fadd",
    operator.sub: "fsub",
    operator.mul: "fmul",
    operator.truediv: "fdiv",
}.items():
    _compiled(_LANES, (_LanesType,) * 2, _arithmetic(_name))(_operator)
