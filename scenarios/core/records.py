"""The base of models and results: frozen dataclasses whose fields are what a saved file holds."""

import dataclasses
from typing import Any, Self, dataclass_transform

import numpy as np


@dataclass_transform(frozen_default=True, eq_default=False, kw_only_default=True)
class Record:
    """Subclasses are frozen dataclasses with read-only arrays. One that validates writes its own `__init__`."""

    def __init_subclass__(cls) -> None:
        dataclasses.dataclass(cls, init="__init__" not in vars(cls), frozen=True, eq=False, repr=False, kw_only=True)

    def __post_init__(self) -> None:
        for value in vars(self).values():
            if isinstance(value, np.ndarray):
                value.setflags(write=False)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Copies and pickles get new arrays, which NumPy makes writable."""
        self._set(**state)
        self.__post_init__()

    def _set(self, **fields: object) -> None:
        vars(self).update(fields)

    def _fields(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}  # type: ignore[arg-type]

    @classmethod
    def _from_fields(cls, fields: dict[str, Any]) -> Self:
        return cls(**fields)
