"""Array types. A kernel's annotations are its one compiled signature: C order, read-only unless named Out."""

from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]


class Layout(NamedTuple):
    """`dtype` is a name, or the NumPy dtype of a structured array."""

    dtype: str | np.dtype[Any]
    ndim: int
    writable: bool = False


Vector = Annotated[Floats, Layout("float64", 1)]
Matrix = Annotated[Floats, Layout("float64", 2)]
Cube = Annotated[Floats, Layout("float64", 3)]
IntVector = Annotated[Ints, Layout("int64", 1)]
IntMatrix = Annotated[Ints, Layout("int64", 2)]

OutVector = Annotated[Floats, Layout("float64", 1, writable=True)]
OutMatrix = Annotated[Floats, Layout("float64", 2, writable=True)]
OutCube = Annotated[Floats, Layout("float64", 3, writable=True)]
OutIntVector = Annotated[Ints, Layout("int64", 1, writable=True)]
OutIntMatrix = Annotated[Ints, Layout("int64", 2, writable=True)]
OutIntCube = Annotated[Ints, Layout("int64", 3, writable=True)]
