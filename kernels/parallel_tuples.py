"""Two repairs to Numba, in force only while a parallel twin compiles, so that a `prange` can use named tuples.

Numba hands a parallel loop a tuple's fields one by one, and rebuilds the tuple there. It then takes the new tuple for
a local, and silently drops writes to its arrays as dead code. And it mistakes a field that is a tuple for a shape.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from numba import types


@contextmanager
def repaired_prange() -> Iterator[bool]:
    """Gives False if Numba's private names have changed; then no loop may go parallel."""
    try:
        from numba.core import ir_utils
        from numba.parfors.parfor import Parfor

        find_aliases, get_shape_classes = ir_utils.find_potential_aliases, Parfor.get_shape_classes
    except (ImportError, AttributeError):
        yield False
        return

    def keeping_writes(blocks: Any, arguments: Any, typemap: Any, *rest: Any, **options: Any) -> Any:
        holders = [name for name, kind in (typemap or {}).items() if isinstance(kind, types.Array | types.BaseTuple)]
        return find_aliases(blocks, [*arguments, *holders], typemap, *rest, **options)

    def shape_classes(loop: Any, name: str, typemap: Any = None) -> Any:
        is_tuple = typemap is not None and isinstance(typemap.get(name), types.BaseTuple)
        return () if is_tuple else get_shape_classes(loop, name, typemap=typemap)

    ir_utils.find_potential_aliases, Parfor.get_shape_classes = keeping_writes, shape_classes
    try:
        yield True
    finally:
        ir_utils.find_potential_aliases, Parfor.get_shape_classes = find_aliases, get_shape_classes
